// The CUDA backend under the emulator, with and without tensor cores.
#include "tests/contract/card_memory.hpp"
#include "tests/contract/targets.hpp"
#include "tests/emulator/emulator.hpp"

namespace warpmeans::test {
namespace {

constexpr Effort effort = WARPMEANS_SANITIZED ? Effort{3e4, 3, 70, 6} : Effort{5e5, 15, 200, 60};

Target emulated(const char* name, const emulator::Settings& settings, Upload upload) {
  const auto select = [settings] {
    emulator::configure(settings);
    return Device::cuda(0, callers_stream());
  };
  return {name, select, std::make_shared<CardAllocator>(), upload};
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all{{"emulated",
                                        effort,
                                        std::nullopt,
                                        {emulated("sm_90, device input", {}, upload_to_card),
                                         emulated("sm_75, host input",
                                                  {.order = emulator::Order::kReverse,
                                                   .leading_lanes = 0xaaaa5555,
                                                   .compute_capability = 75,
                                                   .multiprocessors = 2},
                                                  nullptr)}}};
  return all;
}

}  // namespace warpmeans::test
