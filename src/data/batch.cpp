#include "data/batch.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/rows.hpp"
#include "data/sample.hpp"
#include "kernels/common/distance.hpp"

namespace warpmeans::core {
namespace {

/// What a model takes if it keeps the labels of `rows` rows. Ranks share its sums in two more
/// tables.
std::size_t model_bytes(Dataset& data, std::int64_t rows, int k) {
  const std::size_t table = k * data.format().table().size * sizeof(std::int64_t);
  return data.backend().model_bytes(data.format(), rows, k) +
         (data.ranks().communicator() != nullptr ? 2 * table : 0);
}

}  // namespace

std::size_t batch_size(Dataset& data, std::span<const std::int32_t> ks) {
  const MemoryPlan& plan = data.plan();
  const std::size_t available = data.backend().memory().available();
  const auto leading = [&](std::int64_t rows, auto fits) {
    std::size_t count = 0;
    std::size_t bytes = 0;
    while (count < ks.size() && fits(bytes += model_bytes(data, rows, ks[count]))) ++count;
    return count;
  };
  const std::int64_t rows = data.blocks().own_rows().size();
  std::size_t count = 0;
  // A matrix is cheap to go through again, so there fewer models that keep their labels are quicker
  // than more that do not. Reading a source may cost anything.
  if (plan.streams() && !data.blocks().points().read) {
    count = leading(rows, [&](std::size_t bytes) {
      return plan.bytes_beside_labels(bytes, available, true).has_value();
    });
  }
  if (count == 0) {
    count = leading(plan.streams() ? std::min(plan.block_rows(), rows) : rows,
                    [&](std::size_t bytes) { return bytes <= plan.batch_bytes(available); });
  }
  return data.ranks().least(std::max<std::int64_t>(static_cast<std::int64_t>(count), 1));
}

Batch::Batch(Dataset& data, std::span<const Centers> starts) : data_(data), all_(starts.size()) {
  std::iota(all_.begin(), all_.end(), 0);
  for (const Centers& start : starts) ks_.push_back(data.format().clusters_of(start));
  if (Block* block = data.blocks().resident()) {
    block->make_way(bytes_for(data.blocks().own_rows().size()));
  }
  available_ = data.backend().memory().available();
  models_ = data.backend().place_models(data.format(), starts);
}

std::size_t Batch::bytes_for(std::int64_t rows) const {
  std::size_t bytes = 0;
  for (const int k : ks_) bytes += model_bytes(data_, rows, k);
  return bytes;
}

void Batch::plan_assigners(bool iterating) {
  const std::int64_t rows = data_.blocks().own_rows().size();
  if (rows == 0) return;
  if (data_.plan().streams()) {
    const auto spare = data_.plan().bytes_beside_labels(bytes_for(rows), available_, iterating);
    if (!spare) return;
    bound_bytes_ = *spare;
    kept_after_finish_ =
        data_.plan().bytes_beside_labels(bytes_for(rows), available_, false).has_value();
  }
  assigners_.resize(data_.blocks().extents().size());
}

void Batch::for_each_assigner(Updater* sums, const Use& use,
                              const std::function<bool(const Extent&)>& wanted) {
  Blocks& blocks = data_.blocks();
  const auto serve = [&](const Extent& extent, Block& block) {
    std::unique_ptr<Assigner> passing;
    std::unique_ptr<Assigner>& assigner = keeps_labels() ? assigners_[extent.index] : passing;
    if (!assigner) {
      const std::size_t bound_bytes = bound_bytes_ / blocks.own_rows().size() * extent.rows.size();
      assigner = block.assigner(*models_, {sums, !keeps_labels(), bound_bytes});
    }
    use(extent, block, *assigner);
    if (data_.plan().streams()) assigner->unload();
    if (sums != nullptr && blocks.needs_carries()) sums->carry();
  };
  blocks.for_each(serve, wanted);
}

void Batch::for_each_labeled(std::span<const int> models, const Use& use) {
  for_each_assigner(nullptr, [&](const Extent& extent, Block& block, Assigner& assigner) {
    if (!keeps_labels()) assigner.label(models);
    use(extent, block, assigner);
  });
}

std::vector<Status> Batch::step(const StopRule& rule) {
  if (!updater_) {
    plan_assigners(true);
    updater_ = models_->updater(data_.blocks().own_rows().size());
  } else if (!keeps_labels()) {
    updater_->clear();
  }
  for_each_assigner(updater_.get(), [&](const Extent& extent, Block&, Assigner& assigner) {
    assigner.assign();
    for (const Refill& refill : refills_) refill.apply(extent, assigner);
  });
  refills_.clear();
  if (data_.ranks().communicator() != nullptr) sum_over_ranks();
  updater_->update(rule);
  return updater_->statuses(data_.sole_block() != nullptr || data_.links().in_step);
}

void Batch::sum_over_ranks() {
  const Ranks& ranks = data_.ranks();
  Backend& backend = data_.backend();
  const bool linked = data_.links().cards;
  const std::span<std::int64_t> table = updater_->share();
  if (backend.memory().space() == MemorySpace::host) return ranks.sum(table);
  if (linked) {
    ranks.meet();  // a card would wait forever for a rank that has failed
    return backend.sum_over_cards(ranks, table);
  }
  std::vector<std::int64_t> words(table.size());
  backend.copy(words.data(), table.data(), table.size_bytes());
  ranks.sum(words);
  backend.copy(table.data(), words.data(), table.size_bytes());
}

void Batch::Refill::apply(const Extent& extent, Assigner& assigner) const {
  RowList own_rows;
  std::vector<std::int32_t> own_clusters;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!extent.rows.holds(rows[i])) continue;
    own_rows.push_back(rows[i] - extent.rows.begin);
    own_clusters.push_back(clusters[i]);
  }
  if (!own_rows.empty()) assigner.refill(model, own_rows, own_clusters);
}

