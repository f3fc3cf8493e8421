#include "warpmeans/device.hpp"

#include "runtime/checks.hpp"
#include "warpmeans/error.hpp"

namespace warpmeans {

Device Device::best(Stream stream) { return Device(Kind::best, 0, stream); }

Device Device::cpu(int threads) { return Device(Kind::cpu).with_threads(threads); }

Device Device::cuda(int ordinal, Stream stream) {
  if (const auto reason = why_no_gpu(ordinal)) {
    throw DeviceError("cannot use GPU " + std::to_string(ordinal) + ": " + *reason);
  }
  return Device(Kind::cuda, ordinal, stream);
}

Device Device::reference() { return Device(Kind::reference); }

Device Device::with_threads(int threads) const {
  core::check_range("threads", threads, 0, core::max_threads);
  Device copy = *this;
  copy.threads_ = threads;
  return copy;
}

}  // namespace warpmeans
