// Launches the kernels of kernels/cuda/assign/scaling.cuh and copy_rows.cuh.
#include "backends/cuda/assign/row_copies.hpp"

#include <algorithm>
#include <cstdlib>

#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/assign/copy_rows.cuh"
#include "kernels/cuda/assign/scaling.cuh"
#include "runtime/memory_plan.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::cuda {

struct RowCopies::HalfCopy {
  Buffer<__half> values;
  Buffer<RowTerms> terms;
  HalfRows view;
};

RowCopies::RowCopies(const Context& context) : context_(context) {}

RowCopies::~RowCopies() = default;

void RowCopies::find_scaling() {
  if (!origin_.empty()) return;
  const Rows& rows = context_.rows;
  origin_ = context_.memory.take<double>(rows.cols);
  Buffer<double> spread = context_.memory.take<double>(1);
  launch(context_, find_origin, rows.cols, scaling_sample, 0, rows, origin_.data());
  launch(context_, find_spread, 1, scaling_sample, 0, rows, origin_.data(), spread.data());
  const double square = context_.download(spread.data(), 1).front();
  spread_exponent_ = square > 0 ? std::max(exponent_of(square) / 2, -max_scale_exponent) : 0;
}

ScreenScaling RowCopies::float_scaling() {
  find_scaling();
  // Values that are float32 already are best left alone: then only their differences are rounded.
  const Rows& rows = context_.rows;
  const bool exact = rows.type != ElementType::float64 && rows.scales == nullptr;
  if (exact && std::abs(spread_exponent_) <= 30) return {};
  return {origin_.data(), power_of_two(-spread_exponent_)};
}

const HalfRows* RowCopies::half_rows(std::size_t reserve) {
  if (half_) return &half_->view;
  find_scaling();
  const Rows& rows = context_.rows;
  const int pitch = round_up(rows.cols, half_row_multiple);
  const std::size_t bytes = rows.count * (pitch * sizeof(__half) + sizeof(RowTerms));
  if (!core::fits_beside(bytes, reserve, context_.memory.available())) return nullptr;
  auto copy = std::make_unique<HalfCopy>();
  try {
    copy->values = context_.memory.take<__half>(rows.count * pitch);
    copy->terms = context_.memory.take<RowTerms>(rows.count);
  } catch (const OutOfMemory&) {
    return nullptr;  // the float32 screen needs no copy
  }
  // A typical row gets a length near 2^7: values 500 times as large still fit, and those that are
  // too small lose less than the others do to rounding.
  copy->view = {{origin_.data(), power_of_two(7 - spread_exponent_)},
                HalfBound(round_up(rows.cols, half_center_multiple)),
                copy->values.data(),
                pitch,
                copy->terms.data()};
  launch(context_, copy_rows, grid_for(context_, rows.count, block_threads / distance_lanes),
         block_threads, 0, rows, copy->view);
  half_ = std::move(copy);
  return &half_->view;
}

void RowCopies::drop_half_rows() { half_.reset(); }

}  // namespace warpmeans::cuda
