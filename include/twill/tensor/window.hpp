// Reading and writing a regularly spaced part of a tensor: rows, slices, reversals and diagonals.
#pragma once

#include "twill/tensor/operation.hpp"

namespace twill {

/// A part of a tensor. Its element `[i, j, ...]` is the one at the row-major position `offset + i * strides[0] + ...`.
struct Window {
  Shape shape;
  Strides strides;
  Index offset = 0;

  static Window whole(const Shape& shape) { return {shape, row_major_strides(shape)}; }

  /// Keeps `length` positions of an axis, from `start` on and `step` apart.
  Window& narrow(Index axis, Index start, Index length, Index step = 1) {
    offset += length > 0 ? start * strides[axis] : 0;
    shape[axis] = length;
    strides[axis] *= length > 1 ? step : 1;
    return *this;
  }

  /// Keeps one position of an axis, and drops the axis.
  Window& pick(Index axis, Index position) {
    offset += position * strides[axis];
    shape = shape.without(axis);
    strides = strides.without(axis);
    return *this;
  }
};

/// The elements in a window, which must lie inside the tensor.
TWILL_DECL Tensor read_window(const Tensor& tensor, const Window& window);

/// A tensor with a value stored in, or added to, a window that holds no element twice. The value is broadcast to the
/// window and rounded to the tensor's dtype. A tensor that nothing else holds is changed in place.
TWILL_DECL Tensor write_window(Tensor tensor, const Window& window, const Tensor& value);
TWILL_DECL Tensor add_to_window(Tensor tensor, const Window& window, const Tensor& value);

/// As `tensor = write_window(std::move(tensor), ...)`, but leaves the tensor as it was if it fails.
TWILL_DECL void store_window(Tensor& tensor, const Window& window, const Tensor& value);

/// Positions `start` to `start + length - 1` of an axis, which the caller has checked.
inline Tensor narrow(const Tensor& tensor, Index axis, Index start, Index length) {
  return read_window(tensor, Window::whole(tensor.shape()).narrow(axis, start, length));
}

/// One position of an axis, without that axis.
inline Tensor pick(const Tensor& tensor, Index axis, Index position) {
  return read_window(tensor, Window::whole(tensor.shape()).pick(axis, position));
}

}  // namespace twill
