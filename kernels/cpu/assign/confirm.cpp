// Measures survivors pair by pair, or a whole panel at a time where they are dense.
#include "kernels/cpu/assign/confirm.hpp"

#include <bit>
#include <limits>

#include "kernels/cpu/canonical.hpp"

namespace warpmeans::cpu {
namespace {

/// Pairs of a staged row and a survivor, by ascending center for each row.
class Pairs {
 public:
  Pairs(std::int64_t stride, double squared_scale, Verdict& verdict, float* lower)
      : stride_(stride), squared_scale_(squared_scale), verdict_(verdict), lower_(lower) {}

  /// Adds the survivor's pairs with the rows in `lanes`.
  void add(const Survivor& survivor, LaneSet lanes, const double* const* rows,
           const double* centers) {
    if (count_ > capacity - panel_rows) measure();
    for (LaneSet rest = survivor.lanes & lanes; rest != 0; rest &= rest - 1, ++count_) {
      lanes_[count_] = std::countr_zero(rest);
      survivors_[count_] = &survivor;
      rows_[count_] = rows[lanes_[count_]];
      centers_[count_] = centers + survivor.center * stride_;
    }
  }

  void measure() {
    double distances[capacity];
    pair_distances(rows_, centers_, count_, stride_, distances);
    for (int i = 0; i < count_; ++i) {
      std::int32_t& label = verdict_.labels[lanes_[i]];
      double& best = verdict_.distances[lanes_[i]];
      label += (survivors_[i]->center - label) & -std::int32_t{distances[i] < best};
      best = std::min(distances[i], best);
      if (lower_ == nullptr) continue;
      lower_[std::int64_t{survivors_[i]->slot} * panel_rows + lanes_[i]] =
          static_cast<float>(std::min(distances[i] * squared_scale_, largest_lower_bound));
    }
    count_ = 0;
  }

 private:
  static constexpr int capacity = 128;

  std::int64_t stride_;
  double squared_scale_;
  Verdict& verdict_;
  float* lower_;
  int count_ = 0;
  int lanes_[capacity];
  const Survivor* survivors_[capacity];
  const double* rows_[capacity];
  const double* centers_[capacity];
};

}  // namespace

void confirm(const ScreenedRows& source, const Panel& panel, LaneSet lanes,
             std::span<const Survivor> survivors, int pair_count, const double* centers,
             const Workspace& workspace, Verdict& verdict, float* lower) {
  const int cols = source.rows.cols;
  const std::int64_t stride = padded(cols);
  const double squared_scale = source.scaling.scale * source.scaling.scale;
  std::fill_n(verdict.distances, panel_rows, std::numeric_limits<double>::infinity());

  // Rough cycles for measuring pair by pair, and for measuring whole panels in vector lanes.
  const std::int64_t by_pair = pair_count * (16 + stride / 6);
  const std::int64_t by_panel = 16 * std::int64_t{cols} + std::ssize(survivors) * (8 + 2 * cols);
  if (by_panel < by_pair) {
    stage_columns(source.rows, panel, workspace.columns);
    panel_nearest(workspace.columns, cols, survivors, centers, verdict.labels, verdict.distances,
                  squared_scale, lower);
    return;
  }

  Pairs pairs(stride, squared_scale, verdict, lower);
  while (lanes != 0) {
    std::int32_t rows[panel_rows];
    const double* staged[panel_rows];
    LaneSet taken = 0;
    int count = 0;
    for (; lanes != 0 && count < staged_together(cols); lanes &= lanes - 1, ++count) {
      const int lane = std::countr_zero(lanes);
      taken |= 1U << lane;
      rows[count] = panel.rows[lane];
      staged[lane] = workspace.staged + count * stride;
    }
    stage_rows(source.rows, rows, count, workspace.staged);
    for (const Survivor& survivor : survivors) pairs.add(survivor, taken, staged, centers);
    pairs.measure();
  }
}

}  // namespace warpmeans::cpu
