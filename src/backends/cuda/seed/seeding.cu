// Launches the kernels of kernels/cuda/seed: two that draw each model's pool, and then two for each
// seed, which serve all models at once.
#include "backends/cuda/seed/seeding.hpp"

#include <algorithm>
#include <cstdint>

#include "backends/cuda/platform/launch.cuh"
#include "backends/cuda/platform/primitives.hpp"
#include "backends/cuda/platform/replay.hpp"
#include "kernels/cuda/seed/seed_step.cuh"

namespace warpmeans::cuda {
namespace {

class SeedRounds {
 public:
  SeedRounds(const Context& context, std::span<const SeedRound> rules)
      : context_(context), models_(static_cast<int>(rules.size())) {
    std::int64_t entries = 0;
    std::int64_t steps = 0;
    int max_slices = 1;
    int max_trials = 1;
    for (const SeedRound& rule : rules) {
      rounds_.push_back({rule, entries, steps, 0, 0, rule.max_steps == 0 ? 1 : 0, 0});
      if (rule.max_steps == 0) continue;
      entries += rule.capacity;
      steps += rule.max_steps;
      step_terms_ += canonical_cost * rule.capacity * (rule.trials + 1) * context.rows.cols;
      max_steps_ = std::max(max_steps_, rule.max_steps);
      max_slices =
          std::max(max_slices, divide_up(rule.capacity, subwarps_per_block(context.rows.cols)));
      max_trials = std::max(max_trials, rule.trials);
    }
    card_rounds_ = context.upload(rounds_);
    pooled_ = context.memory.take<std::int32_t>(entries);
    rates_ = context.memory.take<double>(entries);
    distances_ = context.memory.take<double>(entries);
    slice_points_ = context.memory.take<std::int64_t>(rules.size() * max_slices);
    candidates_ = context.memory.take<std::int32_t>(rules.size() * max_trials);
    gains_ = context.memory.take<std::int64_t>(rules.size() * max_trials);
    adopted_ = context.zeros<std::int32_t>(steps);
    view_ = {context.rows,      card_rounds_.data(),  pooled_.data(), rates_.data(),
             distances_.data(), slice_points_.data(), max_slices,     candidates_.data(),
             gains_.data(),     max_trials,           adopted_.data()};
  }

  void draw_pools(const Pass& pass) {
    const std::int64_t rows = pass.rows.count;
    Buffer<std::int32_t> marks = context_.memory.take<std::int32_t>(rows);
    const unsigned grid = grid_for(context_, rows, subwarps_per_block(pass.rows.cols));
    const std::int64_t pass_terms = canonical_cost * rows * pass.rows.cols;
    for (int model = 0; model < models_; ++model) {
      if (rounds_[model].ended != 0) continue;
      if ((model + 1) % divide_up(context_.plan.terms_per_launch, pass_terms) == 0)
        context_.checkpoint();
      launch(context_, mark_pool, grid, block_threads, 0, pass, model, rounds_[model].rule,
             marks.data());
      exclusive_scan(context_, marks.data(), rows);
      launch(context_, fill_pool, grid, block_threads, 0, pass, model, view_, marks.data());
    }
  }

  /// A round may end at any step, so the host looks in now and then, at doubling intervals.
  void run_steps() {
    const unsigned grid = static_cast<unsigned>(models_) * view_.max_slices;
    const std::int64_t longest =
        std::min<std::int64_t>(256, divide_up(context_.plan.terms_per_launch, step_terms_ + 1));
    // Launching a step takes the host about as long as the card needs to run it, so a long round
    // goes in graphs of several. Steps past a round's end return at once.
    const auto burst = static_cast<int>(std::min<std::int64_t>({16, longest, max_steps_}));
    const auto queue_burst = [&](const Context& context) {
      for (int step = 0; step < burst; ++step) {
        launch(context, judge_candidates, grid, block_threads, 0, view_);
        launch(context, adopt_and_draw, grid, block_threads, 0, view_, false);
      }
    };
    Replay bursts;
    launch(context_, adopt_and_draw, grid, block_threads, 0, view_, true);
    for (int step = 0; !std::ranges::all_of(rounds_, &Round::ended);) {
      const auto interval = std::min<std::int64_t>(std::max(step, 16), longest);
      const std::int64_t last = std::min<std::int64_t>(step + interval, max_steps_);
      for (; step < last; step += burst) bursts.run(context_, queue_burst);
      rounds_ = context_.download(card_rounds_.data(), models_);
      context_.monitor.poll();
    }
  }

  [[nodiscard]] std::vector<core::RowList> adopted() const {
    const std::vector<std::int32_t> all = context_.download(adopted_.data(), adopted_.size());
    std::vector<core::RowList> lists;
    lists.reserve(models_);
    for (const Round& round : rounds_) {
      const auto first = all.begin() + round.first_step;
      lists.emplace_back(first, first + round.steps);
    }
    return lists;
  }

  [[nodiscard]] core::RowList pool(int model) const {
    const Round round = context_.download(card_rounds_.data() + model, 1).front();
    const auto rows = context_.download(pooled_.data() + round.first_entry, round.pool_size);
    return {rows.begin(), rows.end()};
  }

 private:
  const Context& context_;
  int models_;
  int max_steps_ = 0;
  std::int64_t step_terms_ = 0;
  std::vector<Round> rounds_;
  Buffer<Round> card_rounds_;
  Buffer<std::int32_t> pooled_;
  Buffer<double> rates_;
  Buffer<double> distances_;
  Buffer<std::int64_t> slice_points_;
  Buffer<std::int32_t> candidates_;
  Buffer<std::int64_t> gains_;
  Buffer<std::int32_t> adopted_;
  Seeding view_{};
};

}  // namespace

core::RowList draw_pool(const Context& context, const Pass& pass, int model,
                        const SeedRound& rule) {
  std::vector<SeedRound> rules(model);  // of no steps
  rules.push_back(rule);
  SeedRounds rounds(context, rules);
  rounds.draw_pools(pass);
  return rounds.pool(model);
}

std::vector<core::RowList> run_seed_rounds(const Context& context, const Pass& pass,
                                           std::span<const SeedRound> rules) {
  SeedRounds rounds(context, rules);
  rounds.draw_pools(pass);
  rounds.run_steps();
  return rounds.adopted();
}

}  // namespace warpmeans::cuda
