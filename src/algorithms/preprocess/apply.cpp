// Turns a step and a direction into one pass of a backend, and its faults into errors.
#include <string>

#include "algorithms/preprocess/host_steps.hpp"
#include "algorithms/preprocess/input.hpp"
#include "algorithms/preprocess/step.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {
namespace preprocess {
namespace {

core::Projection projection_of(const PcaStep& pca, bool inverse) {
  const std::size_t cols = pca.mean.size();
  const std::size_t count = pca.scale.size();
  core::Projection projection{std::vector<Coefficients>(inverse ? count : cols), pca.components,
                              inverse ? pca.mean : std::vector<double>(count)};
  for (std::size_t col = 0; col < cols; ++col) {
    if (!inverse) projection.origin[col].first = pca.mean[col];
    for (std::size_t j = 0; j < count; ++j) {
      const double entry = pca.components[j * cols + col];
      if (inverse) {
        projection.weights[j * cols + col] = entry * pca.scale[j];
      } else {
        projection.weights[col * count + j] = entry / pca.scale[j];
      }
    }
  }
  return projection;
}

/// Each call returns what the backend does.
struct Pass {
  core::Columns& backend;
  Rows rows;
  core::Monitor& monitor;
  bool inverse;
  StepOutput output;

  std::int64_t operator()(const ImputeStep& step) const { return map(Formula::fill, step.fill); }

  std::int64_t operator()(const ClipStep& step) const {
    return map(Formula::clip, step.low, step.high);
  }

  std::int64_t operator()(const ScaleStep& step) const {
    return map(inverse ? Formula::unscale : Formula::scale, step.center, step.scale);
  }

  std::int64_t operator()(const PowerStep& step) const {
    return map(inverse ? Formula::unpower : Formula::power, step.center, step.scale, step.lambda);
  }

  std::int64_t operator()(const UnitLengthStep& /*step*/) const {
    return backend.scale_rows(output);
  }

  std::int64_t operator()(const PcaStep& step) const {
    return backend.project(projection_of(step, inverse), output);
  }

  std::int64_t operator()(const SphereStep& step) const {
    return place_on_sphere(rows, step, monitor, output);
  }

  std::int64_t operator()(const NearestFillStep& step) const {
    return fill_from_nearest(rows, step, monitor, output);
  }

  template <class... Rest>
  [[nodiscard]] std::int64_t map(Formula formula, const std::vector<double>& first,
                                 const Rest&... rest) const {
    std::vector<Coefficients> columns(first.size());
    for (std::size_t col = 0; col < first.size(); ++col) columns[col] = {first[col], rest[col]...};
    return backend.map_values(formula, columns, output);
  }
};

template <class... Kinds>
bool is_one_of(const Step& step) {
  return (std::holds_alternative<Kinds>(step) || ...);
}

void check_application(const AnyMatrix& points, const Step& step, bool inverse) {
  check_step(step);
  const std::string name = std::string("the ") + kind_of(step) + " step";
  if (inverse && !is_one_of<ScaleStep, PowerStep, PcaStep>(step)) {
    throw InvalidArgument("step", "must have an inverse, but " + name + " has none");
  }
  if (points.space != MemorySpace::host && is_one_of<SphereStep, NearestFillStep>(step)) {
    throw InvalidArgument("points", "must be on the host for " + name);
  }
  const std::int64_t expected = inverse ? cols_out(step) : cols_in(step);
  if (points.cols == expected) return;
  throw InvalidArgument("points", "must have " + std::to_string(expected) + " columns for " +
                                      (inverse ? "the inverse of " : "") + name + ", not " +
                                      std::to_string(points.cols));
}

/// `fault` is the index of a result.
[[noreturn]] void explain_fault(Input& input, const Step& step, const Pass& pass,
                                std::int64_t fault, std::int64_t width) {
  const std::int64_t row = fault / width;
  const std::int64_t col = fault % width;
  input.check_rows({row, row + 1});
  const bool bounded = pass.inverse && is_one_of<PowerStep>(step);
  throw InvalidData(std::string("the ") + kind_of(step) + " step's result", row, col,
                    std::string(bounded ? "does not exist or " : "") + "overflows " +
                        (pass.output.is_float64 ? "float64" : "float32"));
}

}  // namespace
}  // namespace preprocess

template <class Real>
Buffer<Real> detail::apply_step(const std::span<Real>* target, const AnyMatrix& points,
                                const Step& step, Direction direction, const StepOptions& options,
                                const Device& device) {
  using preprocess::Missing;
  const bool inverse = direction == Direction::inverse;
  const bool whole_rows = preprocess::is_one_of<UnitLengthStep, PcaStep>(step);
  // A row's result needs no other rank's rows.
  preprocess::Input input(points, options, device.with_communicator(nullptr),
                          whole_rows ? Missing::refused : Missing::allowed);
  preprocess::check_application(points, step, inverse);

  const std::int64_t width = inverse ? cols_in(step) : cols_out(step);
  const auto size = static_cast<std::size_t>(points.rows * width);
  Buffer<Real> result;
  if (target == nullptr) {
    result = input.result<Real>(size);
  } else if (target->size() != size || target->data() == nullptr) {
    throw InvalidArgument("result", "must have room for exactly " + std::to_string(size) +
                                        " values, not " + std::to_string(target->size()));
  }
  const preprocess::Pass pass{
      input.columns(), rows_of(points), input.monitor(), inverse,
      StepOutput{target != nullptr ? target->data() : result.data(), std::same_as<Real, double>}};
  const std::int64_t fault = std::visit(pass, step);
  if (fault != core::no_fault) preprocess::explain_fault(input, step, pass, fault, width);
  return result;
}

template Buffer<float> detail::apply_step(const std::span<float>*, const AnyMatrix&, const Step&,
                                          Direction, const StepOptions&, const Device&);
template Buffer<double> detail::apply_step(const std::span<double>*, const AnyMatrix&, const Step&,
                                           Direction, const StepOptions&, const Device&);

}  // namespace warpmeans
