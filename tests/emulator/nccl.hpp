// What a test can set and observe in the stand-in for NCCL.
#pragma once

#include <atomic>

namespace warpmeans::emulator {

/// For the calling thread's rank.
struct NcclSettings {
  int version = 22809;
  bool fails_to_start = false;
  bool fails_to_join = false;
  /// The sum that cannot be queued, counted from 1 in each clique. 0 is none.
  int failed_sum = 0;
};

/// Totals over all ranks.
struct NcclCounters {
  std::atomic<int> joins = 0;
  std::atomic<int> sums = 0;
  /// Sums that a host waited for while some rank had not queued its own: real ones would hang.
  std::atomic<int> hangs = 0;
};

inline thread_local NcclSettings nccl_settings;
inline NcclCounters nccl_counters;

}  // namespace warpmeans::emulator
