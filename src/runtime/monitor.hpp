#pragma once

#include <chrono>
#include <thread>
#include <utility>

#include "warpmeans/error.hpp"
#include "warpmeans/progress.hpp"

namespace warpmeans::core {

/// Passes progress to the caller's callback, and turns its refusal into Canceled.
class Monitor {
 public:
  explicit Monitor(ProgressCallback callback) : callback_(std::move(callback)) {}

  void report(const Progress& progress) {
    if (!callback_) return;
    progress_ = progress;
    if (!callback_(progress_)) throw Canceled();
    reported_ = Clock::now();
  }

  /// Repeats the last report if it is 50 ms old. Backends call this within long passes, from any
  /// thread; it acts on the caller's thread only.
  void poll() {
    if (callback_ && std::this_thread::get_id() == caller_ &&
        Clock::now() - reported_ > std::chrono::milliseconds(50)) {
      report(progress_);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  ProgressCallback callback_;
  Progress progress_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point reported_ = Clock::now();
};

}  // namespace warpmeans::core
