#include "data/parts.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "backends/host_backend.hpp"
#include "backends/labels.hpp"
#include "data/scattered_rows.hpp"
#include "kernels/common/rows.hpp"
#include "runtime/checks.hpp"

namespace warpmeans::core {
namespace {

/// What some rows were found to hold. `add` takes the rows that follow.
struct ValueSurvey {
  core::Fault fault;
  BitRange range{1 << 20, -(1 << 20)};

  void add(const ValueSurvey& next) {
    // A row of length 0 is reported only if no value is at fault.
    if (fault.row < 0 || (fault.col < 0 && next.fault.col >= 0)) fault = next.fault;
    range = {std::min(range.low, next.range.low), std::max(range.high, next.range.high)};
  }
};

void add_survey(core::WeightSurvey& survey, const core::WeightSurvey& next) {
  if (survey.fault.row < 0) survey.fault = next.fault;
  survey.positive += next.positive;
  survey.smallest_positive = std::min(survey.smallest_positive, next.smallest_positive);
  survey.largest = std::max(survey.largest, next.largest);
}

core::Fault shifted(core::Fault fault, std::int64_t rows) {
  if (fault.row >= 0) fault.row += rows;
  return fault;
}

core::WeightPlan for_rows(core::WeightPlan plan, std::int64_t rows) {
  plan.rows = rows;
  return plan;
}

}  // namespace

Parts::Parts(const core::Task& task, const core::Placement& placement)
    : task_(task), placement_(placement), ranks_(task.device), local_(placement.make(task)) {
  const std::int64_t rows = task.points.rows;
  const std::int64_t step = placement.chunk_rows > 0 ? placement.chunk_rows : rows;
  if (placement.chunk_rows > 0 && rows > 0) feed_ = local_->feed(task, std::min(step, rows));
  for (std::int64_t first = 0; first < rows; first += step) {
    const std::int64_t count = std::min(step, rows - first);
    parts_.push_back({{first, count}, 0, count});
  }
  number_rows();
  first_position_ = first_row();
}

void Parts::number_rows() {
  std::int64_t own = 0;
  for (const Part& part : parts_) own += part.rows;
  starts_ = ranks_.each(own);
  starts_.push_back(0);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::int64_t{0});
  std::int64_t row = first_row();
  for (Part& part : parts_) part.first_row = std::exchange(row, row + part.rows);
}

void Parts::visit(bool only_in_use,
                  const std::function<void(Part&, core::PartBackend&, MemorySpace)>& use) {
  const auto wanted = [&](const Part& part) { return !only_in_use || part.rows > 0; };
  for (auto part = std::ranges::find_if(parts_, wanted); part != parts_.end();) {
    if (!feed_) return use(*part, *local_, task_.points.space);
    task_.monitor->poll();
    const auto next = std::find_if(part + 1, parts_.end(), wanted);
    const core::Task task =
        feed_->load(part->input, next != parts_.end() ? next->input : Stretch{});
    use(*part, *placement_.make(task), task.points.space);
    part = next;
  }
}

core::Fault Parts::prepare() {
  ValueSurvey own;
  visit(false, [&](Part& part, core::PartBackend& backend, MemorySpace /*space*/) {
    const core::Fault fault = backend.prepare();
    own.add({shifted(fault, part.first_row), backend.range()});
  });
  ValueSurvey all;
  for (const ValueSurvey& survey : ranks_.each(own)) all.add(survey);
  range_ = all.range;
  if (resident()) local_->set_range(range_);
  return all.fault;
}

void Parts::prepare_again(core::PartBackend& backend) const {
  // A value outside the range would be summed outside the table.
  const core::Fault fault = backend.prepare();
  const BitRange range = backend.range();
  if (fault.row >= 0 || range.low < range_.low || range.high > range_.high) {
    core::throw_changed_points();
  }
  backend.set_range(range_);
}

core::WeightSurvey Parts::survey_weights(const AnyMatrix& weights) {
  weights_ = weights;
  core::WeightSurvey own;
  for (Part& part : parts_) {
    // Streamed rows are on the host, and so are their weights.
    core::WeightSurvey survey =
        feed_ ? core::survey_host_weights(rows_of(rows_in(weights, part.input)), *task_.monitor)
              : local_->survey_weights(weights);
    survey.fault = shifted(survey.fault, part.first_row);
    part.rows = survey.positive;
    add_survey(own, survey);
  }
  core::WeightSurvey all;
  for (const core::WeightSurvey& survey : ranks_.each(own)) add_survey(all, survey);
  return all;
}

void Parts::weigh(const core::WeightPlan& plan) {
  plan_ = plan;
  stand_in_.reset();
  number_rows();
  if (resident()) local_->weigh(for_rows(plan, own_rows()));
}

void Parts::for_each(const Use& use) {
  visit(true, [&](Part& part, core::PartBackend& backend, MemorySpace /*space*/) {
    if (feed_) prepare_again(backend);
    if (feed_ && plan_) {
      backend.survey_weights(rows_in(weights_, part.input));
      backend.weigh(for_rows(*plan_, part.rows));
    }
    use(part, backend);
  });
}

