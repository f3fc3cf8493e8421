#include "algorithms/minibatch/pass.hpp"

#include <algorithm>
#include <utility>

#include "algorithms/seeding/seeding.hpp"
#include "kernels/common/random.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"

namespace warpmeans::core {
namespace {

/// All at once, because finding streamed rows among those of weight 0 goes through every weight.
void weigh_samples(Dataset& data, std::span<Sample> samples) {
  RowList rows;
  for (const Sample& sample : samples) {
    rows.insert(rows.end(), sample.rows.begin(), sample.rows.end());
  }
  const std::vector<double> weights = read_weights(data, rows);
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
  Batch batch(data, centers);
  const double inertia = batch.finish().front();
  check_inertia(inertia);

  BatchFigures figures;
  figures.rows = data.rows();
  figures.inertia = inertia * unit;
  figures.unit = unit;
  const Clustering labeling(batch, 0);
  figures.means = std::move(cluster_means(data, {&labeling, 1}, {&k, 1}).front());
  figures.clusters = std::move(scatter(data, {&labeling, 1}, {&centers, 1}).front());
  for (const Scatter& cluster : figures.clusters) {
    figures.weights.push_back(cluster.weight * unit);
    figures.spreads.push_back(spread_of(cluster));
    figures.weight += figures.weights.back();
  }
  return figures;
}

Pass::Pass(Dataset& data, int k, std::uint64_t key, std::int64_t batches, std::int64_t steps,
           double weight_unit)
    : data_(data),
      k_(k),
      key_(random_bits(key, 0)),
      batches_(batches),
      weight_unit_(weight_unit),
      order_(sample_rows(random_bits(key, 1), batches, steps)),
      ahead_(data, k) {}

BatchRows Pass::next() {
  if (batches_ == 1) return {data_, weight_unit_};
  if (ahead_.empty()) read_ahead();
  ++step_;
  Dataset& rows = ahead_.next();
  return {rows, rows.in_callers_weights(1) * weight_unit_};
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

void Pass::read_ahead() {
  std::vector<Sample> samples(
      std::min(ahead_.capacity(divide_up(data_.rows(), batches_), k_), std::ssize(order_) - step_));
  for (std::int64_t step = step_; Sample& sample : samples) sample.rows = rows_of_step(step++);
  if (!data_.has_equal_weights()) weigh_samples(data_, samples);
  ahead_.fill(samples);
}

}  // namespace warpmeans::core