void Batch::refill(int model, RowList rows, std::span<const std::int32_t> clusters) {
  updater_->mark_refilled(model);
  Refill refill{model, std::move(rows), {clusters.begin(), clusters.end()}};
  if (!keeps_labels()) return refills_.push_back(std::move(refill));
  for_each_assigner(
      updater_.get(),
      [&](const Extent& extent, Block&, Assigner& assigner) { refill.apply(extent, assigner); },
      [&](const Extent& extent) {
        return std::ranges::any_of(refill.rows, [&](auto row) { return extent.rows.holds(row); });
      });
}

std::vector<double> Batch::finish(Next next) {
  if (!updater_ && next != Next::nothing) plan_assigners(false);
  if (updater_ && !keeps_labels()) updater_->clear();
  std::vector<ExactSum> sums(ks_.size());
  for_each_assigner(updater_.get(), [&](const Extent& /*extent*/, Block&, Assigner& assigner) {
    assigner.label(all_);
    const auto own = assigner.inertias(next == Next::seeding && !data_.plan().streams());
    for (const int model : all_) {
      sums[model].add(own[model]);
      if (data_.blocks().needs_carries()) sums[model].carry();
    }
  });
  if (!kept_after_finish_) assigners_.clear();
  data_.ranks().sum(sums);
  std::vector<double> inertias(sums.size());
  std::ranges::transform(sums, inertias.begin(), &ExactSum::value);
  return inertias;
}

std::vector<std::int64_t> Batch::sizes(int model) {
  std::vector<std::int64_t> sizes = updater_->sizes(model);
  data_.ranks().sum(sizes);
  return sizes;
}

