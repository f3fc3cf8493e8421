// A Lloyd step on split rows: each part adds its exact sums to one table, the ranks add up their
// tables, and every rank makes the same update from the total.
#include "data/batch.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/leaders.hpp"
#include "data/pool.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::core {
namespace {

struct Model {
  /// As of the last call to `refresh`.
  core::Centers centers;
  int k;
  /// Where its slabs start in the table.
  std::int64_t first_word;
  /// The last refill. Streamed parts keep no labels, so they repeat it in the pass that follows.
  core::RowList refilled_rows;
  std::vector<std::int32_t> refilled_clusters;
};

class SplitBatch final : public core::Batch {
 public:
  SplitBatch(Parts& parts, Links links, std::vector<core::Centers> starts)
      : parts_(parts), links_(links), home_(parts.home().start_part(starts)), all_(starts.size()) {
    std::iota(all_.begin(), all_.end(), 0);
    for (core::Centers& centers : starts) {
      const auto k = static_cast<int>(centers.size() / parts.cols());
      models_.push_back({std::move(centers), k, table_words_, {}, {}});
      table_words_ += k * parts.home().table().size;
    }
  }

  void assign_and_accumulate() override {
    if (table_.empty()) table_ = parts_.local().memory().take<std::int64_t>(table_words_);
    parts_.local().clear(std::span(table_));
    const std::vector<int> due = parts_.resident() ? all_ : updating_models();
    for_each_part(due, [&](const Part& part, core::PartBatch& batch, core::Backend& /*backend*/) {
      batch.assign_and_accumulate();
      for (int i = 0; i < std::ssize(due); ++i) {
        const Model& model = models_[due[i]];
        if (!parts_.resident() && !model.refilled_rows.empty()) refill_part(part, batch, i, model);
        batch.add_sums(i, table_.data() + model.first_word);
      }
    });
    for (Model& model : models_) model.refilled_rows.clear();
    sum_over_ranks();
  }

  void update(const StopRule& rule) override { home_->update_from(rule, table_.data()); }

  std::vector<Status> read_progress() override {
    return links_.lagging ? home_->read_progress() : home_->current_progress();
  }

  core::RowList farthest_rows(int model, std::int64_t count) override {
    const core::Centers values = centers(model);
    core::TopRows top(count);
    for_each_part({model}, [&](const Part& part, core::PartBatch& batch, core::Backend& backend) {
      if (!parts_.resident()) batch.assign_and_accumulate();
      const core::RowList rows = batch.farthest_rows(index_of(model), std::min(count, part.rows));
      const core::Centers found = backend.read_rows(rows);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const double* row = &found[i * parts_.cols()];
        top.offer(part.first_row + rows[i],
                  nearest_center(row, values.data(), models_[model].k, parts_.cols()).distance);
      }
    });
    return merge_leaders(parts_.ranks(), top);
  }

  void refill(int index, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) override {
    Model& model = models_[index];
    model.refilled_rows.assign(rows.begin(), rows.end());
    model.refilled_clusters.assign(clusters.begin(), clusters.end());
    const Part held{{}, parts_.first_row(), parts_.resident() ? parts_.own_rows() : 0};
    refill_part(held, *home_, index, model);
  }

  std::vector<double> finish(Next next) override {
    std::vector<ExactSum> sums(models_.size());
    for_each_part(all_,
                  [&](const Part& /*part*/, core::PartBatch& batch, core::Backend& /*backend*/) {
                    const auto own = batch.finish_exactly(parts_.resident() ? next : Next::nothing);
                    for (std::size_t model = 0; model < sums.size(); ++model)
                      sums[model].add(own[model]);
                  });
    parts_.ranks().sum(sums);
    return core::read_inertias(sums);
  }

  core::RowList draw_pool(int model, const SeedRound& round) override {
    std::vector<SeedRound> rounds(models_.size());  // of no steps
    rounds[model] = round;
    return std::move(draw_pools(rounds)[model]);
  }

  std::vector<core::RowList> extend_seeds(std::span<const SeedRound> rounds) override {
    std::vector<core::RowList> pools = draw_pools(rounds);
    for (const int model : all_) {
      pools[model] = run_seed_round(parts_, pools[model], models_[model].centers, rounds[model]);
    }
    return pools;
  }

