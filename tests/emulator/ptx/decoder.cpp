// Turns a kernel's statements into a Program.
#include "tests/emulator/ptx/decoder.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "kernels/common/portable.hpp"

namespace warpmeans::emulator::ptx {

Decoder::Decoder(const Statement& source, Registers& registers, const Symbols& symbols)
    : statement(source),
      operands(split(source.text, " \t\n,{}|")),
      registers_(registers),
      symbols_(symbols) {
  const auto take_word = [this] {
    const std::string_view word = operands.front();
    operands.erase(operands.begin());
    return word;
  };
  if (operands.front().starts_with('@')) {
    const bool inverted = operands.front()[1] == '!';
    instruction.guard_inversion = inverted ? kAllLanes : 0;
    instruction.guard = slot_of(take_word().substr(inverted ? 2 : 1), 0);
  }
  const auto parts = split(take_word(), ".");
  opcode = parts.front();
  for (const std::string_view part : parts | std::views::drop(1)) {
    (type_bytes(part) >= 0 ? types : modifiers).push_back(part);
  }
}

bool Decoder::take(std::string_view modifier) { return std::erase(modifiers, modifier) > 0; }

std::string Decoder::name() const {
  std::string joined(opcode);
  for (const std::string_view modifier : modifiers) joined.append(".").append(modifier);
  return joined;
}

void Decoder::refuse(const std::string& reason) const { fault(reason + describe(statement)); }

int Decoder::register_bytes(std::size_t index, int otherwise) const {
  return registers_.bytes_of(operands.at(index)).value_or(otherwise);
}

Slot Decoder::slot_of(std::string_view operand, int bytes, bool is_target) {
  if (const auto declared = registers_.bytes_of(operand)) {
    if ((*declared == 8) != (bytes == 8) || (*declared == 0) != (bytes == 0)) {
      refuse("a register has an unexpected width");
    }
    return registers_.use(operand, is_target && instruction.guard == kTrue);
  }
  if (operand == "_") return registers_.discarded();
  if (operand == "WARP_SZ") return registers_.constant(kWarpSize, bytes);
  if (operand[0] == '%' && bytes != 8) return registers_.special(operand);
  if (symbols_.contains(operand)) return registers_.constant(symbols_.at(operand), bytes);
  if (operand[0] != '-' && std::isdigit(operand[0]) == 0) refuse("unknown operand");
  return registers_.constant(parse_number(operand), bytes);
}

void Decoder::bind_target(std::size_t index, int bytes) {
  instruction.operands.at(index) = slot_of(operands.at(index), bytes, true);
}

void Decoder::bind_source(std::size_t index, int bytes) {
  instruction.operands.at(index) = slot_of(operands.at(index), bytes);
}

void Decoder::bind_address(std::size_t index) {
  const auto parts = split(operands.at(index), "[]+");
  const bool wide = registers_.bytes_of(parts[0]) == 8;
  instruction.wide_address = wide;
  instruction.offset = parts.size() > 1 ? static_cast<std::int32_t>(parse_number(parts[1])) : 0;
  instruction.operands.at(index) = slot_of(parts[0], wide ? 8 : 4);
}

void Decoder::bind_members(Flow flow) {
  instruction.flow = flow;
  instruction.members = slot_of(operands.back(), 4);
}

void Decoder::bind_whole_warp() {
  instruction.flow = Flow::kCollective;
  instruction.members = registers_.constant(kAllLanes, 4);
}

namespace {

void lay_out_parameters(const Entry& entry, Program& program, Symbols& symbols) {
  for (const Variable& parameter : entry.parameters) {
    const std::uint32_t offset = round_up(program.parameter_bytes, parameter.alignment);
    symbols[parameter.name] = offset;
    program.parameters.push_back({offset, parameter.bytes});
    program.parameter_bytes = offset + parameter.bytes;
  }
}

// Gaps between the variables catch overruns, and none is better aligned than it asks to be.
void lay_out_shared(const std::vector<Variable>& variables, Program& program, Symbols& symbols) {
  std::uint32_t end = 0;
  const auto next_offset = [&](std::uint32_t alignment) {
    return round_up(end + 256, 2 * alignment) + alignment;
  };
  std::uint32_t dynamic_alignment = 16;
  for (const Variable& variable : variables) {
    if (variable.bytes == 0) {
      dynamic_alignment = std::max(dynamic_alignment, variable.alignment);
      continue;
    }
    const std::uint32_t offset = symbols[variable.name] = next_offset(variable.alignment);
    program.static_shared.push_back({offset, variable.bytes});
    program.static_shared_bytes =
        round_up(program.static_shared_bytes, variable.alignment) + variable.bytes;
    end = offset + variable.bytes;
  }
  program.dynamic_shared_offset = next_offset(dynamic_alignment);
  for (const Variable& variable : variables) {
    if (variable.bytes > 0) continue;
    symbols[variable.name] = program.dynamic_shared_offset;
    program.static_shared_bytes = round_up(program.static_shared_bytes, dynamic_alignment);
  }
}

std::vector<Variable> shared_variables(const Module& module, const Entry& entry,
                                       const std::vector<Statement>& statements) {
  std::vector<Variable> variables;
  for (const Variable& variable : module.shared) {
    if (entry.body.find(variable.name) != entry.body.npos) variables.push_back(variable);
  }
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::kShared) {
      variables.push_back(parse_variable(statement.text));
    }
  }
  return variables;
}

