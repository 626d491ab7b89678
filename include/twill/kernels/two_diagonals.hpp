// Reducing a square matrix to two diagonals by reflections: the first half of `eigh` and `svd`.
#pragma once

#include <algorithm>
#include <utility>

#include "twill/kernels/householder.hpp"

namespace twill::kernels::detail {

/// A diagonal `d`, and the one beside it, `e`.
struct TwoDiagonals {
  explicit TwoDiagonals(Index length) : size(length), d(length), e(length) {}

  Index size;
  Scratch<double> d;
  Scratch<double> e;
};

/// A square matrix less a sum of outer products, which are subtracted many at a time, as one product. Each use names a
/// corner, and concerns what lies below and to the right of it. The corner only ever advances.
class ShrinkingMatrix {
 public:
  explicit ShrinkingMatrix(const Matrix<double>& a) : a_(a), lefts_(most_terms, a.rows), rights_(most_terms, a.rows) {}

  /// Whether a use is of the matrix or of its transpose.
  enum Side : bool { plain, transposed };

  void read_row(Side side, Index row, Index column, double* out) const {
    const Terms terms = corner(side, row, column);
    for (Index at = 0; at < terms.a.columns; ++at) out[at] = terms.a(0, at);
    multiply<double>(terms.lefts.column_range(0, 1).transposed(), terms.rights, {out, 1, terms.a.columns},
                     Update::subtract);
  }

  /// `out = factor * corner * v`.
  void times(Side side, Index row, Index column, const double* v, double factor, double* out) const {
    const Terms terms = corner(side, row, column);
    const Workspace along(count_, 1);
    multiply<double>(terms.a, {v, terms.a.columns, 1}, {out, terms.a.rows, 1});
    multiply<double>(terms.rights, {v, terms.a.columns, 1}, along);
    multiply<double>(terms.lefts.transposed(), along, {out, terms.a.rows, 1}, Update::subtract);
    for (Index at = 0; at < terms.a.rows; ++at) out[at] *= factor;
  }

  void subtract(Index row, Index column, const double* left, const double* right) {
    std::copy_n(left, a_.rows - row, &lefts_(count_, row));
    std::copy_n(right, a_.columns - column, &rights_(count_, column));
    if (++count_ < most_terms) return;
    const Terms terms = corner(plain, row, column);
    multiply<double>(terms.lefts.transposed(), terms.rights, terms.a, Update::subtract);
    count_ = 0;
  }

 private:
  static constexpr Index most_terms = 32;

  struct Terms {
    Matrix<double> a;
    Matrix<double> lefts;
    Matrix<double> rights;
  };

  Terms corner(Side side, Index row, Index column) const {
    const Terms all = side == plain ? Terms{a_, lefts_, rights_} : Terms{a_.transposed(), rights_, lefts_};
    const Index height = a_.rows - row;
    const Index width = a_.rows - column;
    return {all.a.block(row, column, height, width), all.lefts.block(0, row, count_, height),
            all.rights.block(0, column, count_, width)};
  }

  Matrix<double> a_;
  Workspace lefts_;
  Workspace rights_;
  Index count_ = 0;
};

/// Starts a basis from reflections that leave its first axis alone.
inline void accumulate_after_first(const Matrix<double>& stored, double* taus, const Workspace& basis) {
  const Index rest = stored.rows - 1;
  basis.fill_identity();
  if (rest > 0) Reflections{stored.block(0, 1, rest, rest), taus}.accumulate(basis.block(1, 1, rest, rest));
}

/// Makes a symmetric `a` into `basisᵀ t basis`, and spoils it.
inline void tridiagonalise(const Matrix<double>& a, const TwoDiagonals& t, const Workspace& basis) {
  ShrinkingMatrix rest(a);
  const Scratch<double> taus(a.rows);
  const Scratch<double> w(a.rows);
  for (Index k = 0, next = 1; k < a.rows; k = next++) {
    rest.read_row(ShrinkingMatrix::plain, k, k, &a(k, k));
    t.d[k] = a(k, k);
    const Index length = a.rows - next;
    if (length == 0) break;
    double* v = &a(k, next);
    taus[k] = make_reflection(v, length);
    t.e[k] = std::exchange(v[0], 1);

    // Reflecting on both sides subtracts `v wᵀ + w vᵀ`.
    rest.times(ShrinkingMatrix::plain, next, next, v, taus[k], w.data());
    const double along = taus[k] * dot(v, w.data(), length) / 2;
    for (Index at = 0; at < length; ++at) w[at] -= along * v[at];
    rest.subtract(next, next, v, w.data());
    rest.subtract(next, next, w.data(), v);
  }
  accumulate_after_first(a, taus.data(), basis);
}

/// Makes `a` into `leftᵀ b right`, where `e` is above the diagonal of `b`, and spoils it. Bases that are
/// not wanted are empty.
inline void bidiagonalise(const Matrix<double>& a, const TwoDiagonals& b, const Workspace& left,
                          const Workspace& right) {
  ShrinkingMatrix rest(a);
  const Workspace columns(a);
  const Workspace taus(2, a.rows);
  const Scratch<double> w(a.rows);
  for (Index k = 0, next = 1; k < a.rows; k = next++) {
    double* u = &columns(k, k);
    rest.read_row(ShrinkingMatrix::transposed, k, k, u);
    taus(0, k) = make_reflection(u, a.rows - k);
    b.d[k] = std::exchange(u[0], 1);
    if (next == a.rows) break;
    rest.times(ShrinkingMatrix::transposed, next, k, u, taus(0, k), w.data());
    rest.subtract(k, next, u, w.data());

    double* v = &a(k, next);
    rest.read_row(ShrinkingMatrix::plain, k, next, v);
    taus(1, k) = make_reflection(v, a.rows - next);
    b.e[k] = std::exchange(v[0], 1);
    rest.times(ShrinkingMatrix::plain, next, next, v, taus(1, k), w.data());
    rest.subtract(next, next, w.data(), v);
  }
  if (left.rows == 0) return;
  left.fill_identity();
  Reflections{columns, &taus(0, 0)}.accumulate(left);
  accumulate_after_first(a, &taus(1, 0), right);
}

}  // namespace twill::kernels::detail
