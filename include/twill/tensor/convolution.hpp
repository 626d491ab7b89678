// Convolution and pooling of images `[..., channels, height, width]`.
#pragma once

#include "twill/tensor/tensor.hpp"

namespace twill {

/// A length for each of an image's two axes.
struct Extent {
  Index down;
  Index across = down;
};

/// Correlates images with `filters` of shape `[count, channels, height, width]`. The padding is zeros.
TWILL_DECL Tensor conv2d(const Tensor& images, const Tensor& filters, Extent stride = {1}, Extent pad = {0});

/// The maximum of each window: a NaN, or else the first of the greatest. The padding is never chosen.
TWILL_DECL Tensor maxpool2d(const Tensor& images, Extent window, Extent stride, Extent pad = {0});

}  // namespace twill
