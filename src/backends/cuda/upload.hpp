#pragma once

#include <cstddef>

#include "backends/cuda/platform/context.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans::cuda {

/// A matrix on the card: the caller's own, or a copy of one on the host.
struct CardMatrix {
  Rows rows;
  Buffer<std::byte> copy;
};

/// The size of a dense copy.
std::size_t matrix_bytes(const AnyMatrix& matrix);

/// Throws DeviceError, using `name`, if a device matrix is not on the context's card.
CardMatrix bring_to_card(const Context& context, const char* name, const AnyMatrix& matrix);

}  // namespace warpmeans::cuda
