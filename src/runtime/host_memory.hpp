#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>

namespace warpmeans::core {

/// What is left of `bytes` once some are taken, and at least 0.
inline std::size_t less(std::size_t bytes, std::size_t taken) {
  return bytes - std::min(bytes, taken);
}

/// `available_memory`, from the folders proc and sys in `root`.
/// `reserved` bytes that will hardly be touched, such as stacks, count against the process's limits
/// only, and take at most half of what those leave.
std::size_t available_host_memory(const std::filesystem::path& root = "/",
                                  std::size_t reserved = 0);

}  // namespace warpmeans::core
