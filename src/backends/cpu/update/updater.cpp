#include "backends/cpu/update/updater.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "kernels/cpu/canonical.hpp"

namespace warpmeans::cpu {
namespace {

int workers_of(core::Executor& executor, std::span<const Model> models, std::int64_t rows,
               int cols) {
  std::int64_t centers = 0;
  for (const Model& model : models) centers += model.k;
  return Scratch::affordable(useful_workers(executor.threads(), rows, cols, centers, models.size()),
                             executor.memory().available(), cols, 0);
}

}  // namespace

Updater::Updater(core::Executor& executor, const core::RowFormat& format, std::span<Model> models,
                 std::int64_t rows)
    : executor_(executor),
      format_(format.center),
      table_(format.table()),
      models_(models),
      workers_(workers_of(executor, models, rows, format_.cols)),
      means_(executor.memory(), workers_, table_.stride) {
  sums_.reserve(models.size());
  for (const Model& model : models) {
    const ClusterSums::Shape shape{model.k, rows * format_.cols, workers_,
                                   static_cast<int>(models.size())};
    sums_.emplace_back(executor.threads(), executor.memory(), table_, shape);
    first_words_.push_back(first_words_.back() + model.k * table_.size);
  }
}

void Updater::clear() {
  for (ClusterSums& sums : sums_) sums.clear(executor_.threads(), workers_);
}

void Updater::carry() { std::ranges::for_each(sums_, &ClusterSums::carry); }

std::span<std::int64_t> Updater::share() {
  if (shared_.empty()) shared_ = executor_.memory().take<std::int64_t>(first_words_.back());
  std::ranges::fill(shared_, 0);
  for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i].add_to(&shared_[first_words_[i]]);
  return shared_;
}

void Updater::update(const StopRule& rule) {
  std::vector<int> due;
  for (int index = 0; index < std::ssize(models_); ++index) {
    Status& status = models_[index].status;
    if (status.state == State::running && has_empty_cluster(index)) {
      status.state = State::needs_refill;
    }
    if (status.updates()) due.push_back(index);
  }
  move_centers(due);
  for (const int index : due) {
    Model& model = models_[index];
    const bool moved = std::ranges::max(model.shifts) >= 0;
    const bool settled = moved && rule.needs_gaps(model.status) && all_settled(model, rule);
    model.status = rule.advance(model.status, moved, settled);
    if (moved) ++model.moves;
  }
}

std::vector<Status> Updater::statuses(bool /*may_lag*/) {
  std::vector<Status> statuses(models_.size());
  std::ranges::transform(models_, statuses.begin(), &Model::status);
  return statuses;
}

int Updater::workers_for(double operations) const {
  return std::min(means_.workers(), executor_.threads().workers_for(operations));
}

const std::int64_t* Updater::shared_slab(int model, int cluster) const {
  return &shared_[first_words_[model] + cluster * table_.size];
}

bool Updater::has_empty_cluster(int model) const {
  if (shared_.empty()) return std::ranges::count(sums_[model].sizes(), 0) > 0;
  for (int cluster = 0; cluster < models_[model].k; ++cluster) {
    if (shared_slab(model, cluster)[SumTable::count_word] == 0) return true;
  }
  return false;
}

/// Takes the mean of each cluster that may have gained or lost rows, and records how far it moved.
void Updater::move_centers(std::span<const int> due) {
  constexpr int step = 8;
  std::vector<std::pair<int, int>> items;
  for (const int index : due) {
    for (int first = 0; first < models_[index].k; first += step) items.emplace_back(index, first);
  }
  const std::int64_t stride = table_.stride;
  const int workers = workers_for(static_cast<double>(items.size() * step * stride) * 32);
  executor_.threads().run(std::ssize(items), workers, [&](std::int64_t item, int worker) {
    const auto [index, first] = items[item];
    Model& model = models_[index];
    double* mean = means_[worker];
    for (int cluster = first; cluster < std::min(first + step, model.k); ++cluster) {
      double* center = model.center(cluster);
      model.shifts[cluster] = -1;
      if (shared_.empty()) {
        if (!sums_[index].take_center(format_, cluster, center, mean)) continue;
      } else {
        if (shared_slab(index, cluster)[SumTable::count_word] == 0) continue;
        take_center(format_, table_, shared_slab(index, cluster), center, mean);
      }
      if (!std::equal(center, center + stride, mean)) {
        model.shifts[cluster] = pair_distance(center, mean, stride);
      }
      std::copy_n(mean, stride, center);
    }
  });
}

/// Tests the centers that moved most first, since one failure ends the search.
bool Updater::all_settled(Model& model, const StopRule& rule) {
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
  executor_.threads().run(model.k, workers, [&](std::int64_t item, int /*worker*/) {
    if (all && !settled(order[item])) all = false;
  });
  return all;
}

}  // namespace warpmeans::cpu
