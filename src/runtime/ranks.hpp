// What the ranks of a call do together. With no communicator there is one rank and no exchange.
//
// Every collective opens with a handshake, a small all-gather in which each rank names the
// operation that it is about to make. A rank that has failed makes one last handshake at the end of
// its call, wherever the others are, so none waits for it. Ranks that name different operations all
// see that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "warpmeans/device.hpp"

namespace warpmeans::core {

/// Something that all ranks must have been given alike.
struct Setting {
  const char* name;
  std::uint64_t bits;

  template <class T>
    requires std::is_scalar_v<T>
  Setting(const char* option, T value) : name(option), bits(0) {
    std::memcpy(&bits, &value, sizeof value);
  }

  /// A list, by its hash.
  template <class T>
  Setting(const char* option, const std::vector<T>& values)
      : Setting(option, hash(std::as_bytes(std::span(values)))) {}

 private:
  static std::uint64_t hash(std::span<const std::byte> bytes);
};

/// All ranks call each function but the accessors, in the same order, within `together`.
class Ranks {
 public:
  explicit Ranks(const Device& device) : communicator_(device.communicator().get()) {}

  /// Null for a lone process.
  [[nodiscard]] Communicator* communicator() const { return communicator_; }
  [[nodiscard]] int rank() const { return communicator_ != nullptr ? communicator_->rank() : 0; }

  /// Returns once all ranks have come this far without an error.
  void meet() const;

  /// Replaces each value by its sum over the ranks. T is made of 64-bit integers.
  template <class T>
  void sum(std::vector<T>& values) const {
    sum({reinterpret_cast<std::int64_t*>(values.data()), values.size() * (sizeof(T) / 8)});
  }
  void sum(std::span<std::int64_t> words) const;

  /// Every rank's values, in rank order.
  template <class T>
  [[nodiscard]] std::vector<T> gather(std::vector<T> own) const {
    if (communicator_ == nullptr) return own;
    std::vector<T> all;
    gather_bytes(std::as_bytes(std::span(own)), [&](std::size_t bytes) {
      all.resize(bytes / sizeof(T));
      return std::as_writable_bytes(std::span(all));
    });
    return all;
  }

  template <class T>
  [[nodiscard]] std::vector<T> each(const T& own) const {
    return gather(std::vector{own});
  }

  [[nodiscard]] std::int64_t total(std::int64_t own) const;
  [[nodiscard]] std::int64_t least(std::int64_t own) const;
  [[nodiscard]] bool all(bool own) const { return total(own ? 0 : 1) == 0; }

  /// Throws InvalidArgument, on all ranks, for the first setting that differs among them.
  void check_same(std::initializer_list<Setting> settings) const;

 private:
  void gather_bytes(std::span<const std::byte> own,
                    const std::function<std::span<std::byte>(std::size_t)>& allocate) const;

  Communicator* communicator_;
};

/// The error that ended a call, as the first rank that failed has serialized it.
struct FailureReport {
  int rank;
  std::string bytes;
};

/// A second base for a Communicator whose owner does work of its own around the library's calls, as
/// Python does when it checks parameters and reads files. All of that is one call to the ranks.
///
/// `together` then lets an error pass, or throws a RankError that only unwinds the stack, and the
/// owner must reach `finish` on every path.
class EnclosingCall {
 public:
  virtual ~EnclosingCall() = default;

  /// Every rank's bytes, in rank order.
  std::vector<std::string> exchange(Communicator& communicator, const std::string& own);

  /// Ends the call on all ranks. `error` is this rank's serialized error, if it has one. Returns
  /// the report of another rank whose error is to be raised instead. The next call may then begin.
  std::optional<FailureReport> finish(Communicator& communicator,
                                      const std::optional<std::string>& error);

  /// Runs one part of the call.
  void run(const std::function<void()>& part);

 private:
  /// Why a collective has ended the call already.
  std::exception_ptr abort_;
};

void run_together(Communicator& communicator, const std::function<void()>& call);

/// Runs the body of a public call. If it throws on any rank, this throws on all of them.
template <class Call>
auto together(const Device& device, Call call) {
  if (!device.communicator()) return call();
  if constexpr (std::is_void_v<decltype(call())>) {
    run_together(*device.communicator(), call);
  } else {
    std::optional<decltype(call())> result;
    run_together(*device.communicator(), [&] { result.emplace(call()); });
    return std::move(*result);
  }
}

}  // namespace warpmeans::core
