#include "backends/cpu/assign/batch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <utility>

#include "backends/cpu/assign/labeler.hpp"
#include "backends/cpu/assign/model.hpp"
#include "backends/cpu/seed/seeding.hpp"
#include "backends/top_rows.hpp"
#include "kernels/cpu/canonical.hpp"
#include "kernels/cpu/update/sums.hpp"

namespace warpmeans::cpu {
namespace {

std::vector<Model> make_models(const Context& context, const std::vector<core::Centers>& starts) {
  std::vector<Model> models;
  models.reserve(starts.size());
  for (const core::Centers& start : starts) {
    Model& model = models.emplace_back(context, start);
    model.own_labels = context.memory.take<std::int32_t>(context.rows.count);
    model.labels = model.own_labels.data();
  }
  return models;
}

class Batch final : public core::PartBatch {
 public:
  Batch(const Context& context, CodedRows& rows, const std::vector<core::Centers>& starts)
      : context_(context),
        scaling_(rows.source().scaling),
        models_(make_models(context, starts)),
        labeler_(context, rows, models_) {}

  void assign_and_accumulate() override {
    for (Model& model : models_) {
      if (model.sums) continue;
      model.sums.emplace(context_, model.k, labeler_.workers(), static_cast<int>(models_.size()));
    }
    labeler_.run(select([](const Model& model) { return model.status.state == State::running; }));
  }

  void add_sums(int model, std::int64_t* slabs) override { models_[model].sums->add_to(slabs); }

  void update_from(const StopRule& rule, const std::int64_t* totals) override {
    for (Model& model : models_) {
      // A pass clears the shifts, and a batch that only updates makes none.
      if (!model.labeled) std::ranges::fill(model.shifts, -1.0);
      model.totals = totals;
      if (totals != nullptr) totals += model.k * context_.table.size;
      if (model.status.state == State::running && has_empty_cluster(model)) {
        model.status.state = State::needs_refill;
      }
    }
    const std::vector<Model*> due =
        select([](const Model& model) { return model.status.updates(); });
    move_centers(due);
    for (Model* model : due) {
      const bool moved = *std::max_element(model->shifts.begin(), model->shifts.end()) >= 0;
      const bool settled = moved && rule.needs_gaps(model->status) && all_settled(*model, rule);
      model->status = rule.advance(model->status, moved, settled);
      model->current = model->current && !moved;
    }
  }

  std::vector<Status> read_progress() override {
    std::vector<Status> statuses;
    statuses.reserve(models_.size());
    for (const Model& model : models_) statuses.push_back(model.status);
    return statuses;
  }

  core::RowList farthest_rows(int model, std::int64_t count) override {
    std::vector<core::TopRows> tops(labeler_.workers(), core::TopRows(count));
    measure(std::span(models_).subspan(model, 1),
            [&](std::size_t /*model*/, std::int64_t first, std::span<double> block, int worker) {
              for (std::int64_t i = 0; i < std::ssize(block); ++i) {
                if (block[i] > 0) tops[worker].offer(first + i, block[i]);
              }
            });
    for (std::size_t worker = 1; worker < tops.size(); ++worker) tops.front().merge(tops[worker]);
    return tops.front().rows();
  }

  void refill(int index, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) override {
    Model& model = models_[index];
    std::vector<Move> moves;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      moves.push_back({static_cast<std::int32_t>(rows[i]),
                       std::exchange(model.labels[rows[i]], clusters[i]), clusters[i]});
    }
    if (!moves.empty()) model.sums->apply(moves, 0, labeler_.workspace(0).staged);
    model.status.state = State::refilled;
    model.current = false;
    model.gaps_fresh = true;  // it assumed that each row was with its nearest center
  }

