// How twill writes a number.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>

namespace twill {

/// Six decimals, less trailing zeros, and never an exponent.
inline std::string number_text(double x) {
  if (std::isnan(x)) return "NaN";
  if (std::isinf(x)) return x > 0 ? "+Inf" : "-Inf";
  if (std::abs(x) < 0x1p53 && x == std::trunc(x)) return std::to_string(static_cast<std::int64_t>(x));
  std::array<char, 320> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), x, std::chars_format::fixed, 6).ptr;
  while (end[-1] == '0') --end;
  return {digits.data(), end[-1] == '.' ? end - 1 : end};
}

}  // namespace twill
