// Builtins on I64 and F64: conversions, bit operations, and C's mathematical functions.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "twill/builtins/bind.hpp"
#include "twill/value/arithmetic.hpp"
#include "twill/value/print.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {

namespace detail::scalars {

using Int = std::int64_t;

/// A number, or the only element of a tensor of any rank, without its derivative.
inline double only_number(std::string_view operation, const Value& value) {
  if (value.is_number()) return value.as_number();
  if (const auto x = scalar_of(value)) return *x;
  if (!is_tensor(value)) fail(operation, ": expected a number, found ", kind_name(value));
  const Ref<Arr> elements = tensor_elements(value);
  if (elements->size != 1) fail(operation, ": expected one element, found a tensor of ", elements->size);
  return elements->get(0).as_number();
}

inline Int truncated(std::string_view operation, double x) {
  if (!(x >= -0x1p63 && x < 0x1p63)) fail(operation, ": ", number_text(x), " cannot be converted to I64");
  return static_cast<Int>(x);
}

inline Int i64(const Value& x) { return x.is_int() ? x.as_int() : truncated("i64", only_number("i64", x)); }
inline double f64(const Value& x) { return only_number("f64", x); }
inline Whole i64_of_f64(double x) { return {truncated("i64_of_f64", x)}; }
inline double f64_of_i64(Int n) { return static_cast<double>(n); }

inline Int bit_and(Int a, Int b) { return a & b; }
inline Int bit_or(Int a, Int b) { return a | b; }
inline Int bit_xor(Int a, Int b) { return a ^ b; }
inline Int bit_not(Int a) { return ~a; }

inline constexpr Int low_half = 0xffff'ffff;

inline Int bits(double x) { return std::bit_cast<Int>(x); }
inline double from_bits(Int pattern) { return std::bit_cast<double>(pattern); }
inline Whole high_bits(double x) { return {bits(x) >> 32 & low_half}; }
inline Whole low_bits(double x) { return {bits(x) & low_half}; }
inline double from_halves(Int high, Int low) { return from_bits(int_math::shift_left(high, 32) | (low & low_half)); }

template <Int (*operation)(Int, Int)>
Res<Int> try_dividing(Int a, Int b) {
  if (b == 0) return Failure{"division by zero"};
  return operation(a, b);
}

}  // namespace detail::scalars

TWILL_DECL Family scalars_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<scalars::i64>("fn i64(x: Number) -> I64"),
      builtin<scalars::f64>("fn f64(x: Number) -> F64"),
      builtin<scalars::i64_of_f64>("fn i64_of_f64(x: F64) -> I64"),
      builtin<scalars::f64_of_i64>("fn f64_of_i64(n: I64) -> F64"),

      builtin<scalars::bit_and>("fn band(a: I64, b: I64) -> I64"),
      builtin<scalars::bit_and>("fn and(a: I64, b: I64) -> I64"),
      builtin<scalars::bit_or>("fn bor(a: I64, b: I64) -> I64"),
      builtin<scalars::bit_or>("fn or(a: I64, b: I64) -> I64"),
      builtin<scalars::bit_xor>("fn xor(a: I64, b: I64) -> I64"),
      builtin<scalars::bit_not>("fn bnot(a: I64) -> I64"),
      builtin<int_math::shift_left>("fn shl(a: I64, count: I64) -> I64"),
      builtin<int_math::shift_right>("fn shr(a: I64, count: I64) -> I64"),
      builtin<scalars::try_dividing<int_math::divide>>("fn __try_divide(a: I64, b: I64) -> Res[I64, Str]"),
      builtin<scalars::try_dividing<int_math::remainder>>("fn __try_remainder(a: I64, b: I64) -> Res[I64, Str]"),

      builtin<[](double x) { return std::sqrt(x); }>("fn f64_sqrt(x: F64) -> F64"),
      builtin<[](double x) { return std::exp(x); }>("fn f64_exp(x: F64) -> F64"),
      builtin<[](double x) { return std::log(x); }>("fn f64_log(x: F64) -> F64"),
      builtin<[](double x) { return std::sin(x); }>("fn f64_sin(x: F64) -> F64"),
      builtin<[](double x) { return std::cos(x); }>("fn f64_cos(x: F64) -> F64"),
      builtin<[](double x) { return std::tanh(x); }>("fn f64_tanh(x: F64) -> F64"),
      builtin<[](double x) { return std::floor(x); }>("fn f64_floor(x: F64) -> F64"),
      builtin<[](double x) { return std::ceil(x); }>("fn f64_ceil(x: F64) -> F64"),
      builtin<[](double x) { return std::trunc(x); }>("fn f64_trunc(x: F64) -> F64"),
      builtin<[](double x) { return std::round(x); }>("fn f64_round(x: F64) -> F64"),
      builtin<[](double x, double y) { return std::pow(x, y); }>("fn f64_pow(x: F64, y: F64) -> F64"),
      builtin<[](double x, double y) { return std::fmod(x, y); }>("fn f64_mod(x: F64, y: F64) -> F64"),
      builtin<[](double x) { return std::signbit(x); }>("fn f64_signbit(x: F64) -> Bool"),

      builtin<scalars::bits>("fn f64_bits(x: F64) -> I64"),
      builtin<scalars::from_bits>("fn f64_from_bits(bits: I64) -> F64"),
      builtin<scalars::high_bits>("fn f64_bits_hi(x: F64) -> I64"),
      builtin<scalars::low_bits>("fn f64_bits_lo(x: F64) -> I64"),
      builtin<scalars::from_halves>("fn f64_from_halves(hi: I64, lo: I64) -> F64"),
  };
  return all_pure<rows>;
}

}  // namespace twill
