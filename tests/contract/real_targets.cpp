// The CPU path on each instruction set of this machine, and the card if there is one.
#include <hwy/targets.h>

#include "runtime/memory.hpp"
#include "tests/contract/targets.hpp"

#if WARPMEANS_HAS_CUDA
#include "tests/contract/card_memory.hpp"
#endif

namespace warpmeans::test {
namespace {

constexpr Effort effort =
    WARPMEANS_SANITIZED ? Effort{2e5, 12, 200, 100} : Effort{8e6, 80, 700, 1000};

Family cpu_family() {
  Family family{"cpu", effort, std::nullopt, {}};
  const auto add = [&](std::int64_t instruction_set, int threads) {
    const auto select = [=] {
      hwy::SetSupportedTargetsForTest(instruction_set);
      hwy::GetChosenTarget().DeInit();  // Highway 1.0.3 would keep its earlier choice
      return Device::cpu(threads);
    };
    family.targets.push_back(
        {std::string(hwy::TargetName(instruction_set)) + ", threads: " + std::to_string(threads),
         select, core::host_allocator()});
  };
  const std::vector<std::int64_t> best_first = hwy::SupportedAndGeneratedTargets();
  for (const std::int64_t instruction_set : best_first) add(instruction_set, 2);
  for (const int threads : {1, 7}) add(best_first.front(), threads);
  return family;
}

Family cuda_family() {
  Family family{"cuda", effort, why_no_gpu(), {}};
#if WARPMEANS_HAS_CUDA
  const auto allocator = std::make_shared<CardAllocator>();
  family.targets = {
      {"device input", [] { return Device::best(callers_stream()); }, allocator, upload_to_card},
      {"host input", [] { return Device::cuda(); }, allocator},
  };
#endif
  return family;
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all{cpu_family(), cuda_family()};
  return all;
}

}  // namespace warpmeans::test
