#include "algorithms/minibatch/averages.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "algorithms/refine/ward.hpp"
#include "kernels/common/distance.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::core {

double blend(MiniBatchState& state, std::int64_t cluster, const RowSummary& part, double emphasis) {
  const int cols = cols_of(state);
  const double kept = state.weights[cluster] / emphasis;
  const double total = kept + part.weight;
  unite_means(&state.means[cluster * cols], kept, part.mean, part.weight, cols);
  state.spreads[cluster] =
      kept / total * state.spreads[cluster] + part.weight / total * part.spread;
  state.weights[cluster] += part.weight;
  return part.weight / total;
}

MiniBatchState averages_at(Centers centers, int cols) {
  const std::vector<double> zeros(centers.size() / cols);
  return {std::move(centers), zeros, zeros, 0, 0, zeros};
}

Centers centers_of(const Dataset& data, const MiniBatchState& state) {
  Centers centers = state.means;
  if (data.metric() == Metric::cosine) {
    // Rows that cancel out are served equally well by any direction.
    for (std::size_t first = 0; first < centers.size(); first += data.cols()) {
      if (unit_scale(&centers[first], data.cols()) == 0) centers[first] = 1;
    }
  }
  return data.as_start(std::move(centers));
}

double absorb(MiniBatchState& state, const BatchFigures& batch, int forgetting) {
  const std::int64_t k = std::ssize(state.weights);
  const int cols = cols_of(state);
  // The count has a head start, so that tiny batches too are averaged over several rows a cluster.
  const auto age = static_cast<double>(state.rows + 8 * k);
  double fading = 1;
  for (int i = 0; i < forgetting; ++i) fading *= age / (age + static_cast<double>(batch.rows));

  // In many columns the mean of a few rows lies far from all others, so its cluster would starve.
  const double least_memory = 4 * batch.row_weight();
  double largest_shift = 0;
  double total = 0;
  for (std::int64_t cluster = 0; cluster < k; ++cluster) {
    double& weight = state.weights[cluster];
    weight = std::max(weight * fading, std::min(weight, least_memory));
    if (batch.weights[cluster] > 0) {
      const double* mean = &batch.means[cluster * cols];
      const double gap = squared_distance(mean, &state.means[cluster * cols], cols);
      const double share =
          blend(state, cluster, {mean, batch.weights[cluster], batch.spreads[cluster]});
      if (state.spreads[cluster] > 0) {
        largest_shift = std::max(largest_shift, share * share * gap / state.spreads[cluster]);
      }
    }
    total += state.weights[cluster];
  }
  check_total_weight(total);
  state.rows += batch.rows;
  ++state.steps;
  return largest_shift;
}

void check_total_weight(double total) {
  if (std::isfinite(total)) return;
  throw InvalidData("the sum of the weights overflows float64; scale them down");
}

}  // namespace warpmeans::core
