// The operations that rest on triangular factors: solutions, inverses, determinants and Cholesky's.
#pragma once

#include <cmath>

#include "twill/kernels/product.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/tensor/matrix_rules.hpp"

namespace twill {
namespace detail::algebra {

using kernels::Diagonal;
using kernels::Matrix;

inline Triangle opposite(Triangle triangle) { return triangle == Triangle::lower ? Triangle::upper : Triangle::lower; }

template <class T>
bool has_zero_on_diagonal(const Matrix<const T>& a) {
  for (Index at = 0; at < a.columns; ++at) {
    if (a(at, at) == 0) return true;
  }
  return false;
}

struct TriangularSolve {
  Triangle triangle;
  std::string_view operation = "solve_triangular";

  Tensor read_part(const Tensor& a) const { return triangle == Triangle::lower ? tril(a) : triu(a); }

  Tensor compute(Inputs in) const {
    const Shape batch = broadcast_shapes(operation, batch_of(in[0]), batch_of(in[1]));
    const Index size = rows_of(in[1]);
    const Index columns = columns_of(in[1]);
    return with_lane_type(in[0].dtype(), [&]<class T>(T) {
      const MatrixStack<T> a(in[0], batch);
      const MatrixStack<T> b(in[1], batch);
      const double work = static_cast<double>(size * size) * static_cast<double>(columns);
      return map_matrices<T>(batch, {size, columns}, work, operation, "singular", [&](Index index, T* x) {
        if (has_zero_on_diagonal(a[index])) return false;
        kernels::copy_matrix<T>(b[index], {x, size, columns});
        kernels::solve_triangular<T>(a[index], triangle, Diagonal::stored, {x, size, columns});
        return true;
      });
    });
  }

  Tensor forward(const Call& call, Inputs tangents) const {
    const Tensor through_a = tangents[0] ? -matmul(read_part(tangents[0]), call.output) : Tensor();
    return apply(*this, call[0], add_present(through_a, tangents[1]));
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const Tensor for_b = apply(TriangularSolve{opposite(triangle), operation}, transposed(call[0]), g);
    if (to.wants(0)) to.add(0, -read_part(matmul(for_b, transposed(call.output))));
    if (to.wants(1)) to.add(1, for_b);
  }

  Tensor batch(const Batch& in) const { return apply_all(*this, aligned_matrices(in)); }
};

TWILL_DECL Tensor solve_triangular_in(std::string_view operation, const Tensor& a, const Tensor& b, Triangle triangle) {
  const DType dtype = promote(a.dtype(), b.dtype());
  return apply(TriangularSolve{triangle, operation}, a.to(dtype), b.to(dtype));
}

/// `L` and `U`, and under them two more rows: the order of the rows, and the permutation's sign. They are a constant,
/// which goes beside the matrix into the operations below, so that derivatives need not factor it again.
struct LuFactors {
  std::string_view operation;
  bool refuses_singular;