  std::vector<ExactSum> finish_exactly(Next next) override {
    labeler_.run(select([](const Model& model) { return !model.current; }));
    // Seeding needs the distances again, and measures them again if there is no room to keep them.
    const std::int64_t rows = context_.rows.count;
    const std::size_t kept = models_.size() * rows;
    if (next == Next::seeding && kept * sizeof(double) < context_.memory.available() / 4) {
      distances_ = context_.memory.take<double>(kept);
    }

    std::vector<ExactSum> sums(labeler_.workers() * models_.size());
    measure(models_,
            [&](std::size_t model, std::int64_t first, std::span<double> block, int worker) {
              if (!distances_.empty())
                std::copy(block.begin(), block.end(), &distances_[model * rows + first]);
              if (const double* weights = context_.rows.weights) {
                for (std::size_t i = 0; i < block.size(); ++i) block[i] *= weights[first + i];
              }
              add_exactly(block, sums[worker * models_.size() + model]);
            });
    for (std::size_t i = models_.size(); i < sums.size(); ++i)
      sums[i % models_.size()].add(sums[i]);
    sums.resize(models_.size());
    return sums;
  }

  core::RowList draw_pool(int model, const SeedRound& round) override {
    const Pool drawn = pool(model, round);
    return {drawn.rows.begin(), drawn.rows.end()};
  }

  std::vector<core::RowList> extend_seeds(std::span<const SeedRound> rounds) override {
    std::vector<core::RowList> adopted(rounds.size());
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      if (rounds[i].max_steps == 0) continue;
      adopted[i] = run_seed_round(context_, scaling_, rounds[i], pool(i, rounds[i]));
    }
    return adopted;
  }

  std::vector<std::int64_t> sizes(int model) override { return models_[model].sums->sizes(); }

  core::Centers centers(int index) override {
    Model& model = models_[index];
    core::Centers values;
    values.reserve(std::int64_t{model.k} * context_.rows.cols);
    for (int cluster = 0; cluster < model.k; ++cluster) {
      values.insert(values.end(), model.center(cluster),
                    model.center(cluster) + context_.rows.cols);
    }
    return values;
  }

  core::Labeling labeling(int model) override {
    return {models_[model].labels, 1, MemorySpace::host};
  }

 private:
  template <class Predicate>
  std::vector<Model*> select(Predicate wanted) {
    std::vector<Model*> selected;
    selected.reserve(models_.size());
    for (Model& model : models_) {
      if (wanted(model)) selected.push_back(&model);
    }
    return selected;
  }

  [[nodiscard]] int workers_for(double operations) const {
    return std::min(labeler_.workers(), context_.threads.workers_for(operations));
  }

  [[nodiscard]] const std::int64_t* total_of(const Model& model, int cluster) const {
    return model.totals + cluster * context_.table.size;
  }

  [[nodiscard]] bool has_empty_cluster(const Model& model) const {
    if (model.totals == nullptr) return std::ranges::count(model.sums->sizes(), 0) > 0;
    for (int cluster = 0; cluster < model.k; ++cluster) {
      if (total_of(model, cluster)[SumTable::count_word] == 0) return true;
    }
    return false;
  }

  /// Writes a cluster's new center, unless it is sure to be the old one.
  bool take_center(Model& model, int cluster, double* center) const {
    const double* previous = model.center(cluster);
    if (model.totals == nullptr) return model.sums->take_center(cluster, previous, center);
    if (total_of(model, cluster)[SumTable::count_word] == 0) return false;
    cpu::take_center(context_.rows, context_.table, total_of(model, cluster), previous, center);
    return true;
  }

  Pool pool(std::size_t model, const SeedRound& round) {
    const std::int64_t rows = context_.rows.count;
    PoolDraw draw(context_.rows, round, labeler_.workers());
    if (distances_.empty()) {
      measure(std::span(models_).subspan(model, 1),
              [&](std::size_t /*model*/, std::int64_t first, std::span<double> block, int worker) {
                draw.offer(first, block, worker);
              });
      return draw.pool();
    }
    constexpr std::int64_t block = PoolDraw::most_rows;
    const auto offer = [&](std::int64_t item, int worker) {
      const std::int64_t first = item * block;
      const std::size_t count = std::min(block, rows - first);
      draw.offer(first, {&distances_[model * rows + first], count}, worker);
    };
    context_.threads.run(divide_up(rows, block), workers_for(8.0 * static_cast<double>(rows)),
                         offer);
    return draw.pool();
  }

