// Decides among a row's survivors by canonical distance. Every CPU screen ends here.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/assign/screen.hpp"

namespace warpmeans::cpu {

/// A panel's result.
struct Verdict {
  alignas(64) std::int32_t labels[panel_rows];
  /// Canonical, for the rows that were confirmed.
  double distances[panel_rows];
};

/// Decides the rows in `lanes` among their survivors, which ascend by center and make `pair_count`
/// pairs in all. If `lower` is given, tightens it to the distances measured, in scaled units.
void confirm(const ScreenedRows& source, const Panel& panel, LaneSet lanes,
             std::span<const Survivor> survivors, int pair_count, const double* centers,
             const Workspace& workspace, Verdict& verdict, float* lower);

}  // namespace warpmeans::cpu
