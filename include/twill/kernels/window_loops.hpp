// The family of vector loops that window.hpp needs besides those of products.
#pragma once

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/window.hpp"

namespace twill::kernels {

template <class T>
struct WindowLoops {
  /// `to += from`, for contiguous rows of `from`.
  void (*add_matrix)(const Matrix<const T>& from, const Matrix<T>& to);

  /// The offset in one plane of the maximum of each window.
  void (*find_maxima)(const Windows& shape, const T* plane, Index* offsets);

  template <class Arch>
  static constexpr WindowLoops build();
};

}  // namespace twill::kernels
