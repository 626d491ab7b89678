// Convolution and pooling of row-major images, with their backward forms, for `float` and `double`.
#pragma once

#include "twill/kernels/layout.hpp"

namespace twill::kernels {

/// How a window slides along one axis of an image. It fits in the padded length at least once.
struct Slide {
  Index length = 0;
  Index window = 1;
  Index stride = 1;
  Index pad = 0;

  Index padded() const { return length + 2 * pad; }
  Index steps() const { return (padded() - window) / stride + 1; }

  /// Where the window starts at a step, which is negative inside the padding.
  Index start(Index step) const { return step * stride - pad; }
};

/// A window that slides over the planes of an image.
struct Windows {
  Slide down;
  Slide across;

  Index plane() const { return down.length * across.length; }
  Index taps() const { return down.window * across.window; }
  Index positions() const { return down.steps() * across.steps(); }
};

/// `x` is `[images, channels, plane]`, `w` is `[filters, channels, taps]` and `y` is `[images, filters, positions]`.
struct Convolution : Windows {
  Index images = 1;
  Index channels = 1;
  Index filters = 1;
};

/// `y[n, o, i, j] = Σ x[n, c, start(i) + p, start(j) + q] * w[o, c, p, q]`, where the padding is zeros.
template <class T>
void convolve(const Convolution& shape, const T* x, const T* w, T* y);

/// The adjoint of `convolve` in `x`.
template <class T>
void convolve_to_images(const Convolution& shape, const T* w, const T* y, T* x);

/// The adjoint of `convolve` in `w`.
template <class T>
void convolve_to_filters(const Convolution& shape, const T* x, const T* y, T* w);

/// For each window of `x`, the element of `source` at the window's maximum: its first NaN, or else the first of its
/// greatest elements. The padding is never chosen, and is narrower than the window.
template <class T>
void pool_select(const Windows& shape, Index planes, const T* x, const T* source, T* pooled);

/// The adjoint of `pool_select` in `source`.
template <class T>
void pool_spread(const Windows& shape, Index planes, const T* x, const T* pooled, T* spread);

}  // namespace twill::kernels
