// Tensors made from a shape and a few numbers.
#pragma once

#include "twill/tensor/tensor.hpp"

namespace twill {

/// A constant tensor takes no memory until it is written to.
TWILL_DECL Tensor zeros(const Shape& shape, DType dtype = DType::f64);
TWILL_DECL Tensor ones(const Shape& shape, DType dtype = DType::f64);
TWILL_DECL Tensor fill(const Tensor& value, const Shape& shape, DType dtype = DType::f64);

/// The identity matrix.
TWILL_DECL Tensor eye(Index length, DType dtype = DType::f64);

/// `0, 1, ..., count - 1`.
TWILL_DECL Tensor arange(Index count);

/// `start + i * step`, up to but not including `end`.
TWILL_DECL Tensor arange(const Tensor& start, const Tensor& end, const Tensor& step);

/// `count` evenly spaced values, from `start` to exactly `end`.
TWILL_DECL Tensor linspace(const Tensor& start, const Tensor& end, Index count);

}  // namespace twill
