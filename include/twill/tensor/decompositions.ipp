// The operations that rest on orthogonal factors: `qr`, `eigh`, `svd` and `lstsq`. Their kernels work in `f64`.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "twill/kernels/orthogonal.hpp"
#include "twill/tensor/matrix_rules.hpp"

namespace twill {
namespace detail::algebra {

/// An operation has one result, so the parts of a decomposition lie end to end along its last axis.
template <std::size_t count>
struct Parts {
  std::array<Shape, count> shapes;

  /// Calls `kernel(matrix, elements of each part)` for each matrix.
  template <class Kernel>
  Tensor compute(std::string_view operation, const Tensor& a, const Kernel& kernel) const {
    const Shape batch = batch_of(a);
    const Tensor wide = a.to(DType::f64);
    const MatrixStack<double> matrices(wide, batch);
    const auto decompose = [&](Index index, double* out) {
      std::array<double*, count> parts;
      for (std::size_t part = 0; part < count; ++part) parts[part] = out + start(part);
      kernel(matrices[index], parts);
      return true;
    };
    return map_matrices<double>(batch, {start(count)}, 8 * work_of(a), operation, {}, decompose).to(a.dtype());
  }

  std::array<Tensor, count> unpack(const Tensor& packed) const {
    const Index last = packed.rank() - 1;
    std::array<Tensor, count> parts;
    for (std::size_t part = 0; part < count; ++part) {
      parts[part] =
          reshape(narrow(packed, last, start(part), shapes[part].count()), packed.shape().part(0, last) + shapes[part]);
    }
    return parts;
  }

  Tensor pack(std::array<Tensor, count> parts) const {
    const Shape batch = parts[0].shape().part(0, parts[0].rank() - shapes[0].size());
    for (std::size_t part = 0; part < count; ++part)
      parts[part] = reshape(parts[part], batch + Shape{shapes[part].count()});
    return concat(parts, -1);
  }

 private:
  Index start(std::size_t part) const { return part == 0 ? 0 : start(part - 1) + shapes[part - 1].count(); }
};

/// `1 / (values[j] - values[i])` off the diagonal, and zero on it. Rules apply it with `scaled`, so that equal values
/// spoil only the derivatives that really depend on their vectors.
inline Tensor inverse_gaps(const Tensor& values) {
  const Tensor identity = eye(values.shape().back(), values.dtype());
  return 1.0 / (as_row(values) - as_column(values) + identity) - identity;
}

inline Tensor diagonal_matrix(const Tensor& values) {
  return as_row(values) * eye(values.shape().back(), values.dtype());
}

/// For no fewer rows than columns.
struct Qr {
  Index rows;
  Index columns;

  Parts<2> parts() const { return {{Shape{rows, columns}, Shape{columns, columns}}}; }

  Tensor compute(Inputs in) const {
    return parts().compute("qr", in[0], [&](const auto& a, std::array<double*, 2> out) {
      kernels::factor_qr(a, {out[0], rows, columns}, {out[1], columns, columns});
    });
  }

  Reads reads(std::size_t /*input*/) const { return {0, true}; }

