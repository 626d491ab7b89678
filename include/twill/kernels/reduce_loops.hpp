// The family of vector loops that reduce `float` and `double`, and convert between them and the other element types.
#pragma once

#include <array>
#include <cstdint>

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/elements.hpp"
#include "twill/kernels/layout.hpp"

namespace twill::kernels {

/// NaN wins `max` and `min`.
enum class Reduction : std::uint8_t { sum, product, max, min };

/// Reduces runs that are not empty to `[outer, inner]`. With `resumes`, what `out` holds is part of each run.
using ReduceLoop = void (*)(void* out, const void* in, const Runs& runs, bool resumes);

/// Applies `convert_element` to `count` elements. The two blocks do not overlap.
using ConvertLoop = void (*)(void* out, const void* in, Index count);

/// Those for `int32_t` have only `max`, `min`, `find`, and `store` to `i8` and `bf16`.
template <class T>
struct ReduceLoops {
  std::array<ReduceLoop, 4> reduce;

  /// From each dtype to `T`, and from `T` to each dtype.
  std::array<ConvertLoop, dtype_count> load;
  std::array<ConvertLoop, dtype_count> store;

  /// The position of the first element that is `*wanted` or NaN. There must be one.
  Index (*find)(const void* in, Index count, const void* wanted);

  /// Writes `first, first + 1, ...`.
  void (*count_from)(void* out, Index first, Index count);

  template <class Arch>
  static constexpr ReduceLoops build();
};

}  // namespace twill::kernels
