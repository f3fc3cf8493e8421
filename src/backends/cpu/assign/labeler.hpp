#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/assign/coded_rows.hpp"
#include "backends/cpu/assign/model.hpp"
#include "backends/cpu/scratch.hpp"

namespace warpmeans::cpu {

/// Labels the rows for a batch of models in shared passes. It decides which screen runs and what
/// is remembered for skipping, from what earlier passes yielded; that changes time, never a label.
class Labeler {
 public:
  Labeler(const Context& context, CodedRows& rows, std::span<Model> models);

  /// One pass for the `due` models. Those that have sums get the moved rows applied to them.
  void run(std::span<Model* const> due);

  [[nodiscard]] int workers() const { return workers_; }
  [[nodiscard]] const Workspace& workspace(int worker) const { return scratch_[worker]; }

 private:
  /// Labels the first `panels`.
  void pass(std::span<Model* const> due, std::int64_t panels);
  /// Finds the screen that suits the first rows, for a pass that has none before it to learn from.
  void probe(std::span<Model* const> due);
  void adapt(std::span<Model* const> due);
  /// The panels whose bound gap is handled together, and which a chunk must not split.
  [[nodiscard]] int gap_panels() const;
  void reserve_gaps();
  void plan_chunks();
  /// Renews the grouped copy of labels that were changed from outside.
  void copy_labels(std::span<Model* const> due);
  void encode_centers(std::span<Model* const> due);
  [[nodiscard]] LabelJob job_for(Model& model) const;
  void learn(std::span<Model* const> due, std::span<const Tally> tallies, std::int64_t rows);

  const Context& context_;
  CodedRows& rows_;
  std::span<Model> models_;
  int workers_;
  Scratch scratch_;

  int passes_ = 0;
  /// The screen to step down to.
  std::optional<Precision> finer_;
  bool planned_ = false;
  int tile_panels_ = 1;
  /// A chunk is what a worker takes at a time. Its codes stay in cache for all the models.
  std::int64_t chunk_panels_ = 0;
  Buffer<Word> spare_codes_;
  Buffer<Move> moves_;
};

}  // namespace warpmeans::cpu