void Parts::for_each(std::span<const core::Labeling> labelings,
                     const std::function<void(const Part&, core::PartBackend&,
                                              std::span<const core::Labeling>)>& use) {
  std::vector<core::Centers> models;
  for (const core::Labeling& labeling : labelings) {
    if (labeling.centers != nullptr) models.push_back(*labeling.centers);
  }
  for_each([&](const Part& part, core::PartBackend& backend) {
    std::unique_ptr<core::Batch> batch;
    if (!models.empty()) {
      batch = backend.start(models);
      batch->finish();
    }
    std::vector<core::Labeling> shares(labelings.begin(), labelings.end());
    std::vector<Buffer<std::byte>> renumbered;
    int model = 0;
    for (core::Labeling& share : shares) {
      if (share.centers != nullptr) {
        share = batch->labeling(model++);
      } else {
        share.labels += (part.first_row - first_row()) * share.stride;
      }
      if (share.numbering == nullptr) continue;
      renumbered.push_back(core::renumber(share, part.rows, backend.memory(), *task_.monitor));
    }
    use(part, backend, shares);
  });
}

void Parts::fill(void* target, std::size_t bytes,
                 const std::function<void(core::PartBackend&, void*)>& write) {
  visit(false, [&](Part& part, core::PartBackend& backend, MemorySpace space) {
    if (feed_) prepare_again(backend);
    std::byte* share = static_cast<std::byte*>(target) + part.input.first * bytes;
    if (space == task_.points.space) return write(backend, share);
    Buffer<std::byte> staged = backend.memory().take<std::byte>(part.input.count * bytes);
    write(backend, staged.data());
    backend.write_result(share, staged.data(), staged.size(), space);
  });
}

template <class Read>
auto Parts::gather_by_row(std::span<const std::int64_t> rows, std::int64_t width, Read read) {
  const auto rank_of = [&](std::int64_t row) {
    return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  };
  core::RowList own;
  std::vector<std::int64_t> next(starts_.size());
  for (const std::int64_t row : rows) {
    if (rank_of(row) == ranks_.rank()) own.push_back(row - first_row());
    next[rank_of(row)] += width;
  }
  using Values = decltype(read(own));
  const Values by_rank = ranks_.gather(own.empty() ? Values{} : read(own));
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
  Values values;
  values.reserve(by_rank.size());
  for (const std::int64_t row : rows) {
    const auto first = by_rank.begin() + (next[rank_of(row)] += width) - width;
    values.insert(values.end(), first, first + width);
  }
  return values;
}

core::RowList Parts::positions(std::span<const std::int64_t> rows) const {
  core::RowList result(rows.begin(), rows.end());
  if (own_rows() == task_.points.rows) return result;
  const Rows weights = rows_of(weights_);
  auto part = parts_.begin();
  // `found` rows in use lie before `position`.
  std::int64_t found = 0;
  std::int64_t position = 0;
  for (const std::size_t i : ascending_order(rows)) {
    while (!part->holds(first_row() + rows[i])) {
      ++part;
      found = part->first_row - first_row();
      position = part->input.first;
    }
    while (found <= rows[i]) found += weights.value(position++, 0) > 0 ? 1 : 0;
    result[i] = position - 1;
  }
  return result;
}

core::Centers Parts::read_rows(std::span<const std::int64_t> rows) {
  return gather_by_row(rows, cols(), [&](const core::RowList& own) {
    return feed_ ? read_scattered_rows(task_, positions(own)) : local_->read_rows(own);
  });
}

Buffer<std::byte> Parts::copy_rows(std::span<const std::int64_t> rows) {
  core::RowList own(rows.begin(), rows.end());
  for (std::int64_t& row : own) row -= first_row();
  if (!feed_) return local_->copy_rows(own);
  auto copy = local_->memory().take_on_host(own.size() * cols() * element_bytes(task_.points.type));
  copy_scattered_rows(task_, positions(own), copy.data());
  return copy;
}

std::vector<double> Parts::read_weights(std::span<const std::int64_t> rows) {
  return gather_by_row(rows, 1, [&](const core::RowList& own) {
    if (!feed_) return local_->read_weights(own);
    std::vector<double> weights;
    for (const std::int64_t position : positions(own)) {
      weights.push_back(plan_->scaled(rows_of(weights_).value(position, 0)));
    }
    return weights;
  });
}

core::RowList Parts::locate(std::span<const std::int64_t> rows) {
  return gather_by_row(rows, 1, [&](core::RowList own) {
    if (feed_) own = positions(own);
    if (!feed_) local_->locate(own);
    for (std::int64_t& position : own) position += first_position_;
    return own;
  });
}

std::unique_ptr<core::PartBackend> Parts::make_backend(const AnyMatrix& points, Metric metric,
                                                       const std::vector<double>& weights) {
  core::Task task = task_;
  task.points = points;
  task.metric = metric;
  auto backend = placement_.make(task);
  backend->prepare();
  if (weighted()) {
    backend->survey_weights(Weights(weights).column);
    backend->weigh({points.rows, false, 0, plan_->range});
  }
  return backend;
}

core::PartBackend& Parts::home() {
  if (resident()) return *local_;
  if (!stand_in_) {
    static constexpr double wide = 1;
    static constexpr float narrow = 1;
    const AnyMatrix row = task_.points.type == ElementType::float64
                              ? AnyMatrix(MatrixView<double>(&wide, 1, cols(), {0, 0}))
                              : AnyMatrix(MatrixView<float>(&narrow, 1, cols(), {0, 0}));
    stand_in_ = make_backend(row, task_.metric, {1.0});
    stand_in_->set_range(range_);
  }
  return *stand_in_;
}

}  // namespace warpmeans::core
