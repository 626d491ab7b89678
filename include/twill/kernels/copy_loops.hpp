// The family of vector loops behind copy.hpp.
#pragma once

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/layout.hpp"

namespace twill::kernels {

/// Elements are moved as bits, so these serve every type of the same width.
template <class T>
struct CopyLoops {
  /// `to[column * to_stride + row] = from[row * from_stride + column]`.
  void (*transpose)(const T* from, Index from_stride, T* to, Index to_stride, Index rows, Index columns);

  template <class Arch>
  static constexpr CopyLoops build();
};

}  // namespace twill::kernels
