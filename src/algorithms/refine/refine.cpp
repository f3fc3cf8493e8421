#include "algorithms/refine/refine.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "algorithms/refine/coreset.hpp"
#include "algorithms/refine/far_rows.hpp"
#include "algorithms/refine/hartigan.hpp"
#include "algorithms/refine/search.hpp"

namespace warpmeans::core {
namespace {

/// A search gets as many rounds as there are passes in `terms`, within limits. One pass counts
/// rows * centers * (columns + 8) terms.
struct Budget {
  double terms;
  double least_rounds;
  double most_rounds;
  Pace pace;
};

constexpr Pace lloyd_pace{.patience = 7, .per_k_squared = 0, .growing_passes = 6, .passes = 12};
constexpr Pace moves_pace{.patience = 32, .per_k_squared = 2, .growing_passes = 3, .passes = 100};
constexpr Budget small_fit_budget{0, 8, 8, moves_pace};
// A slightly high inertia at one k bends the curve, so a sweep searches much longer.
constexpr Budget small_sweep_budget{6e7, 12, 384, moves_pace};
constexpr Budget sample_budget{4e9, 4, 24, lloyd_pace};
constexpr Budget all_rows_budget{1e10, 3, 20, lloyd_pace};
constexpr Budget brief_budget{0, 4, 4, lloyd_pace};

/// The most times in a row that far rows are seated.
constexpr int most_seatings = 4;

/// The iterations in which a start from the search must overtake a run that reached `max_iter`.
constexpr std::int32_t trial_iterations = 2;

bool is_small(const Dataset& data, std::int32_t k) {
  return data.rows() <= 512 && data.rows() * data.cols() * k <= 1 << 19;
}

/// Rows of the sample to search on, or 0 if too few of them would fall in each cluster.
std::int64_t sample_size(const Dataset& data, std::int64_t k) {
  const std::int64_t wanted = std::max<std::int64_t>(8192, 256 * k);
  const std::int64_t size =
      std::min({wanted, data.rows() / 16, std::int64_t{1 << 23} / data.cols()});
  return size >= std::max<std::int64_t>(1024, 96 * k) ? size : 0;
}

Descent lloyd_descent(Dataset& data) {
  return [&data](std::vector<Centers> starts, std::int32_t passes) {
    return descend(data, std::move(starts), {1e-3, passes});
  };
}

std::vector<Centers> centers_of(const std::vector<Solution>& solutions) {
  std::vector<Centers> centers;
  centers.reserve(solutions.size());
  for (const Solution& solution : solutions) centers.push_back(solution.centers);
  return centers;
}

/// Gives centers to the far rows of `solution` for as long as that gains. Returns whether it did.
bool seat_while_it_gains(Dataset& data, Solution& solution, std::int32_t passes) {
  int seatings = 0;
  for (; seatings < most_seatings && solution.k() > 1; ++seatings) {
    if (!may_have_far_rows(solution.clusters)) break;
    auto batch = std::make_unique<Batch>(data, solution.centers);
    batch->finish();
    std::optional<Centers> start = seat_far_rows(data, *batch, solution);
    batch.reset();
    if (!start) break;
    Solution seated = std::move(lloyd_descent(data)({std::move(*start)}, passes).front());
    if (seated.inertia >= solution.inertia) break;
    solution = std::move(seated);
  }
  return seatings > 0;
}

class Refiner {
 public:
  Refiner(Dataset& data, std::vector<Solution>& solutions, const StopRule& rule, std::uint64_t seed,
          Effort effort)
      : data_(data),
        solutions_(solutions),
        rule_(rule),
        key_(derive_key(seed, Purpose::search)),
        effort_(effort) {}

  void run() {
    const bool sweeps = solutions_.size() > 1;
    const std::int32_t k = solutions_.back().k();
    // Up to this many rows a single fit can afford them all, and tells close minima apart better.
    const std::int64_t size = sweeps || data_.rows() > 1 << 17 ? sample_size(data_, k) : 0;
    const bool brief = effort_ == Effort::brief;
    if (is_small(data_, k)) {
      const Budget& budget = sweeps && !brief ? small_sweep_budget : small_fit_budget;
      search_small_table(begin(budget, data_.rows()));
    } else if (size > 0) {
      search_coreset(size, begin(sample_budget, size));
    } else {
      search_all_rows(begin(brief ? brief_budget : all_rows_budget, data_.rows()));
    }
    progress_.done = progress_.total;
    data_.monitor().report(progress_);
  }

 private:
  SearchPlan begin(const Budget& budget, std::int64_t rows) {
    double centers = 0;
    for (const Solution& solution : solutions_) centers += solution.k();
    const double terms = static_cast<double>(rows) * centers * (data_.cols() + 8);
    const double rounds = std::clamp(budget.terms / terms, budget.least_rounds, budget.most_rounds);
    progress_ = {Stage::refining, 0, static_cast<std::int64_t>(rounds)};
    data_.monitor().report(progress_);
    Pace pace = budget.pace;
    pace.growing_passes = std::min(pace.growing_passes, rule_.max_iter);
    pace.passes = std::min(pace.passes, rule_.max_iter);
    return {key_, static_cast<std::int32_t>(rounds), pace};
  }

