// Reads the PTX of all the library's kernels, for what no single run can show.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "tests/emulator/images.hpp"
#include "tests/emulator/ptx/program.hpp"

namespace warpmeans::emulator {
namespace {

std::string text_of(const ptx::SourceLine& source) {
  std::ifstream file{std::string(source.file)};
  std::string text;
  for (int line = 0; line < source.line; ++line) std::getline(file, text);
  return text;
}

// ptxas may fuse a sum or a product unless it has a rounding mode. And nvcc may have fused one
// already, so each fma must come from a line that asks for it.
bool may_be_fused(const ptx::Statement& statement) {
  if (statement.kind != ptx::Statement::Kind::kInstruction) return false;
  const auto words = ptx::split(statement.text, " \t");
  const std::string_view name = words[words[0].starts_with('@') ? 1 : 0];
  if (name == "add.f64" || name == "sub.f64" || name == "mul.f64") return true;
  return (name.starts_with("fma.") || name.starts_with("mad.")) && name.ends_with(".f64") &&
         text_of(statement.source).find("fma(") == std::string::npos;
}

std::vector<std::string> fused_operations(const ptx::Module& module) {
  std::vector<std::string> found;
  for (const auto& [name, entry] : module.entries) {
    for (const ptx::Statement& statement : ptx::parse_body(module, entry)) {
      if (may_be_fused(statement)) found.push_back(ptx::describe(statement));
    }
  }
  return found;
}

TEST(Audit, NoFloat64OperationIsFusedUnasked) {
  for (const ptx::Module* module : embedded_modules()) {
    EXPECT_EQ(fused_operations(*module), std::vector<std::string>{});
  }
}

TEST(Audit, FindsPlantedFusions) {
  const std::string source = testing::TempDir() + "planted_fusions.cu";
  std::ofstream(source) << "x = a * b + c;\ny = fma(a, b, c);\n";
  const std::string text = ".file 1 \"" + source + R"("
  .entry planted(
  ) {
    .loc 1 2 0
    fma.rn.f64 %fd1, %fd2, %fd3, %fd4;
    .loc 1 1 0
    add.rn.f64 %fd1, %fd2, %fd3;
    fma.rn.f64 %fd1, %fd2, %fd3, %fd4;
    @%p1 mul.f64 %fd1, %fd2, %fd3;
  })";
  EXPECT_EQ(fused_operations(ptx::parse_module(text)).size(), 2U);
}

// Decoding stops the process at an instruction that the interpreter does not know.
TEST(Audit, EveryKernelDecodesForBothArchitectures) {
  std::set<int> architectures;
  for (const ptx::Module* module : embedded_modules()) {
    if (module->target > 90) continue;
    for (const auto& [name, entry] : module->entries) {
      architectures.insert(ptx::decode(*module, entry).target);
    }
  }
  EXPECT_TRUE(architectures.contains(75) && architectures.contains(90));
}

TEST(Audit, EveryKernelHasBeenExecuted) {
  const char* path = std::getenv("WARPMEANS_KERNEL_LOG");
  if (path == nullptr) GTEST_SKIP() << "CTest runs this after the tests that execute the kernels";
  std::set<std::string> idle;
  for (const ptx::Module* module : embedded_modules()) {
    for (const auto& [name, entry] : module->entries) {
      idle.insert(ptx::readable_name(name) + " sm_90");
    }
  }
  std::erase_if(idle, [](const std::string& name) { return name.starts_with("cub::"); });
  ASSERT_FALSE(idle.empty());
  std::ifstream log(path);
  for (std::string name; std::getline(log, name);) idle.erase(name);
  EXPECT_EQ(idle, std::set<std::string>{});
}

}  // namespace
}  // namespace warpmeans::emulator
