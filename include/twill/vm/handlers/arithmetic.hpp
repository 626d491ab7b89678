// Handlers of the operators, on raw scalars and on dynamic values.
#pragma once

#include <cmath>
#include <cstdint>

#include "twill/value/arithmetic.hpp"
#include "twill/vm/calls.hpp"
#include "twill/vm/handlers/registers.hpp"

namespace twill::vm {

using Int = std::int64_t;

TWILL_INLINE void add_int(Context& /*c*/, Int& out, Int a, Int b) { out = int_math::add(a, b); }
TWILL_INLINE void subtract_int(Context& /*c*/, Int& out, Int a, Int b) { out = int_math::subtract(a, b); }
TWILL_INLINE void multiply_int(Context& /*c*/, Int& out, Int a, Int b) { out = int_math::multiply(a, b); }
TWILL_INLINE void divide_int(Context& /*c*/, Int& out, Int a, Int b) { out = int_math::divide(a, b); }
TWILL_INLINE void remainder_int(Context& /*c*/, Int& out, Int a, Int b) { out = int_math::remainder(a, b); }
TWILL_INLINE void and_int(Context& /*c*/, Int& out, Int a, Int b) { out = a & b; }
TWILL_INLINE void or_int(Context& /*c*/, Int& out, Int a, Int b) { out = a | b; }
TWILL_INLINE void xor_int(Context& /*c*/, Int& out, Int a, Int b) { out = a ^ b; }
TWILL_INLINE void shift_left(Context& /*c*/, Int& out, Int a, Int b) { out = int_math::shift_left(a, b); }
TWILL_INLINE void shift_right(Context& /*c*/, Int& out, Int a, Int b) { out = int_math::shift_right(a, b); }

template <Operator op>
TWILL_INLINE double compute(double a, double b) {
  if constexpr (op == Operator::Add) return a + b;
  if constexpr (op == Operator::Subtract) return a - b;
  if constexpr (op == Operator::Multiply) return a * b;
  if constexpr (op == Operator::Divide) return a / b;
  if constexpr (op == Operator::Quotient) return float_math::quotient(a, b);
  if constexpr (op == Operator::Remainder) return float_math::remainder(a, b);
  if constexpr (op == Operator::Power) return float_math::power(a, b);
}

template <Operator op>
TWILL_INLINE void on_floats(Context& /*c*/, double& out, double a, double b) {
  out = compute<op>(a, b);
}

TWILL_INLINE void multiply_add(Context& /*c*/, double& out, double a, double b, double addend) { out = a * b + addend; }
TWILL_INLINE void negate_float(Context& /*c*/, double& out, double x) { out = -x; }
TWILL_INLINE void sqrt_float(Context& /*c*/, double& out, double x) { out = std::sqrt(x); }

TWILL_INLINE void math_float(Context& /*c*/, double& out, const Builtin& builtin, double x) {
  out = Value::number(builtin.on_number(x)).as_number();
}

TWILL_INLINE double as_if_number(double x) { return x; }
TWILL_INLINE double as_if_number(Taken operand) { return operand.get().as_number(); }

template <class Left, class Right>
[[gnu::noinline]] void apply_into(Value& out, Operator op, Left left, Right right, const Machine& machine) {
  Value first = boxed(left);  // Before the other, which may take the same register.
  Value second = boxed(right);
  const bool is_for_tensors =
      is_tensor(first) ? second.is_number() || is_tensor(second) : first.is_number() && is_tensor(second);
  out = is_for_tensors ? tensor_operator(op, std::move(first), std::move(second))
                       : apply(op, std::move(first), std::move(second), machine.mode());
}

/// Whatever is not a number is a NaN, so a result that is not one proves that both operands were numbers.
template <Operator op, class Left, class Right>
TWILL_INLINE void on_values(Context& c, Value& out, Left left, Right right) {
  const double result = compute<op>(as_if_number(left), as_if_number(right));
  if (result == result) [[likely]] {
    out = Value::computed(result);
  } else {
    apply_into(out, op, left, right, c.machine);
  }
}

TWILL_INLINE void operate(Context& c, Value& out, Operator op, Taken left, Taken right) {
  apply_into(out, op, left, right, c.machine);
}

[[gnu::noinline]] inline void negate_into(Value& out, Taken operand) { out = negate(operand.take()); }

TWILL_INLINE void negate_value(Context& /*c*/, Value& out, Taken operand) {
  if (operand.get().is_number()) [[likely]] {
    out = Value::computed(-operand.get().as_number());
  } else {
    negate_into(out, operand);
  }
}

[[gnu::noinline]] inline void invoke_on_one(Value& out, Machine& machine, const Builtin& builtin, Taken operand) {
  Value argument = operand.take();
  out = invoke(machine, builtin, Args(&argument, 1));
}

TWILL_INLINE void math_value(Context& c, Value& out, const Builtin& builtin, Taken operand) {
  if (operand.get().is_number()) {
    out = Value::number(builtin.on_number(operand.get().as_number()));
  } else {
    invoke_on_one(out, c.machine, builtin, operand);
  }
}

TWILL_INLINE void trap_nan(Context& /*c*/, const Value& result) {
  if (result.is_number() && std::isnan(result.as_number())) fail("this operation made a NaN");
}

}  // namespace twill::vm
