// The names of the dtypes, and which one a result has.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "twill/kernels/elements.hpp"

namespace twill {

inline constexpr std::array<std::string_view, dtype_count> dtype_names = {"bool", "i8",  "i32", "f16",
                                                                          "bf16", "f32", "f64"};

constexpr std::string_view dtype_name(DType dtype) { return dtype_names[static_cast<std::size_t>(dtype)]; }

constexpr std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t index = 0; index < dtype_count; ++index) {
    if (dtype_names[index] == name) return static_cast<DType>(index);
  }
  return std::nullopt;
}

constexpr bool is_integer(DType dtype) { return dtype <= DType::i32; }

/// The dtype of an operation on two others.
constexpr DType promote(DType a, DType b) {
  const bool mixes_halves = std::min(a, b) == DType::f16 && std::max(a, b) == DType::bf16;
  return mixes_halves ? DType::f32 : std::max(a, b);
}

/// The dtype of a function such as `exp` or `mean`.
constexpr DType real_dtype(DType dtype) { return is_integer(dtype) ? DType::f32 : dtype; }

/// The dtype of a sum, product or contraction.
constexpr DType total_dtype(DType dtype) { return is_integer(dtype) ? DType::i32 : dtype; }

/// What a sum, product or contraction is accumulated in: `f32` or `f64`.
constexpr DType accumulator_dtype(DType dtype) { return is_integer(dtype) ? DType::f64 : promote(dtype, DType::f32); }

/// The narrower of `f32` and `f64` that holds every value of a dtype. Kernels compute in these two.
constexpr DType lane_dtype(DType dtype) { return dtype == DType::i32 || dtype == DType::f64 ? DType::f64 : DType::f32; }

/// The dtype of a value's tangents and cotangents.
constexpr DType derivative_dtype(DType dtype) { return dtype == DType::f64 ? DType::f64 : DType::f32; }

/// Calls `body` with a `float` for `f32`, and a `double` for `f64`.
template <class Body>
decltype(auto) with_lane_type(DType lane, const Body& body) {
  return lane == DType::f32 ? body(float{}) : body(double{});
}

}  // namespace twill
