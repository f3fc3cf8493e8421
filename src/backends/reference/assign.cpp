#include <algorithm>
#include <utility>

#include "backends/host/top_rows.hpp"
#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::reference {
namespace {

class Assigner final : public core::Assigner {
 public:
  Assigner(const Context& context, ModelSet& set, const core::AssignerPlan& plan)
      : context_(context), models_(set.models), table_(set.format.table()), plan_(plan) {
    for (std::size_t model = 0; model < models_.size(); ++model) {
      std::ranges::fill(labels_.emplace_back(context.memory.take<std::int32_t>(rows_.count)), -1);
      distances_.push_back(context.memory.take<double>(rows_.count));
    }
  }

  void assign() override {
    for (int model = 0; model < std::ssize(models_); ++model) {
      const Status status = models_[model].status;
      if (plan_.single_pass ? status.updates() : status.state == State::running) label({&model, 1});
    }
  }

  void label(std::span<const int> models) override {
    for (const int index : models) {
      const Model& model = models_[index];
      for (std::int64_t row = 0; row < rows_.count; ++row) {
        context_.monitor.poll();
        const Nearest found = nearest_center(rows_[row], model.centers.data(), model.k, rows_.cols);
        move(index, row, found.label);
        distances_[index][row] = found.distance;
      }
    }
  }

  core::Labeling labeling(int model) override {
    return {labels_[model].data(), 1, MemorySpace::host};
  }

  std::vector<ExactSum> inertias(bool /*seeding_follows*/) override {
    std::vector<ExactSum> inertias(models_.size());
    for (std::size_t model = 0; model < models_.size(); ++model) {
      for (std::int64_t row = 0; row < rows_.count; ++row) {
        inertias[model].add(rows_.weight(row) * distances_[model][row]);
      }
    }
    return inertias;
  }

  core::RowList farthest_rows(int model, std::int64_t count) override {
    core::TopRows top(count);
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      if (distances_[model][row] > 0) top.offer(row, distances_[model][row]);
    }
    return top.rows();
  }

  void refill(int model, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) override {
    for (std::size_t i = 0; i < rows.size(); ++i) move(model, rows[i], clusters[i]);
  }

  core::RowList draw_pool(int model, const SeedRound& round) override {
    return reference::draw_pool(rows_, round, distances_[model].data());
  }

  std::vector<core::RowList> extend_seeds(std::span<const SeedRound> rounds) override {
    std::vector<core::RowList> adopted(rounds.size());
    for (std::size_t model = 0; model < rounds.size(); ++model) {
      adopted[model] = run_seed_round(context_, rounds[model], distances_[model].data());
    }
    return adopted;
  }

 private:
  void move(int model, std::int64_t row, std::int32_t to) {
    const std::int32_t from = std::exchange(labels_[model][row], to);
    if (plan_.sums == nullptr || from == to) return;
    if (from >= 0) add_row(rows_, row, -1, table_, models_[model].slabs + from * table_.size);
    add_row(rows_, row, 1, table_, models_[model].slabs + to * table_.size);
  }

  Context context_;
  const Rows& rows_ = context_.rows;
  std::span<const Model> models_;
  SumTable table_;
  core::AssignerPlan plan_;
  /// By model and row.
  std::vector<Buffer<std::int32_t>> labels_;
  std::vector<Buffer<double>> distances_;
};

}  // namespace

std::unique_ptr<core::Assigner> make_assigner(const Context& context, ModelSet& models,
                                              const core::AssignerPlan& plan) {
  return std::make_unique<Assigner>(context, models, plan);
}

}  // namespace warpmeans::reference
