#include "runtime/host_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "warpmeans/machine.hpp"

namespace warpmeans::core {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// The number after `key` in a file of "key number" lines, or the first number if the key is empty.
std::optional<std::size_t> read_number(const fs::path& file, std::string_view key = {}) {
  std::ifstream lines(file);
  for (std::string word; !key.empty() && lines >> word && word != key;) {
    lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  std::size_t number = 0;
  return lines >> number ? std::optional(number) : std::nullopt;
}

/// What a version of cgroups calls things.
struct Hierarchy {
  std::string_view line;
  const char* folder;
  const char* limit;
  const char* usage;
  /// The parts of the usage that the kernel takes back before it refuses memory.
  std::array<const char*, 3> cached;
};

constexpr Hierarchy hierarchies[] = {{"0::",
                                      "sys/fs/cgroup",
                                      "memory.max",
                                      "memory.current",
                                      {"active_file", "inactive_file", "slab_reclaimable"}},
                                     {":memory:",
                                      "sys/fs/cgroup/memory",
                                      "memory.limit_in_bytes",
                                      "memory.usage_in_bytes",
                                      {"total_active_file", "total_inactive_file"}}};

/// Each ancestor's limit applies too. In a container the top folder is the container's own group.
std::size_t available_in_group(const fs::path& root, const Hierarchy& names, fs::path group) {
  for (std::size_t available = unlimited;; group = group.parent_path()) {
    const fs::path folder = root / names.folder / group;
    // Version 1 spells "no limit" as a number near 2^63.
    if (const auto limit = read_number(folder / names.limit); limit && *limit < unlimited / 4) {
      std::size_t used = read_number(folder / names.usage).value_or(0);
      for (const char* key : names.cached) {
        if (key != nullptr) used = less(used, read_number(folder / "memory.stat", key).value_or(0));
      }
      available = std::min(available, less(*limit, used));
    }
    if (group.empty()) return available;
  }
}

std::size_t available_in_cgroups(const fs::path& root) {
  std::size_t available = unlimited;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    for (const Hierarchy& names : hierarchies) {
      const std::size_t at = line.find(names.line);
      if (at == std::string::npos) continue;
      const fs::path group = line.substr(at + names.line.size());
      available = std::min(available, available_in_group(root, names, group.relative_path()));
    }
  }
  return available;
}

std::size_t available_under(const fs::path& root, int resource, std::string_view usage) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unlimited;
  return less(limit.rlim_cur, read_number(root / "proc/self/status", usage).value_or(0) * 1024);
}

}  // namespace

std::size_t available_host_memory(const fs::path& root, std::size_t reserved) {
  const auto free_kib = read_number(root / "proc/meminfo", "MemAvailable:");
  const std::size_t addresses = std::min(available_under(root, RLIMIT_DATA, "VmData:"),
                                         available_under(root, RLIMIT_AS, "VmSize:"));
  return std::min({free_kib ? *free_kib * 1024 : unlimited, available_in_cgroups(root),
                   addresses - std::min(reserved, addresses / 2)});
}

}  // namespace warpmeans::core

std::size_t warpmeans::available_memory() { return core::available_host_memory(); }
