// The operators on values of any kind, and the scalar rules that typed code shares with them.
#pragma once

#include <cmath>
#include <cstdint>

#include "twill/support/error.hpp"
#include "twill/value/operator.hpp"
#include "twill/value/value.hpp"

namespace twill {

/// I64 arithmetic, which wraps.
namespace int_math {

using Unsigned = std::uint64_t;

constexpr std::int64_t add(std::int64_t a, std::int64_t b) { return std::int64_t(Unsigned(a) + Unsigned(b)); }
constexpr std::int64_t subtract(std::int64_t a, std::int64_t b) { return std::int64_t(Unsigned(a) - Unsigned(b)); }
constexpr std::int64_t multiply(std::int64_t a, std::int64_t b) { return std::int64_t(Unsigned(a) * Unsigned(b)); }
constexpr std::int64_t shift_left(std::int64_t a, std::int64_t b) { return std::int64_t(Unsigned(a) << (b & 63)); }
constexpr std::int64_t shift_right(std::int64_t a, std::int64_t b) { return a >> (b & 63); }

/// Toward zero.
TWILL_INLINE std::int64_t divide(std::int64_t a, std::int64_t b) {
  if (Unsigned(b) + 1 > 1) [[likely]] {
    return a / b;
  }
  if (b == 0) fail("division by zero");
  return subtract(0, a);
}

/// With the sign of the dividend.
TWILL_INLINE std::int64_t remainder(std::int64_t a, std::int64_t b) { return subtract(a, multiply(divide(a, b), b)); }

}  // namespace int_math

namespace float_math {

inline double quotient(double a, double b) {
  if (b == 0) fail("division by zero");
  return std::trunc(a / b);
}

/// With the sign of the divisor.
inline double remainder(double a, double b) { return a - std::floor(a / b) * b; }

inline double power(double a, double b) { return b == 2 ? a * a : std::pow(a, b); }

}  // namespace float_math

/// `left op right`.
TWILL_DECL Value apply(Operator op, Value left, Value right, Mode mode);

/// `-operand`.
TWILL_DECL Value negate(Value operand);

}  // namespace twill
