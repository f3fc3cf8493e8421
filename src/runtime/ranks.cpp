#include "runtime/ranks.hpp"

#include <algorithm>
#include <new>
#include <numeric>
#include <string_view>

#include "warpmeans/error.hpp"

namespace warpmeans::core {
namespace {

// NOLINTNEXTLINE(performance-enum-size): a Handshake must have no padding
enum class Operation : std::int64_t { barrier, sum, gather, exchange, end, failed };

struct Handshake {
  Operation operation;
  std::int64_t size;
};

/// Unwinds a call that cannot go on, as far as `end_call`. It is no std::exception, so that nothing
/// on the way handles it.
struct Abort {
  /// Null if another rank has failed, and is waiting to report. Otherwise the error to throw
  /// without another collective: all ranks have it already, or the communicator has failed.
  std::exception_ptr error;
};

Abort out_of_step() {
  return {std::make_exception_ptr(
      RankError("the ranks are out of step: each must make the same call with the same options"))};
}

template <class Collective>
void communicate(Collective collective) {
  try {
    collective();
  } catch (...) {
    throw Abort{std::current_exception()};
  }
}

template <class T>
std::vector<T> all_gather(Communicator& communicator, const T& own) {
  std::vector<T> all(communicator.size());
  const std::vector<std::int64_t> sizes(all.size(), sizeof(T));
  communicate([&] {
    communicator.gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)),
                        sizes);
  });
  return all;
}

/// It allocates nothing after the exchange, since the other ranks then go on to the collective.
std::vector<Handshake> handshake(Communicator& communicator, Handshake own) {
  std::vector<Handshake> all = all_gather(communicator, own);
  if (std::ranges::count(all, Operation::failed, &Handshake::operation) > 0) throw Abort{};
  for (const Handshake& other : all) {
    if (other.operation != own.operation ||
        (own.operation == Operation::sum && other.size != own.size)) {
      throw out_of_step();
    }
  }
  return all;
}

/// Gathers into the memory that `allocate` gives. Returns each rank's count of bytes.
std::vector<std::int64_t> gather_into(
    Communicator& communicator, Operation operation, std::span<const std::byte> own,
    const std::function<std::span<std::byte>(std::size_t)>& allocate) {
  std::vector<std::int64_t> sizes(communicator.size());
  std::ranges::transform(handshake(communicator, {operation, std::ssize(own)}), sizes.begin(),
                         &Handshake::size);
  const std::span<std::byte> all = allocate(std::reduce(sizes.begin(), sizes.end()));
  if (all.empty()) return sizes;
  handshake(communicator, {Operation::barrier, 0});  // the allocation may have failed on some rank
  communicate([&] { communicator.gather(own, all, sizes); });
  return sizes;
}

/// Once all ranks know that some have failed, the first of those sends its `error` to the rest.
FailureReport broadcast_failure(Communicator& communicator,
                                const std::optional<std::string>& error) {
  const auto lengths = all_gather<std::int64_t>(communicator, error ? std::ssize(*error) : -1);
  const auto first = static_cast<int>(
      std::ranges::find_if(lengths, [](std::int64_t length) { return length >= 0; }) -
      lengths.begin());
  std::vector<std::int64_t> sizes(lengths.size());
  sizes.at(first) = lengths.at(first);
  FailureReport report{first, std::string(sizes[first], '\0')};
  const std::string_view own = error && first == communicator.rank() ? *error : std::string_view();
  communicate([&] {
    communicator.gather(std::as_bytes(std::span(own)),
                        std::as_writable_bytes(std::span(report.bytes)), sizes);
  });
  return report;
}

/// The one place where a call ends on all ranks. Before it, this rank has met an `abort`, or else
/// an `error` of its own, or neither. Returns another rank's failure, unless this one's own comes
/// first.
std::optional<FailureReport> end_call(Communicator& communicator, const std::exception_ptr& abort,
                                      const std::optional<std::string>& error) {
  try {
    try {
      if (abort) std::rethrow_exception(abort);
      if (!error) {
        handshake(communicator, {Operation::end, 0});
        return std::nullopt;
      }
    } catch (const Abort& reason) {
      if (reason.error) throw;
      return broadcast_failure(communicator, std::nullopt);
    }
    all_gather(communicator, Handshake{Operation::failed, 0});
    broadcast_failure(communicator, error);
    return std::nullopt;
  } catch (const Abort& reason) {
    std::rethrow_exception(reason.error);
  }
}

/// A C++ error crosses to the other ranks as this header, then its name, then its text.
struct ErrorHeader {
  // NOLINTNEXTLINE(performance-enum-size): the header must have no padding
  enum class Type : std::int64_t { argument, data, device, memory, heap, canceled, other };

  Type type = Type::other;
  std::int64_t row = -1;
  std::int64_t column = -1;
  std::int64_t has_value = 0;
  double value = 0;
  std::size_t bytes = 0;
  std::size_t name_size = 0;
};

