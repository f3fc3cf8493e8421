#include "tests/emulator/ptx/syntax.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

namespace warpmeans::emulator::ptx {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

void skip_space(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
}

// Removes the text up to the first `end`, and that character too.
std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// Removes the text up to the brace that closes an open one.
std::string_view take_block(std::string_view& text) {
  std::size_t end = 0;
  for (int depth = 1; depth > 0; ++end) {
    const char next = text.at(end);
    depth += next == '{' ? 1 : next == '}' ? -1 : 0;
  }
  const std::string_view block = text.substr(0, end - 1);
  text.remove_prefix(end);
  return block;
}

int parse_int(std::string_view text) { return static_cast<int>(parse_number(text)); }

// `heading` is the line that names the kernel, and `text` follows it.
Entry take_entry(std::string_view heading, std::string_view& text) {
  Entry entry;
  entry.name = split(heading, " \t()").back();
  for (const std::string_view line : split(take_until(text, '{'), "\n")) {
    const auto words = split(line, " \t,");
    if (words.empty()) continue;
    if (words[0] == ".param") entry.parameters.push_back(parse_variable(line));
    if (words[0] != ".maxntid") continue;
    entry.max_threads = 1;
    for (std::size_t i = 1; i < words.size(); ++i) entry.max_threads *= parse_int(words[i]);
  }
  entry.body = take_block(text);
  return entry;
}

// ".loc FILE LINE COLUMN", and perhaps ", function_name LABEL, inlined_at FILE LINE COLUMN".
void locate(const Module& module, std::string_view directive, Statement& statement) {
  const auto words = split(directive, " \t,");
  const auto line_at = [&](std::size_t first) {
    return SourceLine{module.files.at(parse_int(words[first])), parse_int(words[first + 1])};
  };
  statement.source = line_at(1);
  statement.caller = words.size() > 4 ? line_at(words.size() - 3) : SourceLine{};
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (auto first = text.find_first_not_of(separators); first != text.npos;) {
    const auto end = text.find_first_of(separators, first);
    pieces.push_back(text.substr(first, end - first));
    first = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::uint64_t parse_number(std::string_view text) {
  const bool is_float = text.starts_with("0f") || text.starts_with("0d");
  return std::stoull(std::string(text.substr(is_float ? 2 : 0)), nullptr, is_float ? 16 : 0);
}

int type_bytes(std::string_view word) {
  if (word == "pred") return 0;
  const bool is_type = word.size() > 1 && std::string_view("bsuf").find(word[0]) != word.npos &&
                       std::ranges::all_of(word.substr(1), [](char c) { return std::isdigit(c); });
  return is_type ? parse_int(word.substr(1)) / 8 : -1;
}

Variable parse_variable(std::string_view declaration) {
  const auto words = split(declaration, " \t\n,;");
  const auto name = split(words.back(), "[]");
  Variable variable{.name = name[0]};
  // An .align after the type describes what a pointer points to.
  for (std::size_t i = 0; variable.bytes == 0; ++i) {
    if (words.at(i) == ".align") variable.alignment = parse_int(words[i + 1]);
    variable.bytes = std::max(type_bytes(words[i].substr(1)), 0);
  }
  variable.alignment = std::max(variable.alignment, variable.bytes);
  if (words.back().ends_with("]")) variable.bytes *= name.size() > 1 ? parse_int(name[1]) : 0;
  return variable;
}

Module parse_module(std::string_view text) {
  Module module;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (line.starts_with("//") || line.starts_with(".b8")) continue;
    const auto words = split(line, kSpace);
    if (words.size() < 2) continue;
    const auto declares = [&](std::string_view what) {
      return words[0] == what || words[1] == what;
    };
    if (words[0] == ".target") {
      module.target = parse_int(words[1].substr(3));
    } else if (words[0] == ".file") {
      module.files[parse_int(words[1])] = split(line, "\"")[1];
    } else if (declares(".shared")) {
      module.shared.push_back(parse_variable(line));
    } else if (declares(".entry")) {
      const Entry entry = take_entry(line, text);
      module.entries[entry.name] = entry;
    }
  }
  return module;
}

std::vector<Statement> parse_body(const Module& module, const Entry& entry) {
  using enum Statement::Kind;
  std::vector<Statement> statements;
  Statement next{kInstruction};
  const auto add = [&](Statement::Kind kind, std::string_view text) {
    next.kind = kind;
    next.text = text;
    statements.push_back(next);
  };
  std::string_view text = entry.body;
  for (skip_space(text); !text.empty(); skip_space(text)) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\n;"));
    if (word.starts_with("//") || word == ".pragma") {
      take_until(text, '\n');
    } else if (word == ".loc") {
      locate(module, take_until(text, '\n'), next);
    } else if (word[0] == '{' || word[0] == '}') {
      add(word[0] == '{' ? kOpenScope : kCloseScope, {});
      text.remove_prefix(1);
    } else if (word.ends_with(':')) {
      add(kLabel, take_until(text, ':'));
    } else {
      add(word.starts_with(".reg") ? kRegisters
          : word == ".shared"      ? kShared
                                   : kInstruction,
          take_until(text, ';'));
    }
  }
  return statements;
}

std::string readable_name(std::string_view mangled) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(std::string(mangled).c_str(), nullptr, nullptr, nullptr), std::free);
  std::string name(demangled ? demangled.get() : mangled);
  for (const std::string_view noise : {"void ", "(anonymous namespace)::"}) {
    for (auto at = name.find(noise); at != name.npos; at = name.find(noise)) {
      name.erase(at, noise.size());
    }
  }
  return name.substr(0, name.find('('));
}

}  // namespace warpmeans::emulator::ptx
