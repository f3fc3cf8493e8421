// warpmeans._core. Its types are described in warpmeans/_core.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "call.hpp"
#include "machine.hpp"
#include "messages.hpp"
#include "minibatch.hpp"
#include "ranks.hpp"
#include "steps.hpp"

namespace warpmeans::python {
namespace {

using namespace nb::literals;

void bind_errors(nb::module_& module) {
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  const nb::exception<RankError> rank_error(module, "RankError", PyExc_RuntimeError);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InvalidArgument& error) {
      PyErr_SetString(PyExc_ValueError, describe(error).c_str());
    } catch (const InvalidData& error) {
      PyErr_SetString(PyExc_ValueError, describe(error).c_str());
    } catch (const OutOfMemory& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
    }
  });
}

void bind_enums(nb::module_& module) {
  nb::enum_<ElementType>(module, "ElementType")
      .value("float32", ElementType::float32)
      .value("float64", ElementType::float64)
      .value("float16", ElementType::float16)
      .value("bfloat16", ElementType::bfloat16)
      .value("uint8", ElementType::uint8);
  nb::enum_<Metric>(module, "Metric")
      .value("euclidean", Metric::euclidean)
      .value("cosine", Metric::cosine)
      .value("manhattan", Metric::manhattan);
  nb::enum_<Init>(module, "Init")
      .value("kmeans_plusplus", Init::kmeans_plusplus)
      .value("random_rows", Init::random_rows);
  nb::enum_<StopReason>(module, "StopReason")
      .value("converged", StopReason::converged)
      .value("tolerance", StopReason::tolerance)
      .value("max_iter", StopReason::max_iter);
  nb::enum_<SilhouetteMode>(module, "SilhouetteMode")
      .value("automatic", SilhouetteMode::automatic)
      .value("exact", SilhouetteMode::exact)
      .value("none", SilhouetteMode::none);
  nb::enum_<Strength>(module, "Strength")
      .value("none", Strength::none)
      .value("weak", Strength::weak)
      .value("clear", Strength::clear);
  nb::enum_<Stage>(module, "Stage")
      .value("preparing", Stage::preparing)
      .value("seeding", Stage::seeding)
      .value("iterating", Stage::iterating)
      .value("refining", Stage::refining)
      .value("labeling", Stage::labeling)
      .value("silhouette", Stage::silhouette)
      .value("judging", Stage::judging);
}

/// Python's array libraries give a stream as an integer.
Stream to_stream(std::uintptr_t handle) {
  return reinterpret_cast<Stream>(handle);  // NOLINT(performance-no-int-to-ptr)
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def_static("best", [](std::uintptr_t stream) { return Device::best(to_stream(stream)); })
      .def_static("cpu", [] { return Device::cpu(); })
      .def_static("cuda",
                  [](int ordinal, std::uintptr_t stream) {
                    return without_gil([&] { return Device::cuda(ordinal, to_stream(stream)); });
                  })
      .def_static("reference", &Device::reference)
      .def("with_threads", &Device::with_threads)
      .def("with_link", [](const Device& device, std::shared_ptr<Link> link) {
        return device.with_communicator(std::move(link));
      });
  module.def("why_no_gpu", &why_no_gpu, "ordinal"_a = 0, nb::call_guard<ReleasedGil>(),
             "Why card `ordinal` cannot be used, or None if it can.");
}

void bind_call(nb::module_& module) {
  nb::class_<StoredRows>(module, "StoredRows").def(nb::init<int, std::int64_t, nb::object>());
  nb::class_<View>(module, "View")
      .def(nb::init<nb::ndarray<nb::ro>, bool>(), "array"_a, "bfloat16"_a = false)
      .def_static(
          "source",
          [](nb::object read, ElementType type, std::int64_t rows, std::int64_t cols,
             std::size_t row_bytes, std::optional<StoredRows> stored) {
            return View(Source{std::move(read), type, rows, cols, row_bytes, std::move(stored)});
          },
          "read"_a.none(), "type"_a, "rows"_a, "cols"_a, "row_bytes"_a, "stored"_a = nb::none());
  nb::class_<Call>(module, "Call")
      .def(nb::init<View, std::optional<View>, Metric, std::size_t, Device, nb::object,
                    nb::object>(),
           "points"_a, "weights"_a.none(), "metric"_a, "memory_limit"_a, "device"_a,
           "stream_owner"_a.none(), "listener"_a.none())
      .def("fit", &Call::fit, "k"_a, "seed"_a, "init"_a, "centers"_a.none(), "n_init"_a,
           "max_iter"_a, "tol"_a, "refine"_a)
      .def("sweep", &Call::sweep, "ks"_a, "seed"_a, "init"_a, "n_init"_a, "max_iter"_a, "tol"_a,
           "refine"_a, "silhouette"_a, "strength"_a)
      .def("kmeans_plusplus", &Call::kmeans_plusplus, "k"_a, "seed"_a, "trials"_a.none())
      .def("predict", &Call::predict, "centers"_a)
      .def("inertia", &Call::inertia, "centers"_a)
      .def("transform", &Call::transform, "centers"_a)
      .def("sampled_silhouettes", &Call::sampled_silhouettes, "labels"_a, "sample_size"_a, "seed"_a)
      .def("silhouette_score", &Call::silhouette_score, "labels"_a, "sample_size"_a, "seed"_a)
      .def("silhouette_samples", &Call::silhouette_samples, "labels"_a)
      .def("calinski_harabasz", &Call::score<calinski_harabasz>, "labels"_a)
      .def("davies_bouldin", &Call::score<davies_bouldin>, "labels"_a);
  module.def("find_elbow",
             [](const std::vector<std::int32_t>& ks, const std::vector<double>& inertias) {
               return find_elbow(ks, inertias);
             });
}

}  // namespace
}  // namespace warpmeans::python

/// threadpoolctl tells this extension from others named _core by this symbol.
extern "C" NB_EXPORT void warpmeans_extension() {}

NB_MODULE(_core, module) {
  // A traceback or a daemon thread may hold a View at exit, and the library never prints.
  nanobind::set_leak_warnings(false);
  module.attr("__version__") = WARPMEANS_VERSION;
  warpmeans::python::bind_errors(module);
  warpmeans::python::bind_enums(module);
  warpmeans::python::bind_ranks(module);
  warpmeans::python::bind_device(module);
  warpmeans::python::bind_machine(module);
  warpmeans::python::bind_call(module);
  warpmeans::python::bind_minibatch(module);
  warpmeans::python::bind_steps(module);
}
