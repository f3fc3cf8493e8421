// The library's functions on one matrix, each run without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "gil.hpp"
#include "warpmeans/warpmeans.hpp"

namespace warpmeans::python {

/// Runs Python's signal handlers, so that Ctrl-C raises, and tells `listener` unless it is None.
inline ProgressCallback watch(nb::handle listener) {
  using Clock = std::chrono::steady_clock;
  return [listener, last = Clock::now(), stage = Stage::preparing](const Progress& now) mutable {
    // Taking the GIL from a busy thread costs 5 ms, longer than most steps, so do it rarely.
    const bool news = !listener.is_none() && std::exchange(stage, now.stage) != now.stage;
    if (!news && Clock::now() - last < std::chrono::milliseconds(100)) return true;
    with_gil([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!listener.is_none()) listener(now.stage, now.done, now.total, now.iteration);
    });
    last = Clock::now();
    return true;
  };
}

/// The points, and the options that every function shares.
struct Call {
  View points;
  std::optional<View> weights;
  Metric metric;
  std::size_t memory_limit;
  Device device;
  nb::object stream_owner;
  nb::object listener;

  [[nodiscard]] nb::dict fit(std::int32_t k, std::uint64_t seed, Init init,
                             const std::optional<View>& centers, std::int32_t n_init,
                             std::int32_t max_iter, double tol, bool refine) const {
    const auto options = completed(FitOptions{.k = k,
                                              .seed = seed,
                                              .init = init,
                                              .centers = centers ? centers->matrix() : AnyMatrix{},
                                              .n_init = n_init,
                                              .max_iter = max_iter,
                                              .tol = tol,
                                              .refine = refine});
    return points.is_float64() ? fit_as<double>(options) : fit_as<float>(options);
  }

  [[nodiscard]] nb::dict sweep(std::vector<std::int32_t> ks, std::uint64_t seed, Init init,
                               std::int32_t n_init, std::int32_t max_iter, double tol, bool refine,
                               SilhouetteMode silhouette, bool strength) const {
    const auto options = completed(SweepOptions{.ks = std::move(ks),
                                                .seed = seed,
                                                .init = init,
                                                .n_init = n_init,
                                                .max_iter = max_iter,
                                                .tol = tol,
                                                .refine = refine,
                                                .silhouette = silhouette,
                                                .strength = strength});
    return points.is_float64() ? sweep_as<double>(options) : sweep_as<float>(options);
  }

  [[nodiscard]] std::vector<std::int64_t> kmeans_plusplus(
      std::int32_t k, std::uint64_t seed, std::optional<std::int32_t> trials) const {
    auto options = completed(SeedOptions{.k = k, .seed = seed});
    if (trials) options.trials = *trials;
    return without_gil(
        [&] { return warpmeans::kmeans_plusplus(points.matrix(), options, device); });
  }

  [[nodiscard]] nb::object predict(const View& centers) const {
    const auto options = completed(PredictOptions{});
    return vector_result(without_gil(
        [&] { return warpmeans::predict(points.matrix(), centers.matrix(), options, device); }));
  }

  [[nodiscard]] double inertia(const View& centers) const {
    const auto options = completed(PredictOptions{});
    return without_gil(
        [&] { return warpmeans::inertia(points.matrix(), centers.matrix(), options, device); });
  }

  [[nodiscard]] nb::object transform(const View& centers) const {
    return points.is_float64() ? transform_as<double>(centers.matrix())
                               : transform_as<float>(centers.matrix());
  }

  [[nodiscard]] double silhouette_score(const View& labels, std::int64_t sample_size,
                                        std::uint64_t seed) const {
    return silhouette(labels, {.sample_size = sample_size, .seed = seed}).mean;
  }

  [[nodiscard]] nb::object silhouette_samples(const View& labels) const {
    return vector_result(silhouette(labels, {.per_row = true}).per_row);
  }

  template <auto function>
  [[nodiscard]] double score(const View& labels) const {
    const auto options = completed(ScoreOptions{});
    return without_gil([&] { return function(points.matrix(), labels.labels(), options, device); });
  }

  /// The sampled rows, and the silhouette of each against all rows.
  [[nodiscard]] nb::tuple sampled_silhouettes(const View& labels, std::int64_t sample_size,
                                              std::uint64_t seed) const {
    auto scores = silhouette(labels, {.sample_size = sample_size, .seed = seed, .per_row = true});
    return nb::make_tuple(scores.sampled_rows, vector_result(std::move(scores.per_row)));
  }

  template <class Options>
  [[nodiscard]] Options completed(Options options) const {
    options.metric = metric;
    options.memory_limit = memory_limit;
    options.progress = watch(listener);
    if constexpr (requires { options.weights; }) {
      if (weights) options.weights.column = weights->matrix();
    }
    return options;
  }

  template <class T>
  [[nodiscard]] nb::object vector_result(Buffer<T> buffer) const {
    const std::size_t size = buffer.size();
    return export_buffer(std::move(buffer), {size}, points.card(), stream_owner);
  }

  template <class T>
  [[nodiscard]] nb::object matrix_result(Buffer<T> buffer, std::size_t rows) const {
    const std::size_t cols = buffer.size() / rows;
    return export_buffer(std::move(buffer), {rows, cols}, points.card(), stream_owner);
  }

  template <class Real>
  [[nodiscard]] nb::dict model_result(Model<Real>& model) const {
    nb::dict result;
    result["k"] = model.k;
    result["centers"] = matrix_result(std::move(model.centers), model.k);
    result["inertia"] = model.inertia;
    result["iterations"] = model.iterations;
    result["stop_reason"] = model.stop_reason;
    result["sizes"] = model.sizes;
    return result;
  }

 private:
  template <class Real>
  [[nodiscard]] nb::dict fit_as(const FitOptions& options) const {
    auto fit = without_gil([&] { return detail::fit<Real>(points.matrix(), options, device); });
    nb::dict result = model_result(fit);
    result["labels"] = vector_result(std::move(fit.labels));
    return result;
  }

  template <class Real>
  [[nodiscard]] nb::dict sweep_as(const SweepOptions& options) const {
    auto curve = without_gil([&] { return detail::sweep<Real>(points.matrix(), options, device); });
    nb::list models;
    for (SweepModel<Real>& model : curve.models) {
      const nb::dict result = model_result(model);
      result["silhouette"] = model.silhouette;
      result["silhouette_estimated"] = model.silhouette_estimated;
      result["silhouette_standard_error"] = model.silhouette_standard_error;
      result["explained_variance"] = model.explained_variance;
      result["calinski_harabasz"] = model.calinski_harabasz;
      result["davies_bouldin"] = model.davies_bouldin;
      result["elbow"] = model.elbow;
      models.append(result);
    }
    nb::dict result;
    result["models"] = models;
    result["suggested_k"] = curve.suggested_k;
    result["alternatives"] = curve.alternatives;
    result["strength"] = curve.strength;
    result["range_too_short"] = curve.range_too_short;
    return result;
  }

  template <class Real>
  [[nodiscard]] nb::object transform_as(const AnyMatrix& centers) const {
    const auto options = completed(PredictOptions{});
    const AnyMatrix matrix = points.matrix();
    auto distances = without_gil(
        [&] { return detail::transform<Real>(nullptr, matrix, centers, options, device); });
    return matrix_result(std::move(distances), matrix.rows);
  }

  [[nodiscard]] Silhouette silhouette(const View& labels, const SilhouetteOptions& given) const {
    const auto options = completed(given);
    return without_gil(
        [&] { return warpmeans::silhouette(points.matrix(), labels.labels(), options, device); });
  }
};

}  // namespace warpmeans::python
