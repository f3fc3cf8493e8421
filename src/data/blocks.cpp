#include "data/blocks.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <string_view>
#include <utility>

#include "backends/host/block.hpp"
#include "kernels/common/random.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::core {
namespace {

/// With carries, the limbs must hold whole sums, which are up to `max_rows` times a value.
constexpr int carry_bits = 40;

/// Counts a block's fault among the rows of all ranks.
template <class Survey>
Survey shifted(Survey survey, std::int64_t rows) {
  if (survey.fault.row >= 0) survey.fault.row += rows;
  return survey;
}

template <class Survey>
Survey over_ranks(const Ranks& ranks, const Survey& own) {
  Survey all;
  for (const Survey& survey : ranks.each(own)) all.add(survey);
  return all;
}

/// Of dense rows on the host. Four chains keep up with memory, which std::hash does not.
std::uint64_t checksum(const AnyMatrix& values, ThreadPool& threads) {
  const std::int64_t bytes = values.rows * values.cols * element_bytes(values.type);
  constexpr std::int64_t piece = 1 << 16;
  std::atomic<std::uint64_t> total = 0;
  const auto add_piece = [&](std::int64_t item, int /*worker*/) {
    const auto* data = static_cast<const char*>(values.data) + item * piece;
    std::int64_t left = std::min(piece, bytes - item * piece);
    std::uint64_t chains[4] = {};
    for (; left >= 32; left -= 32) {
      for (std::uint64_t& chain : chains) {
        std::uint64_t word = 0;
        std::memcpy(&word, std::exchange(data, data + 8), 8);
        chain = std::rotl((chain ^ word) * 0x9e3779b97f4a7c15U, 29);
      }
    }
    std::uint64_t sum = random_bits(item, std::hash<std::string_view>{}({data, data + left}));
    for (const std::uint64_t chain : chains) sum = random_bits(sum, chain);
    total += sum;
  };
  threads.run(divide_up(bytes, piece), threads.workers_for(static_cast<double>(bytes) / 2),
              add_piece);
  return total;
}

}  // namespace

Blocks::Blocks(Backend& backend, const MemoryPlan& plan, const Ranks& ranks,
               const AnyMatrix& points, Metric metric, std::optional<BitRange> known)
    : backend_(backend),
      plan_(plan),
      ranks_(ranks),
      points_(points),
      metric_(metric),
      format_{{static_cast<int>(points.cols), points.type, metric == Metric::cosine}, {}} {
  const std::int64_t step = plan.streams() ? std::min(plan.block_rows(), points.rows) : points.rows;
  if (plan.streams() && step > 0) feed_ = backend.open_feed(points, step);
  for (std::int64_t first = 0; first < points.rows; first += step) {
    const RowRange input{first, std::min(first + step, points.rows)};
    extents_.push_back({extents_.size(), input, input});
  }
  if (plan.blocks_last()) blocks_.resize(extents_.size());
  if (plan.blocks_last() && feed_) {
    reclaimer_.emplace(backend.memory(), [this] { drop_idle_copies(); });
    checksums_.resize(points.read ? extents_.size() : 0);
  }
  number_rows();
  input_rows_ = rank_starts_.back();
  first_position_ = own_rows().begin;
  check_values(known);
}

void Blocks::drop_idle_copies() {
  for (const std::unique_ptr<Block>& block : blocks_) {
    if (!block || block.get() == busy_) continue;
    block->make_way(SIZE_MAX);
    block->unload(0);
  }
}

void Blocks::number_rows() {
  std::int64_t own = 0;
  for (const Extent& extent : extents_) own += extent.rows.size();
  rank_starts_ = ranks_.each(own);
  rank_starts_.push_back(0);
  std::exclusive_scan(rank_starts_.begin(), rank_starts_.end(), rank_starts_.begin(),
                      std::int64_t{0});
  std::int64_t row = own_rows().begin;
  for (Extent& extent : extents_) {
    extent.rows = {row, row + extent.rows.size()};
    row = extent.rows.end;
  }
}

