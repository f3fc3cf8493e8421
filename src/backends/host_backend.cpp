#include "backends/host_backend.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "backends/labels.hpp"
#include "backends/top_rows.hpp"
#include "kernels/common/random.hpp"

namespace warpmeans::core {
namespace {

void append_row(Centers& values, const Rows& rows, std::int64_t row) {
  values.resize(values.size() + rows.cols);
  double* target = &values[values.size() - rows.cols];
  with_element_type(rows.type, [&](auto tag) {
    const auto source = rows.typed<decltype(tag)>(row);
    for (int col = 0; col < rows.cols; ++col) target[col] = source[col];
  });
}

}  // namespace

Centers read_host_matrix(const AnyMatrix& matrix) {
  Centers values;
  values.reserve(matrix.rows * matrix.cols);
  for (std::int64_t row = 0; row < matrix.rows; ++row) append_row(values, rows_of(matrix), row);
  return values;
}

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

HostBackend::HostBackend(const Task& task)
    : PartBackend(task),
      task_(task),
      memory_(task.device.allocator() ? task.device.allocator() : host_allocator(),
              MemorySpace::host, nullptr, task.memory_limit, task.budget),
      rows_(rows_of(task.points)) {}

WeightSurvey HostBackend::survey_weights(const AnyMatrix& weights) {
  given_weights_ = rows_of(weights);
  return survey_host_weights(given_weights_, *task_.monitor);
}

void HostBackend::weigh(const WeightPlan& plan) {
  if (plan.rows < rows_.count) positions_ = memory_.take<std::int32_t>(plan.rows);
  if (!plan.equal) weights_ = memory_.take<double>(plan.rows);
  for (std::int64_t position = 0, row = 0; row < plan.rows; ++position) {
    poll_at(position);
    const double weight = given_weights_.value(position, 0);
    if (weight == 0) continue;
    if (!positions_.empty()) positions_[row] = static_cast<std::int32_t>(position);
    if (!weights_.empty()) weights_[row] = plan.scaled(weight);
    ++row;
  }
  rows_.count = plan.rows;
  rows_.positions = positions_.data();
  rows_.weights = weights_.data();
  weight_range_ = plan.range;
}

RowList HostBackend::draw_rows(std::uint64_t key, std::int64_t count) {
  TopRows top(count);
  for (std::int64_t row = 0; row < rows_.count; ++row) {
    poll_at(row);
    // As -ln u >= 1 - u, most rows can be passed over without the logarithm.
    if (top.rules_out(2 * rows_.weight(row) / (1 - random_uniform(key, row)))) continue;
    top.offer(row, draw_priority(key, row, rows_.weight(row)));
  }
  return top.rows();
}

Centers HostBackend::read_rows(std::span<const std::int64_t> rows) {
  Centers values;
  values.reserve(rows.size() * rows_.cols);
  for (const std::int64_t row : rows) append_row(values, rows_, row);
  return values;
}

Buffer<std::byte> HostBackend::copy_rows(std::span<const std::int64_t> rows) {
  auto copy = memory_.take<std::byte>(rows.size() * rows_.cols * element_bytes(rows_.type));
  copy_host_rows(rows_, rows, copy.data());
  return copy;
}

std::vector<double> HostBackend::read_weights(std::span<const std::int64_t> rows) {
  std::vector<double> weights;
  weights.reserve(rows.size());
  for (const std::int64_t row : rows) weights.push_back(rows_.weight(row));
  return weights;
}

void HostBackend::locate(std::span<std::int64_t> rows) {
  for (std::int64_t& row : rows) row = rows_.position(row);
}

SumTable HostBackend::table() {
  return SumTable::of(rows_.cols, range_, rows_.weights != nullptr ? &weight_range_ : nullptr);
}

void HostBackend::clear(std::span<std::int64_t> words) { std::ranges::fill(words, 0); }

void HostBackend::write_labels(const Labeling& labeling, std::int32_t* labels) {
  std::copy_n(labeling.labels, rows_.count, labels);
}

std::size_t HostBackend::batch_budget() {
  // Past the size of the input, more models per pass save no traffic. Under a limit, some of what
  // is left stays free for seeding pools and silhouettes.
  const auto input = static_cast<std::size_t>(rows_.count * rows_.cols) * sizeof(float);
  const std::size_t room = memory_.available();
  const std::size_t kept_free =
      std::min(room / 2 + (1 << 19), std::max(room / 8, std::size_t{32} << 20));
  return std::min(std::max(input, std::size_t{64} << 20), room - std::min(room, kept_free));
}

std::vector<LabelCount> HostBackend::count_labels(const Labeling& labeling) {
  return count_host_labels(labeling, rows_.count, *task_.monitor);
}

std::vector<std::int32_t> HostBackend::read_labels(const Labeling& labeling,
                                                   std::span<const std::int64_t> rows) {
  return read_host_labels(labeling, rows);
}

detail::Allocation HostBackend::allocate_result(std::size_t bytes) {
  return memory_.take_result(bytes);
}

void HostBackend::write_result(void* target, const void* source, std::size_t bytes,
                               MemorySpace /*source_space*/) {
  std::memcpy(target, source, bytes);
}

Centers HostBackend::read_matrix(const AnyMatrix& matrix) {
  if (matrix.space == MemorySpace::host) return read_host_matrix(matrix);
  // Copy every byte that the strides span.
  const std::int64_t element = element_bytes(matrix.type);
  const std::int64_t down = (matrix.rows - 1) * matrix.strides.row * element;
  const std::int64_t across = (matrix.cols - 1) * matrix.strides.col * element;
  const std::int64_t lowest = std::min<std::int64_t>(down, 0) + std::min<std::int64_t>(across, 0);
  std::vector<std::byte> copy(std::abs(down) + std::abs(across) + element);
  copy_from_device(copy.data(), static_cast<const std::byte*>(matrix.data) + lowest, copy.size());
  AnyMatrix on_host = matrix;
  on_host.data = copy.data() - lowest;
  return read_host_matrix(on_host);
}

Rows HostBackend::all_rows() const {
  Rows rows = rows_of(task_.points);
  rows.scales = rows_.scales;
  return rows;
}

}  // namespace warpmeans::core
