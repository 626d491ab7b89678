// Matrix products.
#pragma once

#include "twill/tensor/tensor.hpp"

namespace twill {

/// NumPy's `matmul`. Rank 1 is a row on the left and a column on the right; axes before the last two broadcast.
TWILL_DECL Tensor matmul(const Tensor& a, const Tensor& b);

/// `x` of shape `[..., k]` times the transpose of `weights` of shape `[n, k]`.
TWILL_DECL Tensor linear(const Tensor& x, const Tensor& weights);

namespace detail {

/// An operand of a contraction, rounded to the operands' common dtype and then widened for accumulating.
inline Tensor for_accumulating(const Tensor& operand, DType promoted) {
  return operand.to(promoted).to(accumulator_dtype(promoted));
}

}  // namespace detail
}  // namespace twill
