// What the operations of linear algebra share: checks, and the vocabulary of their derivative rules.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>
#include <string_view>

#include "twill/support/error.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/linear_algebra.hpp"
#include "twill/tensor/matrices.hpp"
#include "twill/tensor/product.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/tensor/window.hpp"

namespace twill::detail::algebra {

inline Index rows_of(const Tensor& a) { return a.shape()[a.rank() - 2]; }
inline Index columns_of(const Tensor& a) { return a.shape().back(); }
inline Shape batch_of(const Tensor& a) { return a.shape().part(0, a.rank() - 2); }

inline Tensor transposed(const Tensor& a) { return swap_axes(a, -1, -2); }
inline Tensor symmetric_part(const Tensor& a) { return 0.5 * a + 0.5 * transposed(a); }
inline Tensor identity_like(const Tensor& a) { return eye(columns_of(a), a.dtype()); }

/// Vectors as matrices of one row or one column, and scalars as matrices of one element, for broadcasting.
inline Tensor as_row(const Tensor& v) { return expand_dims(v, -2); }
inline Tensor as_column(const Tensor& v) { return expand_dims(v, -1); }
inline Tensor as_matrix(const Tensor& x) { return as_row(as_column(x)); }

inline Tensor diagonal_of(const Tensor& a) {
  Window window = Window::whole(a.shape());
  window.strides.back() += columns_of(a);
  return read_window(a, window.pick(a.rank() - 2, 0));
}

inline Tensor sum_of_elements(const Tensor& a) { return sum(a, {-2, -1}); }

/// The matrices in the dtype that they are computed in.
inline Tensor check_matrices(std::string_view operation, const Tensor& a) {
  if (a.rank() < 2) fail(operation, ": expected a matrix, found shape ", a.shape());
  return a.to(derivative_dtype(a.dtype()));
}

inline Tensor check_square(std::string_view operation, const Tensor& a) {
  if (a.rank() < 2 || rows_of(a) != columns_of(a))
    fail(operation, ": expected a square matrix, found shape ", a.shape());
  return check_matrices(operation, a);
}

/// Checks `a x = b`, and has `solver(a, b)` solve it for matrices of one dtype.
template <class Solver>
Tensor solve_system(std::string_view operation, const Tensor& a, const Tensor& b, const Solver& solver) {
  if (b.rank() == 0 || (b.rank() == 1 ? b.size() : rows_of(b)) != rows_of(a)) {
    fail(operation, ": a matrix of shape ", a.shape(), " does not fit a right-hand side of shape ", b.shape());
  }
  if (b.rank() == 1) return squeeze(solve_system(operation, a, as_column(b), solver), {-1});
  const DType dtype = promote(a.dtype(), derivative_dtype(b.dtype()));
  check_fits(operation, broadcast_shapes(operation, batch_of(a), batch_of(b)) + Shape{columns_of(a), columns_of(b)},
             dtype);
  return solver(a.to(dtype), b.to(dtype));
}

/// `solve_triangular` for checked matrices, with a singular one blamed on `operation`.
TWILL_DECL Tensor solve_triangular_in(std::string_view operation, const Tensor& a, const Tensor& b, Triangle triangle);

/// Under `vmap`, the inputs with their batches aligned.
inline Tensors aligned_matrices(const Batch& in) {
  Index rank = 0;
  for (std::size_t input = 0; input < in.inputs.size(); ++input) rank = std::max(rank, in.shape(input).size());
  Tensors aligned;
  for (std::size_t input = 0; input < in.inputs.size(); ++input) aligned.push_back(in.aligned(input, rank));
  return aligned;
}

/// Makes a result of shape `each` for each of a batch, by `body(index, elements)`, which returns false to refuse the
/// matrix. The first that is refused is then reported with `fault`, whichever thread met it.
template <class T, class Body>
Tensor map_matrices(const Shape& batch, const Shape& each, double work, std::string_view operation,
                    std::string_view fault, const Body& body) {
  check_fits(operation, batch + each, dtype_of<T>);
  Tensor result = Tensor::uninitialized(batch + each, dtype_of<T>);
  if (result.size() == 0) return result;
  T* elements = result.mutable_data<T>();
  const Index count = batch.count();
  const Index size = each.count();
  std::atomic<Index> refused = count;
  for_each_problem(count, 4 * work, [&](Index index) {
    if (body(index, elements + index * size)) return;
    for (Index seen = refused; index < seen && !refused.compare_exchange_weak(seen, index);) continue;
  });
  if (refused == count) return result;
  fail(operation, ": ", count == 1 ? "the matrix" : join_text("matrix ", refused.load(), " of the batch"), " is ",
       fault);
}

/// About how many multiply-adds it takes to factor one of these matrices.
inline double work_of(const Tensor& a) {
  return static_cast<double>(rows_of(a) * columns_of(a)) * static_cast<double>(std::min(rows_of(a), columns_of(a)));
}

}  // namespace twill::detail::algebra
