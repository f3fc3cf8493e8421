#include "runtime/ranks.hpp"

#include <algorithm>
#include <exception>
#include <new>
#include <numeric>
#include <string>
#include <string_view>

#include "warpmeans/error.hpp"

namespace warpmeans::core {
namespace {

enum class Errand : std::int64_t {
  meet,
  sum,
  gather,
  end,
  failed
};  // NOLINT(performance-enum-size)

struct Answer {
  Errand errand;
  std::int64_t size;
};

// These pass through the library to `run_together`, and no further.
struct OtherRankFailed {};
struct OutOfStep {};
struct LinkBroke {
  std::exception_ptr cause;
};

/// After an error of the communicator itself, nothing more can be said to the other ranks.
template <class Use>
void over_link(Use use) {
  try {
    use();
  } catch (...) {
    throw LinkBroke{std::current_exception()};
  }
}

template <class T>
std::vector<T> exchange(Communicator& communicator, const T& own) {
  std::vector<T> all(communicator.size());
  const std::vector<std::int64_t> sizes(all.size(), sizeof(T));
  over_link([&] {
    communicator.gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)),
                        sizes);
  });
  return all;
}

std::vector<Answer> roll_call(Communicator& communicator, Answer own) {
  std::vector<Answer> all = exchange(communicator, own);
  if (std::ranges::count(all, Errand::failed, &Answer::errand) > 0) throw OtherRankFailed{};
  for (const Answer& other : all) {
    if (other.errand != own.errand || (own.errand == Errand::sum && other.size != own.size)) {
      throw OutOfStep{};
    }
  }
  return all;
}

/// An error on its way to the other ranks.
struct Failure {
  enum class Kind : std::uint8_t { none, argument, data, device, memory, heap, canceled, other };

  Kind kind = Kind::none;
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::size_t bytes = 0;
  char argument[32] = {};
  char message[448] = {};

  static Failure of(const std::exception_ptr& error) {
    Failure failure{.kind = Kind::other};
    const auto note = [&](Kind kind, std::string_view what) {
      failure.kind = kind;
      what.copy(failure.message, sizeof failure.message - 1);
    };
    try {
      std::rethrow_exception(error);
    } catch (const InvalidArgument& invalid) {
      note(Kind::argument, invalid.what());
      invalid.argument().copy(failure.argument, sizeof failure.argument - 1);
    } catch (const InvalidData& invalid) {
      note(Kind::data, invalid.what());
      failure.row = invalid.row();
      failure.column = invalid.column();
    } catch (const DeviceError& fault) {
      note(Kind::device, fault.what());
    } catch (const OutOfMemory& lack) {
      note(Kind::memory, lack.what());
      failure.bytes = lack.bytes();
    } catch (const std::bad_alloc& lack) {
      note(Kind::heap, lack.what());
    } catch (const Canceled& cancel) {
      note(Kind::canceled, cancel.what());
    } catch (const std::exception& other) {
      note(Kind::other, other.what());
    } catch (...) {
      note(Kind::other, "an exception of an unknown type");
    }
    return failure;
  }

  [[noreturn]] void raise(std::int64_t rank) const {
    const std::string what = "on rank " + std::to_string(rank) + ": " + message;
    const auto reworded = [&](auto error) {
      static_cast<Error&>(error) = Error(what);
      return error;
    };
    switch (kind) {
      case Kind::argument: throw reworded(InvalidArgument(argument, ""));
      case Kind::data: throw InvalidData(what, row, column);
      case Kind::device: throw DeviceError(what);
      case Kind::memory: throw reworded(OutOfMemory(bytes, ""));
      case Kind::heap: throw std::bad_alloc();
      case Kind::canceled: throw reworded(Canceled());
      default: throw RankError(what);
    }
  }
};

/// Returns this rank's own error, if it had one, once all ranks know that some did.
std::optional<std::exception_ptr> attempt(Communicator& communicator,
                                          const std::function<void()>& call) {
  try {
    call();
    roll_call(communicator, {Errand::end, 0});
    return std::nullopt;
  } catch (const OtherRankFailed&) {
    return std::exception_ptr();
  } catch (const OutOfStep&) {
    throw RankError(
        "the ranks are out of step: each must make the same call with the same options");
  } catch (const LinkBroke&) {
    throw;
  } catch (...) {
    exchange(communicator, Answer{Errand::failed, 0});
    return std::current_exception();
  }
}

}  // namespace

std::uint64_t Setting::hash(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void Ranks::meet() const {
  if (communicator_ != nullptr) roll_call(*communicator_, {Errand::meet, 0});
}

void Ranks::sum(std::span<std::int64_t> words) const {
  if (communicator_ == nullptr) return;
  roll_call(*communicator_, {Errand::sum, std::ssize(words)});
  if (!words.empty()) over_link([&] { communicator_->sum(words); });
}

void Ranks::gather_bytes(std::span<const std::byte> own,
                         const std::function<std::span<std::byte>(std::size_t)>& make_room) const {
  std::vector<std::int64_t> sizes;
  for (const Answer& answer : roll_call(*communicator_, {Errand::gather, std::ssize(own)})) {
    sizes.push_back(answer.size);
  }
  const std::span<std::byte> all = make_room(std::reduce(sizes.begin(), sizes.end()));
  if (all.empty()) return;
  meet();  // some rank may have had no room
  over_link([&] { communicator_->gather(own, all, sizes); });
}

std::int64_t Ranks::total(std::int64_t own) const {
  sum({&own, 1});
  return own;
}

std::int64_t Ranks::least(std::int64_t own) const {
  if (communicator_ == nullptr) return own;
  return std::ranges::min(roll_call(*communicator_, {Errand::meet, own}), {}, &Answer::size).size;
}

void Ranks::check_same(std::initializer_list<Setting> settings) const {
  if (communicator_ == nullptr) return;
  std::vector<std::uint64_t> own;
  for (const Setting& setting : settings) own.push_back(setting.bits);
  const std::vector<std::uint64_t> all = gather(own);
  if (!this->all(all.size() == own.size() * communicator_->size())) throw OutOfStep{};
  for (std::size_t i = own.size(); i < all.size(); ++i) {
    if (all[i] == all[i % own.size()]) continue;
    throw InvalidArgument(settings.begin()[i % own.size()].name,
                          "must be the same on every rank, but ranks 0 and " +
                              std::to_string(i / own.size()) + " differ");
  }
}

void run_together(Communicator& communicator, const std::function<void()>& call) {
  try {
    const std::optional<std::exception_ptr> own = attempt(communicator, call);
    if (!own) return;
    const std::vector<Failure> all = exchange(communicator, *own ? Failure::of(*own) : Failure{});
    if (*own) std::rethrow_exception(*own);
    const auto first = std::ranges::find_if(
        all, [](const Failure& failure) { return failure.kind != Failure::Kind::none; });
    first->raise(first - all.begin());
  } catch (const LinkBroke& broken) {
    std::rethrow_exception(broken.cause);
  }
}

}  // namespace warpmeans::core
