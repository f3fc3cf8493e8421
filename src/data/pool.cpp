#include "data/pool.hpp"

#include "data/sample.hpp"

namespace warpmeans::core {

core::RowList run_seed_round(Parts& parts, const core::RowList& pool, const core::Centers& seeds,
                             SeedRound round) {
  if (pool.empty()) return {};
  // The copy must be exact, and rows scaled to unit length are not float32.
  const core::Task& task = parts.task();
  const core::RowCopy copy(
      parts.local().memory(), pool, parts.cols(),
      task.points.type == ElementType::float64 || task.metric == Metric::cosine,
      [&](std::span<const std::int64_t> rows) { return parts.read_rows(rows); });
  const auto backend =
      parts.make_backend(copy.matrix(), Metric::euclidean,
                         parts.weighted() ? parts.read_weights(pool) : std::vector<double>{});
  const auto batch = backend->start({seeds});
  batch->finish(core::Batch::Next::seeding);
  round.drawn = true;
  round.capacity = static_cast<std::int32_t>(pool.size());
  core::RowList adopted = batch->extend_seeds({&round, 1}).front();
  for (std::int64_t& row : adopted) row = pool[row];
  return adopted;
}

}  // namespace warpmeans::core
