// The library modules that have no file. Their source is made from the core's own tables, so the two cannot disagree.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "twill/module/format.hpp"
#include "twill/support/enumerators.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"

namespace twill {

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

inline std::string opcodes_source() {
  std::string source = "mode systems\n\n# The numbers of the module format, generated from include/twill/module.\n\n";
  for (Word op = 0; static_cast<Op>(op) < first_internal_op; ++op) {
    source += constant_line("OP_", opcode_table[op].name, op);
  }
  return source + constant_lines<RegisterClass>("CLASS_") + constant_lines<ConstantKind>("CONSTANT_") +
         constant_lines<GlobalKind>("GLOBAL_") + constant_lines<ExportKind>("EXPORT_") +
         constant_lines<Conversion>("TO_") + constant_lines<Operator>("OPERATOR_") + constant_lines<Mode>("MODE_") +
         constant_line("", "LAST_USE", last_use);
}

inline std::string limits_source() {
  std::string source = "mode systems\n\n# Limits, generated from include/twill/support/limits.hpp.\n\n";
  for (const auto& [name, value] : limits::of_library)
    source += constant_line("", name, static_cast<std::size_t>(value));
  return source;
}

}  // namespace detail

struct GeneratedModule {
  std::string_view name;
  std::string (*source)();
};

inline constexpr std::array generated_modules{
    GeneratedModule{"std/compiler/opcodes", detail::opcodes_source},
    GeneratedModule{"std/internal/limits", detail::limits_source},
};

}  // namespace twill