std::string serialize(const std::exception_ptr& thrown) {
  using enum ErrorHeader::Type;
  const auto pack = [](ErrorHeader header, const std::string& text, const std::string& name = "") {
    header.name_size = name.size();
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + name + text;
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidArgument& error) {
    return pack({argument}, error.problem(), error.argument());
  } catch (const InvalidData& error) {
    return pack(
        {data, error.row(), error.column(), error.value().has_value(), error.value().value_or(0)},
        error.problem(), error.matrix());
  } catch (const DeviceError& error) {
    return pack({device}, error.what());
  } catch (const OutOfMemory& error) {
    return pack({.type = memory, .bytes = error.bytes()}, error.cause());
  } catch (const std::bad_alloc&) {
    return pack({heap}, "");
  } catch (const Canceled&) {
    return pack({canceled}, "");
  } catch (const std::exception& error) {
    return pack({other}, error.what());
  } catch (...) {
    return pack({other}, "an exception of an unknown type");
  }
}

[[noreturn]] void throw_reported(const FailureReport& report) {
  using enum ErrorHeader::Type;
  ErrorHeader header;
  std::memcpy(&header, report.bytes.data(), sizeof header);
  const std::string name = report.bytes.substr(sizeof header, header.name_size);
  const std::string text = report.bytes.substr(sizeof header + header.name_size);
  const auto value = header.has_value != 0 ? std::optional(header.value) : std::nullopt;
  const auto from_rank = [&](auto error) {
    error.set_rank(report.rank);
    return error;
  };
  switch (header.type) {
    case argument: throw from_rank(InvalidArgument(name, text));
    case data: throw from_rank(InvalidData(name, header.row, header.column, text, value));
    case device: throw from_rank(DeviceError(text));
    case memory: throw from_rank(OutOfMemory(header.bytes, text));
    case heap: throw std::bad_alloc();
    case canceled: throw from_rank(Canceled());
    default: throw from_rank(RankError(text));
  }
}

}  // namespace

std::uint64_t Setting::hash(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void Ranks::meet() const {
  if (communicator_ != nullptr) handshake(*communicator_, {Operation::barrier, 0});
}

void Ranks::sum(std::span<std::int64_t> words) const {
  if (communicator_ == nullptr) return;
  handshake(*communicator_, {Operation::sum, std::ssize(words)});
  if (!words.empty()) communicate([&] { communicator_->sum(words); });
}

void Ranks::gather_bytes(std::span<const std::byte> own,
                         const std::function<std::span<std::byte>(std::size_t)>& allocate) const {
  gather_into(*communicator_, Operation::gather, own, allocate);
}

std::int64_t Ranks::total(std::int64_t own) const {
  sum({&own, 1});
  return own;
}

std::int64_t Ranks::least(std::int64_t own) const {
  if (communicator_ == nullptr) return own;
  return std::ranges::min(handshake(*communicator_, {Operation::barrier, own}), {},
                          &Handshake::size)
      .size;
}

void Ranks::check_same(std::initializer_list<Setting> settings) const {
  if (communicator_ == nullptr) return;
  std::vector<std::uint64_t> own;
  for (const Setting& setting : settings) own.push_back(setting.bits);
  const std::vector<std::uint64_t> all = gather(own);
  if (!this->all(all.size() == own.size() * communicator_->size())) throw out_of_step();
  for (std::size_t i = own.size(); i < all.size(); ++i) {
    if (all[i] == all[i % own.size()]) continue;
    throw InvalidArgument(settings.begin()[i % own.size()].name,
                          "must be the same on every rank, but ranks 0 and " +
                              std::to_string(i / own.size()) + " differ");
  }
}

void EnclosingCall::run(const std::function<void()>& part) {
  try {
    if (!abort_) return part();
  } catch (const Abort&) {
    abort_ = std::current_exception();
  }
  throw RankError("the call cannot go on");
}

std::vector<std::string> EnclosingCall::exchange(Communicator& communicator,
                                                 const std::string& own) {
  std::string joined;
  std::vector<std::int64_t> sizes;
  run([&] {
    sizes = gather_into(communicator, Operation::exchange, std::as_bytes(std::span(own)),
                        [&](std::size_t bytes) {
                          joined.resize(bytes);
                          return std::as_writable_bytes(std::span(joined));
                        });
  });
  std::vector<std::string> all;
  for (std::size_t first = 0; const std::int64_t size : sizes) {
    all.push_back(joined.substr(first, size));
    first += size;
  }
  return all;
}

std::optional<FailureReport> EnclosingCall::finish(Communicator& communicator,
                                                   const std::optional<std::string>& error) {
  return end_call(communicator, std::exchange(abort_, nullptr), error);
}

void run_together(Communicator& communicator, const std::function<void()>& call) {
  if (auto* enclosing = dynamic_cast<EnclosingCall*>(&communicator)) return enclosing->run(call);
  std::exception_ptr abort;
  std::exception_ptr own;
  try {
    call();
    // Here, and not in `end_call`, the other ranks still learn of it if this finds no memory.
    handshake(communicator, {Operation::end, 0});
    return;
  } catch (const Abort&) {
    abort = std::current_exception();
  } catch (...) {
    own = std::current_exception();
  }
  const auto error = own ? std::optional(serialize(own)) : std::nullopt;
  if (const auto report = end_call(communicator, abort, error)) throw_reported(*report);
  if (own) std::rethrow_exception(own);
}

}  // namespace warpmeans::core
