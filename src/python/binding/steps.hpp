// Preprocessing steps and model files. A step crosses as its kind, its columns and its parameters.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "call.hpp"
#include "ranks.hpp"

namespace warpmeans::python {

/// From a warpmeans.steps.Step.
inline Step import_step(nb::handle step) {
  detail::StepRecord record{
      nb::cast<std::string>(step.attr("kind")), nb::cast<std::int64_t>(step.attr("cols_in")), {}};
  for (const auto [name, array] : nb::cast<nb::dict>(step.attr("parameters"))) {
    record.parameters[nb::cast<std::string>(name)] = values_of(array);
  }
  return detail::from_record(record);
}

inline nb::tuple export_step(const Step& step, const nb::dict& statistics = {}) {
  detail::StepRecord record = detail::to_record(step);
  nb::dict parameters;
  for (auto& [name, values] : record.parameters) {
    parameters[name.c_str()] = export_values(std::move(values));
  }
  return nb::make_tuple(record.kind, record.cols, parameters, statistics);
}

inline nb::tuple export_step(const StandardFit& fit) {
  nb::dict statistics;
  statistics["mean"] = fit.mean;
  statistics["variance"] = fit.variance;
  statistics["count"] = fit.count;
  return export_step(Step(fit), statistics);
}

inline nb::tuple export_step(const MinMaxFit& fit) {
  nb::dict statistics;
  statistics["min"] = fit.min;
  statistics["max"] = fit.max;
  return export_step(Step(fit), statistics);
}

inline nb::tuple export_step(PcaFit fit) {
  nb::dict statistics;
  statistics["explained_variance"] = fit.explained_variance;
  statistics["total_variance"] = fit.total_variance;
  return export_step(Step(std::move(fit)), statistics);
}

/// Binds `fit` as a function of a Call and the leading fields of its options.
template <class... Fields, class Result, class Options>
void bind_fit(nb::module_& module, const char* name,
              Result (*fit)(const AnyMatrix&, const Options&, const Device&)) {
  module.def(name, [fit](const Call& call, Fields... fields) {
    const Options options{fields..., call.memory_limit, watch(call.listener)};
    return export_step(
        without_gil([&] { return fit(call.points.matrix(), options, call.device); }));
  });
}

template <class Real>
nb::object export_rows(const Call& call, Buffer<Real> values) {
  return call.matrix_result(std::move(values), call.points.matrix().rows);
}

template <class Real>
nb::object apply_as(const Call& call, const Step& step, detail::Direction direction) {
  const StepOptions options{call.memory_limit, watch(call.listener)};
  return export_rows(call, without_gil([&] {
                       return detail::apply_step<Real>(nullptr, call.points.matrix(), step,
                                                       direction, options, call.device);
                     }));
}

inline SavedModel import_model(std::vector<std::string> columns, std::string table,
                               const nb::list& steps, Metric metric, nb::handle centers) {
  SavedModel model{std::move(columns), std::move(table), {}, metric, values_of(centers)};
  for (const nb::handle step : steps) model.steps.push_back(import_step(step));
  return model;
}

/// For text that need not be UTF-8, such as a path.
inline nb::object decoded(const char* text) {
  return nb::bytes(text).attr("decode")("utf-8", "replace");
}

inline void bind_file_error(nb::module_& module) {
  const nb::exception<ModelFileError> type(module, "ModelFileError", PyExc_ValueError);
  // The last translator is tried first.
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ModelFileError& error) {
      const nb::handle error_type(static_cast<PyObject*>(python_type));
      const nb::object raised = error_type(decoded(error.what()));
      raised.attr("problem") = decoded(error.problem().c_str());
      raised.attr("strerror") = error.code() ? nb::cast(error.code().message()) : nb::none();
      PyErr_SetObject(error_type.ptr(), raised.ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
}

inline void bind_saved_model(nb::module_& module) {
  nb::class_<SavedModel>(module, "SavedModel")
      .def(nb::new_(&import_model))
      .def("save", [](const SavedModel& model,
                      const nb::bytes& path) { save_model(model, from_bytes(path)); })
      .def("transform",
           [](const SavedModel& model, const Call& call) {
             const StepOptions options{call.memory_limit, watch(call.listener)};
             return export_rows(call, without_gil([&] {
                                  return transform(call.points.matrix(), model, options,
                                                   call.device);
                                }));
           })
      .def("predict", [](const SavedModel& model, const Call& call) {
        const StepOptions options{call.memory_limit, watch(call.listener)};
        return call.vector_result(without_gil(
            [&] { return predict(call.points.matrix(), model, options, call.device); }));
      });
  module.def("load_model", [](const nb::bytes& path) {
    const SavedModel model = load_model(from_bytes(path));
    nb::list steps;
    for (const Step& step : model.steps) steps.append(export_step(step));
    return nb::make_tuple(model.columns, model.table, steps, model.metric,
                          export_values(model.centers), model.centers_view().rows);
  });
}

inline void bind_steps(nb::module_& module) {
  bind_fit<>(module, "fit_impute", &fit_impute);
  bind_fit<double, double>(module, "fit_clip", &fit_clip);
  bind_fit<bool, bool>(module, "fit_standard", &fit_standard);
  bind_fit<double, double>(module, "fit_minmax", &fit_minmax);
  bind_fit<bool, bool, double, double>(module, "fit_robust", &fit_robust);
  bind_fit<bool>(module, "fit_power", &fit_power);
  bind_fit<>(module, "fit_unit_length", &fit_unit_length);
  bind_fit<std::int32_t, double, bool>(module, "fit_pca", &fit_pca);
  module.def("apply_step", [](const Call& call, nb::handle step, bool inverse) {
    const auto apply = call.points.is_float64() ? apply_as<double> : apply_as<float>;
    return apply(call, import_step(step),
                 inverse ? detail::Direction::inverse : detail::Direction::forward);
  });
  bind_file_error(module);
  bind_saved_model(module);
}

}  // namespace warpmeans::python