void Blocks::visit(const std::function<bool(const Extent&)>& wanted, const UseValues& use) {
  const auto is_wanted = [&](const Extent& extent) { return !wanted || wanted(extent); };
  for (auto extent = std::ranges::find_if(extents_, is_wanted); extent != extents_.end();) {
    const auto next = std::find_if(extent + 1, extents_.end(), is_wanted);
    if (feed_) backend_.monitor().poll();
    const AnyMatrix values =
        feed_ ? feed_->load(extent->input, next != extents_.end() ? next->input : RowRange{})
              : points_;
    std::unique_ptr<Block> passing;
    std::unique_ptr<Block>& block = blocks_.empty() ? passing : blocks_[extent->index];
    if (!block) block = backend_.open_block(values, metric_, plan_.copy_bytes(values.rows));
    busy_ = block.get();
    use(*extent, *block, values);
    busy_ = nullptr;
    if (feed_) block->unload(plan_.copy_bytes(values.rows));
    extent = next;
  }
}

void Blocks::check_values(std::optional<BitRange> known) {
  ValueSurvey own;
  // Streamed blocks are loaded in each pass anyway.
  if (!known || !feed_) {
    visit({}, [&](const Extent& extent, Block& block, const AnyMatrix& values) {
      own.add(shifted(block.load(known.has_value()), extent.rows.begin));
      if (!checksums_.empty()) checksums_[extent.index] = checksum(values, backend_.threads());
    });
  }
  const ValueSurvey all = known ? ValueSurvey{{}, *known} : over_ranks(ranks_, own);
  core::check_values("points", all.fault);
  format_.values = all.range;
  if (needs_carries() && !known) format_.values.high += carry_bits;
}

void Blocks::reload(const Extent& extent, Block& block, const AnyMatrix& values) {
  // A source is read anew. Sums that are kept need the very same values, and fresh ones need values
  // within the range of their table.
  if (!checksums_.empty() && checksums_[extent.index] != checksum(values, backend_.threads())) {
    throw_changed_points();
  }
  const bool trusted = !points_.read || !checksums_.empty();
  const auto [fault, range] = block.load(trusted);
  if (trusted) return;
  if (fault.row >= 0 || range.low < format_.values.low || range.high > format_.values.high) {
    throw_changed_points();
  }
}

double Blocks::weigh(const AnyMatrix& weights) {
  WeightSurvey own;
  for (Extent& extent : extents_) {
    // Streamed weights are surveyed where they are, which spares a pass over the values.
    const AnyMatrix some = rows_in(weights, extent.input);
    const WeightSurvey survey =
        !feed_ ? blocks_.front()->survey_weights(some)
        : some.space == MemorySpace::host
            ? survey_host_weights(rows_of(some), backend_.monitor())
            : backend_.open_block(some, Metric::euclidean, 0)->survey_weights(some);
    own.add(shifted(survey, extent.rows.begin));
    extent.rows = {0, survey.positive};
  }
  const WeightSurvey all = over_ranks(ranks_, own);
  check_weights(all.fault);
  if (all.positive == 0) throw InvalidData("all weights are zero; at least one must be positive");
  number_rows();

  weights_ = weights;
  weight_plan_ = {own.positive, all.smallest_positive == all.largest, -std::ilogb(all.largest)};
  const int precision = std::ranges::max(ranks_.each(precision_of(weights.type)));
  if (Block* block = resident()) block->weigh(weights, weight_plan_);
  if (weight_plan_.equal) return all.largest;
  format_.weights = bit_range(weight_plan_.scaled(all.smallest_positive),
                              weight_plan_.scaled(all.largest), precision);
  if (needs_carries()) format_.weights->high += carry_bits;
  return times_power_of_two(1, -weight_plan_.exponent);
}

void Blocks::for_each(const Use& use, const std::function<bool(const Extent&)>& wanted) {
  const auto in_use = [&](const Extent& extent) {
    return extent.rows.size() > 0 && (!wanted || wanted(extent));
  };
  if (Block* block = resident()) return in_use(extents_[0]) ? use(extents_[0], *block) : void();
  visit(in_use, [&](const Extent& extent, Block& block, const AnyMatrix& values) {
    reload(extent, block, values);
    if (weights_.given()) {
      block.weigh(rows_in(weights_, extent.input),
                  {extent.rows.size(), weight_plan_.equal, weight_plan_.exponent});
    }
    use(extent, block);
  });
}

void Blocks::for_each_input(const std::function<void(const Extent&, Block&, MemorySpace)>& use) {
  visit({}, [&](const Extent& extent, Block& block, const AnyMatrix& values) {
    if (feed_) reload(extent, block, values);
    use(extent, block, values.space);
  });
}

}  // namespace warpmeans::core