RowList Batch::farthest_rows(int model, std::int64_t count) {
  if (data_.sole_block() != nullptr) return assigners_.front()->farthest_rows(model, count);
  const Centers values = centers(model);
  const int cols = data_.cols();
  TopRows top(count);
  for_each_labeled({&model, 1}, [&](const Extent& extent, Block& block, Assigner& assigner) {
    const RowList rows = assigner.farthest_rows(model, std::min(count, extent.rows.size()));
    const Centers found = block.read_rows(rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      top.offer(extent.rows.begin + rows[i],
                nearest_center(&found[i * cols], values.data(), ks_[model], cols).distance);
    }
  });
  return top_of_ranks(data_.ranks(), top);
}

void Batch::write_labels(int model, std::int32_t* labels) {
  const auto write = [&](const Extent& extent, Assigner& assigner) {
    data_.backend().copy(labels + extent.input.begin, assigner.labeling(model).labels,
                         extent.input.size() * sizeof *labels);
  };
  if (keeps_labels()) {
    for (const Extent& extent : data_.blocks().extents()) write(extent, *assigners_[extent.index]);
    return;
  }
  for_each_labeled({&model, 1}, [&](const Extent& extent, Block&, Assigner& assigner) {
    write(extent, assigner);
  });
}

RowList Batch::draw_pool(int model, const SeedRound& round) {
  std::vector<SeedRound> rounds(ks_.size());  // of no steps
  rounds[model] = round;
  return std::move(draw_pools(rounds)[model]);
}

/// Each model's pool, from all blocks and ranks in one pass.
std::vector<RowList> Batch::draw_pools(std::span<const SeedRound> rounds) {
  std::vector<RowList> pools(rounds.size());
  for_each_labeled(all_, [&](const Extent& extent, Block&, Assigner& assigner) {
    for (const int model : all_) {
      SeedRound round = rounds[model];
      round.pool_key = skip_ahead(round.pool_key, extent.rows.begin);
      round.capacity -= static_cast<std::int32_t>(pools[model].size());
      if (round.max_steps == 0 || round.capacity == 0) continue;
      for (const std::int64_t row : assigner.draw_pool(model, round)) {
        pools[model].push_back(extent.rows.begin + row);
      }
    }
  });
  for (const int model : all_) {
    RowList& pool = pools[model] = data_.ranks().gather(std::move(pools[model]));
    pool.resize(std::min<std::size_t>(pool.size(), rounds[model].capacity));
  }
  return pools;
}

std::vector<RowList> Batch::extend_seeds(std::span<const SeedRound> rounds) {
  if (data_.sole_block() != nullptr) return assigners_.front()->extend_seeds(rounds);
  std::vector<RowList> pools = draw_pools(rounds);
  assigners_.clear();  // the copies of the pools may need their memory
  for (const int model : all_) pools[model] = run_round_on_copy(model, pools[model], rounds[model]);
  return pools;
}

/// Every rank runs the round on a block of its own that holds just the pool.
RowList Batch::run_round_on_copy(int model, const RowList& pool, SeedRound round) {
  if (pool.empty()) return {};
  // The copy must be exact, and rows scaled to unit length are not float32.
  const RowCopy copy(
      data_, pool, data_.points().type == ElementType::float64 || data_.metric() == Metric::cosine);
  const std::vector<double> weights = read_weights(data_, pool);
  const auto block = data_.backend().open_block(copy.matrix(), Metric::euclidean, SIZE_MAX);
  block->load(true);
  block->weigh(Weights(weights).column, {std::ssize(pool), data_.has_equal_weights(), 0});
  const Centers seeds = centers(model);
  const auto models = data_.backend().place_models(data_.format(), {&seeds, 1});
  const auto assigner = block->assigner(*models, {.single_pass = true});
  assigner->label(std::span(all_).first(1));
  round.drawn = true;
  round.capacity = static_cast<std::int32_t>(pool.size());
  RowList adopted = assigner->extend_seeds({&round, 1}).front();
  for (std::int64_t& row : adopted) row = pool[row];
  return adopted;
}

}  // namespace warpmeans::core
