// The formulas of seed_round.hpp as plain loops, which the compiler vectorizes for each target.
#include "kernels/cpu/seed/pool.hpp"

#include "kernels/cpu/panel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/seed/pool.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmeans::cpu::HWY_NAMESPACE {

int list_pooled(const Rows& rows, const SeedRound round, const double* distances,
                std::int64_t first, int count, std::int32_t* pooled) {
  constexpr int group = 64;
  const double* const weights = rows.weights;
  int listed = 0;
  for (std::int64_t base = first; base < first + count; base += group) {
    const auto size = static_cast<int>(std::min<std::int64_t>(group, first + count - base));
    std::int64_t drawn[group];
    std::int64_t any = 0;
    for (int i = 0; i < size; ++i) {
      const double weight = weights != nullptr ? weights[base + i] : 1.0;
      any |= drawn[i] = round.pools(base + i, weight, distances[base - first + i]) ? 1 : 0;
    }
    for (int i = 0; i < size && any != 0; ++i) {
      pooled[listed] = static_cast<std::int32_t>(base + i);
      listed += static_cast<int>(drawn[i]);
    }
  }
  return listed;
}

void add_gains(const double* rates, const double* distances, const double* offers, int trials,
               std::int64_t* gains) {
  for (int trial = 0; trial < trials; ++trial, offers += panel_rows) {
    std::int64_t gain = 0;
#pragma GCC unroll 1
    for (int lane = 0; lane < panel_rows; ++lane) {
      gain += gain_of(rates[lane], distances[lane], offers[lane]);
    }
    gains[trial] += gain;
  }
}

void adopt_offers(const double* HWY_RESTRICT rates, double* HWY_RESTRICT distances,
                  const double* HWY_RESTRICT offers, std::int64_t panels, std::int64_t* points) {
  for (std::int64_t panel = 0; panel < panels; ++panel) {
    std::int64_t total = 0;
#pragma GCC unroll 1
    for (int lane = 0; lane < panel_rows; ++lane) {
      const std::int64_t i = panel * panel_rows + lane;
      distances[i] = offers[i] < distances[i] ? offers[i] : distances[i];
      total += points_of(rates[i], distances[i]);
    }
    points[panel] = total;
  }
}

}  // namespace warpmeans::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmeans::cpu {

HWY_EXPORT(list_pooled);
HWY_EXPORT(add_gains);
HWY_EXPORT(adopt_offers);

int list_pooled(const Rows& rows, const SeedRound& round, const double* distances,
                std::int64_t first, int count, std::int32_t* pooled) {
  return HWY_DYNAMIC_DISPATCH(list_pooled)(rows, round, distances, first, count, pooled);
}

void add_gains(const double* rates, const double* distances, const double* offers, int trials,
               std::int64_t* gains) {
  HWY_DYNAMIC_DISPATCH(add_gains)(rates, distances, offers, trials, gains);
}

void adopt_offers(const double* rates, double* distances, const double* offers, std::int64_t panels,
                  std::int64_t* points) {
  HWY_DYNAMIC_DISPATCH(adopt_offers)(rates, distances, offers, panels, points);
}

}  // namespace warpmeans::cpu
#endif
