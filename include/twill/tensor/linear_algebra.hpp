// Linear algebra on the last two axes. Axes before them are a batch, and broadcast.
//
// Results are `f64` for `f64` inputs, and otherwise `f32`. A matrix that is singular, or not positive definite, where
// that matters is an error. NaN is not: it comes out in the result.
#pragma once

#include <array>

#include "twill/kernels/factor.hpp"
#include "twill/tensor/tensor.hpp"

namespace twill {

using kernels::Triangle;

/// The `x` of `a x = b`. A `b` of rank 1 is a vector.
TWILL_DECL Tensor solve(const Tensor& a, const Tensor& b);
TWILL_DECL Tensor solve_triangular(const Tensor& a, const Tensor& b, Triangle triangle = Triangle::upper);

/// The shortest of the `x` that minimise `|a x - b|`, for any shape and rank.
TWILL_DECL Tensor lstsq(const Tensor& a, const Tensor& b);

TWILL_DECL Tensor inv(const Tensor& a);
TWILL_DECL Tensor det(const Tensor& a);

/// The determinant's sign, and the logarithm of its magnitude.
TWILL_DECL std::array<Tensor, 2> slogdet(const Tensor& a);

/// The lower triangular `l` for which `l lᵀ` is the symmetric part of `a`.
TWILL_DECL Tensor cholesky(const Tensor& a);

/// The thin `q` and `r`, with LAPACK's signs.
TWILL_DECL std::array<Tensor, 2> qr(const Tensor& a);

/// The ascending eigenvalues of the symmetric part of `a`, and its eigenvectors as columns.
TWILL_DECL std::array<Tensor, 2> eigh(const Tensor& a);

/// The thin `u`, descending `s` and `vt` for which `a` is `u diag(s) vt`.
TWILL_DECL std::array<Tensor, 3> svd(const Tensor& a);

}  // namespace twill
