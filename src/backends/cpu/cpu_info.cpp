#include <hwy/targets.h>
#include <tbb/info.h>

#include "warpmeans/machine.hpp"

namespace warpmeans {

CpuInfo cpu_info() {
  // The targets come best first, and dispatch takes the best.
  return {hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()),
          tbb::info::default_concurrency()};
}

}  // namespace warpmeans
