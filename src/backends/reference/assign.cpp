#include <algorithm>
#include <utility>

#include "backends/reference/reference.hpp"
#include "backends/top_rows.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/update/center.hpp"

namespace warpmeans::reference {
namespace {

struct Model {
  int k;
  core::Centers centers;
  Buffer<std::int32_t> labels;
  Buffer<double> distances;
  Status status;
};

class Batch final : public core::PartBatch {
 public:
  Batch(const Context& context, std::vector<core::Centers> models)
      : context_(context), rows_(context.rows) {
    for (core::Centers& centers : models) {
      const auto k = static_cast<int>(centers.size() / rows_.cols);
      models_.push_back({k, std::move(centers), context.memory.take<std::int32_t>(rows_.count),
                         context.memory.take<double>(rows_.count), Status{}});
    }
  }

  /// Sums are taken afresh from the labels whenever they are needed.
  void assign_and_accumulate() override {
    for (Model& model : models_) {
      if (model.status.state == State::running) assign(model);
    }
  }

  void add_sums(int model, std::int64_t* slabs) override {
    reference::add_sums(context_, models_[model].labels.data(), slabs);
  }

  void update_from(const StopRule& rule, const std::int64_t* totals) override {
    for (int index = 0; index < std::ssize(models_); ++index) {
      Model& model = models_[index];
      const std::int64_t words = model.k * context_.table.size;
      if (model.status.updates()) {
        std::vector<std::int64_t> own(totals == nullptr ? words : 0);
        if (totals == nullptr) add_sums(index, own.data());
        move_centers(model, rule, totals != nullptr ? totals : own.data());
      }
      if (totals != nullptr) totals += words;
    }
  }

  std::vector<Status> read_progress() override {
    std::vector<Status> statuses;
    statuses.reserve(models_.size());
    for (const Model& model : models_) statuses.push_back(model.status);
    return statuses;
  }

  core::RowList farthest_rows(int model, std::int64_t count) override {
    core::TopRows top(count);
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      if (models_[model].distances[row] > 0) top.offer(row, models_[model].distances[row]);
    }
    return top.rows();
  }

  void refill(int model, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) override {
    for (std::size_t i = 0; i < rows.size(); ++i) models_[model].labels[rows[i]] = clusters[i];
    models_[model].status.state = State::refilled;
  }

  std::vector<ExactSum> finish_exactly(Next /*next*/) override {
    std::vector<ExactSum> inertias;
    for (Model& model : models_) {
      assign(model);
      ExactSum inertia;
      for (std::int64_t row = 0; row < rows_.count; ++row) {
        inertia.add(rows_.weight(row) * model.distances[row]);
      }
      inertias.push_back(inertia);
    }
    return inertias;
  }

  core::RowList draw_pool(int model, const SeedRound& round) override {
    return reference::draw_pool(rows_, round, models_[model].distances.data());
  }

  std::vector<core::RowList> extend_seeds(std::span<const SeedRound> rounds) override {
    std::vector<core::RowList> adopted(rounds.size());
    for (std::size_t model = 0; model < rounds.size(); ++model) {
      adopted[model] = run_seed_round(context_, rounds[model], models_[model].distances.data());
    }
    return adopted;
  }

  std::vector<std::int64_t> sizes(int model) override {
    std::vector<std::int64_t> counts(models_[model].k);
    for (const std::int32_t label : models_[model].labels) ++counts[label];
    return counts;
  }

  core::Centers centers(int model) override { return models_[model].centers; }

  core::Labeling labeling(int model) override {
    return {models_[model].labels.data(), 1, MemorySpace::host};
  }

 private:
  [[nodiscard]] std::int64_t offset(int cluster) const {
    return std::int64_t{cluster} * rows_.cols;
  }

  void move_centers(Model& model, const StopRule& rule, const std::int64_t* slabs) const {
    const auto empty = [&](int cluster) {
      return slabs[cluster * context_.table.size + SumTable::count_word] == 0;
    };
    for (int cluster = 0; cluster < model.k; ++cluster) {
      if (model.status.state != State::running || !empty(cluster)) continue;
      model.status.state = State::needs_refill;
      return;
    }
    const core::Centers previous = model.centers;
    core::Centers means = core::read_means(context_.table, slabs, model.k, rows_.cols);
    for (int cluster = 0; cluster < model.k; ++cluster) {
      if (empty(cluster)) continue;
      finish_center(&means[offset(cluster)], &previous[offset(cluster)], rows_);
      std::copy_n(&means[offset(cluster)], rows_.cols, &model.centers[offset(cluster)]);
    }
    model.status =
        rule.advance(model.status, model.centers != previous, all_settled(model, previous, rule));
  }

  void assign(Model& model) const {
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      context_.monitor.poll();
      const Nearest nearest = nearest_center(rows_[row], model.centers.data(), model.k, rows_.cols);
      model.labels[row] = nearest.label;
      model.distances[row] = nearest.distance;
    }
  }

  [[nodiscard]] bool all_settled(const Model& model, const core::Centers& previous,
                                 const StopRule& rule) const {
    for (int cluster = 0; cluster < model.k; ++cluster) {
      const double* center = &model.centers[offset(cluster)];
      const double shift = squared_distance(center, &previous[offset(cluster)], rows_.cols);
      for (int other = 0; other < model.k; ++other) {
        const double gap = squared_distance(center, &model.centers[offset(other)], rows_.cols);
        if (other != cluster && !rule.settled(shift, gap, model.k)) return false;
      }
    }
    return true;
  }

  Context context_;
  Rows rows_;
  std::vector<Model> models_;
};

}  // namespace

std::unique_ptr<core::PartBatch> make_batch(const Context& context,
                                            std::vector<core::Centers> models) {
  return std::make_unique<Batch>(context, std::move(models));
}

}  // namespace warpmeans::reference
