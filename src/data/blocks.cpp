#include "data/blocks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/host/block.hpp"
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
  number_rows();
  input_rows_ = rank_starts_.back();
  first_position_ = own_rows().begin;
  check_values(known);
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

void Blocks::visit(const std::function<bool(const Extent&)>& wanted,
                   const std::function<void(const Extent&, Block&, MemorySpace)>& use) {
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
    use(*extent, *block, values.space);
    if (feed_) block->unload();
    extent = next;
  }
}

void Blocks::check_values(std::optional<BitRange> known) {
  ValueSurvey own;
  // Streamed blocks are loaded in each pass anyway.
  if (!known || !feed_) {
    visit({}, [&](const Extent& extent, Block& block, MemorySpace /*space*/) {
      own.add(shifted(block.load(known.has_value()), extent.rows.begin));
    });
  }
  const ValueSurvey all = known ? ValueSurvey{{}, *known} : over_ranks(ranks_, own);
  core::check_values("points", all.fault);
  format_.values = all.range;
  if (needs_carries()) format_.values.high += carry_bits;
}

void Blocks::reload(Block& block) const {
  // A source is read anew, and a value outside the range would be summed outside the table.
  const bool trusted = !points_.read;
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
  visit(in_use, [&](const Extent& extent, Block& block, MemorySpace /*space*/) {
    reload(block);
    if (weights_.given()) {
      block.weigh(rows_in(weights_, extent.input),
                  {extent.rows.size(), weight_plan_.equal, weight_plan_.exponent});
    }
    use(extent, block);
  });
}

void Blocks::for_each_input(const std::function<void(const Extent&, Block&, MemorySpace)>& use) {
  visit({}, [&](const Extent& extent, Block& block, MemorySpace space) {
    if (feed_) reload(block);
    use(extent, block, space);
  });
}

}  // namespace warpmeans::core