  Tensor compute(Inputs in) const {
    const Shape batch = batch_of(in[0]);
    const Index size = rows_of(in[0]);
    return with_lane_type(in[0].dtype(), [&]<class T>(T) {
      const MatrixStack<T> a(in[0], batch);
      return map_matrices<T>(batch, {size + 2, size}, work_of(in[0]), operation, "singular", [&](Index index, T* out) {
        const Matrix<T> factors{out, size, size};
        const kernels::Scratch<Index> order(size);
        kernels::copy_matrix(a[index], factors);
        std::fill_n(&factors(size + 1, 0), size, static_cast<T>(kernels::factor_lu(factors, order.data())));
        std::copy_n(order.data(), size, &factors(size, 0));
        return !refuses_singular || !kernels::has_lost_pivot<T>(factors);
      });
    });
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

/// Solves with a matrix or its transpose. The inputs are the matrix, its factors and the right-hand side.
struct Solve {
  bool is_transposed = false;
  std::string_view operation = "solve";

  Tensor oriented(const Tensor& a) const { return is_transposed ? transposed(a) : a; }

  Tensor compute(Inputs in) const {
    const Shape batch = broadcast_shapes("solve", batch_of(in[1]), batch_of(in[2]));
    const Index size = rows_of(in[2]);
    const Index columns = columns_of(in[2]);
    return with_lane_type(in[1].dtype(), [&]<class T>(T) {
      const MatrixStack<T> factors(in[1], batch);
      const MatrixStack<T> b(in[2], batch);
      const double work = static_cast<double>(size * size) * static_cast<double>(columns);
      return map_matrices<T>(batch, {size, columns}, work, operation, "singular", [&](Index index, T* x) {
        if (has_zero_on_diagonal(factors[index])) return false;
        (is_transposed ? solve_transposed<T> : solve_plain<T>)(factors[index], b[index], {x, size, columns});
        return true;
      });
    });
  }

  Reads reads(std::size_t input) const { return {0b011, input == 0}; }

  Tensor forward(const Call& call, Inputs tangents) const {
    const Tensor through_a = tangents[0] ? -matmul(oriented(tangents[0]), call.output) : Tensor();
    return apply(*this, call[0], call[1], add_present(through_a, tangents[2]));
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const Tensor for_b = apply(Solve{!is_transposed, operation}, call[0], call[1], g);
    if (to.wants(0)) to.add(0, oriented(matmul(-for_b, transposed(call.output))));
    if (to.wants(2)) to.add(2, for_b);
  }

  Tensor batch(const Batch& in) const { return apply_all(*this, aligned_matrices(in)); }

 private:
  template <class T>
  static void solve_plain(const Matrix<const T>& factors, const Matrix<const T>& b, const Matrix<T>& x) {
    for (Index row = 0; row < x.rows; ++row) {
      const auto source = static_cast<Index>(factors(x.rows, row));
      for (Index column = 0; column < x.columns; ++column) x(row, column) = b(source, column);
    }
    kernels::solve_triangular(factors.row_range(0, x.rows), Triangle::lower, Diagonal::unit, x);
    kernels::solve_triangular(factors.row_range(0, x.rows), Triangle::upper, Diagonal::stored, x);
  }

  template <class T>
  static void solve_transposed(const Matrix<const T>& factors, const Matrix<const T>& b, const Matrix<T>& x) {
    const kernels::Scratch<T> elements(x.rows * x.columns);
    const Matrix<T> y{elements.data(), x.rows, x.columns};
    kernels::copy_matrix(b, y);
    kernels::solve_triangular(factors.row_range(0, x.rows).transposed(), Triangle::lower, Diagonal::stored, y);
    kernels::solve_triangular(factors.row_range(0, x.rows).transposed(), Triangle::upper, Diagonal::unit, y);
    for (Index row = 0; row < x.rows; ++row)
      std::copy_n(&y(row, 0), x.columns, &x(static_cast<Index>(factors(x.rows, row)), 0));
  }
};

inline Tensor solve_checked(std::string_view operation, const Tensor& a, const Tensor& b) {
  return apply(Solve{}, a, apply(LuFactors{operation, true}, a), b);
}

inline Tensor pivots_of(const Tensor& factors) {
  return diagonal_of(narrow(factors, factors.rank() - 2, 0, columns_of(factors)));
}
inline Tensor parity_of(const Tensor& factors) {
  return pick(pick(factors, factors.rank() - 1, 0), factors.rank() - 2, columns_of(factors) + 1);
}

/// The logarithm of the determinant's magnitude, from the matrix and its factors.
struct LogDeterminant {
  static Tensor gradient(const Call& call) {
    return apply(Solve{true, "slogdet"}, call[0], call[1], identity_like(call[0]));
  }

  Tensor compute(Inputs in) const { return sum(log(abs(pivots_of(in[1]))), {-1}); }
  Tensor forward(const Call& call, Inputs tangents) const { return sum_of_elements(tangents[0] * gradient(call)); }
  void backward(const Call& call, const Tensor& g, Gradients& to) const { to.add(0, as_matrix(g) * gradient(call)); }
  Tensor batch(const Batch& in) const { return apply(*this, in[0], in[1]); }
};

/// The gradient of the determinant. It exists for a singular matrix too, where the singular values give it.
struct Cofactors {
  Tensor compute(Inputs in) const {
    const Tensor factors = apply(LuFactors{"det", false}, in[0]);
    const Tensor magnitudes = abs(pivots_of(factors));
    if (all(greater(magnitudes, 1e-6 * max(magnitudes, {-1}, Keep::yes))).item() != 0) {
      return as_matrix(det(in[0])) * apply(Solve{true}, in[0], factors, identity_like(in[0]));
    }
    const auto [u, s, vt] = svd(in[0]);
    const Tensor others = prod(where(identity_like(in[0]), 1.0, as_row(s)), {-1});
    return as_matrix(sign(det(u) * det(vt))) * matmul(u * as_row(others), vt);
  }

  /// The determinant's Hessian is symmetric, so one rule serves both directions.
  static Tensor along(const Call& call, const Tensor& direction) {
    const Tensor inverse = transposed(solve_checked("det: second derivative", call[0], identity_like(call[0])));
    return as_matrix(sum_of_elements(inverse * direction)) * call.output -
           matmul(call.output, matmul(transposed(direction), inverse));
  }

  Tensor forward(const Call& call, Inputs tangents) const { return along(call, tangents[0]); }
  void backward(const Call& call, const Tensor& g, Gradients& to) const { to.add(0, along(call, g)); }
  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

/// The exponents are added apart, since the running product may leave the range of floats although the whole does not.
template <class T>
T determinant_from(const Matrix<const T>& factors) {
  double product = factors(factors.columns + 1, 0);
  int exponent = 0;
  for (Index at = 0; at < factors.columns; ++at) {
    int own = 0;
    int carried = 0;
    product = std::frexp(product * std::frexp(factors(at, at), &own), &carried);
    exponent += own + carried;
  }
  return static_cast<T>(std::ldexp(product, exponent) + 0.0);
}

struct Determinant {
  Tensor compute(Inputs in) const {
    const Shape batch = batch_of(in[0]);
    const Tensor factors = apply(LuFactors{"det", false}, in[0]);
    return with_lane_type(factors.dtype(), [&]<class T>(T) {
      const MatrixStack<T> stack(factors, batch);
      return map_matrices<T>(batch, {}, 0, "det", {}, [&](Index index, T* out) {
        *out = determinant_from(stack[index]);
        return true;
      });
    });
  }

  Tensor forward(const Call& call, Inputs tangents) const {
    return sum_of_elements(tangents[0] * apply(Cofactors{}, call[0]));
  }
  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    to.add(0, as_matrix(g) * apply(Cofactors{}, call[0]));
  }
  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

struct Cholesky {
  Tensor compute(Inputs in) const {
    const Shape batch = batch_of(in[0]);
    const Index size = rows_of(in[0]);
    return with_lane_type(in[0].dtype(), [&]<class T>(T) {
      const MatrixStack<T> a(in[0], batch);
      return map_matrices<T>(batch, {size, size}, work_of(in[0]), "cholesky", "not positive definite",
                             [&](Index index, T* out) {
                               return kernels::factor_cholesky<T>(a[index], {out, size, size});
                             });
    });
  }

  Reads reads(std::size_t /*input*/) const { return {0, true}; }

  /// The lower triangle, with half the diagonal.
  static Tensor lower_half(const Tensor& a) { return 0.5 * (tril(a) + tril(a, -1)); }

  /// `t⁻¹ m t⁻ᵀ`, for a symmetric `m`.
  static Tensor between_inverses(const Tensor& t, Triangle triangle, const Tensor& m) {
    const TriangularSolve solve{triangle, "cholesky"};
    return apply(solve, t, transposed(apply(solve, t, m)));
  }

  Tensor forward(const Call& call, Inputs tangents) const {
    return matmul(call.output, lower_half(between_inverses(call.output, Triangle::lower, symmetric_part(tangents[0]))));
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const Tensor upper = transposed(call.output);
    to.add(0, between_inverses(upper, Triangle::upper, symmetric_part(lower_half(matmul(upper, tril(g))))));
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

}  // namespace detail::algebra

TWILL_DECL Tensor solve(const Tensor& a, const Tensor& b) {
  using namespace detail::algebra;
  return solve_system("solve", check_square("solve", a), b,
                      [](const Tensor& m, const Tensor& y) { return solve_checked("solve", m, y); });
}

TWILL_DECL Tensor solve_triangular(const Tensor& a, const Tensor& b, Triangle triangle) {
  using namespace detail::algebra;
  const TriangularSolve op{triangle};
  return solve_system(op.operation, check_square(op.operation, a), b,
                      [&](const Tensor& m, const Tensor& y) { return apply(op, m, y); });
}

TWILL_DECL Tensor inv(const Tensor& a) {
  using namespace detail::algebra;
  const Tensor matrices = check_square("inv", a);
  return solve_checked("inv", matrices, identity_like(matrices));
}

TWILL_DECL Tensor det(const Tensor& a) {
  using namespace detail::algebra;
  const Tensor matrices = check_square("det", a);
  return rows_of(a) == 0 ? ones(batch_of(a), matrices.dtype()) : apply(Determinant{}, matrices);
}

TWILL_DECL std::array<Tensor, 2> slogdet(const Tensor& a) {
  using namespace detail::algebra;
  const Tensor matrices = check_square("slogdet", a);
  if (rows_of(a) == 0) return {det(a), log(det(a))};
  const Tensor factors = apply(LuFactors{"slogdet", false}, matrices);
  const Tensor signs = parity_of(factors) * prod(sign(pivots_of(factors)), {-1});
  return {signs + zeros({}, signs.dtype()), apply(LogDeterminant{}, matrices, factors)};
}

TWILL_DECL Tensor cholesky(const Tensor& a) {
  return apply(detail::algebra::Cholesky{}, detail::algebra::check_square("cholesky", a));
}

}  // namespace twill
