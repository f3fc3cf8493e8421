// Highway's builds of kernels/common/distance.hpp, one for each instruction set.
#include "kernels/cpu/canonical.hpp"

#include "kernels/common/distance.hpp"
#include "kernels/cpu/panel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/canonical.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {

constexpr int lanes = std::clamp<int>(HWY_MAX_BYTES / sizeof(double), 2, distance_lanes);
using Columns = PanelColumns<lanes>;
using Doubles = Columns::Doubles;

/// Each sum waits on its own last addition, so two pairs cost little more than one.
template <int count>
HWY_INLINE void padded_distances(const double* const* rows, const double* const* centers,
                                 std::int64_t stride, double* out) {
  alignas(64) Doubles sums[count][distance_lanes / lanes] = {};
  std::int64_t col = 0;
  do {
    for (int part = 0; part < distance_lanes / lanes; ++part, col += lanes) {
      for (int i = 0; i < count; ++i) {
        alignas(64) Doubles from;
        alignas(64) Doubles to;
        memcpy(&from, rows[i] + col, sizeof from);
        memcpy(&to, centers[i] + col, sizeof to);
        add_square(sums[i][part], from, to);
      }
    }
  } while (col < stride);
  for (int i = 0; i < count; ++i) {
    double lane[distance_lanes];
    for (int j = 0; j < distance_lanes; ++j) lane[j] = sums[i][j / lanes][j % lanes];
    out[i] = fold_lanes(lane);
  }
}

void pair_distances(const double* const* rows, const double* const* centers, int count,
                    std::int64_t stride, double* out) {
  int i = 0;
  for (; i + 2 <= count; i += 2) padded_distances<2>(rows + i, centers + i, stride, out + i);
  if (i < count) padded_distances<1>(rows + i, centers + i, stride, out + i);
}

double pair_distance(const double* a, const double* b, std::int64_t stride) {
  double distance = 0;
  padded_distances<1>(&a, &b, stride, &distance);
  return distance;
}

void own_distances(const double* staged, const std::int32_t* labels, int count,
                   const double* centers, std::int64_t stride, double* out) {
  for (int i = 0; i < count; ++i) {
    const double* row = staged + i * stride;
    const double* center = centers + labels[i] * stride;
    padded_distances<1>(&row, &center, stride, out + i);
  }
}

HWY_INLINE void distances_for(const double* columns, int cols, const double* centers, int count,
                              double* out) {
  for (int j = 0; j < count; ++j, centers += padded(cols), out += panel_rows) {
    for (int lane = 0; lane < panel_rows; lane += lanes) {
      alignas(64) const Doubles distances =
          squared_distance(Columns{columns + lane}, centers, cols);
      memcpy(out + lane, &distances, sizeof distances);
    }
  }
}

HWY_INLINE void distances_of_any(const double* columns, int cols, const double* centers, int count,
                                 double* out) {
  // A constant width removes the loops, which would otherwise cost more than the arithmetic.
  switch (cols) {
    case 1: return distances_for(columns, 1, centers, count, out);
    case 2: return distances_for(columns, 2, centers, count, out);
    case 3: return distances_for(columns, 3, centers, count, out);
    default: return distances_for(columns, cols, centers, count, out);
  }
}

void panel_distances(const double* columns, int cols, const double* centers, int count,
                     double* out) {
  distances_of_any(columns, cols, centers, count, out);
}

void panel_nearest(const double* columns, int cols, std::span<const Survivor> survivors,
                   const double* centers, std::int32_t* labels, double* distances,
                   double squared_scale, float* lower) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr hn::CappedTag<double, distance_lanes> dd;
  constexpr hn::RebindToSigned<decltype(dd)> dl;
  constexpr hn::Rebind<float, decltype(dd)> df;
  constexpr int step = static_cast<int>(hn::MaxLanes(dd));
  alignas(64) std::int64_t winners[panel_rows];
  std::copy_n(labels, panel_rows, winners);
  constexpr std::size_t group = 16;
  for (; !survivors.empty(); survivors = survivors.subspan(std::min(group, survivors.size()))) {
    const std::size_t count = std::min(group, survivors.size());
    alignas(64) double measured[group][panel_rows];
    for (std::size_t i = 0; i < count; ++i) {
      distances_of_any(columns, cols, centers + survivors[i].center * padded(cols), 1, measured[i]);
    }
    for (int lane = 0; lane < panel_rows; lane += step) {
      const auto bits = hn::Set(dl, 1) << hn::Iota(dl, lane);
      auto best = hn::LoadU(dd, distances + lane);
      auto winner = hn::Load(dl, winners + lane);
      for (std::size_t i = 0; i < count; ++i) {
        const auto distance = hn::Load(dd, measured[i] + lane);
        const auto survives =
            hn::RebindMask(dd, hn::TestBit(hn::Set(dl, survivors[i].lanes), bits));
        const auto offered = hn::IfThenElse(survives, distance, hn::Inf(dd));
        winner = hn::IfThenElse(hn::RebindMask(dl, hn::Lt(offered, best)),
                                hn::Set(dl, survivors[i].center), winner);
        best = hn::Min(best, offered);
        if (lower == nullptr) continue;
        const auto scaled = hn::Min(hn::Mul(distance, hn::Set(dd, squared_scale)),
                                    hn::Set(dd, largest_lower_bound));
        hn::StoreU(hn::DemoteTo(df, scaled), df,
                   lower + std::int64_t{survivors[i].slot} * panel_rows + lane);
      }
      hn::StoreU(best, dd, distances + lane);
      hn::Store(winner, dl, winners + lane);
    }
  }
  std::copy_n(winners, panel_rows, labels);
}

void take_roots(double* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = std::sqrt(values[i]);
}

double staged_unit_scale(const double* staged, std::int64_t stride) {
  return unit_scale(staged, static_cast<int>(stride));
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(pair_distance);
HWY_EXPORT(pair_distances);
HWY_EXPORT(panel_nearest);
HWY_EXPORT(own_distances);
HWY_EXPORT(panel_distances);
HWY_EXPORT(take_roots);
HWY_EXPORT(staged_unit_scale);

double pair_distance(const double* a, const double* b, std::int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(pair_distance)(a, b, stride);
}

void pair_distances(const double* const* rows, const double* const* centers, int count,
                    std::int64_t stride, double* out) {
  HWY_DYNAMIC_DISPATCH(pair_distances)(rows, centers, count, stride, out);
}

void panel_nearest(const double* columns, int cols, std::span<const Survivor> survivors,
                   const double* centers, std::int32_t* labels, double* distances,
                   double squared_scale, float* lower) {
  HWY_DYNAMIC_DISPATCH(panel_nearest)(columns, cols, survivors, centers, labels, distances,
                                      squared_scale, lower);
}

void own_distances(const double* staged, const std::int32_t* labels, int count,
                   const double* centers, std::int64_t stride, double* out) {
  HWY_DYNAMIC_DISPATCH(own_distances)(staged, labels, count, centers, stride, out);
}

void panel_distances(const double* columns, int cols, const double* centers, int count,
                     double* out) {
  HWY_DYNAMIC_DISPATCH(panel_distances)(columns, cols, centers, count, out);
}

void take_roots(double* values, int count) { HWY_DYNAMIC_DISPATCH(take_roots)(values, count); }

double staged_unit_scale(const double* staged, std::int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(staged_unit_scale)(staged, stride);
}

}  // namespace warpmeans::cpu
#endif
