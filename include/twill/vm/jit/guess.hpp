// What the native tier expects, or has proved, a value to be.
#pragma once

#include <cstdint>
#include <optional>

#include "twill/value/arr.hpp"
#include "twill/value/callable.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tensor_cell.hpp"

namespace twill::jit {

enum class Type : std::uint8_t {
  Unknown,
  RawInt,  ///< an I register
  Number,
  SmallInt,
  Bool,
  Str,  ///< from here on an object
  Arr,
  Record,
  Case,
  Bytes,
  Dict,
  Tensor,
  Closure,
  Cell,
};

constexpr bool is_object(Type type) { return type >= Type::Str; }

/// Requires an object type.
constexpr Kind kind_of(Type type) {
  switch (type) {
    case Type::Str: return Kind::Str;
    case Type::Arr: return Kind::Arr;
    case Type::Record: return Kind::Record;
    case Type::Case: return Kind::Case;
    case Type::Bytes: return Kind::Bytes;
    case Type::Dict: return Kind::Dict;
    case Type::Tensor: return Kind::Tensor;
    case Type::Closure: return Kind::Closure;
    default: return Kind::Cell;
  }
}

constexpr std::uint64_t tag_bits(Type type) { return Value::encode(tag_of(kind_of(type)), 0); }

/// Only such a tensor is worth a guess, since native code leaves any other to the engine.
inline bool has_plain_elements(const Tensor& tensor) {
  return !tensor.is_traced() && tensor.dtype() == DType::f64 && (tensor.rank() == 1 || tensor.rank() == 2);
}

/// A bit for each of a record's first fields, or a closure's first captures.
using FieldSet = std::uint32_t;

constexpr FieldSet field_bit(std::size_t position) { return position < 32 ? FieldSet{1} << position : 0; }

struct Guess {
  Guess(Type type = Type::Unknown, std::uintptr_t detail = 0, FieldSet number_fields = 0)
      : detail(detail), number_fields(number_fields), type(type) {}

  static Guess arr(Elements elements) { return {Type::Arr, 1 + static_cast<std::uintptr_t>(elements)}; }

  static Guess of(const Value& value) {
    switch (value.kind()) {
      case Kind::Number: return {Type::Number};
      case Kind::Int: return {value.is_small_int() ? Type::SmallInt : Type::Unknown};
      case Kind::Bool: return {Type::Bool};
      case Kind::Str: return {Type::Str};
      case Kind::Arr: return arr(value.as<Arr>().elements());
      case Kind::Record: return {Type::Record, reinterpret_cast<std::uintptr_t>(value.as<Record>().layout.get())};
      case Kind::Case: return {value.is_object() ? Type::Case : Type::Unknown};
      case Kind::Bytes: return {Type::Bytes};
      case Kind::Dict: return {Type::Dict};
      case Kind::Tensor: return {has_plain_elements(value.as<TensorCell>().tensor) ? Type::Tensor : Type::Unknown};
      case Kind::Closure: return {Type::Closure, reinterpret_cast<std::uintptr_t>(value.as<Closure>().prototype)};
      case Kind::Cell: return {Type::Cell};
      default: return {};
    }
  }

  /// What holds of both.
  Guess meet(Guess other) const {
    if (type != other.type) return {};
    return detail == other.detail ? Guess{type, detail, number_fields & other.number_fields} : Guess{type};
  }

  bool implies(Guess other) const { return meet(other) == other; }
  bool operator==(const Guess&) const = default;

  std::optional<Elements> elements() const {
    return type == Type::Arr && detail != 0 ? std::optional(static_cast<Elements>(detail - 1)) : std::nullopt;
  }

  // NOLINTBEGIN(performance-no-int-to-ptr)
  Layout* layout() const { return type == Type::Record ? reinterpret_cast<Layout*>(detail) : nullptr; }
  Prototype* prototype() const { return type == Type::Closure ? reinterpret_cast<Prototype*>(detail) : nullptr; }
  // NOLINTEND(performance-no-int-to-ptr)

  std::uintptr_t detail;   ///< an Arr's storage, a record's layout or a closure's code; 0 if that may vary
  FieldSet number_fields;  ///< the fields of a known layout, or captures of known code, that hold a number
  Type type;
};

}  // namespace twill::jit
