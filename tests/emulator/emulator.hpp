// What a test can set and observe in the CUDA emulator.
//
// The emulator takes the place of CUDA's runtime at link time, and interprets the PTX that nvcc has
// embedded in the program. It takes the least forgiving behavior that CUDA allows: warps drift as
// far apart as they can, fresh memory holds NaN, and no work starts until the host waits for it. A
// fault in a kernel aborts the process, and names the line. docs/testing.md lists what it cannot
// see.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpmeans::emulator {

inline constexpr int kDeviceCount = 2;

// The order in which blocks, warps and lanes run.
enum class Order { kRandom, kForward, kReverse };

struct Settings {
  Order order = Order::kRandom;
  std::uint32_t seed = 1;  // of the order and of the signs of rounding errors
  // These lanes of each warp run ahead of the others, as far as collectives let them.
  std::uint32_t leading_lanes = 0xffffffff;
  int compute_capability = 90;  // 10 * major + minor
  // The newest PTX that the program is taken to hold. Cards from 8.0 on run it, and older ones run
  // the PTX for their own architecture.
  int newest_ptx = 90;
  int multiprocessors = 3;
  std::size_t memory_bytes = std::size_t{1} << 30;  // of each device
  bool memory_pools = true;
  int driver_error = 0;  // the cudaError_t with which questions about devices fail
  int image_error = 0;   // the cudaError_t with which kernels fail to load
  std::uint64_t instruction_limit = 1'000'000'000;  // a warp that executes more counts as hung
};

// Applies to both devices, after finishing their pending work.
void configure(const Settings& settings);

// Restores the default settings at the end of a scope.
class ScopedSettings {
 public:
  explicit ScopedSettings(const Settings& settings) { configure(settings); }
  ScopedSettings(const ScopedSettings&) = delete;
  ScopedSettings& operator=(const ScopedSettings&) = delete;
  ~ScopedSettings() { configure({}); }
};

// What kernels did, counted as they run.
struct Executed {
  std::uint64_t instructions = 0;  // one for a warp, or for each part of a diverged warp
  std::uint64_t tensor_instructions = 0;
  std::uint64_t global_bytes_read = 0;  // as threads ask for them, whatever a cache would save
  std::uint64_t global_bytes_written = 0;
};

// Totals over both devices. Work counts when it is put on a stream, alone or as part of a graph.
struct Counters {
  std::size_t host_synchronizations = 0;  // calls that may block the host, cudaFree among them
  std::size_t kernel_launches = 0;
  std::size_t graph_launches = 0;
  std::size_t bytes_to_host = 0;
  std::size_t bytes_to_device = 0;
  std::size_t default_stream_operations = 0;
  std::size_t allocations = 0;       // attempts, for device or pinned memory
  std::size_t kept_allocations = 0;  // those of them from pools that keep what is freed
  std::size_t live_device_bytes = 0;
  std::size_t peak_device_bytes = 0;
  Executed executed = {};
};

Counters counters();

// Zeroes the counters, except that the live bytes stay and the peak falls to them.
void reset_counters();

// Makes the nth allocation from now fail, once: 1 is the next, and 0 is none.
void fail_allocation(std::size_t nth);

}  // namespace warpmeans::emulator
