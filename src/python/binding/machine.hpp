// What `warpmeans info` shows.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "gil.hpp"
#include "warpmeans/machine.hpp"

namespace warpmeans::python {

inline void bind_machine(nanobind::module_& module) {
  nanobind::class_<CpuInfo>(module, "CpuInfo")
      .def_ro("instruction_set", &CpuInfo::instruction_set)
      .def_ro("threads", &CpuInfo::threads);
  nanobind::class_<CardInfo>(module, "CardInfo")
      .def_ro("name", &CardInfo::name)
      .def_ro("compute_capability", &CardInfo::compute_capability)
      .def_ro("memory_bytes", &CardInfo::memory_bytes);
  module.def("available_memory", &available_memory);
  module.def("cpu_info", &cpu_info);
  module.def("has_cuda_backend", &has_cuda_backend);
  module.def("list_cards", &list_cards, nanobind::call_guard<ReleasedGil>());
}

}  // namespace warpmeans::python
