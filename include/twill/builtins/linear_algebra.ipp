// Builtins for linear algebra on tensors, and the factorisations that std/linalg is built on.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/kernels/jacobi.hpp"
#include "twill/kernels/orthogonal.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/linear_algebra.hpp"
#include "twill/tensor/rearrange.hpp"

namespace twill {
namespace detail::algebra_family {

template <auto decompose>
Tensors listed(const Tensor& a) {
  const auto parts = decompose(a);
  return {parts.begin(), parts.end()};
}

inline Tensor substitute(const Tensor& a, const Tensor& b, std::optional<Flag> lower) {
  return solve_triangular(a, b, lower && lower->value ? Triangle::lower : Triangle::upper);
}

inline kernels::Matrix<const double> matrix_in(const Tensor& a, bool must_be_square) {
  if (a.rank() != 2 || (must_be_square && a.shape()[0] != a.shape()[1]))
    fail("cannot factor a tensor of shape ", a.shape());
  return {a.data<double>(), a.shape()[0], a.shape()[1]};
}

inline kernels::Matrix<double> room_in(Tensor& a) { return {a.mutable_data<double>(), a.shape()[0], a.shape()[1]}; }

inline Tensors packed_lu(const Tensor& a) {
  std::vector<Index> order(static_cast<std::size_t>(matrix_in(a, true).rows));
  Tensor factors = stop_grad(a);
  kernels::factor_lu(room_in(factors), order.data());
  return {factors, Tensor({std::ssize(order)}, std::vector<double>(order.begin(), order.end()))};
}

inline std::optional<Tensor> cholesky_of_lower(const Tensor& a) {
  Tensor factor = Tensor::uninitialized(Shape::filled(2, matrix_in(a, true).rows));
  const Tensor mirrored = tril(a) + transpose(tril(a, -1));
  return kernels::factor_cholesky(matrix_in(mirrored, true), room_in(factor)) ? std::optional(factor) : std::nullopt;
}

inline Tensors full_qr(const Tensor& a) {
  const kernels::Matrix<const double> matrix = matrix_in(a, false);
  Tensors parts{Tensor::uninitialized({matrix.rows, matrix.rows}), Tensor::uninitialized(a.shape())};
  kernels::factor_qr(matrix, room_in(parts[0]), room_in(parts[1]), kernels::Triangular::reflected);
  return parts;
}

/// The rows of a matrix after Jacobi's rotations, and those of the identity after the same.
template <auto method, bool must_be_square>
Tensors rotated(const Tensor& a) {
  Tensors parts{stop_grad(a), eye(matrix_in(a, must_be_square).rows)};
  method(room_in(parts[0]), room_in(parts[1]));
  return parts;
}

inline Tensor singular_values(const Tensor& a) {
  const kernels::Matrix<const double> matrix = matrix_in(a, false);
  Tensor values = Tensor::uninitialized({std::min(matrix.rows, matrix.columns)});
  kernels::factor_singular(matrix.rows < matrix.columns ? matrix.transposed() : matrix, {},
                           values.mutable_data<double>(), {});
  return values;
}

}  // namespace detail::algebra_family

TWILL_DECL Family linear_algebra_builtins() {
  using namespace detail::algebra_family;
  static constexpr std::array rows{
      builtin<solve>("fn solve(a: Tensor, b: Tensor) -> Tensor"),
      builtin<substitute>("fn solve_triangular(a: Tensor, b: Tensor, lower: Any = _) -> Tensor"),
      builtin<lstsq>("fn lstsq(a: Tensor, b: Tensor) -> Tensor"),
      builtin<inv>("fn inv(a: Tensor) -> Tensor"),
      builtin<det>("fn det(a: Tensor) -> Tensor"),
      builtin<cholesky>("fn cholesky(a: Tensor) -> Tensor"),
      builtin<listed<slogdet>>("fn slogdet(a: Tensor) -> Arr[Tensor]"),
      builtin<listed<qr>>("fn qr(a: Tensor) -> Arr[Tensor]"),
      builtin<listed<eigh>>("fn eigh(a: Tensor) -> Arr[Tensor]"),
      builtin<listed<svd>>("fn svd(a: Tensor) -> Arr[Tensor]"),

      builtin<packed_lu>("fn __lu(a: Tensor) -> Arr[Tensor]"),
      builtin<cholesky_of_lower>("fn __cholesky(a: Tensor) -> Opt[Tensor]"),
      builtin<full_qr>("fn __full_qr(a: Tensor) -> Arr[Tensor]"),
      builtin<singular_values>("fn __singular_values(a: Tensor) -> Tensor"),
      builtin<rotated<kernels::jacobi::orthogonalise, false>>("fn __orthogonalise(rows: Tensor) -> Arr[Tensor]"),
      builtin<rotated<kernels::jacobi::diagonalise, true>>("fn __diagonalise(a: Tensor) -> Arr[Tensor]"),
  };
  return all_pure<rows>;
}

}  // namespace twill
