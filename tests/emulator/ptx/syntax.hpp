// Reads PTX text into modules, kernels and statements. Every string_view points into that text.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace warpmeans::emulator::ptx {

// A parameter, or an array in shared memory. Dynamic shared memory has 0 bytes.
struct Variable {
  std::string_view name;
  std::uint32_t bytes = 0;
  std::uint32_t alignment = 1;
};

struct Entry {
  std::string_view name;
  std::vector<Variable> parameters;
  int max_threads = 1024;
  std::string_view body;
};

struct Module {
  int target = 0;  // 90 for sm_90
  std::map<int, std::string_view> files;
  std::vector<Variable> shared;
  std::map<std::string_view, Entry> entries;
};

// A line of CUDA source. It is known only for code that was compiled with -lineinfo.
struct SourceLine {
  std::string_view file;
  int line = 0;
};

struct Statement {
  enum class Kind { kInstruction, kLabel, kRegisters, kShared, kOpenScope, kCloseScope };

  Kind kind;
  std::string_view text = {};
  SourceLine source = {};
  SourceLine caller = {};  // where the function that holds `source` was inlined
};

Module parse_module(std::string_view text);

std::vector<Statement> parse_body(const Module& module, const Entry& entry);

// From a declaration such as ".shared .align 4 .b8 cache[1024]".
Variable parse_variable(std::string_view declaration);

// The nonempty pieces of `text` between any of the `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Decimal, hexadecimal, or the bits of a float as in 0f3F800000.
std::uint64_t parse_number(std::string_view text);

// 4 for "f32" and 0 for "pred"; -1 if `word` names no type.
int type_bytes(std::string_view word);

// "warpmeans::cuda::screen_half<32>" for that kernel's mangled name.
std::string readable_name(std::string_view mangled);

}  // namespace warpmeans::emulator::ptx
