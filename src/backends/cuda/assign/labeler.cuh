#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backends/cuda/assign/packed_screen.cuh"
#include "backends/cuda/assign/row_copies.hpp"
#include "backends/cuda/assign/yinyang_state.cuh"
#include "backends/cuda/model_set.hpp"
#include "backends/cuda/platform/context.hpp"
#include "kernels/cuda/assign/screens.cuh"

namespace warpmeans::cuda {

/// Labels rows: chooses the screens for a batch, and owns their copies of its centers.
class Labeler {
 public:
  /// `bounded` says that every pass has row bounds, and that one comes between any two moves of the
  /// centers.
  Labeler(const Context& context, const ModelSet& models, RowCopies& copies, bool bounded);

  /// The most that a labeler takes for one model, besides the float16 copy of the rows.
  static std::size_t model_bytes(const Rows& rows, int k);

  /// What a batch takes for a while, to pool seeds or rank rows. The float16 copy leaves it free.
  static std::size_t scratch_bytes(const Rows& rows, std::int64_t clusters);

  /// Queues the kernels that label `pass.range`.
  void label(const Context& context, const Pass& pass) const;

  /// Rows between two chances to cancel.
  [[nodiscard]] std::int64_t rows_per_launch() const { return rows_per_launch_; }

  [[nodiscard]] const FloatScreen& floats() const { return floats_; }
  [[nodiscard]] const HalfScreen& halves() const { return halves_; }
  [[nodiscard]] const MovedCenters& moved() const { return moved_; }

 private:
  void prepare_half(const Context& context, const HalfRows& rows);
  void prepare_skips(const Context& context);
  void prepare_moved(const Context& context);
  void launch_narrow(const Context& context, const Pass& pass) const;
  void launch_half(const Context& context, const Pass& pass) const;

  const ModelSet& models_;
  Screen screen_;
  std::int64_t rows_per_launch_;
  HalfTile half_tile_;
  FloatScreen floats_;
  HalfScreen halves_;
  Undecided undecided_;
  MovedCenters moved_;
  std::optional<YinyangState> yinyang_;
  std::optional<PackedScreen> packed_;
  Buffer<float> float_centers_;
  Buffer<__half> half_centers_;
  Buffer<CenterTerms> center_terms_;
  Buffer<Undecided::Counts> counts_;
  Buffer<Pair> pairs_;
  Buffer<std::int32_t> undecided_rows_;
  Buffer<MovedCenters::List> moved_lists_;
  Buffer<bool> stayed_;
  Buffer<__half> moved_centers_;
  Buffer<CenterTerms> moved_terms_;
};

}  // namespace warpmeans::cuda
