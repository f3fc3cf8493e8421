#include "data/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "backends/feed.hpp"
#include "data/split_backend.hpp"
#include "kernels/common/distance.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::core {

Dataset::Dataset(Dataset& parent, const AnyMatrix& points, Metric metric, double visits,
                 Holders holders)
    : points_(points),
      metric_(metric),
      device_(holders == Holders::ranks ? parent.device_
                                        : parent.device_.with_communicator(nullptr)),
      ranks_(device_),
      monitor_([&parent](const Progress& /*progress*/) {
        parent.monitor().poll();
        return true;
      }) {
  const Device cpu = Device::cpu(device_.threads()).with_communicator(device_.communicator());
  Budget* budget = parent.budget_;
  if (parent.backend().memory().space() == MemorySpace::host) {
    if (device_.kind() == Device::Kind::best) device_ = cpu.with_allocator(device_.allocator());
  } else if (points.space == MemorySpace::host && !gains_from_gpu(points, visits)) {
    // The caller's allocator and limit are meant for the card.
    device_ = cpu;
    budget = nullptr;
  }
  open({points, metric, device_, 0, &monitor_, budget},
       {.visits = visits, .weighted = !parent.has_equal_weights()});
}

void Dataset::count_rows() {
  check_points(points_, ranks_.communicator() != nullptr);
  ranks_.check_same({{"the number of columns", points_.cols},
                     {"the type of the points", points_.type},
                     {"metric", metric_}});
  rows_ = input_rows_ = ranks_.total(points_.rows);
  check_rows("points", rows_);
}

void Dataset::open(Task task, const Demand& demand) {
  count_rows();
  const Placement placement = place(task, demand);
  own_budget_ = placement.budget;
  budget_ = task.budget = task.budget != nullptr ? task.budget : &own_budget_;
  monitor_.report({Stage::preparing});
  if (points_.read && points_.rows > 0 && placement.chunk_rows == 0) {
    // The caller's allocator and limit are for the memory in which the backend runs.
    const bool host = !placement.on_card();
    source_memory_.emplace(host && device_.allocator() ? device_.allocator() : host_allocator(),
                           MemorySpace::host, nullptr, 0, host ? budget_ : nullptr);
    source_rows_ =
        source_memory_->take<std::byte>(points_.rows * cols() * element_bytes(points_.type));
    task.points = core::read_into(source_rows_.data(), points_, {0, points_.rows}, monitor_);
  }
  task_ = task;
  placement_ = placement;
  make_backend();
}

void Dataset::make_backend() {
  const bool whole = ranks_.communicator() == nullptr && !streamed();
  backend_ = whole ? placement_.make(*task_) : core::make_backend(*task_, placement_);
  check_values("points", backend_->prepare());
}

void Dataset::stream() {
  if (!ranks_.all(points_.space == MemorySpace::host)) return;
  backend_.reset();
  placement_.stream(task_->points);
  make_backend();
  weigh(weights_);
}

void Dataset::weigh(const Weights& weights) {
  weights_ = weights;
  const AnyMatrix& column = weights.column;
  if (ranks_.all(!column.given())) return;
  // A rank with no rows needs none.
  if (column.given() || points_.rows > 0) {
    check_beside("weights", column.rows, column.space, points_);
  }
  if (points_.rows > 0) check_shape("weights", column);
  const WeightSurvey survey = backend_->survey_weights(column);
  check_weights(survey.fault);
  if (survey.positive == 0)
    throw InvalidData("all weights are zero; at least one must be positive");

  const int precision = std::ranges::max(ranks_.each(precision_of(column.type)));
  WeightPlan plan{
      survey.positive, survey.smallest_positive == survey.largest, -std::ilogb(survey.largest), {}};
  plan.range =
      bit_range(plan.scaled(survey.smallest_positive), plan.scaled(survey.largest), precision);
  backend_->weigh(plan);
  rows_ = plan.rows;
  equal_weights_ = plan.equal;
  weight_unit_ = plan.equal ? survey.largest : times_power_of_two(1, -plan.exponent);
}

void Dataset::check_enough_rows(const char* option, std::int32_t k) const {
  if (k <= rows_) return;
  throw InvalidArgument(option, "asks for " + std::to_string(k) + " clusters, but there are only " +
                                    std::to_string(rows_) + " rows" +
                                    (rows_ < input_rows_ ? " of positive weight" : ""));
}

Centers Dataset::read_centers(const AnyMatrix& centers) {
  check_shape("centers", centers);
  if (centers.rows > max_k) {
    throw InvalidArgument("centers", "must have at most " + std::to_string(max_k) + " rows");
  }
  if (centers.cols != points_.cols) {
    throw InvalidArgument("centers", "have " + std::to_string(centers.cols) +
                                         " columns, but the points have " + std::to_string(cols()));
  }
  Centers values = backend_->read_matrix(centers);
  if (ranks_.communicator() != nullptr) ranks_.check_same({{"centers", values}});
  for (std::int64_t row = 0; row < centers.rows; ++row) {
    const double* center = &values[row * cols()];
    for (int col = 0; col < cols(); ++col) {
      if (!usable(center[col])) check_values("centers", {row, col, center[col]});
    }
    if (metric_ == Metric::cosine && unit_scale(center, cols()) == 0) {
      check_values("centers", {row});
    }
  }
  return values;
}

Centers Dataset::as_start(Centers centers) const {
  for (std::size_t first = 0; first < centers.size(); first += cols()) {
    double* center = &centers[first];
    // A mean whose rows cancel has no direction, so it may start in any.
    if (metric_ == Metric::cosine && unit_scale(center, cols()) == 0) center[0] = 1;
    const double scale = metric_ == Metric::cosine ? unit_scale(center, cols()) : 1.0;
    for (int col = 0; col < cols(); ++col) {
      center[col] = round_to_output(center[col] * scale, points_.type);
      if (!usable(center[col])) {
        const auto row = static_cast<std::int64_t>(first / cols());
        throw InvalidData("centers", row, col, "does not fit float32, the type of the result");
      }
    }
  }
  return centers;
}

double Dataset::in_callers_weights(double inertia) const {
  const double result = inertia * weight_unit_;
  check_inertia(result);
  return result;
}

std::size_t Dataset::batch_size(std::span<const std::int32_t> ks) {
  const std::size_t budget = backend_->batch_budget();
  std::size_t bytes = backend_->model_bytes(ks[0]);
  std::size_t count = 1;
  while (count < ks.size() && (bytes += backend_->model_bytes(ks[count])) <= budget) ++count;
  return ranks_.least(static_cast<std::int64_t>(count));
}

}  // namespace warpmeans::core
