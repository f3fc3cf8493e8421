// Preprocessing steps, and how to apply them. Applying a step gives the same bits on every device.
//
// NaN marks a missing value. Unit length and PCA refuse it, and the other steps fill it or pass it
// through. Every function here checks the rows' values, so it blocks until its result is ready.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "warpmeans/buffer.hpp"
#include "warpmeans/device.hpp"
#include "warpmeans/progress.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans {

/// Replaces NaN by its column's `fill`. It has no inverse.
struct ImputeStep {
  std::vector<double> fill;
};

/// Holds each column between `low` and `high`. It has no inverse.
struct ClipStep {
  std::vector<double> low;
  std::vector<double> high;
};

/// (x - center) / scale, by column.
struct ScaleStep {
  std::vector<double> center;
  std::vector<double> scale;
};

/// (yeo_johnson(x, lambda) - center) / scale, by column.
struct PowerStep {
  std::vector<double> lambda;
  std::vector<double> center;
  std::vector<double> scale;
};

/// Scales each row to length 1. A row of zeros stays as it is. It has no inverse.
struct UnitLengthStep {
  std::int64_t cols = 0;
};

/// Column j of the result is (x - mean) . components[j] / scale[j].
struct PcaStep {
  std::vector<double> mean;
  /// scale.size() x mean.size(), row-major.
  std::vector<double> components;
  std::vector<double> scale;
};

/// Turns a latitude and a longitude in degrees into a point of the unit sphere. x and y take their
/// places, and z is a new last column. If either is missing, so are all three. It has no inverse,
/// and takes only rows on the host.
struct SphereStep {
  std::int64_t cols = 0;
  std::int64_t latitude = 0;
  std::int64_t longitude = 0;
};

/// Replaces a row's NaN from the donor that is nearest in the values that the row has, ties to the
/// first. It has no inverse, and takes only rows on the host.
struct NearestFillStep {
  std::int64_t cols = 0;
  /// One or more rows, row-major.
  std::vector<double> donors;
};

using Step = std::variant<ImputeStep, ClipStep, ScaleStep, PowerStep, UnitLengthStep, PcaStep,
                          SphereStep, NearestFillStep>;

/// The columns that a step reads, and those that it writes.
std::int64_t cols_in(const Step& step);
std::int64_t cols_out(const Step& step);

struct StepOptions {
  /// Most bytes of working memory, results aside. On the host, 0 stands for `available_memory()`.
  std::size_t memory_limit = 0;
  ProgressCallback progress{};
};

namespace detail {

enum class Direction : std::uint8_t { forward, inverse };

/// Writes into `*target` if that is given, and otherwise into the buffer that it returns.
template <class Real>
Buffer<Real> apply_step(const std::span<Real>* target, const AnyMatrix& points, const Step& step,
                        Direction direction, const StepOptions& options, const Device& device);

/// A step as plain data, for files and bindings.
struct StepRecord {
  std::string kind;
  std::int64_t cols = 0;
  std::map<std::string, std::vector<double>> parameters;
};

StepRecord to_record(const Step& step);

/// Throws InvalidArgument unless the record is a whole and valid step.
Step from_record(const StepRecord& record);

}  // namespace detail

/// The rows after `step`: n x cols_out(step), row-major, where the input lives.
template <Element T>
Buffer<RealOf<T>> transform(MatrixView<T> points, const Step& step, const StepOptions& options = {},
                            const Device& device = Device::best()) {
  return detail::apply_step<RealOf<T>>(nullptr, points, step, detail::Direction::forward, options,
                                       device);
}

/// The same, into the caller's memory, which lives where the input does and does not overlap it.
template <Element T>
void transform_into(std::span<RealOf<T>> result, MatrixView<T> points, const Step& step,
                    const StepOptions& options = {}, const Device& device = Device::best()) {
  detail::apply_step<RealOf<T>>(&result, points, step, detail::Direction::forward, options, device);
}

/// The rows that `step` turns into `points`; for a PcaStep, those in the span of its components.
/// Throws InvalidArgument if the step has no inverse.
template <Element T>
Buffer<RealOf<T>> inverse_transform(MatrixView<T> points, const Step& step,
                                    const StepOptions& options = {},
                                    const Device& device = Device::best()) {
  return detail::apply_step<RealOf<T>>(nullptr, points, step, detail::Direction::inverse, options,
                                       device);
}

}  // namespace warpmeans
