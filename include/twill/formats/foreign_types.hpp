// The element types of .npy and safetensors files, and the dtypes that hold them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "twill/formats/binary.hpp"

namespace twill::detail::exchange {

struct ForeignType {
  std::string_view npy_name;
  std::string_view safetensors_name;
  std::size_t size;
  DType dtype;

  /// For an integer type that twill lacks: converts one element, and gives false if that changes its value.
  bool (*widen)(const char* from, char* to) = nullptr;
};

template <class From, class To>
bool widen_element(const char* from, char* to) {
  From stored;
  std::memcpy(&stored, from, sizeof stored);
  const auto wide = static_cast<To>(stored);
  std::memcpy(to, &wide, sizeof wide);
  return static_cast<double>(wide) < (std::is_signed_v<From> ? 0x1p63 : 0x1p64) && static_cast<From>(wide) == stored;
}

/// The first are twill's own, in the order of DType.
inline constexpr std::array<ForeignType, 13> foreign_types{{
    {"b1", "BOOL", 1, DType::boolean},
    {"i1", "I8", 1, DType::i8},
    {"i4", "I32", 4, DType::i32},
    {"f2", "F16", 2, DType::f16},
    {"bf16", "BF16", 2, DType::bf16},
    {"f4", "F32", 4, DType::f32},
    {"f8", "F64", 8, DType::f64},
    {"u1", "U8", 1, DType::i32, widen_element<std::uint8_t, std::int32_t>},
    {"i2", "I16", 2, DType::i32, widen_element<std::int16_t, std::int32_t>},
    {"u2", "U16", 2, DType::i32, widen_element<std::uint16_t, std::int32_t>},
    {"u4", "U32", 4, DType::f64, widen_element<std::uint32_t, double>},
    {"i8", "I64", 8, DType::f64, widen_element<std::int64_t, double>},
    {"u8", "U64", 8, DType::f64, widen_element<std::uint64_t, double>},
}};

inline const ForeignType& foreign_type(DType dtype) { return foreign_types[static_cast<std::size_t>(dtype)]; }

/// The type that has `name` in the given column of the table.
inline const ForeignType& foreign_type(const BinaryReader& in, std::string_view ForeignType::*column,
                                       std::string_view name) {
  const auto* const found = std::ranges::find(foreign_types, name, column);
  if (found == foreign_types.end()) in.refuse("twill has no dtype for '", name.substr(0, 40), "'");
  return *found;
}

inline Tensor read_foreign(BinaryReader& in, const Shape& shape, const ForeignType& type, bool is_big_endian = false) {
  if (type.widen == nullptr && (!is_big_endian || type.size == 1)) return in.tensor(shape, type.dtype);
  const auto count = static_cast<std::size_t>(in.checked_count(shape));
  in.require(count, type.size);
  Tensor result = Tensor::uninitialized(shape, type.dtype);
  char* to = static_cast<char*>(result.mutable_bytes());
  for (std::size_t position = 0; position < count; ++position, to += width(type.dtype)) {
    const std::string_view element = in.bytes(type.size);
    const char* from = element.data();
    if (is_big_endian) from = std::ranges::reverse_copy(element, to).out - type.size;
    if (type.widen != nullptr && !type.widen(from, to))
      in.refuse("element ", position, " is an integer too large for f64");
  }
  return result;
}

}  // namespace twill::detail::exchange
