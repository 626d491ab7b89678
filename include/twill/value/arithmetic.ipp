#pragma once

#include <optional>

#include "twill/value/arithmetic.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/tensor_value.hpp"
#include "twill/value/text.hpp"

namespace twill {

namespace detail {

template <class T>
Value order(Operator op, const T& a, const T& b) {
  switch (op) {
    case Operator::Less: return Value::boolean(a < b);
    case Operator::LessEqual: return Value::boolean(a <= b);
    case Operator::Greater: return Value::boolean(a > b);
    default: return Value::boolean(a >= b);
  }
}

inline Value apply_to_floats(Operator op, double a, double b) {
  switch (op) {
    case Operator::Add: return Value::computed(a + b);
    case Operator::Subtract: return Value::computed(a - b);
    case Operator::Multiply: return Value::computed(a * b);
    case Operator::Divide: return Value::computed(a / b);
    case Operator::Quotient: return Value::computed(float_math::quotient(a, b));
    case Operator::Remainder: return Value::computed(float_math::remainder(a, b));
    case Operator::Power: return Value::number(float_math::power(a, b));
    case Operator::Product: fail("matmul: cannot multiply shapes [] and []: each side needs an axis");
    default: return order(op, a, b);
  }
}

inline std::int64_t floored_remainder(std::int64_t a, std::int64_t b) {
  const std::int64_t rest = int_math::remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

inline Value apply_to_ints(Operator op, std::int64_t a, std::int64_t b, Mode mode) {
  switch (op) {
    case Operator::Add: return Value::integer(int_math::add(a, b));
    case Operator::Subtract: return Value::integer(int_math::subtract(a, b));
    case Operator::Multiply: return Value::integer(int_math::multiply(a, b));
    case Operator::Quotient: return Value::integer(int_math::divide(a, b));
    case Operator::Remainder:
      return Value::integer(mode == Mode::Systems ? int_math::remainder(a, b) : floored_remainder(a, b));
    case Operator::Divide:
      if (mode == Mode::Systems) return Value::integer(int_math::divide(a, b));
      [[fallthrough]];
    case Operator::Power:
    case Operator::Product: return apply_to_floats(op, static_cast<double>(a), static_cast<double>(b));
    default: return order(op, a, b);
  }
}

/// The operand as an integer, when the other one is an I64. In a numeric file a whole number is one.
inline std::optional<std::int64_t> integer_operand(const Value& value, Mode mode) {
  if (value.is_int()) return value.as_int();
  const double x = value.as_number();
  if (mode == Mode::Systems || !(x >= -0x1p63 && x < 0x1p63) || x != std::trunc(x)) return std::nullopt;
  return static_cast<std::int64_t>(x);
}

inline bool is_plain_scalar(const Value& value) { return value.is_number() || value.is_int(); }

inline Value apply_to_scalars(Operator op, const Value& left, const Value& right, Mode mode) {
  if (left.is_number() && right.is_number()) return apply_to_floats(op, left.as_number(), right.as_number());
  const auto a = integer_operand(left, mode);
  const auto b = integer_operand(right, mode);
  return a && b ? apply_to_ints(op, *a, *b, mode) : apply_to_floats(op, to_float(left), to_float(right));
}

inline Value join_texts(const Value& left, std::string_view right) {
  if (left.is<Str>()) return Str::join(left.as<Str>(), right);
  Ref<Bytes> joined = left.is_sole_owner() ? left.as<Bytes>() : Bytes::make(left.as<Bytes>().view());
  joined->append(right);
  return joined;
}

}  // namespace detail

TWILL_DECL Value apply(Operator op, Value left, Value right, Mode mode) {
  if (op == Operator::Add && left.is<Str>() && right.is<Str>())
    return Str::join(left.as<Str>(), right.as<Str>().view());
  if (left.is_small_int() && right.is_small_int()) {
    return detail::apply_to_ints(op, left.as_small_int(), right.as_small_int(), mode);
  }
  if (detail::is_plain_scalar(left) && detail::is_plain_scalar(right)) {
    return detail::apply_to_scalars(op, left, right, mode);
  }
  if (serves_as_tensor(left) && serves_as_tensor(right)) {
    return tensor_operator(op, std::move(left), std::move(right));
  }
  const auto a = text_of(left);
  const auto b = text_of(right);
  if (a && b && op == Operator::Add) return detail::join_texts(left, *b);
  if (a && b && is_ordering(op)) return detail::order(op, *a, *b);
  fail("cannot apply '", symbol(op), "' to ", kind_name(left), " and ", kind_name(right));
}

TWILL_DECL Value negate(Value operand) {
  if (operand.is_number()) return Value::computed(-operand.as_number());
  if (operand.is_int()) return Value::integer(int_math::subtract(0, operand.as_int()));
  if (!serves_as_tensor(operand)) fail("cannot apply '-' to ", kind_name(operand));
  return tensor_negate(std::move(operand));
}

}  // namespace twill
