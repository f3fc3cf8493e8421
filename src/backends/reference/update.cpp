#include <algorithm>
#include <utility>

#include "backends/reference/reference.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::reference {
namespace {

class Updater final : public core::Updater {
 public:
  explicit Updater(ModelSet& set)
      : models_(set.models), format_(set.format.center), table_(set.format.table()) {
    std::size_t words = 0;
    for (const Model& model : models_) words += model.k * table_.size;
    sums_.resize(words);
    for (std::int64_t* next = sums_.data(); Model& model : models_) {
      model.slabs = std::exchange(next, next + model.k * table_.size);
    }
  }

  void clear() override { std::ranges::fill(sums_, 0); }
  void carry() override { table_.carry(sums_); }
  std::span<std::int64_t> share() override { return shared_ = sums_; }

  void update(const StopRule& rule) override {
    const std::int64_t* totals = shared_.empty() ? sums_.data() : shared_.data();
    for (Model& model : models_) {
      if (model.status.updates()) move_centers(model, rule, totals + (model.slabs - sums_.data()));
    }
  }

  std::vector<Status> statuses(bool /*may_lag*/) override {
    std::vector<Status> statuses(models_.size());
    std::ranges::transform(models_, statuses.begin(), &Model::status);
    return statuses;
  }

  void mark_refilled(int model) override { models_[model].status.state = State::refilled; }

  std::vector<std::int64_t> sizes(int model) override {
    return sizes_in(models_[model].slabs, models_[model].k);
  }

 private:
  [[nodiscard]] std::vector<std::int64_t> sizes_in(const std::int64_t* slabs, int k) const {
    std::vector<std::int64_t> sizes(k);
    for (int i = 0; i < k; ++i) sizes[i] = slabs[i * table_.size + SumTable::count_word];
    return sizes;
  }

  [[nodiscard]] std::int64_t offset(int cluster) const {
    return std::int64_t{cluster} * format_.cols;
  }

  void move_centers(Model& model, const StopRule& rule, const std::int64_t* slabs) const {
    const std::vector<std::int64_t> sizes = sizes_in(slabs, model.k);
    if (model.status.state == State::running && std::ranges::count(sizes, 0) > 0) {
      model.status.state = State::needs_refill;
      return;
    }
    const core::Centers previous = model.centers;
    for (int cluster = 0; cluster < model.k; ++cluster) {
      if (sizes[cluster] == 0) continue;
      table_.mean(slabs + cluster * table_.size, format_.cols, &model.centers[offset(cluster)]);
      finish_center(&model.centers[offset(cluster)], &previous[offset(cluster)], format_);
    }
    model.status =
        rule.advance(model.status, model.centers != previous, all_settled(model, previous, rule));
  }

  [[nodiscard]] bool all_settled(const Model& model, const core::Centers& previous,
                                 const StopRule& rule) const {
    for (int cluster = 0; cluster < model.k; ++cluster) {
      const double* center = &model.centers[offset(cluster)];
      const double shift = squared_distance(center, &previous[offset(cluster)], format_.cols);
      for (int other = 0; other < model.k; ++other) {
        const double gap = squared_distance(center, &model.centers[offset(other)], format_.cols);
        if (other != cluster && !rule.settled(shift, gap, model.k)) return false;
      }
    }
    return true;
  }

  std::span<Model> models_;
  CenterFormat format_;
  SumTable table_;
  std::vector<std::int64_t> sums_;
  std::vector<std::int64_t> shared_;
};

}  // namespace

std::unique_ptr<core::Updater> ModelSet::updater(std::int64_t /*rows*/) {
  return std::make_unique<Updater>(*this);
}

void add_row(const Rows& rows, std::int64_t row, int sign, const SumTable& table,
             std::int64_t* slab) {
  slab[SumTable::count_word] += sign;
  for (int col = table.weighted ? -1 : 0; col < rows.cols; ++col) {
    for_each_product_digit(rows.weight(row), col < 0 ? 1.0 : rows[row][col], full_layout(),
                           [&](int limb, std::int64_t digit) {
                             slab[table.word(full_layout(), limb, col)] += sign * digit;
                           });
  }
}

}  // namespace warpmeans::reference
