// Operations that move elements without changing them. Most give a view, and copy nothing.
#pragma once

#include "twill/tensor/operation.hpp"

namespace twill {

/// The same elements in another shape. One length may be -1, for whatever is left.
TWILL_DECL Tensor reshape(const Tensor& tensor, const Shape& shape);

TWILL_DECL Tensor broadcast_to(const Tensor& tensor, const Shape& shape);

/// Axis `i` of the result is the tensor's axis `axes[i]`. Without axes, their order is reversed.
TWILL_DECL Tensor transpose(const Tensor& tensor, const Axes& axes);
TWILL_DECL Tensor transpose(const Tensor& tensor);

TWILL_DECL Tensor swap_axes(const Tensor& tensor, Index first, Index second);
TWILL_DECL Tensor move_axis(const Tensor& tensor, Index from, Index to);

/// Adds an axis of length 1, and drops such axes.
TWILL_DECL Tensor expand_dims(const Tensor& tensor, Index axis);
TWILL_DECL Tensor squeeze(const Tensor& tensor, const Axes& axes);
TWILL_DECL Tensor squeeze(const Tensor& tensor);

/// Joins tensors along an axis that they have, or along a new one.
TWILL_DECL Tensor concat(Inputs parts, Index axis);
TWILL_DECL Tensor stack(Inputs parts, Index axis = 0);

/// Consecutive pieces of these lengths, and `count` equal pieces.
TWILL_DECL Tensors split(const Tensor& tensor, const Shape& lengths, Index axis = 0);
TWILL_DECL Tensors split_evenly(const Tensor& tensor, Index count, Index axis = 0);

TWILL_DECL Tensor flip(const Tensor& tensor, Index axis = -1);
TWILL_DECL Tensor roll(const Tensor& tensor, Index shift, Index axis = -1);

/// The differences of neighbours.
TWILL_DECL Tensor diff(const Tensor& tensor, Index axis = -1);

/// Surrounds a tensor with `before[axis]` and `after[axis]` copies of a value.
TWILL_DECL Tensor pad(const Tensor& tensor, const Shape& before, const Shape& after, const Tensor& value = 0.0);

/// The diagonal of a matrix, or a matrix with this diagonal. A positive offset is above the main one.
TWILL_DECL Tensor diag(const Tensor& tensor, Index offset = 0);

/// The lower and upper triangles of the last two axes, with zeros elsewhere.
TWILL_DECL Tensor tril(const Tensor& tensor, Index offset = 0);
TWILL_DECL Tensor triu(const Tensor& tensor, Index offset = 0);

/// The same value, as a constant to every transform.
TWILL_DECL Tensor stop_grad(const Tensor& tensor);

}  // namespace twill