  std::vector<bool> search_from(std::vector<Solution>& best, Dataset& data, const Descent& descent,
                                const SearchPlan& plan) {
    return search(data, descent, plan, best, [this] {
      ++progress_.done;
      data_.monitor().report(progress_);
    });
  }

  void search_small_table(const SearchPlan& plan) {
    const SmallTable table(data_);
    const Descent descent = [&](const std::vector<Centers>& starts, std::int32_t passes) {
      std::vector<Solution> found;
      for (const Centers& start : starts) {
        data_.monitor().poll();
        found.push_back(table.descend(start, passes));
      }
      return found;
    };
    std::vector<Solution> best = descent(centers_of(solutions_), plan.pace.passes);
    search_from(best, data_, descent, plan);
    // Moves may have gained before the search did, so every model is tried.
    finish(best, std::vector(best.size(), true));
  }

  /// The search by Lloyd's iterations, and then the move that it lacks.
  std::vector<bool> search_and_seat(std::vector<Solution>& best, Dataset& data,
                                    const SearchPlan& plan) {
    std::vector<bool> changed = search_from(best, data, lloyd_descent(data), plan);
    for (std::size_t i = 0; i < best.size() && effort_ == Effort::full; ++i) {
      if (seat_while_it_gains(data, best[i], plan.pace.passes)) changed[i] = true;
    }
    return changed;
  }

  void search_coreset(std::int64_t size, const SearchPlan& plan) {
    std::vector<Solution> best;
    std::vector<bool> changed;
    {
      // A row that is far from the centers of a small k is far from those of the largest, or in one
      // of its small clusters.
      const Solution& largest = solutions_.back();
      const double visits = static_cast<double>(plan.rounds) * plan.pace.passes * largest.k();
      SampledData coreset(
          data_, draw_coreset(data_, largest, derive_key(key_, Purpose::sample), size), visits);
      best = lloyd_descent(coreset.data())(centers_of(solutions_), plan.pace.passes);
      changed = search_and_seat(best, coreset.data(), plan);
    }
    finish(best, changed);
  }

  void search_all_rows(const SearchPlan& plan) {
    std::vector<Solution> best = solutions_;
    const std::vector<bool> changed = search_and_seat(best, data_, plan);
    finish(best, changed);
  }

  /// Runs Lloyd on all rows from the `chosen` of `found`, and keeps what is better.
  void finish(const std::vector<Solution>& found, const std::vector<bool>& chosen) {
    std::vector<Solution*> holders;
    std::vector<Centers> starts;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!chosen[i]) continue;
      Centers start = data_.as_start(found[i].centers);
      if (solutions_[i].status.state == State::max_iter) {
        // Lloyd is slow to settle on these rows, so a second long run must first show its worth.
        const StopRule trial{rule_.tol, std::min(trial_iterations, rule_.max_iter)};
        Solution tried = std::move(descend(data_, {std::move(start)}, trial).front());
        if (tried.inertia >= solutions_[i].inertia) continue;
        start = std::move(tried.centers);
      }
      holders.push_back(&solutions_[i]);
      starts.push_back(std::move(start));
    }
    std::vector<Solution> finished = descend(data_, std::move(starts), rule_);
    for (std::size_t i = 0; i < finished.size(); ++i) {
      finished[i].status.iterations = holders[i]->status.iterations;
      if (finished[i].inertia < holders[i]->inertia) *holders[i] = std::move(finished[i]);
    }
  }

  Dataset& data_;
  std::vector<Solution>& solutions_;
  StopRule rule_;
  std::uint64_t key_;
  Effort effort_;
  Progress progress_;
};

}  // namespace

void refine(Dataset& data, std::vector<Solution>& solutions, const StopRule& rule,
            std::uint64_t seed, Effort effort) {
  // A limit of 1 asks for one step from the seeds, as programs do that drive the iterations
  // themselves.
  if (rule.max_iter == 1) return;
  std::vector<Solution*> holders;
  std::vector<Solution> finite;
  for (Solution& solution : solutions) {
    if (!std::isfinite(solution.inertia)) continue;
    holders.push_back(&solution);
    finite.push_back(std::move(solution));
  }
  if (!finite.empty() && finite.back().k() > 1) Refiner(data, finite, rule, seed, effort).run();
  for (std::size_t i = 0; i < holders.size(); ++i) *holders[i] = std::move(finite[i]);
}

void make_monotone(Dataset& data, std::vector<Solution>& solutions, const StopRule& rule) {
  for (std::size_t i = 1; i < solutions.size(); ++i) {
    Solution& solution = solutions[i];
    if (solution.inertia <= solutions[i - 1].inertia) continue;
    // Repeated centers lose every tie, so they change no figure, and Lloyd refills their clusters.
    Solution padded = solutions[i - 1];
    padded.clusters.resize(solution.k());
    padded.centers.resize(solution.centers.size());
    for (std::size_t at = solutions[i - 1].centers.size(); at < padded.centers.size(); ++at) {
      padded.centers[at] = padded.centers[at % data.cols()];
    }
    Solution lowered = std::move(descend(data, {padded.centers}, rule).front());
    const std::int32_t iterations = solution.status.iterations;
    // Only rounding can make Lloyd end above its start.
    solution = std::move(lowered.inertia <= padded.inertia ? lowered : padded);
    solution.status.iterations = iterations;
  }
}

}  // namespace warpmeans::core
