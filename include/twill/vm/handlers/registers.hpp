// Handlers that move and convert values, and the helpers that let one handler serve every register class.
#pragma once

#include <cstdint>

#include "twill/value/convert.hpp"
#include "twill/value/tensor_value.hpp"
#include "twill/vm/linked_code.hpp"

namespace twill::vm {

// `assign` writes a dynamic value to a register, converting it to the register's class.
TWILL_INLINE void assign(Value& out, const Value& value) { out = value; }
TWILL_INLINE void assign(Value& out, Value&& value) { out = std::move(value); }

TWILL_INLINE void assign(std::int64_t& out, const Value& value) {
  if (value.is_small_int()) [[likely]] {
    out = value.as_small_int();
  } else {
    out = to_int(value);
  }
}

TWILL_INLINE void assign(double& out, const Value& value) {
  if (value.is_number()) [[likely]] {
    out = value.as_number();
  } else {
    out = to_float(value);
  }
}

TWILL_INLINE void assign(BoolSlot& out, const Value& value) {
  if (value.is_bool()) [[likely]] {
    out.bits = value.bits();
  } else {
    out = to_bool(value);
  }
}

// `boxed` makes a value of an operand.
TWILL_INLINE Value boxed(Taken operand) { return operand.take(); }
TWILL_INLINE Value boxed(std::int64_t n) { return Value::integer(n); }
TWILL_INLINE Value boxed(double x) { return Value::computed(x); }
TWILL_INLINE Value boxed(bool b) { return Value::boolean(b); }

/// A generator's or a hash's state changes in its own box, and so allocates nothing.
[[gnu::noinline]] inline void overwrite_wide(Value& place, std::int64_t n) {
  if (place.is<WideInt>() && place.is_sole_owner()) {
    place.as<WideInt>().value = n;
  } else {
    place = Value::integer(n);
  }
}

template <class In>
TWILL_INLINE void overwrite(Value& place, In operand) {
  if constexpr (std::is_same_v<In, std::int64_t>) {
    if (!Value::fits_small(operand)) [[unlikely]] {
      return overwrite_wide(place, operand);
    }
  }
  place = boxed(operand);
}

template <class... Operands>
TWILL_INLINE void nothing(Context& /*c*/, Operands&&... /*operands*/) {}

template <class Out, class In>
TWILL_INLINE void copy(Context& /*c*/, Out& out, In in) {
  out = in;
}

TWILL_INLINE void move_value(Context& /*c*/, Value& out, Taken in) { out = in.take(); }
TWILL_INLINE void load(Context& /*c*/, Value& out, const Value& constant) { out = constant; }

TWILL_INLINE void load_tensor(Context& /*c*/, Value& out, const Value& constant) {
  out = is_tensor(constant) ? tensor_copy(constant) : constant;
}

TWILL_INLINE void box_int(Context& /*c*/, Value& out, std::int64_t n) { overwrite(out, n); }

template <class Out>
TWILL_INLINE void unbox(Context& /*c*/, Out& out, const Value& value) {
  assign(out, value);
}

[[gnu::noinline]] inline void convert_into(Value& out, Taken in, Conversion type) { out = convert(in.take(), type); }
TWILL_INLINE void convert_value(Context& /*c*/, Value& out, Taken in, Conversion type) { convert_into(out, in, type); }

TWILL_INLINE void int_to_float(Context& /*c*/, double& out, std::int64_t n) { out = static_cast<double>(n); }

TWILL_INLINE void float_to_int(Context& /*c*/, std::int64_t& out, double x) {
  out = __builtin_fabs(x) < 0x1p63 ? static_cast<std::int64_t>(x) : truncate_to_int(x);
}

TWILL_INLINE void check_byte(Context& /*c*/, std::int64_t n) {
  if (static_cast<std::uint64_t>(n) > 255) [[unlikely]] {
    to_byte(n);
  }
}

TWILL_INLINE void clear_raw(Context& c, std::int64_t begin, std::int64_t end) {
  for (std::int64_t slot = begin; slot < end; ++slot) new (c.base + slot) Value(Value::computed(0));
}

}  // namespace twill::vm
