// Householder reflections `I - tau v vᵀ`, where `v` starts with a 1. They act on the rows of a matrix, as vectors.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "twill/kernels/factor_loops.hpp"
#include "twill/kernels/product.hpp"
#include "twill/kernels/scratch.hpp"

namespace twill::kernels::detail {

/// A matrix with memory of its own, and contiguous rows.
struct Workspace : Matrix<double> {
  Workspace(Index height, Index width) : Matrix{nullptr, height, width}, elements(height * width) {
    data = elements.data();
  }
  explicit Workspace(const Matrix<const double>& source) : Workspace(source.rows, source.columns) {
    copy_matrix<double>(source, *this);
  }

  void fill_identity() const {
    std::fill_n(data, rows * columns, 0.0);
    for (Index at = 0; at < std::min(rows, columns); ++at) (*this)(at, at) = 1;
  }

  Scratch<double> elements;
};

inline double dot(const double* x, const double* y, Index length) {
  double result = 0;
  multiply<double>({x, 1, length}, {y, length, 1}, {&result, 1, 1});
  return result;
}

inline double norm(const double* x, Index length) {
  const double squares = dot(x, x, length);
  if (squares > 1e-280 && squares < 1e280) return std::sqrt(squares);
  double total = 0;
  for (Index at = 0; at < length; ++at) total = std::hypot(total, x[at]);
  return total;
}

/// Finds the reflection that takes `x` to a multiple of the first axis. That multiple replaces `x[0]`, the rest of `v`
/// replaces the rest of `x`, and `tau` is returned.
inline double make_reflection(double* x, Index length) {
  const double tail = norm(x + 1, length - 1);
  if (tail == 0) return 0;
  const double head = x[0];
  x[0] = (head < 0 ? 1 : -1) * std::hypot(head, tail);
  table<FactorLoops<double>>().divide(x + 1, length - 1, head - x[0]);
  return (x[0] - head) / x[0];
}

/// Applies one reflection, as `make_reflection` left it.
inline void reflect(double* v, double tau, const Matrix<double>& vectors) {
  if (tau == 0 || vectors.rows == 0) return;
  const double kept = std::exchange(v[0], 1);
  const Workspace along(vectors.rows, 1);
  multiply<double>(vectors, {v, vectors.columns, 1}, along);
  for (Index row = 0; row < vectors.rows; ++row) along(row, 0) *= tau;
  multiply<double>(along, {v, 1, vectors.columns}, vectors, Update::subtract);
  v[0] = kept;
}

/// A sequence of reflections. Each is a row of `stored`, from the diagonal on.
struct Reflections {
  static constexpr Index block = 32;

  Matrix<double> stored;
  double* taus;

  Reflections part(Index first, Index count) const {
    return {stored.block(first, first, count, stored.columns - first), taus + first};
  }

  /// Applies them all as two products: first to last for the lower triangle of their overlaps, else last to first.
  void apply(const Matrix<double>& vectors, Triangle order) const {
    const Index count = stored.rows;
    if (vectors.rows == 0) return;
    const Workspace v(stored);
    for (Index row = 0; row < count; ++row) {
      std::fill_n(&v(row, 0), taus[row] == 0 ? v.columns : row, 0.0);
      v(row, row) = taus[row] == 0 ? 0 : 1;
    }
    const Workspace overlaps(count, count);
    multiply<double>(v, v.transposed(), overlaps);
    for (Index row = 0; row < count; ++row) overlaps(row, row) = taus[row] == 0 ? 1 : 1 / taus[row];
    const Workspace along(count, vectors.rows);
    multiply<double>(v, vectors.transposed(), along);
    solve_triangular<double>(overlaps, order, Diagonal::stored, along);
    multiply<double>(along.transposed(), v, vectors, Update::subtract);
  }

  /// Turns rows of the identity into the first columns of the reflections' product.
  void accumulate(const Matrix<double>& identity) const {
    const Index step = stored.rows <= 8 ? 1 : block;
    for (Index first = round_up(stored.rows, step) - step; first >= 0; first -= step) {
      const Matrix<double> affected = identity.block(first, first, identity.rows - first, identity.columns - first);
      if (step == 1) reflect(&stored(first, first), taus[first], affected);
      if (step > 1) part(first, std::min(step, stored.rows - first)).apply(affected, Triangle::upper);
    }
  }

  /// Makes the reflections that leave `stored` lower triangular, which is the QR factorisation of its transpose.
  void triangularise() const {
    const Index count = std::min(stored.rows, stored.columns);
    const Index step = count <= 8 ? 1 : count <= block ? 8 : block;
    for (Index first = 0; first < count; first += step) {
      const Reflections panel = part(first, std::min(step, count - first));
      const Index next = first + panel.stored.rows;
      const Matrix<double> rest = stored.block(next, first, stored.rows - next, stored.columns - first);
      if (step == 1) {
        taus[first] = make_reflection(panel.stored.data, panel.stored.columns);
        reflect(panel.stored.data, taus[first], rest);
      } else {
        panel.triangularise();
        panel.apply(rest, Triangle::lower);
      }
    }
  }
};

}  // namespace twill::kernels::detail
