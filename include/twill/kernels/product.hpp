// Matrix products, for `float` and `double`.
#pragma once

#include "twill/kernels/layout.hpp"

namespace twill::kernels {

/// What a product does to its destination.
enum class Update { assign, add, subtract };

/// `c = a b`, `c += a b` or `c -= a b`. The factors may have any strides. One stride of `c` is 1, and it overlaps
/// neither factor. The order of additions depends on shapes and strides, and not on the number of threads.
template <class T>
void multiply(const Matrix<const T>& a, const Matrix<const T>& b, const Matrix<T>& c, Update update = Update::assign);

/// Copies a matrix to one of the same shape.
template <class T>
void copy_matrix(const Matrix<const T>& from, const Matrix<T>& to);

}  // namespace twill::kernels
