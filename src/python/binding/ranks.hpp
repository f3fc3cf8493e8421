// Ranks linked by an mpi4py communicator. Only its methods are called, so no MPI is linked.
//
// This is C++ because Python runs signal handlers between any two bytecodes: Ctrl-C could make one
// rank skip a collective call that the others are waiting in. mpi4py's methods run no bytecode.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "warpmeans/error.hpp"
#include "warpmeans/piecewise_communicator.hpp"

namespace warpmeans::python {

namespace nb = nanobind;

/// Outside the library, ranks meet only in `exchange` and `fail`, which make the same call of MPI.
/// So a rank can fail at any point, and the others learn of it at their next exchange.
class Link final : public detail::PiecewiseCommunicator {
 public:
  explicit Link(nb::object comm)
      : mpi_(nb::module_::import_("mpi4py.MPI")),
        comm_(std::move(comm)),
        rank_(nb::cast<int>(comm_.attr("Get_rank")())),
        size_(nb::cast<int>(comm_.attr("Get_size")())) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  /// Every rank's value, which is made of built-in types. Throws if a rank has failed instead.
  nb::list exchange(const std::string& subject, nb::handle value) {
    const nb::list messages = meet(nb::cast(subject), value);
    if (failures.size() != 0) throw RankError("another rank failed");
    nb::list values;
    for (const nb::handle message : messages) {
      if (const auto theirs = nb::cast<std::string>(message[0]); theirs != subject) {
        throw RankError("The ranks made different calls: this one has come to " + subject +
                        ", and rank " + std::to_string(values.size()) + " to " + theirs + ".");
      }
      values.append(message[1]);
    }
    return values;
  }

  /// Tells the others, unless all of them know of a failure already or MPI itself has failed.
  void fail(nb::handle report) {
    if (failures.size() == 0 && !broken_) meet(nb::none(), report);
  }

  /// Each failed rank's report. Whoever begins a new call empties it.
  nb::dict failures;

 private:
  nb::list meet(nb::handle subject, nb::handle value) {
    const auto messages = nb::cast<nb::list>(call("allgather", nb::make_tuple(subject, value)));
    for (std::size_t sender = 0; sender < messages.size(); ++sender) {
      if (messages[sender][0].is_none()) failures[nb::int_(sender)] = messages[sender][1];
    }
    return messages;
  }

  template <class... Arguments>
  nb::object call(const char* method, const Arguments&... arguments) {
    try {
      return sleeping_at_shutdown([&] { return comm_.attr(method)(arguments...); });
    } catch (const nb::python_error& error) {
      broken_ = true;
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
  bool broken_ = false;
};

inline void bind_ranks(nb::module_& module) {
  nb::class_<Link>(module, "Link")
      .def(nb::init<nb::object>())
      .def_prop_ro("rank", &Link::rank)
      .def_ro("failures", &Link::failures)
      .def("exchange", &Link::exchange, nb::arg(), nb::arg().none())
      .def("fail", &Link::fail);
}

}  // namespace warpmeans::python
