#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "backends/host/labels.hpp"
#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/silhouette/score.hpp"

namespace warpmeans::reference {
namespace {

/// The cosine distance is not halved: a common factor changes no silhouette.
template <class Row>
double distance(const Context& context, const Row& a, const Row& b) {
  const int cols = context.rows.cols;
  if (context.metric == Metric::manhattan) {
    double sum = 0;
    for (int col = 0; col < cols; ++col) sum += std::abs(a[col] - b[col]);
    return sum;
  }
  const double square = squared_distance(a, b, cols);
  return context.metric == Metric::cosine ? square : std::sqrt(square);
}

struct PlacedRow {
  Rows::Row row;
  Scaling scaling;

  double operator[](int col) const { return scaling.apply(row[col], col); }
};

core::SilhouetteSums silhouette(const Context& context, const core::Labeling& labeling,
                                std::span<const std::int64_t> sample, double* scores) {
  const std::int64_t rows = context.rows.count;
  const auto label_of = [&](std::int64_t row) { return labeling.labels[row * labeling.stride]; };
  std::map<std::int32_t, std::int64_t> sizes;
  for (std::int64_t row = 0; row < rows; ++row) ++sizes[label_of(row)];

  core::SilhouetteSums result;
  const std::int64_t scored = sample.empty() ? rows : std::ssize(sample);
  for (std::int64_t i = 0; i < scored; ++i) {
    context.monitor.poll();
    const std::int64_t row = sample.empty() ? i : sample[i];
    std::map<std::int32_t, double> sums;
    for (std::int64_t other = 0; other < rows; ++other) {
      sums[label_of(other)] += distance(context, context.rows[row], context.rows[other]);
    }
    const std::int32_t own = label_of(row);
    double nearest = std::numeric_limits<double>::infinity();
    for (const auto& [label, sum] : sums) {
      if (label != own) nearest = std::min(nearest, sum / static_cast<double>(sizes[label]));
    }
    const double score = silhouette_score(sums[own], sizes[own], nearest);
    if (scores != nullptr) scores[i] = score;
    result.sum += score;
    result.sum_of_squares += score * score;
  }
  return result;
}

void add_distances(const Context& context, const core::DistanceJob& job, std::span<double> sums) {
  const std::int64_t queries = job.queries.count;
  for (std::int64_t query = 0; query < queries; ++query) {
    context.monitor.poll();
    for (std::int64_t row = 0; row < context.rows.count; ++row) {
      const double apart = distance(context, PlacedRow{job.queries[query], job.scaling},
                                    PlacedRow{context.rows[row], job.scaling});
      const auto label_in = [&](std::size_t index) {
        return job.labelings[index].labels[row * job.labelings[index].stride];
      };
      const auto chosen = std::ranges::find(job.chosen, label_in(0));
      if (chosen != job.chosen.end())
        sums[(chosen - job.chosen.begin()) * queries + query] += apart;
      std::int64_t first_slot = 0;
      for (std::size_t index = 0; index < job.ranges.size(); ++index) {
        const std::int64_t slot = first_slot + label_in(index) - job.ranges[index].lowest;
        sums[slot * queries + query] += apart;
        first_slot += job.ranges[index].width();
      }
    }
  }
}

class Scorer final : public core::Scorer {
 public:
  explicit Scorer(const Context& context) : context_(context) {}

  std::vector<core::LabelCount> count_labels(const core::Labeling& labeling) override {
    return core::count_host_labels(labeling, context_.rows.count, context_.monitor);
  }

  void add_distances(const core::DistanceJob& job, std::span<double> sums) override {
    reference::add_distances(context_, job, sums);
  }

  bool can_score(std::span<const core::Labeling> /*labelings*/, bool /*every_row*/) override {
    return true;
  }

  std::vector<core::SilhouetteSums> score(const core::ScoreJob& job) override {
    std::vector<core::SilhouetteSums> sums(job.labelings.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = silhouette(context_, job.labelings[i], job.sample, job.scores[i]);
    }
    return sums;
  }

 private:
  Context context_;
};

}  // namespace

std::unique_ptr<core::Scorer> make_scorer(const Context& context) {
  return std::make_unique<Scorer>(context);
}

}  // namespace warpmeans::reference
