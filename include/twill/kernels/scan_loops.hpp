// The family of vector loops behind scan.hpp.
#pragma once

#include <array>

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/scan.hpp"

namespace twill::kernels {

template <class T>
struct ScanLoops {
  struct OfKind {
    /// Scans `count` contiguous runs.
    void (*along)(const T* in, T* out, Index count, Index length);

    /// Scans `width` neighbouring runs whose elements are `stride` apart.
    void (*down)(const T* in, T* out, Index length, Index stride, Index width);

    /// Turns the scan of a piece into the scan of the whole, given the result just before the piece.
    void (*carry)(T before, T* out, Index length);
  };

  std::array<OfKind, 4> kinds;

  template <class Arch>
  static constexpr ScanLoops build();
};

}  // namespace twill::kernels
