// Mini-batch fits. Their state crosses as a tuple of NumPy arrays and integers, which pickles.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "call.hpp"

namespace warpmeans::python {

inline MiniBatchState import_state(const nb::tuple& state) {
  return {values_of(state[0]),
          values_of(state[1]),
          values_of(state[2]),
          nb::cast<std::int64_t>(state[3]),
          nb::cast<std::int64_t>(state[4]),
          values_of(state[5])};
}

inline nb::tuple export_state(MiniBatchState state) {
  return nb::make_tuple(export_values(std::move(state.means)),
                        export_values(std::move(state.weights)),
                        export_values(std::move(state.spreads)), state.rows, state.steps,
                        export_values(std::move(state.drifts)));
}

template <class Real>
nb::dict minibatch_result(const Call& call, Fit<Real>& fit, MiniBatchState state, bool labeled) {
  nb::dict result = call.model_result(fit);
  result["labels"] = labeled ? call.vector_result(std::move(fit.labels)) : nb::none();
  result["state"] = export_state(std::move(state));
  return result;
}

template <class Real>
nb::dict minibatch_fit_as(const Call& call, const MiniBatchOptions& options) {
  const AnyMatrix points = call.points.matrix();
  auto fit = without_gil([&] { return detail::minibatch_fit<Real>(points, options, call.device); });
  return minibatch_result(call, fit, std::move(fit.state), options.compute_labels);
}

template <class Real>
nb::dict partial_fit_as(const Call& call, const MiniBatchOptions& options, MiniBatchState state) {
  const AnyMatrix points = call.points.matrix();
  auto fit =
      without_gil([&] { return detail::partial_fit<Real>(state, points, options, call.device); });
  return minibatch_result(call, fit, std::move(state), options.compute_labels);
}

inline MiniBatchOptions starting(const Call& call, MiniBatchOptions options, Init init,
                                 const std::optional<View>& centers, std::int32_t n_init) {
  options.init = init;
  if (centers) options.centers = centers->matrix();
  options.n_init = n_init;
  return call.completed(std::move(options));
}

inline void bind_minibatch(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<MiniBatchOptions>(module, "MiniBatchOptions")
      .def(nb::init<>())
      .def_rw("k", &MiniBatchOptions::k)
      .def_rw("seed", &MiniBatchOptions::seed)
      .def_rw("init_size", &MiniBatchOptions::init_size)
      .def_rw("batch_size", &MiniBatchOptions::batch_size)
      .def_rw("max_iter", &MiniBatchOptions::max_iter)
      .def_rw("tol", &MiniBatchOptions::tol)
      .def_rw("max_no_improvement", &MiniBatchOptions::max_no_improvement)
      .def_rw("reassignment_ratio", &MiniBatchOptions::reassignment_ratio)
      .def_rw("compute_labels", &MiniBatchOptions::compute_labels);
  module.def(
      "minibatch_fit",
      [](const Call& call, const MiniBatchOptions& options, Init init,
         const std::optional<View>& centers, std::int32_t n_init) {
        const auto fit =
            call.points.is_float64() ? minibatch_fit_as<double> : minibatch_fit_as<float>;
        return fit(call, starting(call, options, init, centers, n_init));
      },
      "call"_a, "options"_a, "init"_a, "centers"_a.none(), "n_init"_a);
  module.def(
      "partial_fit",
      [](const Call& call, const MiniBatchOptions& options, const std::optional<nb::tuple>& state,
         Init init, const std::optional<View>& centers, std::int32_t n_init) {
        const auto fit = call.points.is_float64() ? partial_fit_as<double> : partial_fit_as<float>;
        return fit(call, starting(call, options, init, centers, n_init),
                   state ? import_state(*state) : MiniBatchState{});
      },
      "call"_a, "options"_a, "state"_a.none(), "init"_a, "centers"_a.none(), "n_init"_a);
}

}  // namespace warpmeans::python
