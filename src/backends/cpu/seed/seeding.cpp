// Runs the steps of a seeding round over its pool, with the kernels of kernels/cpu/seed/pool.hpp.
// Each step measures every pooled row against a few candidates, and adopts the best.
#include "backends/cpu/seed/seeding.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <vector>

#include "backends/cpu/assign/coded_rows.hpp"
#include "backends/cpu/scratch.hpp"
#include "kernels/cpu/canonical.hpp"
#include "kernels/cpu/seed/pool.hpp"

namespace warpmeans::cpu {
namespace {

/// Candidates are scored this many at a time.
constexpr int group = 8;
constexpr std::int64_t group_offers = std::int64_t{group} * panel_rows;

/// Measures what candidates offer the pooled rows: their canonical distance, or infinity where
/// that is proven to be no improvement. Narrow rows are measured outright, wide ones screened.
class Offers {
 public:
  Offers(const Context& context, const ScreenScaling& scaling, RowOrder pool, int workers)
      : source_{context.rows, pool, scaling},
        cols_(context.rows.cols),
        screened_(CodedRows::suits_bytes(cols_)),
        screen_(byte_screen()),
        panel_size_(std::int64_t{screened_ ? screen_.row_words(cols_) : cols_} * panel_rows),
        scratch_(context.memory, workers, cols_, group),
        candidates_(context.memory.take<double>(group * padded(cols_))) {
    std::fill(candidates_.begin(), candidates_.end(), 0.0);
    const std::size_t size = pool.panels() * panel_size_;
    if (screened_)
      candidate_codes_ = context.memory.take<Word>(group * screen_.center_words(cols_));
    // If a copy of the pool does not fit, its rows are read again at each step.
    if (size * sizeof(double) > context.memory.available()) {
      screened_ = false;
      return;
    }
    if (screened_) {
      codes_ = context.memory.take<Word>(size);
    } else {
      columns_ = context.memory.take<double>(size);
    }
    context.threads.run(pool.panels(), workers, [&](std::int64_t panel, int worker) {
      if (screened_) {
        screen_.encode_rows(source_, panel, 1, scratch_[worker], &codes_[panel * panel_size_]);
      } else {
        stage_columns(source_.rows, Panel(pool, panel), &columns_[panel * panel_size_]);
      }
    });
  }

  void set_candidates(const std::int32_t* rows, int count) {
    count_ = count;
    stage_rows(source_.rows, rows, count, candidates_.data());
    for (std::int64_t i = 0; i < count && screened_; ++i) {
      screen_.encode_center(&candidates_[i * padded(cols_)], cols_, source_.scaling, scratch_[0],
                            &candidate_codes_[i * screen_.center_words(cols_)]);
    }
  }

  /// `current` holds the panel's distances so far.
  void measure(std::int64_t panel, const double* current, int worker, double* offers) const {
    const Workspace& space = scratch_[worker];
    if (screened_) return measure_screened(panel, current, space, offers);
    if (columns_.empty()) stage_columns(source_.rows, Panel(source_.order, panel), space.columns);
    panel_distances(columns_.empty() ? space.columns : &columns_[panel * panel_size_], cols_,
                    candidates_.data(), count_, offers);
  }

 private:
  void measure_screened(std::int64_t index, const double* current, const Workspace& space,
                        double* offers) const {
    alignas(64) float lower[group_offers];
    byte_screen_bounds(&codes_[index * panel_size_], cols_, candidate_codes_.data(), count_, space,
                       lower);
    std::fill_n(offers, group_offers, std::numeric_limits<double>::infinity());
    const double squared_scale = source_.scaling.scale * source_.scaling.scale;
    const std::int64_t first = index * panel_rows;
    for (int lane = 0; lane < std::min<std::int64_t>(panel_rows, source_.order.count - first);
         ++lane) {
      const double limit = current[lane] * squared_scale;
      bool staged = false;
      for (int i = 0; i < count_; ++i) {
        if (lower[i * panel_rows + lane] > limit) continue;
        if (!std::exchange(staged, true)) {
          stage_rows(source_.rows, &source_.order.rows[first + lane], 1, space.staged);
        }
        offers[i * panel_rows + lane] =
            pair_distance(space.staged, &candidates_[i * padded(cols_)], padded(cols_));
      }
    }
  }

  ScreenedRows source_;
  int cols_;
  bool screened_;
  Screen screen_;
  std::int64_t panel_size_;
  Scratch scratch_;
  Buffer<double> candidates_;
  Buffer<Word> candidate_codes_;
  int count_ = 0;
  Buffer<Word> codes_;
  Buffer<double> columns_;
};

class Round {
 public:
  Round(const Context& context, const ScreenScaling& scaling, const SeedRound& round, Pool pool)
      : context_(context),
        round_(round),
        rows_(std::move(pool.rows)),
        panels_(divide_up(std::ssize(rows_), panel_rows)),
        rates_(panels_ * panel_rows),
        distances_(panels_ * panel_rows),
        best_offers_(panels_ * panel_rows),
        offers_(context.memory.take<double>(panels_ * group_offers)),
        points_(panels_),
        workers_(choose_workers()),
        measurer_(context, scaling, {std::ssize(rows_), rows_.data()}, workers_) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      distances_[i] = pool.distances[i];
      rates_[i] = round.rate(context.rows.weight(rows_[i]), distances_[i]);
    }
    best_offers_ = distances_;
  }

