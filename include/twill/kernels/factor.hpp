// Triangular factors and solutions, for `float` and `double`. Matrices that are written have contiguous rows.
#pragma once

#include "twill/kernels/layout.hpp"

namespace twill::kernels {

enum class Triangle { lower, upper };

/// Whether a triangle's diagonal is read, or taken to be ones.
enum class Diagonal { stored, unit };

/// Replaces `b` by the `x` of `t x = b`. Only the named triangle of `t` is read, and it may have any strides.
template <class T>
void solve_triangular(const Matrix<const T>& t, Triangle triangle, Diagonal diagonal, const Matrix<T>& b);

/// Replaces a square `a` by `U` and, below the diagonal, a unit `L`, where row `i` of `L U` is row `order[i]` of `a`.
/// Each pivot is the topmost of the largest candidates; if they are all zero, the column is passed over. Returns the
/// sign of the permutation.
template <class T>
int factor_lu(const Matrix<T>& a, Index* order);

/// Whether a pivot of `factor_lu` is zero, or no larger than the rounding errors that went into it.
template <class T>
bool has_lost_pivot(const Matrix<const T>& factors);

/// The lower triangular `l` for which `l lᵀ` is the symmetric part of `a`. False if that is not positive definite.
template <class T>
bool factor_cholesky(const Matrix<const T>& a, const Matrix<T>& l);

}  // namespace twill::kernels
