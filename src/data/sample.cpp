#include "data/sample.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "algorithms/seeding/seeding.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {

Sample draw_sample(Dataset& data, std::uint64_t key, std::int64_t count) {
  Sample sample;
  double threshold = 0;
  if (count >= data.rows()) {
    sample.rows.resize(data.rows());
    std::iota(sample.rows.begin(), sample.rows.end(), 0);
  } else if (data.has_equal_weights()) {
    sample.rows = sample_rows(key, data.rows(), count);
  } else {
    sample.rows = data.backend().draw_rows(key, count + 1);
    const std::int64_t next = sample.rows.back();
    sample.rows.pop_back();
    threshold = draw_priority(key, next, data.backend().read_weights({&next, 1}).front());
  }
  std::sort(sample.rows.begin(), sample.rows.end());
  if (data.has_equal_weights()) return sample;

  // A row of weight w beats the threshold t with probability 1 - e^(-w/t), so it stands for w over
  // that: about t + w/2 if it is light, and w if it is heavy.
  sample.weights = data.backend().read_weights(sample.rows);
  for (double& weight : sample.weights) weight = std::max(weight, threshold + weight / 2);
  return sample;
}

std::vector<double> read_weights(Dataset& data, const RowList& rows) {
  if (data.has_equal_weights() || rows.empty()) return std::vector(rows.size(), 1.0);
  return data.backend().read_weights(rows);
}

RowCopy::RowCopy(Memory& memory, const RowList& rows, int cols, bool wide, const Read& read) {
  wide ? fill<double>(memory, rows, cols, read) : fill<float>(memory, rows, cols, read);
}

template <class Real>
void RowCopy::fill(Memory& memory, const RowList& rows, std::size_t cols, const Read& read) {
  values_ = memory.take_on_host(rows.size() * cols * sizeof(Real));
  auto* values = reinterpret_cast<Real*>(values_.data());
  const std::size_t block = std::max<std::size_t>(1, (1 << 15) / cols);
  for (std::size_t first = 0; first < rows.size(); first += block) {
    const auto part = std::span(rows).subspan(first, std::min(block, rows.size() - first));
    std::ranges::transform(read(part), values + first * cols,
                           [](double value) { return static_cast<Real>(value); });
  }
  matrix_ = MatrixView<Real>(values, rows.size(), cols);
}

SampledData::SampledData(Dataset& parent, const Sample& sample, double visits)
    : copy_(parent.backend().memory(), sample.rows, parent.cols(),
            parent.points().type == ElementType::float64,
            [&](std::span<const std::int64_t> rows) { return parent.backend().read_rows(rows); }),
      data_(parent, copy_.matrix(), parent.metric(), visits) {
  if (!sample.weights.empty()) data_.weigh(sample.weights);
}

}  // namespace warpmeans::core
