#include "data/split_backend.hpp"

#include <algorithm>
#include <utility>

#include "data/batch.hpp"
#include "data/leaders.hpp"
#include "data/silhouette.hpp"
#include "kernels/common/rows.hpp"

namespace warpmeans::core {
namespace {

class SplitBackend final : public core::Backend {
 public:
  SplitBackend(const core::Task& task, const core::Placement& placement)
      : parts_(task, placement) {}

  core::Fault prepare() override { return parts_.prepare(); }

  core::WeightSurvey survey_weights(const AnyMatrix& weights) override {
    return parts_.survey_weights(weights);
  }

  void weigh(const core::WeightPlan& plan) override { parts_.weigh(plan); }

  core::RowList draw_rows(std::uint64_t key, std::int64_t count) override {
    core::TopRows top(count);
    parts_.for_each([&](const Part& part, core::PartBackend& backend) {
      const std::uint64_t part_key = skip_ahead(key, part.first_row);
      const core::RowList rows = backend.draw_rows(part_key, std::min(count, part.rows));
      const std::vector<double> weights = backend.read_weights(rows);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        top.offer(part.first_row + rows[i], draw_priority(part_key, rows[i], weights[i]));
      }
    });
    return merge_leaders(parts_.ranks(), top);
  }

  core::Centers read_rows(std::span<const std::int64_t> rows) override {
    return parts_.read_rows(rows);
  }

  core::RowInterval own_rows() override {
    return {parts_.first_row(), parts_.first_row() + parts_.own_rows()};
  }

  Buffer<std::byte> copy_rows(std::span<const std::int64_t> rows) override {
    return parts_.copy_rows(rows);
  }

  std::vector<double> read_weights(std::span<const std::int64_t> rows) override {
    return parts_.read_weights(rows);
  }

  void locate(std::span<std::int64_t> rows) override {
    std::ranges::copy(parts_.locate(rows), rows.begin());
  }

  /// The table and a copy of it come on top of the model at home, and of that in a streamed part.
  std::size_t model_bytes(int k) override {
    const std::size_t table = k * parts_.home().table().size * sizeof(std::int64_t);
    const std::size_t home = parts_.home().model_bytes(k);
    const std::size_t chunk_rows = parts_.placement().chunk_rows;
    return 2 * table + home + (chunk_rows > 0 ? home + 16 * chunk_rows : 0);
  }

  /// A streamed pass is dear, so it serves as many models as fit.
  std::size_t batch_budget() override {
    if (parts_.resident()) return parts_.local().batch_budget();
    return std::min(parts_.placement().room, memory().available()) / 2;
  }

  std::unique_ptr<core::Batch> start(std::vector<core::Centers> models) override {
    return make_batch(parts_, links(), std::move(models));
  }

  void write_labels(const core::Labeling& labeling, std::int32_t* labels) override {
    if (parts_.resident()) return parts_.local().write_labels(labeling, labels);
    predict(*labeling.centers, labels);
  }

  void predict(const core::Centers& centers, std::int32_t* labels) override {
    parts_.fill(labels, sizeof *labels, [&](core::PartBackend& backend, void* share) {
      backend.predict(centers, static_cast<std::int32_t*>(share));
    });
  }

  void transform(const core::Centers& centers, void* distances) override {
    const bool wide = parts_.task().points.type == ElementType::float64;
    parts_.fill(
        distances, centers.size() / parts_.cols() * (wide ? sizeof(double) : sizeof(float)),
        [&](core::PartBackend& backend, void* share) { backend.transform(centers, share); });
  }

  std::vector<core::Centers> means(std::span<const core::Labeling> labelings,
                                   std::span<const std::int32_t> ks) override {
    const SumTable table = parts_.home().table();
    std::vector<std::vector<std::int64_t>> slabs;
    for (const std::int32_t k : ks) slabs.emplace_back(k * table.size);
    parts_.for_each(labelings, [&](const Part& /*part*/, core::PartBackend& backend, auto shares) {
      for (std::size_t i = 0; i < ks.size(); ++i)
        backend.add_sums(shares[i], ks[i], slabs[i].data());
    });
    std::vector<core::Centers> result;
    for (std::size_t i = 0; i < ks.size(); ++i) {
      parts_.ranks().sum(slabs[i]);
      result.push_back(parts_.home().means_from(slabs[i].data(), ks[i]));
    }
    return result;
  }

  std::vector<std::vector<Scatter>> scatter(std::span<const core::Labeling> labelings,
                                            std::span<const core::Centers> centers) override {
    std::vector<std::vector<ScatterSums>> sums;
    for (const core::Centers& model : centers) sums.emplace_back(model.size() / parts_.cols());
    parts_.for_each(labelings, [&](const Part& /*part*/, core::PartBackend& backend, auto shares) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        backend.add_scatter(shares[i], centers[i], sums[i].data());
      }
    });
    std::vector<std::vector<Scatter>> result;
    for (std::vector<ScatterSums>& clusters : sums) {
      parts_.ranks().sum(clusters);
      result.push_back(core::read_scatter(clusters, parts_.weighted()));
    }
    return result;
  }

  std::vector<core::SilhouetteSums> silhouette(std::span<const core::Labeling> labelings,
                                               std::span<const std::int64_t> sample) override {
    const auto store = links().lagging
                           ? parts_.local().linked_queries(parts_.ranks(), parts_.first_row())
                           : nullptr;
    return core::silhouette(*this, parts_, labelings, sample, store.get());
  }

  std::vector<std::vector<core::LabelCount>> count_clusters(
      std::span<const core::Labeling> labelings) override {
    return core::count_clusters(parts_, labelings);
  }

  std::vector<std::int32_t> label_queries(const core::Labeling& labeling,
                                          std::span<const std::int64_t> rows,
                                          const double* values) override {
    return core::label_queries(parts_, labeling, rows, values);
  }

  void sum_distances(const core::DistanceJob& job, std::span<double> sums) override {
    core::sum_distances(parts_, job, sums);
  }

  core::Memory& memory() override { return parts_.local().memory(); }

  detail::Allocation allocate_result(std::size_t bytes) override {
    return parts_.local().allocate_result(bytes);
  }

  void write_result(void* target, const void* source, std::size_t bytes,
                    MemorySpace source_space) override {
    parts_.local().write_result(target, source, bytes, source_space);
  }

  core::Centers read_matrix(const AnyMatrix& matrix) override {
    return parts_.local().read_matrix(matrix);
  }

 private:
  Links links() {
    if (links_) return *links_;
    const Ranks& ranks = parts_.ranks();
    const bool cards = ranks.communicator() != nullptr &&
                       ranks.all(memory().space() == MemorySpace::device) &&
                       parts_.local().link_cards(ranks);
    return *(links_ = {cards, cards && ranks.all(parts_.resident())});
  }

  Parts parts_;
  std::optional<Links> links_;
};

}  // namespace

std::unique_ptr<core::Backend> make_backend(const core::Task& task,
                                            const core::Placement& placement) {
  return std::make_unique<SplitBackend>(task, placement);
}

}  // namespace warpmeans::core
