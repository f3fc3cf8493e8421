// The names, sizes and ranges of each step's parameters.
#include "algorithms/preprocess/step.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {
namespace {

/// In the order of Step's alternatives.
constexpr const char* step_kinds[] = {"impute",      "clip", "scale",  "power",
                                      "unit_length", "pca",  "sphere", "nearest_fill"};

Step empty_step(const std::string& kind) {
  const Step steps[] = {ImputeStep{},     ClipStep{}, ScaleStep{},  PowerStep{},
                        UnitLengthStep{}, PcaStep{},  SphereStep{}, NearestFillStep{}};
  for (const Step& step : steps) {
    if (kind == preprocess::kind_of(step)) return step;
  }
  throw InvalidArgument("kind", "'" + kind + "' names no step");
}

/// The number of input columns, in a step that states it. Otherwise null.
template <class AnyStep>
auto* stated_cols(AnyStep& step) {
  auto* unit = std::get_if<UnitLengthStep>(&step);
  auto* sphere = std::get_if<SphereStep>(&step);
  auto* fill = std::get_if<NearestFillStep>(&step);
  return unit ? &unit->cols : sphere ? &sphere->cols : fill ? &fill->cols : nullptr;
}

/// Calls use(name, values) for each parameter that is a list of real numbers. Unless the step
/// states its columns, the first has one value for each.
template <class AnyStep, class Use>
void for_each_parameter(AnyStep& step, const Use& use) {
  if (auto* impute = std::get_if<ImputeStep>(&step)) {
    use("fill", impute->fill);
  } else if (auto* clip = std::get_if<ClipStep>(&step)) {
    use("low", clip->low);
    use("high", clip->high);
  } else if (auto* scale = std::get_if<ScaleStep>(&step)) {
    use("center", scale->center);
    use("scale", scale->scale);
  } else if (auto* power = std::get_if<PowerStep>(&step)) {
    use("lambda", power->lambda);
    use("center", power->center);
    use("scale", power->scale);
  } else if (auto* pca = std::get_if<PcaStep>(&step)) {
    use("mean", pca->mean);
    use("components", pca->components);
    use("scale", pca->scale);
  } else if (auto* fill = std::get_if<NearestFillStep>(&step)) {
    use("donors", fill->donors);
  }
}

[[noreturn]] void refuse_parameter(const Step& step, const std::string& name,
                                   const std::string& problem) {
  throw InvalidArgument(name,
                        std::string("of the ") + preprocess::kind_of(step) + " step " + problem);
}

void check_parameter(const Step& step, const std::string& name, const std::vector<double>& values) {
  const bool scale = name == "scale";
  const std::size_t whole_rows = std::max<std::size_t>(values.size() / cols_in(step), 1);
  const std::size_t size = name == "components" ? cols_in(step) * cols_out(step)
                           : name == "donors"   ? cols_in(step) * whole_rows
                           : scale              ? cols_out(step)
                                                : cols_in(step);
  if (values.size() != size) {
    refuse_parameter(
        step, name,
        "must have " + std::to_string(size) + " values, not " + std::to_string(values.size()));
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (std::isfinite(values[i]) && (!scale || values[i] > 0)) continue;
    refuse_parameter(step, name,
                     std::string("must be finite") + (scale ? " and positive" : "") +
                         ", but value " + std::to_string(i) + " is not");
  }
}

/// A record holds a sphere's two positions as real numbers, like every other parameter.
void read_positions(const Step& step, const std::vector<double>& positions, SphereStep& sphere) {
  const auto is_position = [](double at) {
    return at >= 0 && at < core::max_cols && at == std::floor(at);
  };
  if (positions.size() != 2 || !std::ranges::all_of(positions, is_position)) {
    refuse_parameter(step, "columns", "must be the positions of a latitude and a longitude");
  }
  sphere.latitude = static_cast<std::int64_t>(positions[0]);
  sphere.longitude = static_cast<std::int64_t>(positions[1]);
}

}  // namespace

std::int64_t cols_in(const Step& step) {
  if (const std::int64_t* stated = stated_cols(step)) return *stated;
  std::int64_t cols = -1;
  for_each_parameter(step, [&](const char* /*name*/, const std::vector<double>& values) {
    if (cols < 0) cols = std::ssize(values);
  });
  return cols;
}

std::int64_t cols_out(const Step& step) {
  if (std::holds_alternative<SphereStep>(step)) return cols_in(step) + 1;
  const auto* pca = std::get_if<PcaStep>(&step);
  return pca != nullptr ? std::ssize(pca->scale) : cols_in(step);
}

const char* preprocess::kind_of(const Step& step) { return step_kinds[step.index()]; }

void preprocess::check_step(const Step& step) {
  core::check_range("the number of columns that a step reads", cols_in(step), 1, core::max_cols);
  const auto* sphere = std::get_if<SphereStep>(&step);
  core::check_range("the number of columns that a step writes", cols_out(step), 1,
                    sphere != nullptr ? core::max_cols : cols_in(step));
  if (sphere != nullptr) {
    const auto [low, high] = std::minmax(sphere->latitude, sphere->longitude);
    if (low < 0 || low == high || high >= sphere->cols) {
      refuse_parameter(step, "columns", "must be two of its " + std::to_string(sphere->cols));
    }
  }
  for_each_parameter(step, [&](const char* name, const std::vector<double>& values) {
    check_parameter(step, name, values);
  });
  const auto* clip = std::get_if<ClipStep>(&step);
  for (std::size_t col = 0; clip != nullptr && col < clip->low.size(); ++col) {
    if (clip->low[col] <= clip->high[col]) continue;
    refuse_parameter(step, "low", "is above high in column " + std::to_string(col));
  }
}

detail::StepRecord detail::to_record(const Step& step) {
  StepRecord record{preprocess::kind_of(step), cols_in(step), {}};
  for_each_parameter(step, [&](const char* name, const std::vector<double>& values) {
    record.parameters[name] = values;
  });
  if (const auto* sphere = std::get_if<SphereStep>(&step)) {
    record.parameters["columns"] = {static_cast<double>(sphere->latitude),
                                    static_cast<double>(sphere->longitude)};
  }
  return record;
}

Step detail::from_record(const StepRecord& record) {
  Step step = empty_step(record.kind);
  if (std::int64_t* stated = stated_cols(step)) *stated = record.cols;
  auto unread = record.parameters;
  const auto take = [&](const char* name) {
    auto found = unread.extract(name);
    if (!found) refuse_parameter(step, name, "is missing");
    return std::move(found.mapped());
  };
  for_each_parameter(step,
                     [&](const char* name, std::vector<double>& values) { values = take(name); });
  if (auto* sphere = std::get_if<SphereStep>(&step)) read_positions(step, take("columns"), *sphere);
  if (!unread.empty()) refuse_parameter(step, unread.begin()->first, "is not a known parameter");
  preprocess::check_step(step);
  return step;
}

}  // namespace warpmeans
