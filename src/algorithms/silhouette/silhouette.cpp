#include "algorithms/silhouette/silhouette.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "algorithms/refine/coreset.hpp"
#include "algorithms/seeding/seeding.hpp"
#include "data/dataset.hpp"
#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {

core::RowList core::silhouette_sample(std::uint64_t seed, std::int64_t rows,
                                      std::int64_t sample_size) {
  if (sample_size >= rows) return {};
  RowList sample = sample_rows(derive_key(seed, Purpose::silhouette), rows, sample_size);
  std::sort(sample.begin(), sample.end());
  return sample;
}

Silhouette core::summarize(const SilhouetteTotals& sums, std::int64_t rows, const RowList& sample) {
  Silhouette result;
  if (sums.clusters < 2 || sums.clusters >= rows) return result;
  const auto scored = static_cast<double>(sample.empty() ? rows : std::ssize(sample));
  result.mean = sums.sum / scored;
  if (sample.empty()) return result;
  // Rows too rare to be drawn may score quite unlike the rest, and the sample cannot show it. So
  // its spread is taken as no less than one row that is off by 1 would give it.
  const double spread = std::max(1.0, sums.sum_of_squares - sums.sum * result.mean);
  // The sample is drawn without replacement, hence the finite-population factor.
  const double unsampled = 1 - scored / static_cast<double>(rows);
  result.estimated = true;
  result.standard_error = scored > 1 ? std::sqrt(spread / (scored - 1) / scored * unsampled)
                                     : std::numeric_limits<double>::infinity();
  return result;
}

core::SweepSilhouettes::SweepSilhouettes(Dataset& data, const Solution& rough, std::uint64_t seed,
                                         std::int64_t sample_size)
    : data_(data), sample_(silhouette_sample(seed, data.rows(), sample_size)) {
  if (sample_.empty()) return;
  // Any rows may be left to the sample without bias, so the work for the far ones can be capped.
  const RowList certain = certain_rows(data, rough, sample_size);
  const std::size_t stride = 1 + 4 * certain.size() / sample_.size();
  for (std::size_t i = 0; i < certain.size(); i += stride) far_rows_.push_back(certain[i]);
  std::erase_if(sample_,
                [&](std::int64_t row) { return std::ranges::binary_search(far_rows_, row); });
}

std::vector<Silhouette> core::SweepSilhouettes::score(std::span<const Clustering> labelings) {
  const std::int64_t others = data_.rows() - std::ssize(far_rows_);
  std::vector<Silhouette> results;
  for (const SilhouetteTotals& sums : score_rows(data_, labelings, sample_)) {
    results.push_back(summarize(sums, others, sample_));
  }
  if (far_rows_.empty()) return results;

  const auto rows = static_cast<double>(data_.rows());
  const double share = static_cast<double>(others) / rows;
  const std::vector<SilhouetteTotals> far = score_rows(data_, labelings, far_rows_);
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i].mean = share * results[i].mean + far[i].sum / rows;
    results[i].standard_error *= share;
  }
  return results;
}

namespace {

std::vector<Silhouette> run_silhouettes(const AnyMatrix& points, MatrixView<std::int32_t> labelings,
                                        const SilhouetteOptions& options, const Device& device) {
  core::check_range("sample_size", options.sample_size, 0,
                    std::numeric_limits<std::int64_t>::max());
  core::check_beside("labels", labelings.rows, labelings.space, points);
  if (labelings.cols < 1 || (labelings.data == nullptr && labelings.rows > 0)) {
    throw InvalidArgument("labels", "must hold at least one labeling");
  }
  const std::int64_t visits =
      options.sample_size > 0 ? std::min(options.sample_size, points.rows) : points.rows;
  const bool every_row = options.per_row && visits == points.rows;
  core::Dataset data(points, options, device,
                     {.visits = static_cast<double>(visits),
                      .result_bytes = every_row ? labelings.cols * sizeof(double) : 0});
  const core::Ranks& ranks = data.ranks();
  ranks.check_same({{"the number of labelings", labelings.cols},
                    {"sample_size", options.sample_size},
                    {"seed", options.sample_size > 0 ? options.seed : 0}});
  const core::RowList sample =
      core::silhouette_sample(options.seed, data.rows(), options.sample_size);

  const std::int64_t first = data.blocks().first_position();
  const std::span own_sample(std::ranges::lower_bound(sample, first),
                             std::ranges::lower_bound(sample, first + points.rows));
  const std::int64_t scored = sample.empty() ? points.rows : std::ssize(own_sample);

  std::vector<Buffer<double>> scores;
  std::vector<double*> targets;
  std::vector<core::Clustering> columns;
  for (std::int64_t col = 0; col < labelings.cols; ++col) {
    scores.push_back(data.result<double>(options.per_row ? scored : 0));
    targets.push_back(scores.back().data());
    // A rank with no rows may have no pointer to step from.
    columns.emplace_back(
        core::Labeling{labelings.data + (points.rows > 0 ? col * labelings.strides.col : 0),
                       labelings.strides.row, labelings.space});
  }
  data.monitor().report({Stage::silhouette, 0, labelings.cols});
  const auto sums = core::score_rows(data, columns, sample, targets);
  data.monitor().report({Stage::silhouette, labelings.cols, labelings.cols});

  std::vector<Silhouette> results;
  for (std::size_t col = 0; col < sums.size(); ++col) {
    core::check_cluster_count(sums[col].clusters, data.rows(),
                              sums.size() > 1 ? " in column " + std::to_string(col) : "");
    Silhouette& result = results.emplace_back(core::summarize(sums[col], data.rows(), sample));
    result.per_row = std::move(scores[col]);
    if (options.per_row) result.sampled_rows.assign(own_sample.begin(), own_sample.end());
  }
  return results;
}

}  // namespace

std::vector<Silhouette> silhouettes(const AnyMatrix& points, MatrixView<std::int32_t> labelings,
                                    const SilhouetteOptions& options, const Device& device) {
  return core::together(device,
                        [&] { return run_silhouettes(points, labelings, options, device); });
}

Silhouette silhouette(const AnyMatrix& points, MatrixView<std::int32_t> labels,
                      const SilhouetteOptions& options, const Device& device) {
  return core::together(device, [&] {
    if (labels.cols != 1) {
      throw InvalidArgument("labels", "must be one column; silhouettes() takes several");
    }
    return std::move(run_silhouettes(points, labels, options, device).front());
  });
}

}  // namespace warpmeans
