// Ranks linked by an mpi4py communicator. Only its methods are called, so no MPI is linked.
//
// This is C++ because Python runs signal handlers between any two bytecodes: Ctrl-C could make one
// rank skip a collective call that the others are waiting in. mpi4py's methods run no bytecode.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "runtime/ranks.hpp"
#include "warpmeans/error.hpp"
#include "warpmeans/piecewise_communicator.hpp"

namespace warpmeans::python {

namespace nb = nanobind;

/// A call on ranks begins and ends in Python, so that Python's errors end it on all ranks too.
class Link final : public detail::PiecewiseCommunicator, public core::EnclosingCall {
 public:
  explicit Link(nb::object comm)
      : mpi_(nb::module_::import_("mpi4py.MPI")),
        comm_(std::move(comm)),
        rank_(nb::cast<int>(comm_.attr("Get_rank")())),
        size_(nb::cast<int>(comm_.attr("Get_size")())) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

 private:
  template <class... Arguments>
  nb::object call(const char* method, const Arguments&... arguments) {
    try {
      return sleeping_at_shutdown([&] { return comm_.attr(method)(arguments...); });
    } catch (const nb::python_error& error) {
      throw RankError(std::string(method) + " failed: " + nb::str(error.value()).c_str());
    }
  }

  [[nodiscard]] nb::object buffer(std::span<const std::byte> bytes, bool read_only) const {
    const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
    return mpi_.attr("buffer").attr("fromaddress")(address, bytes.size(), read_only);
  }

  void sum_piece(std::span<std::int64_t> values) override {
    with_gil([&] {
      call("Allreduce", mpi_.attr("IN_PLACE"),
           nb::make_tuple(buffer(std::as_bytes(values), false), mpi_.attr("INT64_T")));
    });
  }

  void gather_piece(std::span<const std::byte> own, std::span<std::byte> all,
                    const std::vector<int>& counts, const std::vector<int>& offsets) override {
    with_gil([&] {
      const nb::object byte = mpi_.attr("BYTE");
      call("Allgatherv", nb::make_tuple(buffer(own, true), byte),
           nb::make_tuple(buffer(all, false), counts, offsets, byte));
    });
  }

  nb::module_ mpi_;
  nb::object comm_;
  int rank_;
  int size_;
};

inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes to_bytes(const std::string& bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

inline void bind_ranks(nb::module_& module) {
  const auto exchange = [](Link& link, const nb::bytes& value) {
    const std::string own = from_bytes(value);
    nb::list all;
    for (const std::string& bytes : without_gil([&] { return link.exchange(link, own); })) {
      all.append(to_bytes(bytes));
    }
    return all;
  };
  const auto finish = [](Link& link, const std::optional<nb::bytes>& error) -> nb::object {
    const auto own = error ? std::optional(from_bytes(*error)) : std::nullopt;
    const auto report = without_gil([&] { return link.finish(link, own); });
    if (!report) return nb::none();
    return nb::make_tuple(report->rank, to_bytes(report->bytes));
  };
  nb::class_<Link>(module, "Link")
      .def(nb::init<nb::object>())
      .def_prop_ro("rank", &Link::rank)
      .def("exchange", exchange)
      .def("finish", finish, nb::arg().none());
}

}  // namespace warpmeans::python
