#include "data/sample.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <unordered_map>
#include <utility>

#include "kernels/common/random.hpp"

namespace warpmeans::core {

RowList sample_rows(std::uint64_t key, std::int64_t rows, std::int64_t count) {
  // The first steps of a Fisher-Yates shuffle, storing only the entries that were displaced.
  std::unordered_map<std::int64_t, std::int64_t> displaced;
  const auto entry = [&](std::int64_t i) -> std::int64_t& {
    return displaced.try_emplace(i, i).first->second;
  };
  RowList sample(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const auto offset = static_cast<std::int64_t>(random_bits(key, i) % (rows - i));
    sample[i] = std::exchange(entry(i + offset), std::int64_t{entry(i)});
  }
  return sample;
}

Sample draw_sample(Dataset& data, std::uint64_t key, std::int64_t count) {
  Sample sample;
  double threshold = 0;
  if (count >= data.rows()) {
    sample.rows.resize(data.rows());
    std::iota(sample.rows.begin(), sample.rows.end(), 0);
  } else if (data.has_equal_weights()) {
    sample.rows = sample_rows(key, data.rows(), count);
  } else {
    sample.rows = draw_rows(data, key, count + 1);
    const std::int64_t next = sample.rows.back();
    sample.rows.pop_back();
    threshold = draw_priority(key, next, read_weights(data, {&next, 1}).front());
  }
  std::sort(sample.rows.begin(), sample.rows.end());
  if (data.has_equal_weights()) return sample;

  // A row of weight w beats the threshold t with probability 1 - e^(-w/t), so it stands for w over
  // that: about t + w/2 if it is light, and w if it is heavy.
  sample.weights = read_weights(data, sample.rows);
  for (double& weight : sample.weights) weight = std::max(weight, threshold + weight / 2);
  return sample;
}

RowCopy::RowCopy(Dataset& data, const RowList& rows, bool wide) {
  wide ? fill<double>(data, rows) : fill<float>(data, rows);
}

template <class Real>
void RowCopy::fill(Dataset& data, const RowList& rows) {
  const std::size_t cols = data.cols();
  values_ = data.backend().memory().take_on_host(rows.size() * cols * sizeof(Real));
  auto* values = reinterpret_cast<Real*>(values_.data());
  const std::size_t block = std::max<std::size_t>(1, (1 << 15) / cols);
  for (std::size_t first = 0; first < rows.size(); first += block) {
    const auto part = std::span(rows).subspan(first, std::min(block, rows.size() - first));
    std::ranges::transform(read_rows(data, part), values + first * cols,
                           [](double value) { return static_cast<Real>(value); });
  }
  matrix_ = MatrixView<Real>(values, rows.size(), cols);
}

SampledData::SampledData(Dataset& parent, const Sample& sample, double visits)
    : copy_(parent, sample.rows, parent.points().type == ElementType::float64),
      data_(parent, copy_.matrix(), parent.metric(), visits) {
  if (!sample.weights.empty()) data_.weigh(sample.weights);
}

std::int64_t SampleQueue::capacity(std::int64_t rows, int k) {
  // Rows in memory are best used while they are still in cache. Streamed ones cost a pass over the
  // input for each read, so that takes as many samples as fit.
  if (parent_.ranks().all(!parent_.plan().streams())) return 1;
  release();
  Backend& backend = parent_.backend();
  return parent_.ranks().least(parent_.plan().samples_per_read(
      rows, backend.model_bytes(parent_.format(), rows, k), backend.memory().available()));
}

void SampleQueue::release() {
  if (current_) current_->drop_rows();
  values_ = {};
}

void SampleQueue::fill(std::span<const Sample> samples) {
  release();
  weights_.clear();
  bounds_ = {0};
  taken_ = 0;
  const RowRange own = parent_.blocks().own_rows();
  RowList rows;
  for (const Sample& sample : samples) {
    const auto first = std::ranges::lower_bound(sample.rows, own.begin) - sample.rows.begin();
    const auto end = std::ranges::lower_bound(sample.rows, own.end) - sample.rows.begin();
    rows.insert(rows.end(), sample.rows.begin() + first, sample.rows.begin() + end);
    weighted_ = !sample.weights.empty();
    if (weighted_) {
      weights_.insert(weights_.end(), sample.weights.begin() + first, sample.weights.begin() + end);
    }
    bounds_.push_back(rows.size());
  }
  values_ = copy_rows(parent_, rows);
}

Dataset& SampleQueue::next() {
  const std::size_t first = bounds_[taken_];
  const std::size_t count = bounds_[++taken_] - first;
  const AnyMatrix& input = parent_.points();
  const AnyMatrix points =
      dense_rows(values_.data() + first * input.cols * element_bytes(input.type),
                 static_cast<std::int64_t>(count), input, values_.space());
  // The values have been checked, unless a source has just read them anew.
  const auto known = parent_.ranks().all(!parent_.blocks().points().read)
                         ? std::optional(parent_.format().values)
                         : std::nullopt;
  if (current_) {
    current_->replace_rows(points, known);
  } else {
    current_.emplace(parent_, points, parent_.metric(), visits_, Dataset::Holders::ranks, known);
  }
  if (weighted_) current_->weigh(std::span(weights_).subspan(first, count));
  return *current_;
}

}  // namespace warpmeans::core