  /// Takes the mean of each cluster that gained or lost rows, and records how far it moved.
  void move_centers(std::span<Model* const> due) {
    constexpr int block = 8;
    std::vector<std::pair<Model*, int>> blocks;
    for (Model* model : due) {
      for (int first = 0; first < model->k; first += block) blocks.emplace_back(model, first);
    }
    const std::int64_t stride = padded(context_.rows.cols);
    const int workers = workers_for(static_cast<double>(blocks.size() * block * stride) * 32);
    context_.threads.run(std::ssize(blocks), workers, [&](std::int64_t item, int worker) {
      const auto [model, first] = blocks[item];
      double* fresh = labeler_.workspace(worker).staged;
      for (int cluster = first; cluster < std::min(first + block, model->k); ++cluster) {
        double* center = model->center(cluster);
        if (!take_center(*model, cluster, fresh)) continue;
        if (!std::equal(center, center + stride, fresh)) {
          model->shifts[cluster] = pair_distance(center, fresh, stride);
        }
        std::copy_n(fresh, stride, center);
      }
    });
  }

  /// Tests the centers that moved most first, since one failure ends the search.
  bool all_settled(Model& model, const StopRule& rule) {
    const auto settled = [&](int cluster) {
      for (int other = 0; other < model.k && model.shifts[cluster] > 0; ++other) {
        const double gap = pair_distance(model.center(cluster), model.center(other), model.stride);
        if (other != cluster && !rule.settled(model.shifts[cluster], gap, model.k)) return false;
      }
      return true;
    };
    const auto farthest = std::max_element(model.shifts.begin(), model.shifts.end());
    if (!settled(static_cast<int>(farthest - model.shifts.begin()))) return false;
    std::vector<int> order(model.k);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int a, int b) { return model.shifts[a] > model.shifts[b]; });
    std::atomic<bool> all{true};
    const int workers = workers_for(static_cast<double>(model.k * model.stride) * model.k);
    context_.threads.run(model.k, workers, [&](std::int64_t item, int /*worker*/) {
      if (all && !settled(order[item])) all = false;
    });
    return all;
  }

  /// Calls use(model, first row, distances, worker) for blocks of rows, with the canonical distance
  /// of each row to its own center.
  template <class Use>
  void measure(std::span<Model> models, Use use) {
    const Rows& rows = context_.rows;
    const int block = Scratch::staged_rows(rows.cols);
    const std::int64_t stride = padded(rows.cols);
    const std::int64_t span = 16 * std::int64_t{block};
    const auto run = [&](std::int64_t item, int worker) {
      double* staged = labeler_.workspace(worker).staged;
      std::array<double, Scratch::most_staged_rows> distances;
      for (std::int64_t first = item * span; first < std::min(rows.count, (item + 1) * span);
           first += block) {
        const auto count = static_cast<int>(std::min<std::int64_t>(block, rows.count - first));
        stage_range(rows, first, count, staged);
        for (std::size_t i = 0; i < models.size(); ++i) {
          own_distances(staged, models[i].labels + first, count, models[i].centers.data(), stride,
                        distances.data());
          use(i, first, std::span(distances.data(), count), worker);
        }
      }
    };
    context_.threads.run(divide_up(rows.count, span), labeler_.workers(), run);
  }

  const Context& context_;
  Scaling scaling_;
  std::vector<Model> models_;
  Labeler labeler_;
  Buffer<double> distances_;
};

}  // namespace

std::unique_ptr<core::PartBatch> make_batch(const Context& context, CodedRows& rows,
                                            const std::vector<core::Centers>& models) {
  return std::make_unique<Batch>(context, rows, models);
}

}  // namespace warpmeans::cpu
