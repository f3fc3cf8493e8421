// The runtime: the calls by which nvcc's host code registers kernels, and the choice of their PTX.
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <list>
#include <set>
#include <string_view>

#include "tests/emulator/images.hpp"
#include "tests/emulator/runtime/runtime.hpp"

namespace warpmeans::emulator {
namespace {

// The device code of one .cu file.
class FatBinary {
 public:
  // nvcc's wrapper holds a magic number, a version, and the address of a header of 16 bytes whose
  // second half gives the size of what follows.
  explicit FatBinary(const void* wrapper) {
    const char* header = static_cast<const char* const*>(wrapper)[1];
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, header + 8, sizeof bytes);
    contents_ = {header + 16, bytes};
  }

  // By architecture. Each is plain text that ends with a null character.
  const std::map<int, ptx::Module>& modules() {
    for (std::size_t first = 0; (first = contents_.find("\n.version ")) != contents_.npos;) {
      const std::string_view text = contents_.substr(first, contents_.find('\0', first) - first);
      ptx::Module module = ptx::parse_module(text);
      modules_[module.target] = std::move(module);
      contents_.remove_prefix(first + text.size());
    }
    contents_ = {};
    if (modules_.empty()) ptx::fault("found no PTX; configure with -DWARPMEANS_EMULATOR=ON");
    return modules_;
  }

 private:
  std::string_view contents_;
  std::map<int, ptx::Module> modules_;
};

struct Kernel {
  FatBinary* binary;
  std::string_view name;
  std::map<int, ptx::Program> programs = {};
};

struct Registry {
  std::list<FatBinary> binaries;
  std::map<const void*, Kernel> kernels;
  std::set<const ptx::Program*> logged;
  int cub_architecture = 0;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

int wanted_architecture(const Kernel& kernel) {
  const int capability = settings().compute_capability;
  const int wanted = capability < 80 ? capability : settings().newest_ptx;
  if (!kernel.name.starts_with("_ZN3cub")) return wanted;
  // CUB asks once which PTX a device runs, and shapes all later launches to it.
  int& first_wanted = registry().cub_architecture;
  if (first_wanted == 0) first_wanted = wanted;
  return first_wanted;
}

}  // namespace

cudaError_t find_program(const void* entry, const ptx::Program*& program) {
  const auto known = registry().kernels.find(entry);
  if (known == registry().kernels.end()) return cudaErrorInvalidDeviceFunction;
  if (settings().image_error != 0) return static_cast<cudaError_t>(settings().image_error);
  Kernel& kernel = known->second;
  const auto& modules = kernel.binary->modules();
  const auto newer = modules.upper_bound(wanted_architecture(kernel));
  if (newer == modules.begin()) return cudaErrorNoKernelImageForDevice;
  const auto& [architecture, module] = *std::prev(newer);
  if (!kernel.programs.contains(architecture)) {
    kernel.programs[architecture] = ptx::decode(module, module.entries.at(kernel.name));
  }
  program = &kernel.programs[architecture];
  return cudaSuccess;
}

void log_execution(const ptx::Program& program) {
  if (!registry().logged.insert(&program).second) return;
  if (const char* path = std::getenv("WARPMEANS_KERNEL_LOG")) {
    std::ofstream(path, std::ios::app)
        << program.name + " sm_" + std::to_string(program.target) + '\n';
  }
}

std::vector<const ptx::Module*> embedded_modules() {
  const std::scoped_lock lock(runtime().mutex);
  std::vector<const ptx::Module*> all;
  for (FatBinary& binary : registry().binaries) {
    for (const auto& [architecture, module] : binary.modules()) all.push_back(&module);
  }
  return all;
}

}  // namespace warpmeans::emulator

using namespace warpmeans::emulator;

// These are declared in the toolkit's crt/host_runtime.h.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(&registry().binaries.emplace_back(wrapper));
}

void __cudaRegisterFunction(void** binary, const char* entry, char*, const char* name, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  registry().kernels.insert({entry, {reinterpret_cast<FatBinary*>(binary), name}});
}

void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int) {}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

}  // extern "C"
