#include "backends/host/block.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/host/top_rows.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {

void copy_host_rows(const Rows& rows, std::span<const std::int64_t> list, std::byte* target) {
  with_element_type(rows.type, [&]<class T>(T) {
    const auto first_of = [&](std::int64_t row) {
      return static_cast<const T*>(rows.data) + rows.position(row) * rows.strides.row;
    };
    // The processor cannot foresee the next rows, so their first lines are asked for ahead.
    constexpr std::size_t ahead = 8;
    constexpr int line = 64 / sizeof(T);
    auto* values = reinterpret_cast<T*>(target);
    for (std::size_t i = 0; i < list.size(); ++i, values += rows.cols) {
      const T* later = first_of(list[std::min(i + ahead, list.size() - 1)]);
      for (int col = 0; col < std::min(rows.cols, 8 * line); col += line) {
        __builtin_prefetch(later + col * rows.strides.col);
      }
      const T* source = first_of(list[i]);
      if (rows.strides.col == 1) {
        std::copy_n(source, rows.cols, values);
      } else {
        for (int col = 0; col < rows.cols; ++col) values[col] = source[col * rows.strides.col];
      }
    }
  });
}

Fault find_fault(const Rows& rows, std::int64_t first) {
  for (std::int64_t row = first; row < rows.count; ++row) {
    for (int col = 0; col < rows.cols; ++col) {
      if (!usable(rows[row][col])) return {row, col, rows[row][col]};
    }
  }
  return {};
}

WeightSurvey survey_host_weights(const Rows& weights, Monitor& monitor) {
  WeightSurvey survey;
  for (std::int64_t row = 0; row < weights.count; ++row) {
    if (row % 65536 == 0) monitor.poll();
    const double weight = weights.value(row, 0);
    if (!std::isfinite(weight) || weight < 0) return {.fault = {row, 0, weight}};
    if (weight == 0) continue;
    ++survey.positive;
    survey.smallest_positive = std::min(survey.smallest_positive, weight);
    survey.largest = std::max(survey.largest, weight);
  }
  return survey;
}

ValueSurvey HostBlock::load(bool trusted) {
  const bool cosine = metric_ == Metric::cosine;
  if (trusted && (!cosine || !scales_.empty())) return {};
  input_.scales = nullptr;
  const Extremes values = trusted ? Extremes{} : find_extremes(input_);
  if (values.fault.row >= 0) return {values.fault};
  if (!cosine) return {{}, bit_range(values.smallest, values.largest, precision_of(input_.type))};

  if (scales_.empty()) scales_ = executor_.memory().take<double>(input_.count);
  find_scales(input_, scales_.data());
  const double* least = std::ranges::min_element(scales_);
  if (*least == 0) return {{least - scales_.data()}};
  input_.scales = rows_.scales = scales_.data();
  // No value of a unit row reaches 2.
  return {{}, bit_range(values.smallest * *least, 1, precision_of(ElementType::float64))};
}

std::size_t HostBlock::factor_bytes() const {
  return (scales_.size() + weights_.size()) * sizeof(double) +
         positions_.size() * sizeof(std::int32_t);
}

void HostBlock::unload(std::size_t kept_bytes) {
  if (factor_bytes() <= kept_bytes) return;
  scales_ = {};
  positions_ = {};
  weights_ = {};
}

WeightSurvey HostBlock::survey_weights(const AnyMatrix& weights) {
  return survey_host_weights(rows_of(weights), executor_.monitor());
}

void HostBlock::weigh(const AnyMatrix& weights, const WeightPlan& plan) {
  const bool gaps = plan.rows < input_.count;
  if (!positions_.empty() || !weights_.empty() || (plan.equal && !gaps)) return;
  if (gaps) positions_ = executor_.memory().take<std::int32_t>(plan.rows);
  if (!plan.equal) weights_ = executor_.memory().take<double>(plan.rows);
  rows_.count = plan.rows;
  rows_.positions = positions_.data();
  rows_.weights = weights_.data();
  with_element_type(weights.type, [&, plan]<class T>(T) {
    const TypedRow<T> given{static_cast<const T*>(weights.data), weights.strides.row, 1};
    // No branch depends on a weight: a row of weight 0 is overwritten by the next.
    for (int position = 0, row = 0; gaps && row < plan.rows && position < input_.count;
         ++position) {
      positions_[row] = position;
      row += given[position] != 0 ? 1 : 0;
    }
    constexpr std::int64_t piece = 1 << 15;
    const auto scale = [&](std::int64_t item, int /*worker*/) {
      const auto end = static_cast<int>(std::min(plan.rows, (item + 1) * piece));
      for (auto row = static_cast<int>(item * piece); row < end; ++row) {
        weights_[row] = plan.scaled(given[gaps ? positions_[row] : row]);
      }
    };
    ThreadPool& threads = executor_.threads();
    threads.run(divide_up(std::ssize(weights_), piece),
                threads.workers_for(4 * static_cast<double>(plan.rows)), scale);
  });
}

Centers HostBlock::read_rows(std::span<const std::int64_t> rows) {
  Centers values(rows.size() * rows_.cols);
  for (std::size_t i = 0; i < rows.size(); ++i) rows_.read(rows[i], &values[i * rows_.cols]);
  return values;
}

void HostBlock::copy_rows(std::span<const std::int64_t> rows, std::byte* target) {
  copy_host_rows(rows_, rows, target);
}

RowList HostBlock::positions(std::span<const std::int64_t> rows) {
  RowList positions(rows.size());
  std::ranges::transform(rows, positions.begin(), [&](auto row) { return rows_.position(row); });
  return positions;
}

std::vector<double> HostBlock::read_weights(std::span<const std::int64_t> rows) {
  std::vector<double> weights(rows.size());
  std::ranges::transform(rows, weights.begin(), [&](auto row) { return rows_.weight(row); });
  return weights;
}

RowList HostBlock::draw_rows(std::uint64_t key, std::int64_t count) {
  TopRows top(count);
  for (std::int64_t row = 0; row < rows_.count; ++row) {
    poll_at(row);
    // As -ln u >= 1 - u, most rows can be passed over without the logarithm.
    if (top.rules_out(2 * rows_.weight(row) / (1 - random_uniform(key, row)))) continue;
    top.offer(row, draw_priority(key, row, rows_.weight(row)));
  }
  return top.rows();
}

}  // namespace warpmeans::core