  core::RowList run() {
    core::RowList adopted;
    for (int step = 0;; ++step) {
      adopt_offers(rates_.data(), distances_.data(), best_offers_.data(), panels_, points_.data());
      std::partial_sum(points_.begin(), points_.end(), points_.begin());
      if (round_.ends(step, points_.empty() ? 0 : points_.back())) return adopted;
      adopted.push_back(choose(step));
    }
  }

 private:
  [[nodiscard]] int choose_workers() const {
    const int cols = context_.rows.cols;
    const double operations = static_cast<double>(rows_.size()) * group * (cols + 8);
    return Scratch::affordable(context_.threads.workers_for(operations),
                               context_.memory.available(), cols, group);
  }

  /// The pooled row at which the running sum of points passes `target`.
  [[nodiscard]] std::int64_t entry_at(std::int64_t target) const {
    const std::int64_t panel =
        std::upper_bound(points_.begin(), points_.end(), target) - points_.begin();
    std::int64_t entry = panel * panel_rows;
    if (panel > 0) target -= points_[panel - 1];
    while ((target -= points_of(rates_[entry], distances_[entry])) >= 0) ++entry;
    return entry;
  }

  /// Returns the best candidate's row and leaves its offers in `best_offers_`.
  std::int64_t choose(int step) {
    std::int64_t best_row = -1;
    std::int64_t best_gain = -1;
    for (int first = 0; first < round_.trials; first += group) {
      const int count = std::min(group, round_.trials - first);
      std::array<std::int64_t, group> entries{};
      std::array<std::int32_t, group> candidates{};
      for (int i = 0; i < count; ++i) {
        entries[i] = entry_at(round_.target(step, first + i, points_.back()));
        candidates[i] = rows_[entries[i]];
      }
      measurer_.set_candidates(candidates.data(), count);
      const std::array<std::int64_t, group> gains = score(count);

      // A candidate's own row counts at its own rate, so replace that term of each gain.
      int winner = -1;
      for (int i = 0; i < count; ++i) {
        const double own = distances_[entries[i]];
        const std::int64_t gain =
            gains[i] - gain_of(rates_[entries[i]], own, 0) +
            gain_of(round_.own_rate(context_.rows.weight(candidates[i])), own, 0);
        if (gain <= best_gain) continue;
        best_gain = gain;
        winner = i;
      }
      if (winner < 0) continue;
      best_row = candidates[winner];
      for (std::int64_t panel = 0; panel < panels_; ++panel) {
        std::copy_n(&offers_[(panel * group + winner) * panel_rows], panel_rows,
                    &best_offers_[panel * panel_rows]);
      }
    }
    return best_row;
  }

  std::array<std::int64_t, group> score(int count) {
    struct alignas(64) Gains {
      std::array<std::int64_t, group> of{};
    };
    std::vector<Gains> gains(workers_);
    constexpr std::int64_t block = 16;
    context_.threads.run(divide_up(panels_, block), workers_, [&](std::int64_t item, int worker) {
      for (std::int64_t panel = item * block; panel < std::min(panels_, (item + 1) * block);
           ++panel) {
        const double* current = &distances_[panel * panel_rows];
        double* offers = &offers_[panel * group_offers];
        measurer_.measure(panel, current, worker, offers);
        add_gains(&rates_[panel * panel_rows], current, offers, count, gains[worker].of.data());
      }
    });
    std::array<std::int64_t, group> total{};
    for (const Gains& part : gains) {
      for (int i = 0; i < count; ++i) total[i] += part.of[i];
    }
    return total;
  }

  const Context& context_;
  const SeedRound& round_;
  std::vector<std::int32_t> rows_;
  std::int64_t panels_;
  /// Padded to whole panels with zeros, which gain nothing and are never drawn.
  std::vector<double> rates_;
  std::vector<double> distances_;
  std::vector<double> best_offers_;
  Buffer<double> offers_;
  /// The running sum of points after each panel.
  std::vector<std::int64_t> points_;
  int workers_;
  Offers measurer_;
};

}  // namespace

void PoolDraw::offer(std::int64_t first, std::span<const double> distances, int worker) {
  std::array<std::int32_t, most_rows> listed;
  const int count = list_pooled(rows_, round_, distances.data(), first,
                                static_cast<int>(distances.size()), listed.data());
  for (int i = 0; i < count; ++i)
    drawn_[worker].emplace_back(listed[i], distances[listed[i] - first]);
}

Pool PoolDraw::pool() const {
  std::vector<std::pair<std::int32_t, double>> all;
  for (const auto& part : drawn_) all.insert(all.end(), part.begin(), part.end());
  if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
  all.resize(std::min<std::size_t>(all.size(), round_.capacity));
  Pool pool;
  for (const auto& [row, distance] : all) {
    pool.rows.push_back(row);
    pool.distances.push_back(distance);
  }
  return pool;
}

core::RowList run_seed_round(const Context& context, const ScreenScaling& scaling,
                             const SeedRound& round, Pool pool) {
  return Round(context, scaling, round, std::move(pool)).run();
}

}  // namespace warpmeans::cpu
