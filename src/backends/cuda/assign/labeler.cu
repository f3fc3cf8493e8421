// Allocates the screens' buffers and launches their kernels. labeler.cuh has the overview.
#include "backends/cuda/assign/labeler.cuh"

#include <algorithm>

#include "backends/cuda/platform/launch.cuh"
#include "kernels/cuda/assign/copy_centers.cuh"
#include "kernels/cuda/assign/float32/screen_narrow.cuh"
#include "kernels/cuda/assign/float32/screen_wide.cuh"
#include "kernels/cuda/assign/tensor_core/screen_half.cuh"
#include "kernels/cuda/assign/tensor_core/screen_moved.cuh"
#include "warpmeans/error.hpp"

namespace warpmeans::cuda {
namespace {

/// The list of undecided rows holds an eighth of all rows. If it overflows, `screen_wide` takes
/// all.
std::int64_t row_capacity(std::int64_t rows) { return divide_up(rows, 8); }

/// Past an eighth of the rows, confirming pairs can cost more than the float32 screen. From 256
/// centers it never does, even where float64 runs at a 64th of the rate, so there the models share
/// room for half of the rows.
std::int64_t pair_capacity(std::int64_t rows, int k, int models) {
  return divide_up(rows, k >= 256 && models < 4 ? 2 * models : 8);
}

/// The float16 screens need sm_80. A newer card may be running code built for sm_75, so this asks
/// the kernel and not the card.
bool half_screen_runs(int cols) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, screen_half<32>), "to load a kernel");
  return attributes.ptxVersion >= 80 && cols <= HalfBound::max_cols;
}

auto narrow_kernel(int width) {
  switch (width) {
    case 4: return screen_narrow<4>;
    case 8: return screen_narrow<8>;
    case 16: return screen_narrow<16>;
    case 24: return screen_narrow<24>;
    default: return screen_narrow<max_narrow_cols>;
  }
}

}  // namespace

std::size_t Labeler::model_bytes(const Rows& rows, int k) {
  const std::size_t floats = sizeof(float) * round_up(k, float_vector) * round_up(rows.cols, 8);
  const std::size_t halves =
      round_up(k, warp_tile) *
      (sizeof(__half) * round_up(rows.cols, half_center_multiple) + sizeof(CenterTerms));
  const std::size_t moved = halves / 2 + k * sizeof(bool);
  return floats + halves + moved + pair_capacity(rows.count, k, 1) * sizeof(Pair) +
         row_capacity(rows.count) * sizeof(std::int32_t);
}

std::size_t Labeler::scratch_bytes(const Rows& rows, std::int64_t clusters) {
  return 32 * rows.count + 1024 * clusters + (std::size_t{128} << 10);
}

Labeler::Labeler(const Context& context, const ModelSet& models, RowCopies& copies, bool bounded)
    : models_(models) {
  const Rows& rows = context.rows;
  const auto choose = [&](bool half_allowed) {
    return choose_screen(context.plan, context.card, half_allowed, rows.cols, models);
  };
  floats_.scaling = copies.float_scaling();
  floats_.bound =
      FloatBound(rows.cols, floats_.scaling.origin != nullptr || !models.fits_float32());

  // Choose the screen. A float16 one is possible only if its copy of the rows fits.
  std::size_t reserve = scratch_bytes(rows, models.clusters());
  for (int model = 0; model < models.count(); ++model) {
    reserve += model_bytes(rows, models.shape(model).k);
  }
  const Screen wanted = choose(half_screen_runs(rows.cols));
  const bool wants_half = wanted == Screen::half || wanted == Screen::packed;
  const HalfRows* half_rows = wants_half ? copies.half_rows(reserve) : nullptr;
  screen_ = choose(half_rows != nullptr);
  if (half_rows != nullptr) prepare_half(context, *half_rows);
  if (screen_ == Screen::packed) packed_.emplace(context, models);

  // Copy the centers. Every screen needs the float32 copy, if only for undecided rows.
  floats_.width = screen_ == Screen::narrow ? narrow_width(rows.cols) : 0;
  float_centers_ =
      context.zeros<float>(models.end().first_float * std::max(floats_.width, rows.cols));
  floats_.centers = float_centers_.data();
  if (screen_ == Screen::half && bounded) prepare_skips(context);
  launch(context, copy_centers, static_cast<unsigned>(models.clusters()), center_threads(rows.cols),
         0, models.view(), rows.cols, floats_, halves_);

  constexpr int tensor_core_gain = 8;
  rows_per_launch_ = context.rows_per_launch(models.clusters() * rows.cols /
                                             (half_rows != nullptr ? tensor_core_gain : 1));
}

