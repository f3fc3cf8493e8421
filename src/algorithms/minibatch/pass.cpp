#include "algorithms/minibatch/pass.hpp"

#include <algorithm>
#include <utility>

#include "algorithms/seeding/seeding.hpp"
#include "kernels/common/random.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"

namespace warpmeans::core {
namespace {

/// On a card with no limit set, this is all that bounds the host memory of a read.
constexpr std::size_t most_read_ahead = std::size_t{2} << 30;

std::size_t row_bytes(const Dataset& data) {
  return static_cast<std::size_t>(data.cols()) * element_bytes(data.points().type);
}

/// All at once, because finding streamed rows among those of weight 0 goes through every weight.
void read_weights(Dataset& data, std::span<Sample> samples) {
  RowList rows;
  for (const Sample& sample : samples) {
    rows.insert(rows.end(), sample.rows.begin(), sample.rows.end());
  }
  const std::vector<double> weights = data.backend().read_weights(rows);
  for (auto next = weights.begin(); Sample& sample : samples) {
    sample.weights.assign(next, next + std::ssize(sample.rows));
    next += std::ssize(sample.rows);
  }
}

}  // namespace

void BatchFigures::add_to(std::span<Scatter> totals) const {
  for (std::size_t i = 0; i < totals.size(); ++i) {
    totals[i].rows += clusters[i].rows;
    totals[i].weight += clusters[i].weight * unit;
    totals[i].squares += clusters[i].squares * unit;
    totals[i].distances += clusters[i].distances * unit;
  }
}

BatchFigures BatchRows::measure(const Centers& centers) const {
  const auto k = static_cast<std::int32_t>(centers.size() / data.cols());
  const auto batch = data.backend().start({centers});
  const double inertia = batch->finish().front();
  check_inertia(inertia);

  BatchFigures figures;
  figures.rows = data.rows();
  figures.inertia = inertia * unit;
  figures.unit = unit;
  const Labeling labeling = batch->labeling(0);
  figures.means = std::move(data.backend().means({&labeling, 1}, {&k, 1}).front());
  figures.clusters = std::move(data.backend().scatter({&labeling, 1}, {&centers, 1}).front());
  for (const Scatter& cluster : figures.clusters) {
    figures.weights.push_back(cluster.weight * unit);
    figures.spreads.push_back(spread_of(cluster));
    figures.weight += figures.weights.back();
  }
  return figures;
}

GatheredRows::GatheredRows(Dataset& parent, std::span<const Sample> samples) : parent_(parent) {
  const RowInterval own = parent.backend().own_rows();
  RowList rows;
  for (const Sample& sample : samples) {
    const auto first = std::ranges::lower_bound(sample.rows, own.first) - sample.rows.begin();
    const auto end = std::ranges::lower_bound(sample.rows, own.end) - sample.rows.begin();
    rows.insert(rows.end(), sample.rows.begin() + first, sample.rows.begin() + end);
    if (!sample.weights.empty()) {
      weighted_ = true;
      weights_.insert(weights_.end(), sample.weights.begin() + first, sample.weights.begin() + end);
    }
    bounds_.push_back(rows.size());
  }
  if (!rows.empty()) values_ = parent.backend().copy_rows(rows);
}

void GatheredRows::open(std::size_t sample, double visits,
                        const std::function<void(Dataset&)>& use) const {
  const std::size_t first = bounds_[sample];
  const std::size_t count = bounds_[sample + 1] - first;
  const AnyMatrix points = with_element_type(parent_.points().type, [&]<class T>(T) -> AnyMatrix {
    const auto* values = reinterpret_cast<const T*>(values_.data());
    return MatrixView<T>(values + first * parent_.cols(), count, parent_.cols(), values_.space());
  });
  Dataset data(parent_, points, parent_.metric(), visits, Dataset::Holders::ranks);
  if (weighted_) data.weigh(std::span(weights_).subspan(first, count));
  use(data);
}

Pass::Pass(Dataset& data, std::uint64_t key, std::int64_t batches, std::int64_t steps,
           double weight_unit)
    : data_(data),
      key_(random_bits(key, 0)),
      batches_(batches),
      weight_unit_(weight_unit),
      order_(sample_rows(random_bits(key, 1), batches, steps)) {}

void Pass::next(int k, const std::function<void(const BatchRows&)>& use) {
  if (batches_ == 1) return use({data_, weight_unit_});
  if (!ahead_ || taken_ == ahead_->samples()) read_ahead(k);
  ahead_->open(taken_++, k,
               [&](Dataset& rows) { use({rows, rows.in_callers_weights(1) * weight_unit_}); });
  ++step_;
}

RowList Pass::rows_of_step(std::int64_t step) const {
  const std::int64_t batch = order_[step];
  RowList rows;
  rows.reserve(divide_up(data_.rows(), batches_));
  for (std::int64_t first = 0; first < data_.rows(); first += batches_) {
    // Each stretch is rotated by a random amount below `batches_`.
    const auto turn = static_cast<std::int64_t>((random_bits(key_, first) >> 32) * batches_ >> 32);
    const std::int64_t row = first + batch + turn - (batch + turn >= batches_ ? batches_ : 0);
    if (row < data_.rows()) rows.push_back(row);
  }
  return rows;
}

std::int64_t Pass::batches_per_read(int k) {
  // Rows in memory are best used while they are still in cache. Streamed ones cost a pass over the
  // input for each read, so it takes as many batches as have room, with their lists and weights.
  if (data_.ranks().all(!data_.streamed())) return 1;
  const std::size_t bytes = divide_up(data_.rows(), batches_) * (row_bytes(data_) + 64);
  const std::size_t model = data_.backend().model_bytes(k);
  const std::size_t available = data_.backend().memory().available();
  const std::size_t room = std::min((available - std::min(available, model)) / 2, most_read_ahead);
  return data_.ranks().least(
      static_cast<std::int64_t>(std::clamp<std::size_t>(room / bytes, 1, order_.size() - step_)));
}

void Pass::read_ahead(int k) {
  ahead_.reset();
  taken_ = 0;
  std::vector<Sample> samples(batches_per_read(k));
  for (std::int64_t step = step_; Sample& sample : samples) sample.rows = rows_of_step(step++);
  if (!data_.has_equal_weights()) read_weights(data_, samples);
  ahead_.emplace(data_, samples);
}

}  // namespace warpmeans::core
