// Factorisations by orthogonal transformations. Inputs may have any strides; outputs have contiguous rows.
#pragma once

#include "twill/kernels/layout.hpp"
#include "twill/support/config.hpp"

namespace twill::kernels {

/// What QR does with a column that is already zero below the diagonal: LAPACK leaves it, and a reflection negates it.
enum class Triangular { kept, reflected };

/// `a = q r` by Householder reflections. `r` has as many rows as the lesser side of `a`, or as `a` has. `q` has that
/// many columns, or none if it is not wanted.
TWILL_DECL void factor_qr(const Matrix<const double>& a, const Matrix<double>& q, const Matrix<double>& r,
                          Triangular triangular = Triangular::kept);

/// The ascending eigenvalues of a symmetric matrix, with the eigenvectors as columns, each with its largest element
/// positive. All are NaN unless `a` is finite.
TWILL_DECL void factor_symmetric(const Matrix<const double>& a, double* values, const Matrix<double>& vectors);

/// The thin `a = u diag(values) vt`, for no fewer rows than columns. The values descend, and each row of `vt` has its
/// largest element positive. All are NaN unless `a` is finite. `u` and `vt` are both empty if they are not wanted.
TWILL_DECL void factor_singular(const Matrix<const double>& a, const Matrix<double>& u, double* values,
                                const Matrix<double>& vt);

}  // namespace twill::kernels