bool decode_flow(Decoder& decoder) {
  if (decoder.opcode == "trap") {
    return decoder.handle([](Warp& warp, const Instruction&, Lanes) { warp.fault("trap"); });
  }
  if (decoder.opcode == "bra") decoder.instruction.flow = Flow::kBranch;
  if (decoder.opcode == "ret" || decoder.opcode == "exit") decoder.instruction.flow = Flow::kExit;
  return decoder.instruction.flow != Flow::kNext;
}

void decode_instruction(Decoder& decoder) {
  for (const auto family : {decode_flow, decode_access, decode_collective, decode_tensor,
                            decode_conversion, decode_logic, decode_integer, decode_float}) {
    if (family(decoder)) return;
  }
  decoder.refuse("the interpreter does not know this instruction");
}

}  // namespace

Program decode(const Module& module, const Entry& entry) {
  Program program;
  program.name = readable_name(entry.name);
  program.target = module.target;
  program.max_threads = entry.max_threads;
  std::vector<Statement> statements = parse_body(module, entry);
  statements.push_back({Statement::Kind::kInstruction, "ret"});

  Symbols symbols;
  lay_out_parameters(entry, program, symbols);
  lay_out_shared(shared_variables(module, entry, statements), program, symbols);

  Registers registers(program);
  Symbols labels;
  std::map<std::size_t, std::string_view> branches;
  for (const Statement& statement : statements) {
    switch (statement.kind) {
      case Statement::Kind::kLabel: labels[statement.text] = program.code.size(); break;
      case Statement::Kind::kRegisters: registers.declare(statement.text); break;
      case Statement::Kind::kOpenScope: registers.open_scope(); break;
      case Statement::Kind::kCloseScope: registers.close_scope(); break;
      case Statement::Kind::kShared: break;
      case Statement::Kind::kInstruction:
        Decoder decoder(statement, registers, symbols);
        decode_instruction(decoder);
        const Instruction& decoded = decoder.instruction;
        if (decoded.flow == Flow::kBranch) branches[program.code.size()] = decoder.operands[0];
        program.code.push_back(decoded);
        program.statements.push_back(statement);
    }
  }
  for (const auto& [pc, label] : branches) program.code[pc].target = labels.at(label);
  analyze_control_flow(program.code);
  registers.allocate();
  return program;
}

}  // namespace warpmeans::emulator::ptx
