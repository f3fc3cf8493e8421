#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/assign/assignment.hpp"
#include "backends/cpu/assign/coded_rows.hpp"
#include "backends/cpu/scratch.hpp"

namespace warpmeans::cpu {

/// Labels the rows for a batch of models in shared passes. It decides which screen runs and what
/// is remembered for skipping, from what earlier passes yielded; that changes time, never a label.
class Labeler {
 public:
  Labeler(const Context& context, CodedRows& rows, std::span<Assignment> models,
          const core::AssignerPlan& plan);

  /// One pass for the `due` models. Those that have sums get the moved rows applied to them.
  void run(std::span<Assignment* const> due);

  /// Frees all but the bounds, until the next pass.
  void unload();

  [[nodiscard]] int workers() const { return workers_; }
  const Scratch& scratch();

 private:
  /// Labels the first `panels`. Rows move between the sums only if they are `summed`.
  void pass(std::span<Assignment* const> due, std::int64_t panels, bool summed);
  /// Finds the screen that suits the first rows, for a pass that has none before it to learn from.
  void probe(std::span<Assignment* const> due);
  void adapt(std::span<Assignment* const> due);
  /// The panels whose bounds are tested together, and which a chunk must not split.
  [[nodiscard]] int gap_panels() const;
  void reserve_gaps();
  void take_center_codes();
  void take_pass_buffers(bool lists_moves);
  /// Renews the grouped copy of labels that were changed from outside.
  void copy_labels(std::span<Assignment* const> due);
  void encode_centers(std::span<Assignment* const> due);
  [[nodiscard]] LabelJob job_for(Assignment& model) const;
  void learn(std::span<Assignment* const> due, std::span<const Tally> tallies, std::int64_t rows);

  const Context& context_;
  CodedRows& rows_;
  std::span<Assignment> models_;
  int workers_;
  bool iterates_;
  std::size_t bound_bytes_;
  std::optional<Scratch> scratch_;

  int passes_ = 0;
  /// The screen to step down to.
  std::optional<Precision> finer_;
  bool planned_ = false;
  int tile_panels_ = 1;
  /// 0 while the buffers below are not taken. A chunk is what a worker takes at a time. Its codes
  /// stay in cache for all the models.
  std::int64_t chunk_panels_ = 0;
  Buffer<Word> spare_codes_;
  Buffer<Move> moves_;
};

}  // namespace warpmeans::cpu
