// The binary operators whose meaning depends on the kinds of their operands.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace twill {

enum class Operator : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Quotient,
  Remainder,
  Power,
  Product,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
};

inline constexpr std::array<std::string_view, 12> operator_symbols = {"+", "-", "*", "/",  "//", "%",
                                                                      "^", "@", "<", "<=", ">",  ">="};

constexpr std::string_view symbol(Operator op) { return operator_symbols[static_cast<std::size_t>(op)]; }
constexpr bool is_ordering(Operator op) { return op >= Operator::Less; }

/// The mode of the file that the code stands in. It decides what `/` and `%` do with I64s.
enum class Mode : std::uint8_t { Numeric, Systems };

}  // namespace twill
