// The seven element types, and the rounding into each.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace twill {

/// In the order of promotion.
enum class DType : std::uint8_t { boolean, i8, i32, f16, bf16, f32, f64 };

inline constexpr std::size_t dtype_count = 7;

namespace detail {

/// A double cut to 16 significant bits, with the last set if any were lost. Rounding that to a 16-bit float gives what
/// rounding once would.
inline float round_to_odd(double value) {
  constexpr std::uint64_t lost = (std::uint64_t{1} << 37) - 1;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return static_cast<float>(std::bit_cast<double>((bits | ((bits & lost) + lost)) & ~lost));
}

/// Likewise for an integer, which loses its last seven bits if a float cannot hold it.
inline float round_to_odd(std::int32_t value) {
  const bool is_exact = static_cast<std::uint32_t>(value) + (1U << 24) < 1U << 25;
  return static_cast<float>(is_exact ? value : (value | ((value & 0x7f) + 0x7f)) & ~0x7f);
}

}  // namespace detail

/// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  static Half nearest(float value) {
    constexpr std::uint32_t infinity = 0x7f800000, overflow = 0x47800000, least_normal = 0x38800000;
    const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) & 0x80000000;
    const std::uint32_t size = std::bit_cast<std::uint32_t>(value) ^ sign;
    // The last bit of a half has the weight of the least subnormal, so adding one lets the processor round.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000;
    const std::uint32_t normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const std::uint32_t finite = size < least_normal ? subnormal : normal;
    const std::uint32_t special = size > infinity ? 0x7e00 : 0x7c00;
    return {static_cast<std::uint16_t>(sign >> 16 | (size >= overflow ? special : finite))};
  }

  explicit operator float() const {
    const std::uint32_t size = (bits & 0x7fffU) << 13;
    const std::uint32_t finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) * 0x1p112F);
    return std::bit_cast<float>((bits & 0x8000U) << 16 | (size >= 0x0f800000 ? size | 0x7f800000 : finite));
  }
};

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;

  static BFloat16 nearest(float value) {
    const auto whole = std::bit_cast<std::uint32_t>(value);
    return {static_cast<std::uint16_t>(value != value ? 0x7fc0 : (whole + 0x7fff + (whole >> 16 & 1)) >> 16)};
  }

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// The dtype whose elements are stored as `T`.
template <class T>
inline constexpr DType dtype_of = [] {
  static_assert(sizeof(T) == 0, "an element is a bool, int8_t, int32_t, Half, BFloat16, float or double");
  return DType::f64;
}();
template <>
inline constexpr DType dtype_of<bool> = DType::boolean;
template <>
inline constexpr DType dtype_of<std::int8_t> = DType::i8;
template <>
inline constexpr DType dtype_of<std::int32_t> = DType::i32;
template <>
inline constexpr DType dtype_of<Half> = DType::f16;
template <>
inline constexpr DType dtype_of<BFloat16> = DType::bf16;
template <>
inline constexpr DType dtype_of<float> = DType::f32;
template <>
inline constexpr DType dtype_of<double> = DType::f64;

/// Bytes in an element.
constexpr std::size_t width(DType dtype) { return 0x8422411U >> 4 * static_cast<unsigned>(dtype) & 15; }

/// An element in another type, rounded once: to the nearest float, or toward zero and saturating, with NaN as 0.
template <class To, class From>
To convert_element(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<From>) {
    return convert_element<To>(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<To> || std::is_same_v<To, bool>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_class_v<To> && std::is_same_v<From, float>) {
    return To::nearest(value);
  } else if constexpr (std::is_class_v<To>) {
    return To::nearest(detail::round_to_odd(value));
  } else if constexpr (std::is_integral_v<From>) {
    return static_cast<To>(std::clamp<int>(value, std::numeric_limits<To>::min(), std::numeric_limits<To>::max()));
  } else if constexpr (std::is_same_v<To, std::int32_t> && std::is_same_v<From, float>) {
    const float real = value == value ? value : 0, above_least = real > -0x1p31F ? real : -0x1p31F;
    return above_least < 0x1p31F ? static_cast<To>(above_least) : std::numeric_limits<To>::max();
  } else {
    const double real = value == value ? value : 0;
    return static_cast<To>(std::clamp<double>(real, std::numeric_limits<To>::min(), std::numeric_limits<To>::max()));
  }
}

}  // namespace twill