  std::vector<std::int64_t> sizes(int model) override {
    std::vector<std::int64_t> sizes(models_[model].k);
    for_each_part(
        {model}, [&](const Part& /*part*/, core::PartBatch& batch, core::Backend& /*backend*/) {
          if (!parts_.resident()) batch.assign_and_accumulate();
          std::ranges::transform(sizes, batch.sizes(index_of(model)), sizes.begin(), std::plus{});
        });
    parts_.ranks().sum(sizes);
    return sizes;
  }

  core::Centers centers(int model) override { return home_->centers(model); }

  core::Labeling labeling(int model) override {
    if (parts_.resident()) return home_->labeling(model);
    return {.labels = nullptr, .stride = 1, .space = MemorySpace::host, .centers = &refresh(model)};
  }

 private:
  const core::Centers& refresh(int model) { return models_[model].centers = centers(model); }

  /// A model's place in the batch that `for_each_part` gives for it alone.
  [[nodiscard]] int index_of(int model) const { return parts_.resident() ? model : 0; }

  /// Calls use(part, batch, backend) for each part. Resident rows have the
  /// lasting batch of all models, and a streamed part gets a new one of `models`.
  template <class Use>
  void for_each_part(const std::vector<int>& models, Use use) {
    std::vector<core::Centers> starts;
    for (const int model : models) {
      if (!parts_.resident()) starts.push_back(refresh(model));
    }
    parts_.for_each([&](const Part& part, core::PartBackend& backend) {
      const auto own = parts_.resident() ? nullptr : backend.start_part(starts);
      use(part, own ? *own : *home_, backend);
    });
  }

  /// Each model's pool, from all parts and ranks in one pass.
  std::vector<core::RowList> draw_pools(std::span<const SeedRound> rounds) {
    std::vector<core::RowList> pools(rounds.size());
    for_each_part(all_, [&](const Part& part, core::PartBatch& batch, core::Backend& /*backend*/) {
      if (!parts_.resident()) batch.finish(Next::seeding);
      for (const int model : all_) {
        SeedRound round = rounds[model];
        round.pool_key = skip_ahead(round.pool_key, part.first_row);
        round.capacity -= static_cast<std::int32_t>(pools[model].size());
        if (round.max_steps == 0 || round.capacity == 0) continue;
        for (const std::int64_t row : batch.draw_pool(model, round)) {
          pools[model].push_back(part.first_row + row);
        }
      }
    });
    for (const int model : all_) {
      core::RowList& pool = pools[model] = parts_.ranks().gather(pools[model]);
      pool.resize(std::min<std::size_t>(pool.size(), rounds[model].capacity));
    }
    return pools;
  }

  std::vector<int> updating_models() {
    const std::vector<Status> statuses = home_->current_progress();
    std::vector<int> models = all_;
    std::erase_if(models, [&](int model) { return !statuses[model].updates(); });
    return models;
  }

  static void refill_part(const Part& part, core::PartBatch& batch, int index, const Model& model) {
    core::RowList rows;
    std::vector<std::int32_t> clusters;
    for (std::size_t i = 0; i < model.refilled_rows.size(); ++i) {
      if (!part.holds(model.refilled_rows[i])) continue;
      rows.push_back(model.refilled_rows[i] - part.first_row);
      clusters.push_back(model.refilled_clusters[i]);
    }
    batch.refill(index, rows, clusters);
  }

  void sum_over_ranks() {
    const Ranks& ranks = parts_.ranks();
    core::PartBackend& local = parts_.local();
    if (ranks.communicator() == nullptr) return;
    if (table_.space() == MemorySpace::host) return ranks.sum(std::span(table_));
    if (links_.cards) {
      ranks.meet();  // a card would wait forever for a rank that has failed
      return local.sum_over_cards(ranks, std::span(table_));
    }
    std::vector<std::int64_t> words(table_.size());
    const std::size_t bytes = words.size() * sizeof(std::int64_t);
    local.write_result(words.data(), table_.data(), bytes, MemorySpace::device);
    ranks.sum(words);
    local.write_result(table_.data(), words.data(), bytes, MemorySpace::host);
  }

  Parts& parts_;
  Links links_;
  std::vector<Model> models_;
  std::int64_t table_words_ = 0;
  Buffer<std::int64_t> table_;
  std::unique_ptr<core::PartBatch> home_;
  std::vector<int> all_;
};

}  // namespace

std::unique_ptr<core::Batch> make_batch(Parts& parts, Links links,
                                        std::vector<core::Centers> models) {
  return std::make_unique<SplitBatch>(parts, links, std::move(models));
}

}  // namespace warpmeans::core
