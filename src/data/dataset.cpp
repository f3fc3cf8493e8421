#include "data/dataset.hpp"

#include <algorithm>
#include <string>

#include "kernels/common/distance.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans::core {

namespace {

/// The positions of this rank's input that lie in a window.
RowRange own_share(Dataset& data, const Window& window) {
  const auto own = [&](std::int64_t position) {
    return std::clamp<std::int64_t>(position - data.blocks().first_position(), 0,
                                    data.points().rows);
  };
  return {own(window.rows.begin), own(window.rows.end)};
}

AnyMatrix part_of(const AnyMatrix& matrix, RowRange rows, int first_col, int cols) {
  const std::int64_t bytes = element_bytes(matrix.type);
  AnyMatrix part = matrix.read || rows.size() == 0 ? matrix : rows_in(matrix, rows);
  part.rows = rows.size();
  part.cols = cols;
  if (matrix.read) {
    part.read = [=](std::int64_t first, std::int64_t count, void* target) {
      std::vector<double> whole(divide_up(count * matrix.cols * bytes, 8));
      matrix.read(rows.begin + first, count, whole.data());
      for (std::int64_t row = 0; row < count; ++row) {
        std::copy_n(
            reinterpret_cast<std::byte*>(whole.data()) + (row * matrix.cols + first_col) * bytes,
            cols * bytes, static_cast<std::byte*>(target) + row * cols * bytes);
      }
    };
  } else if (part.rows > 0) {
    part.data = static_cast<const std::byte*>(part.data) + first_col * matrix.strides.col * bytes;
  }
  return part;
}

}  // namespace

Dataset::Dataset(Dataset& parent, const Window& window, double visits)
    : Dataset(parent,
              part_of(parent.blocks().points(), own_share(parent, window), window.first_col,
                      window.cols),
              parent.metric(), visits, Holders::ranks) {
  Weights weights = parent.weights_;
  if (weights.column.given())
    weights.column = part_of(weights.column, own_share(parent, window), 0, 1);
  weigh(weights);
}

Dataset::Dataset(Dataset& parent, const AnyMatrix& points, Metric metric, double visits,
                 Holders holders, std::optional<BitRange> known)
    : points_(points),
      device_(holders == Holders::ranks ? parent.device_
                                        : parent.device_.with_communicator(nullptr)),
      ranks_(device_),
      monitor_([&parent](const Progress& /*progress*/) {
        parent.monitor().poll();
        return true;
      }),
      demand_{.visits = visits, .weighted = !parent.has_equal_weights(), .metric = metric},
      budget_(parent.budget_),
      backend_(parent.backend_) {
  check_points();
  const bool on_card = parent.plan().place() == Place::card;
  if (on_card && points.space == MemorySpace::host && !gains_from_gpu(points, visits)) {
    // The caller's allocator and limit are meant for the card.
    device_ = Device::cpu(device_.threads()).with_communicator(device_.communicator());
    own_budget_ = MemoryPlan(points, device_, std::nullopt, demand_).budget();
    budget_ = &own_budget_;
    own_backend_ = make_cpu_backend({points, device_, budget_, &monitor_});
    backend_ = own_backend_.get();
  }
  plan_.emplace(own_backend_ ? Place::cpu : parent.plan().place(), points, device_, *budget_,
                demand_);
  monitor_.report({Stage::preparing});
  split(points, known);
}

void Dataset::check_points() {
  core::check_points(points_, ranks_.communicator() != nullptr);
  ranks_.check_same({{"the number of columns", points_.cols},
                     {"the type of the points", points_.type},
                     {"metric", metric()}});
  check_rows("points", ranks_.total(points_.rows));
}

void Dataset::open(const Demand& demand, std::size_t memory_limit, const MakeBackend& make) {
  demand_ = demand;
  check_points();
  plan_.emplace(points_, device_, budget_of(memory_limit), demand);
  own_budget_ = plan_->budget();
  monitor_.report({Stage::preparing});
  own_backend_ = make(plan_->place(), {points_, device_, budget_, &monitor_});
  backend_ = own_backend_.get();
  split(points_, {});
}

void Dataset::split(AnyMatrix points, std::optional<BitRange> known) {
  if (points.read && points.rows > 0 && !plan_->streams()) {
    source_rows_ =
        backend_->memory().take_on_host(points.rows * cols() * element_bytes(points.type));
    points = read_into(source_rows_.data(), points, {0, points.rows}, monitor_);
  }
  links_.reset();
  weight_unit_ = 1;
  blocks_.emplace(*backend_, *plan_, ranks_, points, metric(), known);
}

void Dataset::replace_rows(const AnyMatrix& points, std::optional<BitRange> known) {
  blocks_.reset();
  points_ = points;
  plan_->resize(points);
  split(points, known);
}

void Dataset::keep_nothing() {
  if (!ranks_.all(points_.space == MemorySpace::host)) return;
  const AnyMatrix points = blocks_->points();
  const BitRange range = format().values;
  blocks_.reset();
  plan_->keep_nothing();
  split(points, range);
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
  weight_unit_ = blocks_->weigh(column);
}

Dataset::Links Dataset::links() {
  if (links_) return *links_;
  const bool cards = ranks_.communicator() != nullptr &&
                     ranks_.all(plan_->place() == Place::card) && backend_->link_cards(ranks_);
  return *(links_ = {cards, cards && ranks_.all(blocks_->resident() != nullptr)});
}

void Dataset::check_enough_rows(const char* option, std::int32_t k) const {
  if (k <= rows()) return;
  throw InvalidArgument(option, "asks for " + std::to_string(k) + " clusters, but there are only " +
                                    std::to_string(rows()) + " rows" +
                                    (rows() < input_rows() ? " of positive weight" : ""));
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
    if (metric() == Metric::cosine && unit_scale(center, cols()) == 0) {
      check_values("centers", {row});
    }
  }
  return values;
}

Centers Dataset::as_start(Centers centers) const {
  for (std::size_t first = 0; first < centers.size(); first += cols()) {
    double* center = &centers[first];
    // A mean whose rows cancel has no direction, so it may start in any.
    if (metric() == Metric::cosine && unit_scale(center, cols()) == 0) center[0] = 1;
    const double scale = metric() == Metric::cosine ? unit_scale(center, cols()) : 1.0;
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

}  // namespace warpmeans::core
