// What happens where a dynamic value meets a declared type.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "twill/value/value.hpp"

namespace twill {

/// A declared type, as far as it can be tested at run time.
enum class Conversion : std::uint8_t {
  Any,
  Int,
  Byte,
  Float,
  Bool,
  Str,
  Bytes,
  Tensor,
  Arr,
  Dict,
  Record,
  Enum,
  Function,
  ListToTensor,  ///< `Tensor` in a numeric file, which leaves alone what it cannot convert
  TensorToList,  ///< `Arr` in a numeric file, likewise
};

inline constexpr std::array<std::string_view, 15> conversion_names = {
    "Any", "I64",  "Byte",   "F64",  "Bool",     "Str",          "Bytes",        "Tensor",
    "Arr", "Dict", "Record", "Enum", "Function", "ListToTensor", "TensorToList",
};

/// The value as that type. One that does not fit is an error naming the type.
TWILL_DECL Value convert(Value value, Conversion type);

/// The value of a number, an I64 or a rank-0 tensor, without its derivative.
TWILL_DECL std::optional<double> scalar_of(const Value& value);

/// `x` toward zero. NaN, or a value out of range, is an error.
TWILL_DECL std::int64_t truncate_to_int(double x);

TWILL_DECL std::int64_t to_int(const Value& value);

/// A tensor that is being differentiated is an error, since its derivative would be lost.
TWILL_DECL double to_float(const Value& value);

TWILL_DECL bool to_bool(const Value& value);

/// `n`, if it is from 0 to 255.
TWILL_DECL std::int64_t to_byte(std::int64_t n);

/// The value's truth as a condition.
TWILL_DECL bool is_true(const Value& value);

}  // namespace twill
