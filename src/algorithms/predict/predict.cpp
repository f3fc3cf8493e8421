#include "warpmeans/predict.hpp"

#include <string>

#include "data/clusters.hpp"
#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {
namespace {

/// For planning, which comes before the centers are checked.
std::int64_t count_of(const AnyMatrix& centers) {
  return centers.rows >= 1 && centers.rows <= core::max_k ? centers.rows : 0;
}

/// Points and centers, checked against each other.
struct Application {
  core::Dataset data;
  core::Centers centers;

  /// `result_bytes` is as in a Demand.
  Application(const AnyMatrix& points, const AnyMatrix& given, const PredictOptions& options,
              const Device& device, std::size_t result_bytes = 0)
      : data(points, options, device,
             {static_cast<double>(given.rows), count_of(given), result_bytes}) {
    core::check_clustering_metric(options.metric);
    centers = data.read_centers(given);
    data.monitor().report({Stage::labeling});
  }
};

template <class T>
void check_output(const char* name, std::span<T> output, std::size_t size) {
  if (output.size() == size && (output.data() != nullptr || size == 0)) return;
  throw InvalidArgument(name, "must have room for exactly " + std::to_string(size) +
                                  " values, not " + std::to_string(output.size()));
}

}  // namespace

Buffer<std::int32_t> predict(const AnyMatrix& points, const AnyMatrix& centers,
                             const PredictOptions& options, const Device& device) {
  return core::together(device, [&] {
    Application call(points, centers, options, device, sizeof(std::int32_t));
    Buffer<std::int32_t> labels = call.data.result<std::int32_t>(points.rows);
    core::label_rows(call.data, call.centers, labels.data());
    return labels;
  });
}

void predict_into(std::span<std::int32_t> labels, const AnyMatrix& points, const AnyMatrix& centers,
                  const PredictOptions& options, const Device& device) {
  return core::together(device, [&] {
    Application call(points, centers, options, device);
    check_output("labels", labels, points.rows);
    core::label_rows(call.data, call.centers, labels.data());
  });
}

double inertia(const AnyMatrix& points, const AnyMatrix& centers, const PredictOptions& options,
               const Device& device) {
  return core::together(device, [&] {
    Application call(points, centers, options, device);
    call.data.weigh(options.weights);
    return call.data.in_callers_weights(
        core::Batch(call.data, call.centers).finish(core::Batch::Next::nothing).front());
  });
}

template <class Real>
Buffer<Real> detail::transform(const std::span<Real>* target, const AnyMatrix& points,
                               const AnyMatrix& centers, const PredictOptions& options,
                               const Device& device) {
  return core::together(device, [&] {
    Application call(points, centers, options, device,
                     target != nullptr ? 0 : count_of(centers) * sizeof(Real));
    const auto size = static_cast<std::size_t>(points.rows * centers.rows);
    Buffer<Real> distances;
    if (target != nullptr) {
      check_output("distances", *target, size);
    } else {
      distances = call.data.result<Real>(size);
    }
    core::write_distances(call.data, call.centers,
                          target != nullptr ? target->data() : distances.data());
    return distances;
  });
}

template Buffer<float> detail::transform(const std::span<float>*, const AnyMatrix&,
                                         const AnyMatrix&, const PredictOptions&, const Device&);
template Buffer<double> detail::transform(const std::span<double>*, const AnyMatrix&,
                                          const AnyMatrix&, const PredictOptions&, const Device&);

}  // namespace warpmeans
