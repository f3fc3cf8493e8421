#include <algorithm>

#include "backends/cuda/input.hpp"
#include "backends/cuda/platform/card_links.hpp"
#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/silhouette/card_queries.hpp"
#include "kernels/cuda/block.cuh"

namespace warpmeans::cuda {
namespace {

__global__ void measure_norms(Rows queries, Scaling scaling, Metric metric, double* norms) {
  for (std::int64_t query = grid_rank(); query < queries.count; query += grid_size()) {
    norms[query] = scaling.norm(queries, query, metric);
  }
}

}  // namespace

Rows CardQueries::load(std::span<const std::int64_t> rows) {
  const int cols = context_.rows.cols;
  const auto first = std::ranges::lower_bound(rows, first_row_);
  core::RowList own(first, std::ranges::lower_bound(rows, first_row_ + context_.rows.count));
  for (std::int64_t& row : own) row -= first_row_;

  values_ = {};
  values_ = context_.zeros<double>(rows.size() * cols);
  gather_rows_into(context_, context_.rows, own, values_.data() + (first - rows.begin()) * cols);
  if (ranks_ != nullptr) {
    // Each value is zero on all cards but one, so a sum of the bits gives every card a copy.
    ranks_->meet();  // a card would wait forever for a rank that has failed
    sum_over_cards(context_, *ranks_,
                   {reinterpret_cast<std::int64_t*>(values_.data()), values_.size()});
  }
  return queries_ = rows_of(MatrixView<double>(values_.data(), std::ssize(rows), cols));
}

std::vector<double> CardQueries::norms(Scaling scaling) {
  const auto origin = context_.upload(std::span(scaling.origin, queries_.cols));
  auto norms = context_.memory.take<double>(queries_.count);
  launch(context_, measure_norms, grid_for(context_, queries_.count, block_threads), block_threads,
         0, queries_, Scaling{origin.data(), scaling.scale}, context_.metric, norms.data());
  return context_.download(norms.data(), norms.size());
}

}  // namespace warpmeans::cuda