  Tensor forward(const Call& call, Inputs tangents) const {
    const auto [q, r] = parts().unpack(call.output);
    const Tensor x =
        transposed(solve_triangular_in("qr: derivative", transposed(r), transposed(tangents[0]), Triangle::lower));
    const Tensor inside = matmul(transposed(q), x);
    const Tensor upper = triu(inside) + transposed(tril(inside, -1));
    return parts().pack({x - matmul(q, upper), matmul(upper, r)});
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const auto [q, r] = parts().unpack(call.output);
    const auto [for_q, for_r] = parts().unpack(g);
    const Tensor m = matmul(r, transposed(for_r)) - matmul(transposed(for_q), q);
    const Tensor mirrored = tril(m) + transposed(tril(m, -1));
    to.add(0, transposed(
                  solve_triangular_in("qr: derivative", r, transposed(for_q + matmul(q, mirrored)), Triangle::upper)));
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

/// For symmetric matrices.
struct Eigh {
  Index size;

  Parts<2> parts() const { return {{Shape{size}, Shape{size, size}}}; }

  Tensor compute(Inputs in) const {
    return parts().compute("eigh", in[0], [&](const auto& a, std::array<double*, 2> out) {
      kernels::factor_symmetric(a, out[0], {out[1], size, size});
    });
  }

  Reads reads(std::size_t /*input*/) const { return {0, true}; }

  Tensor forward(const Call& call, Inputs tangents) const {
    const auto [w, v] = parts().unpack(call.output);
    const Tensor inside = matmul(transposed(v), matmul(tangents[0], v));
    return parts().pack({diagonal_of(inside), matmul(v, scaled(inside, inverse_gaps(w)))});
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const auto [w, v] = parts().unpack(call.output);
    const auto [for_w, for_v] = parts().unpack(g);
    const Tensor inside = diagonal_matrix(for_w) + scaled(matmul(transposed(v), for_v), inverse_gaps(w));
    to.add(0, matmul(v, matmul(inside, transposed(v))));
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

/// For no fewer rows than columns.
struct Svd {
  Index rows;
  Index columns;

  Parts<3> parts() const { return {{Shape{rows, columns}, Shape{columns}, Shape{columns, columns}}}; }

  Tensor compute(Inputs in) const {
    return parts().compute("svd", in[0], [&](const auto& a, std::array<double*, 3> out) {
      kernels::factor_singular(a, {out[0], rows, columns}, out[1], {out[2], columns, columns});
    });
  }

  Reads reads(std::size_t /*input*/) const { return {0, true}; }

  /// `within` and, for a tall matrix, the part of `m` that lies outside the span of `u`, over the singular values.
  Tensor with_outside(const Tensor& within, const Tensor& m, const Tensor& u, const Tensor& inside,
                      const Tensor& s) const {
    return rows == columns ? within : within + scaled(m - matmul(u, inside), 1.0 / as_row(s));
  }

  Tensor forward(const Call& call, Inputs tangents) const {
    const auto [u, s, vt] = parts().unpack(call.output);
    const Tensor moved = matmul(tangents[0], transposed(vt));
    const Tensor inside = matmul(transposed(u), moved);
    const auto turn = [gaps = inverse_gaps(square(s))](const Tensor& m) { return scaled(m + transposed(m), gaps); };
    return parts().pack({with_outside(matmul(u, turn(inside * as_row(s))), moved, u, inside, s), diagonal_of(inside),
                         matmul(transposed(turn(as_column(s) * inside)), vt)});
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const auto [u, s, vt] = parts().unpack(call.output);
    const auto [for_u, for_s, for_vt] = parts().unpack(g);
    const auto turn = [gaps = inverse_gaps(square(s))](const Tensor& m) { return scaled(m - transposed(m), gaps); };
    const Tensor inside = matmul(transposed(u), for_u);
    const Tensor core =
        turn(inside) * as_row(s) + diagonal_matrix(for_s) + as_column(s) * turn(matmul(vt, transposed(for_vt)));
    to.add(0, matmul(with_outside(matmul(u, core), for_u, u, inside, s), vt));
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

/// For no fewer rows than columns. Golub and Pereyra's rule needs no gaps between the singular values.
struct PseudoInverse {
  Index equations;  // The more there are, the more rounding the singular values hold.

  Tensor compute(Inputs in) const {
    const double tolerance = (in[0].dtype() == DType::f64 ? 0x1p-52 : 0x1p-23) * static_cast<double>(equations);
    if (Tensor inverse = by_qr(in[0].to(DType::f64), tolerance)) return inverse.to(in[0].dtype());
    const auto [u, s, vt] = svd(in[0]);
    const Tensor inverses = where(less_equal(s, narrow(s, s.rank() - 1, 0, 1) * tolerance), 0.0, 1.0 / s);
    return matmul(transposed(vt) * as_row(inverses), transposed(u));
  }

  Tensor forward(const Call& call, Inputs tangents) const {
    const Tensor& a = call[0];
    const Tensor& p = call.output;
    const Tensor d = transposed(tangents[0]);
    const Tensor of_range = matmul(matmul(p, transposed(p)), off_range(a, p, d));
    const Tensor of_null_space = matmul(off_row_space(a, p, matmul(d, transposed(p))), p);
    return of_range + of_null_space - matmul(matmul(p, tangents[0]), p);
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const Tensor& a = call[0];
    const Tensor& p = call.output;
    const Tensor g_pt = matmul(g, transposed(p));
    const Tensor of_range = matmul(matmul(p, transposed(p)), off_range(a, p, g));
    const Tensor of_null_space = matmul(off_row_space(a, p, g_pt), p);
    to.add(0, transposed(of_range + of_null_space) - matmul(transposed(p), g_pt));
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }

 private:
  /// The quick way, if no singular value can be under the tolerance: Frobenius norms bound the extreme ones.
  static Tensor by_qr(const Tensor& a, double tolerance) {
    const auto [q, r] = qr(a);
    if (all(diagonal_of(r)).item() == 0) return {};
    const Tensor inverse = solve_triangular(r, transposed(q));
    const Tensor condition = sqrt(sum_of_elements(square(r)) * sum_of_elements(square(inverse)));
    return max(condition).item() * tolerance < 1 ? inverse : Tensor();
  }

  /// `m (I - a p)` and `(I - p a) m`, grouped so that nothing is as large as the square of the long side.
  static Tensor off_range(const Tensor& a, const Tensor& p, const Tensor& m) { return m - matmul(matmul(m, a), p); }
  static Tensor off_row_space(const Tensor& a, const Tensor& p, const Tensor& m) { return m - matmul(matmul(p, a), m); }
};

inline Tensor pseudo_inverse(const Tensor& a) {
  if (rows_of(a) < columns_of(a)) return transposed(pseudo_inverse(transposed(a)));
  return a.size() == 0 ? transposed(a) : apply(PseudoInverse{rows_of(a)}, a);
}

/// With no derivative to follow, a tall system is first made square: by the `r` of `a` and `b` side by side.
inline Tensor least_squares(const Tensor& a, const Tensor& b) {
  const Index unknowns = columns_of(a);
  const Index width = unknowns + columns_of(b);
  if (a.is_tracked() || b.is_tracked() || a.rank() > 2 || b.rank() > 2 || unknowns == 0 || rows_of(a) < 2 * width) {
    return matmul(pseudo_inverse(a), b);
  }
  const Tensor both = concat(std::array{a, b}, 1).to(DType::f64);
  Tensor r = Tensor::uninitialized({width, width});
  kernels::factor_qr({both.data<double>(), rows_of(a), width}, {}, {r.mutable_data<double>(), width, width});
  const Tensors sides = split(narrow(r, 0, 0, unknowns).to(a.dtype()), {unknowns, columns_of(b)}, 1);
  return matmul(apply(PseudoInverse{rows_of(a)}, sides[0]), sides[1]);
}

}  // namespace detail::algebra

TWILL_DECL std::array<Tensor, 2> qr(const Tensor& a) {
  using namespace detail::algebra;
  const Tensor matrices = check_matrices("qr", a);
  const Qr op{rows_of(a), std::min(rows_of(a), columns_of(a))};
  if (op.columns == columns_of(a)) return op.parts().unpack(apply(op, matrices));
  const Tensors sides = split(matrices, {op.columns, columns_of(a) - op.columns}, -1);
  const auto [q, r] = qr(sides[0]);
  return {q, concat(std::array{r, matmul(transposed(q), sides[1])}, -1)};
}

TWILL_DECL std::array<Tensor, 2> eigh(const Tensor& a) {
  using namespace detail::algebra;
  const Tensor matrices = symmetric_part(check_square("eigh", a));
  const Eigh op{rows_of(a)};
  return op.parts().unpack(apply(op, matrices));
}

TWILL_DECL std::array<Tensor, 3> svd(const Tensor& a) {
  using namespace detail::algebra;
  const Tensor matrices = check_matrices("svd", a);
  const Svd op{rows_of(a), columns_of(a)};
  if (op.rows >= op.columns) return op.parts().unpack(apply(op, matrices));
  const auto [u, s, vt] = svd(transposed(matrices));
  return {transposed(vt), s, transposed(u)};
}

TWILL_DECL Tensor lstsq(const Tensor& a, const Tensor& b) {
  using namespace detail::algebra;
  return solve_system("lstsq", check_matrices("lstsq", a), b, least_squares);
}

}  // namespace twill
