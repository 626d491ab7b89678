// The family of vector loops that decode quantised weights.
#pragma once

#include <cstdint>

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/layout.hpp"

namespace twill::kernels {

template <class T>
struct QuantizedLoops {
  /// Gives `count` 4-bit codes a byte each: first the low halves of all the bytes, and then the high halves.
  void (*unpack)(const std::int8_t* bytes, std::int8_t* codes, Index count);

  /// Multiplies each `group` of codes by its scale.
  void (*scale)(const std::int8_t* codes, const double* scales, Index group, T* elements, Index count);

  template <class Arch>
  static constexpr QuantizedLoops build();
};

}  // namespace twill::kernels
