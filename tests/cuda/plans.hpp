// The candidate plans, and a Lloyd loop that can be given one. The tests hold every candidate equal
// to the reference, and bench/cuda_plans.cu times them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "algorithms/lloyd/lloyd.hpp"
#include "backends/backend.hpp"
#include "backends/cuda/backend.hpp"

namespace warpmeans::test {

struct NamedPlan {
  std::string name;
  cuda::Plan plan;
};

/// The default comes first. Each of the others changes one thing.
inline std::vector<NamedPlan> candidate_plans(cuda::Screen screen) {
  using cuda::Screen;
  using cuda::Use;
  std::vector<NamedPlan> plans{{"default", {}},
                               {"no row bounds", {.screen = screen, .row_bounds = false}},
                               {"no graphs", {.screen = screen, .graph_after = 1 << 30}},
                               {"graphs at once", {.screen = screen, .graph_after = 0}},
                               {"no sum table", {.screen = screen, .table_cells = 0}},
                               {"sum table 1024", {.screen = screen, .table_cells = 1024}}};
  if (screen == Screen::narrow) {
    plans.push_back({"narrow 64 threads", {.screen = screen, .narrow_threads = 64}});
    plans.push_back({"narrow 128 threads", {.screen = screen}});
    plans.push_back({"packed screen", {.screen = Screen::packed}});
  }
  if (screen == Screen::packed) {
    plans.push_back({"packed 8 warps", {.screen = screen}});
    plans.push_back({"packed 4 warps", {.screen = screen, .packed_warps = 4}});
    plans.push_back({"a pack for each model", {.screen = screen, .shared_packs = false}});
    plans.push_back({"narrow screen", {.screen = Screen::narrow}});
    plans.push_back({"half screen", {.screen = Screen::half}});
  }
  if (screen == Screen::wide) {
    for (const int lanes : {8, 32, 128}) {
      plans.push_back(
          {"wide " + std::to_string(lanes) + " lanes", {.screen = screen, .wide_lanes = lanes}});
    }
  }
  if (screen != Screen::half) return plans;
  plans.push_back({"no moved lists", {.screen = screen, .moved_lists = Use::never}});
  plans.push_back({"moved lists", {.screen = screen, .moved_lists = Use::always}});
  plans.push_back({"no Yinyang groups", {.screen = screen, .yinyang = Use::never}});
  plans.push_back({"Yinyang groups", {.screen = screen, .yinyang = Use::always}});
  plans.push_back(
      {"at most 4 Yinyang groups", {.screen = screen, .yinyang = Use::always, .max_groups = 4}});
  for (const cuda::HalfTile tile : std::vector<cuda::HalfTile>{{4, 1, 64, true},
                                                               {4, 1, 32, true},
                                                               {4, 1, 32, false},
                                                               {4, 2, 64, true},
                                                               {1, 4, 64, true},
                                                               {2, 4, 64, false},
                                                               {2, 4, 32, false},
                                                               {4, 2, 64, false},
                                                               {2, 2, 32, false}}) {
    plans.push_back({"half " + std::to_string(tile.rows()) + "x" + std::to_string(tile.centers()) +
                         "x" + std::to_string(tile.depth) + (tile.resident ? " resident" : ""),
                     {.screen = screen, .half_tile = tile}});
  }
  return plans;
}

struct LloydResult {
  std::vector<double> inertias;
  std::vector<std::int32_t> iterations;
  std::vector<core::Centers> centers;

  bool operator==(const LloydResult&) const = default;
};

/// Makes backends of which those on a card follow `plan`.
inline core::Dataset::MakeBackend with_plan(const cuda::Plan& plan) {
  return [plan](core::Place place, const core::Task& task) {
    return place == core::Place::card ? cuda::make_backend(task, plan) : make_backend(place, task);
  };
}

/// Runs one batch to its end.
inline LloydResult run_lloyd(core::Dataset& data, std::span<const core::Centers> starts,
                             const StopRule& rule) {
  core::Batch batch(data, starts);
  const std::vector<Status> statuses = core::iterate(batch, rule, [](auto... /*progress*/) {});
  LloydResult result{batch.finish(), {}, {}};
  for (int model = 0; model < std::ssize(statuses); ++model) {
    result.iterations.push_back(statuses[model].iterations);
    result.centers.push_back(batch.centers(model));
  }
  return result;
}

}  // namespace warpmeans::test