void Labeler::prepare_half(const Context& context, const HalfRows& rows) {
  const int cols = context.rows.cols;
  const int count = models_.count();
  half_tile_ = choose_half_tile(context.plan, context.card, context.rows.count, cols,
                                models_.max_k(), count);
  const int pitch = round_up(cols, half_center_multiple);
  half_centers_ = context.zeros<__half>(models_.end().first_half * pitch);
  center_terms_ = context.memory.take<CenterTerms>(models_.end().first_half);
  halves_ = {rows, half_centers_.data(), pitch, center_terms_.data(),
             static_cast<float>(floats_.scaling.scale / rows.scaling.scale)};

  const std::int64_t rows_listed = row_capacity(context.rows.count);
  const std::int64_t rows_paired =
      screen_ == Screen::half ? pair_capacity(context.rows.count, models_.max_k(), count) : 0;
  counts_ = context.zeros<Undecided::Counts>(count);
  pairs_ = context.memory.take<Pair>(count * rows_paired);
  undecided_rows_ = context.memory.take<std::int32_t>(count * rows_listed);
  undecided_ = {counts_.data(), pairs_.data(), undecided_rows_.data(),
                static_cast<unsigned>(rows_paired), static_cast<unsigned>(rows_listed)};
}

void Labeler::prepare_skips(const Context& context) {
  // Each way to skip centers takes launches of its own. Below one wave of row tiles, those cost
  // more than the whole screening.
  const std::int64_t wave = std::int64_t{half_tile_.rows()} * context.card.multiprocessors;
  const std::int64_t rows = context.rows.count * models_.count();
  if (chosen(context.plan.moved_lists, rows > wave)) prepare_moved(context);

  const bool pays = rows >= 4 * wave && models_.max_k() >= 2 * half_tile_.centers();
  if (!chosen(context.plan.yinyang, pays)) return;
  const int count = YinyangState::groups_that_fit(context, models_, halves_.rows,
                                                  scratch_bytes(context.rows, models_.clusters()));
  if (count == 0) return;
  try {
    yinyang_.emplace(context, models_, count);
    yinyang_->attach(halves_);
  } catch (const OutOfMemory&) {
    return;  // every tile then meets all centers
  }
}

void Labeler::prepare_moved(const Context& context) {
  if (!list_pays(1, half_tile_.centers(), models_.max_k())) return;
  const std::int64_t positions = listed_shape(models_.end(), 0).first_half;
  moved_lists_ = context.zeros<MovedCenters::List>(models_.count());
  stayed_ = context.zeros<bool>(models_.clusters());
  moved_centers_ = context.zeros<__half>(positions * halves_.center_pitch);
  moved_terms_ = context.memory.take<CenterTerms>(positions);
  moved_ = {moved_lists_.data(), stayed_.data(), moved_centers_.data(), moved_terms_.data(),
            half_tile_.centers()};
}

void Labeler::label(const Context& context, const Pass& pass) const {
  if (screen_ == Screen::narrow) return launch_narrow(context, pass);
  if (screen_ == Screen::half) launch_half(context, pass);
  if (screen_ == Screen::packed) packed_->label(context, pass, halves_, undecided_);
  launch(context, screen_wide,
         grid_by_model(context, models_.count(), pass.range.size(), wide_rows_per_thread, 3),
         wide_threads, sizeof(WideShared), pass, floats_, undecided_, context.plan.wide_lanes);
}

void Labeler::launch_narrow(const Context& context, const Pass& pass) const {
  // Larger tiles leave fuller warps once bounds have ruled rows out, but several blocks must fit a
  // multiprocessor so that one loads while another scores.
  const int threads = context.plan.narrow_threads;
  const int tile_rows =
      threads * (floats_.width <= 16 ? narrow_tests_per_thread : narrow_rows_per_thread);
  const std::int64_t tiles = divide_up(pass.range.size(), tile_rows);
  const auto groups = std::min<std::int64_t>(
      models_.count(), divide_up(std::int64_t{4} * context.card.multiprocessors, tiles));
  launch(context, narrow_kernel(floats_.width),
         dim3(static_cast<unsigned>(tiles), static_cast<unsigned>(groups)), threads,
         narrow_shared_bytes(floats_.width, tile_rows), pass, floats_, tile_rows);
}

void Labeler::launch_half(const Context& context, const Pass& pass) const {
  const int count = models_.count();
  const HalfLayout layout(half_tile_, pass.rows.cols);
  const int resident_blocks =
      std::min(context.card.blocks_that_fit(layout.bytes), block_threads / half_tile_.threads());
  const unsigned grid =
      grid_by_model(context, count, pass.range.size(), half_tile_.rows(), resident_blocks);
  if (moved_.lists != nullptr) {
    HalfScreen listed = halves_;
    listed.centers = moved_.centers;
    listed.terms = moved_.terms;
    launch(context, half_tile_.depth == 64 ? screen_moved<64> : screen_moved<32>, grid,
           half_tile_.threads(), layout.bytes, pass, halves_, listed, moved_, half_tile_, layout);
  }
  const SortedRows sorted = yinyang_ ? yinyang_->sort(context, pass, halves_) : SortedRows{};
  launch(context, half_tile_.depth == 64 ? screen_half<64> : screen_half<32>, grid,
         half_tile_.threads(), layout.bytes, pass, halves_, sorted, undecided_, half_tile_, layout);
}

}  // namespace warpmeans::cuda
