// The assignment step on a card, and the place to start reading its kernels, which are in
// kernels/cuda/assign. `Labeler::label` queues these stages, with no wait for the host:
//
// 1. Skip. Every kernel passes over the rows whose Hamerly bound proves their label
//    (hamerly_bound.hpp). The other rows are *active*. For large k, `screen_moved` proves more
//    labels, and a sort groups the active rows so that they can skip centers too (yinyang/).
// 2. Screen. A *screen* computes cheap *scores* in place of distances, with a proven error bound.
//    The centers that the bound cannot rule out are the row's *survivors*, and a lone survivor is
//    the label. `choose_screen` picks one of four: `screen_half` and `screen_packed` (float16, on
//    the tensor cores), `screen_narrow` and `screen_wide` (float32).
// 3. Confirm. Rows that a float16 screen leaves *undecided* go to `screen_wide`. Among several
//    survivors the canonical float64 distance decides, so no label depends on the screen.
//
// To reach the tensor cores, read tensor_core/screen_half.cuh, half_scoring.cuh, half_pipeline.cuh
// and half_argmin.cuh, in that order.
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

/// Chooses the screens for a set of models, and owns the screens' copies of the centers.
class Labeler {
 public:
  /// `bounded` promises that every pass keeps Hamerly bounds, and that a pass runs between any two
  /// moves of the centers. Skipping centers relies on both.
  Labeler(const Context& context, const ModelSet& models, RowCopies& copies, bool bounded);

  /// The most that a labeler takes for one model, besides the float16 copy of the rows.
  static std::size_t model_bytes(const Rows& rows, int k);

  /// Temporary memory for seeding and for ranking rows, which the optional copies must leave free.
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
