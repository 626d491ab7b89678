#pragma once

#include "twill/support/error.hpp"
#include "twill/value/callable.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/print.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {

TWILL_DECL std::string_view kind_name(const Value& value) {
  switch (value.kind()) {
    case Kind::Number: return "a number";
    case Kind::Int: return "an I64";
    case Kind::Bool: return "a Bool";
    case Kind::Unit: return "unit";
    case Kind::Str: return "a Str";
    case Kind::Bytes: return "Bytes";
    case Kind::Tensor: return "a tensor";
    case Kind::Arr: return "a list";
    case Kind::Dict: return "a Dict";
    case Kind::Record: return value.as<Record>().layout->is_struct() ? "a struct" : "a record";
    case Kind::Case: return "an enum value";
    case Kind::Closure:
    case Kind::Native: return "a function";
    case Kind::Absent: return "nothing";
    default: return "an opaque value";
  }
}

namespace detail {

[[noreturn]] inline void fail_conversion(const Value& value, Conversion type) {
  fail("expected ", conversion_names[static_cast<std::size_t>(type)], ", found ", kind_name(value));
}

inline bool holds_only_numbers(const Arr& list) {
  for (std::size_t index = 0; index < list.size; ++index) {
    if (!scalar_of(list.get(index))) return false;
  }
  return true;
}

inline bool is_vector(const Value& value) { return is_tensor(value) && tensor_rank(value) == 1; }

/// The value converted, or absent if it does not fit.
inline Value try_convert(Value& value, Conversion type) {
  const auto kept_if = [&](bool fits) { return fits ? std::move(value) : Value::absent(); };
  switch (type) {
    case Conversion::Any: return std::move(value);
    case Conversion::Int: return Value::integer(to_int(value));
    case Conversion::Byte: return Value::integer(to_byte(to_int(value)));
    case Conversion::Float: return Value::number(to_float(value));
    case Conversion::Bool: return kept_if(value.is_bool());
    case Conversion::Str: return value.is<Bytes>() ? make_str(value.as<Bytes>().view()) : kept_if(value.is<Str>());
    case Conversion::Bytes: return value.is<Str>() ? Bytes::make(value.as<Str>().view()) : kept_if(value.is<Bytes>());
    case Conversion::Tensor:
      if (value.is_int()) return Value::number(to_float(value));
      return value.is<Arr>() ? tensor_from_list(value) : kept_if(value.is_number() || is_tensor(value));
    case Conversion::Arr: return is_vector(value) ? tensor_elements(value) : kept_if(value.is<Arr>());
    case Conversion::Dict: return kept_if(value.is<Dict>());
    case Conversion::Record: return kept_if(value.is<Record>());
    case Conversion::Enum: return kept_if(value.kind() == Kind::Case);
    case Conversion::Function: return kept_if(is_callable(value));
    case Conversion::ListToTensor:
      if (value.is_int()) return Value::number(to_float(value));
      return value.is<Arr>() && holds_only_numbers(value.as<Arr>()) ? tensor_from_list(value) : std::move(value);
    case Conversion::TensorToList: return is_vector(value) ? tensor_elements(value) : std::move(value);
  }
  return Value::absent();
}

}  // namespace detail

TWILL_DECL Value convert(Value value, Conversion type) {
  Value converted = detail::try_convert(value, type);
  if (converted.is_absent()) detail::fail_conversion(value, type);
  return converted;
}

TWILL_DECL std::optional<double> scalar_of(const Value& value) {
  if (value.is_number()) return value.as_number();
  if (value.is_int()) return static_cast<double>(value.as_int());
  return is_tensor(value) ? tensor_scalar(value) : std::nullopt;
}

TWILL_DECL std::int64_t truncate_to_int(double x) {
  if (!(x >= -0x1p63 && x < 0x1p63)) fail(number_text(x), " cannot be converted to I64");
  return static_cast<std::int64_t>(x);
}

TWILL_DECL std::int64_t to_int(const Value& value) {
  if (value.is_int()) return value.as_int();
  const auto x = scalar_of(value);
  if (!x) detail::fail_conversion(value, Conversion::Int);
  return truncate_to_int(*x);
}

TWILL_DECL double to_float(const Value& value) {
  const auto x = scalar_of(value);
  if (!x) detail::fail_conversion(value, Conversion::Float);
  if (is_tensor(value) && tensor_is_tracked(value)) {
    fail(
        "expected F64, found a value that is being differentiated: declare it Tensor, or drop its gradient with "
        "item()");
  }
  return Value::number(*x).as_number();
}

TWILL_DECL bool to_bool(const Value& value) {
  if (!value.is_bool()) detail::fail_conversion(value, Conversion::Bool);
  return value.as_bool();
}

TWILL_DECL std::int64_t to_byte(std::int64_t n) {
  if (n < 0 || n > 255) fail(n, " is out of range for Byte, which holds 0 to 255");
  return n;
}

TWILL_DECL bool is_true(const Value& value) {
  switch (value.kind()) {
    case Kind::Number: return value.as_number() != 0;
    case Kind::Int: return value.as_int() != 0;
    case Kind::Bool: return value.as_bool();
    case Kind::Unit: return false;
    case Kind::Str: return value.as<Str>().size != 0;
    case Kind::Arr: return value.as<Arr>().size != 0;
    case Kind::Record: return value.as<Record>().size() != 0;
    case Kind::Tensor: return tensor_truth(value);
    default: return true;
  }
}

}  // namespace twill
