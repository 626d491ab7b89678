// The module std/compiler/opcodes: the numbers of the module format as twill source, made from the tables themselves.
#pragma once

#include <string>
#include <string_view>

#include "twill/module/format.hpp"
#include "twill/support/enumerators.hpp"
#include "twill/support/error.hpp"

namespace twill {

inline constexpr std::string_view constants_module_name = "std/compiler/opcodes";

namespace detail {

inline std::string constant_line(std::string_view prefix, std::string_view name, std::size_t value) {
  return join_text("let ", prefix, name, ": I64 = ", value, "\n");
}

template <class Enum>
std::string constant_lines(std::string_view prefix) {
  std::string lines = "\n";
  std::size_t value = 0;
  for (const std::string_view name : enumerator_names<Enum>) lines += constant_line(prefix, name, value++);
  return lines;
}

}  // namespace detail

inline std::string constants_module_source() {
  using namespace detail;
  std::string source = "mode systems\n\n# The numbers of the module format, generated from include/twill/module.\n\n";
  for (Word op = 0; static_cast<Op>(op) < first_internal_op; ++op) {
    source += constant_line("OP_", opcode_table[op].name, op);
  }
  return source + constant_lines<RegisterClass>("CLASS_") + constant_lines<ConstantKind>("CONSTANT_") +
         constant_lines<GlobalKind>("GLOBAL_") + constant_lines<ExportKind>("EXPORT_") +
         constant_lines<Conversion>("TO_") + constant_lines<Operator>("OPERATOR_") + constant_lines<Mode>("MODE_") +
         constant_line("", "LAST_USE", last_use);
}

}  // namespace twill
