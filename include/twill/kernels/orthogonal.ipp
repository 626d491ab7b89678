// Reflections reduce a matrix to two diagonals, and implicitly shifted QR steps then chase away the second.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string_view>
#include <vector>

#include "twill/kernels/householder.hpp"
#include "twill/kernels/orthogonal.hpp"
#include "twill/kernels/two_diagonals.hpp"
#include "twill/support/error.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::kernels {
namespace detail {

inline constexpr double rounding = std::numeric_limits<double>::epsilon();

/// The rotation that takes `(x, y)` to `(r, 0)`.
struct Givens {
  Givens(double x, double y) : r(std::sqrt(x * x + y * y)) {
    if (r < 1e-140) r = std::hypot(x, y);
    if (r > 0) c = x / r, s = y / r;
  }

  double r;
  double c = 1;
  double s = 0;
};

/// Basis vectors under rotation. Rotations are saved up and applied to one band of columns at a time. Each band is
/// stored by itself, so that it stays in one core's cache.
class Basis {
 public:
  /// The vectors are the rows of `rows`, which `finish` brings up to date.
  explicit Basis(const Matrix<double>& rows)
      : rows_(rows),
        width_(std::clamp<Index>(round_up(rows.columns, 4), 4, 32)),
        bands_(rows.rows * round_up(rows.columns, width_)) {
    std::fill_n(bands_.data(), rows.rows * round_up(rows.columns, width_), 0.0);
    for_each_band([](const Matrix<double>& source, const Matrix<double>& band) { copy_matrix<double>(source, band); });
  }

  void rotate(Index p, Index q, const Givens& by) {
    if (rows_.rows > 0) waiting_.push_back({p, q, by.c, by.s});
    if (waiting_.size() == 16384) apply_waiting();
  }

  void finish() {
    apply_waiting();
    for_each_band([](const Matrix<double>& source, const Matrix<double>& band) { copy_matrix<double>(band, source); });
  }

 private:
  template <class Body>
  void for_each_band(const Body& body) const {
    parallel_chunks(rows_.columns, width_, [&](Index begin, Index end) {
      body(rows_.column_range(begin, end - begin), {&bands_[begin * rows_.rows], rows_.rows, end - begin, width_});
    });
  }

  void apply_waiting() {
    const auto rotate_rows = table<FactorLoops<double>>().rotate;
    for_each_band([&](const Matrix<double>&, const Matrix<double>& band) {
      rotate_rows(waiting_, band.column_range(0, width_));
    });
    waiting_.clear();
  }

  Matrix<double> rows_;
  Index width_;
  Scratch<double> bands_;
  std::vector<Rotation> waiting_;
};

/// Calls `step(first, last)` on the last block that `e` still holds together, until there is none.
template <class Step>
void iterate(std::string_view operation, const TwoDiagonals& matrix, const Step& step) {
  const auto& [size, d, e] = matrix;
  for (Index last = size - 1, tries = 0; last > 0; ++tries) {
    if (tries > 100 + size) fail(operation, ": the iteration does not converge");
    // A block that resists is held only to the accuracy of the whole matrix, whose largest element is about 1.
    const double floor = tries < 30 ? 1e-140 : rounding;
    Index first = last;
    while (first > 0 && std::abs(e[first - 1]) > floor + rounding * (std::abs(d[first - 1]) + std::abs(d[first])))
      --first;
    if (first > 0) e[first - 1] = 0;
    if (first < last) step(first, last);
    if (first == last) --last, tries = 0;
  }
}

/// The eigenvalue of `[a b; b c]` that is nearer to `c`.
inline double wilkinson_shift(double a, double b, double c) {
  const double half = (a - c) / 2;
  return b == 0 ? c : c - b * (b / (half + std::copysign(std::hypot(half, b), half)));
}

inline void tridiagonal_step(const TwoDiagonals& t, Index first, Index last, Basis& basis) {
  const auto& [size, d, e] = t;
  double x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]);
  double bulge = e[first];
  for (Index k = first; k < last; ++k) {
    const Givens g(x, bulge);
    if (k > first) e[k - 1] = g.r;
    const double moved = g.s * (d[k + 1] - d[k]) + 2 * g.c * e[k];
    d[k] += g.s * moved;
    d[k + 1] -= g.s * moved;
    x = e[k] = g.c * moved - e[k];
    if (k + 1 < last) bulge = g.s * e[k + 1], e[k + 1] *= g.c;
    basis.rotate(k, k + 1, g);
  }
}

/// A zero on the diagonal would stop the chase, so its row is rotated away, which splits the block.
inline bool split_at_zero(const TwoDiagonals& b, Index first, Index last, Basis& left) {
  const auto& [size, d, e] = b;
  double largest = 0;
  for (Index k = first; k < last; ++k) largest = std::max({largest, std::abs(d[k + 1]), std::abs(e[k])});
  for (Index k = last - 1; k >= first; --k) {
    if (std::abs(d[k]) > rounding * largest) continue;
    d[k] = 0;
    double bulge = std::exchange(e[k], 0);
    for (Index row = k + 1; row <= last; ++row) {
      const Givens g(d[row], bulge);
      d[row] = g.r;
      if (row < last) bulge = -g.s * e[row], e[row] *= g.c;
      left.rotate(row, k, g);
    }
    return true;
  }
  return false;
}

inline void bidiagonal_step(const TwoDiagonals& b, Index first, Index last, Basis& left, Basis& right) {
  if (split_at_zero(b, first, last, left)) return;
  const auto& [size, d, e] = b;
  const double above = last - 1 > first ? e[last - 2] : 0;
  const double shift = wilkinson_shift(d[last - 1] * d[last - 1] + above * above, d[last - 1] * e[last - 1],
                                       d[last] * d[last] + e[last - 1] * e[last - 1]);
  double x = d[first] * d[first] - shift;
  double bulge = d[first] * e[first];
  for (Index k = first; k < last; ++k) {
    const Givens columns(x, bulge);
    if (k > first) e[k - 1] = columns.r;
    const Givens rows(columns.c * d[k] + columns.s * e[k], columns.s * d[k + 1]);
    const double beside = columns.c * e[k] - columns.s * d[k];
    const double next = columns.c * d[k + 1];
    d[k] = rows.r;
    x = e[k] = rows.c * beside + rows.s * next;
    d[k + 1] = rows.c * next - rows.s * beside;
    if (k + 1 < last) bulge = rows.s * e[k + 1], e[k + 1] *= rows.c;
    right.rotate(k, k + 1, columns);
    left.rotate(k, k + 1, rows);
  }
}

/// Divides by the power of two that brings the largest element near 1, and returns it; NaN if any is not finite.
inline double normalise(const Workspace& a) {
  const FactorLoops<double>& loops = table<FactorLoops<double>>();
  const double largest = std::abs(a.data[loops.find_pivot(a.data, a.rows * a.columns)]);
  if (!std::isfinite(largest)) return std::numeric_limits<double>::quiet_NaN();
  const double scale = largest == 0 ? 1 : std::ldexp(1.0, std::ilogb(largest));
  loops.divide(a.data, a.rows * a.columns, scale);
  return scale;
}

inline void fill_matrix(const Matrix<double>& matrix, double value) {
  for (Index row = 0; row < matrix.rows; ++row) std::fill_n(&matrix(row, 0), matrix.columns, value);
}

template <class Key>
std::vector<Index> order_by(Index count, const Key& key) {
  std::vector<Index> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), Index{0});
  std::ranges::sort(order, {}, [&](Index at) { return std::pair(key(at), at); });
  return order;
}

/// The sign of a row's largest element.
inline double leading_sign(const Matrix<double>& rows, Index row) {
  return std::copysign(1.0, rows(row, table<FactorLoops<double>>().find_pivot(&rows(row, 0), rows.columns)));
}

inline void copy_row(const Matrix<double>& from, Index from_row, double sign, const Matrix<double>& to, Index to_row) {
  for (Index at = 0; at < to.columns; ++at) to(to_row, at) = sign * from(from_row, at) + 0.0;
}

}  // namespace detail

TWILL_DECL void factor_qr(const Matrix<const double>& a, const Matrix<double>& q, const Matrix<double>& r,
                          Triangular triangular) {
  const Index count = std::min(a.rows, a.columns);
  const detail::Workspace columns(a.transposed());
  const Scratch<double> taus(count);
  const detail::Reflections reflections{columns, taus.data()};
  reflections.triangularise();
  copy_matrix<double>(columns.column_range(0, r.rows).transposed(), r);
  for (Index row = 0; row < r.rows; ++row) std::fill_n(r.data + row * r.row_stride, std::min(row, r.columns), 0.0);
  if (q.columns == 0) return;

  const detail::Workspace basis(q.columns, q.rows);
  basis.fill_identity();
  reflections.part(0, count).accumulate(basis);
  for (Index row = 0; row < std::min(count, a.rows - 1) && triangular == Triangular::reflected; ++row) {
    if (taus[row] != 0 || r(row, row) == 0) continue;
    detail::copy_row(r, row, -1, r, row);
    detail::copy_row(basis, row, -1, basis, row);
  }
  copy_matrix<double>(basis.transposed(), q);
}

TWILL_DECL void factor_symmetric(const Matrix<const double>& a, double* values, const Matrix<double>& vectors) {
  if (a.rows == 0) return;
  const detail::Workspace work(a);
  const double scale = detail::normalise(work);
  if (std::isnan(scale)) {
    for (const Matrix<double>& part : {vectors, {values, 1, a.rows}}) detail::fill_matrix(part, scale);
    return;
  }
  const detail::TwoDiagonals t(a.rows);
  const detail::Workspace found(a.rows, a.rows);
  detail::tridiagonalise(work, t, found);
  detail::Basis basis(found);
  detail::iterate("eigh", t, [&](Index first, Index last) { detail::tridiagonal_step(t, first, last, basis); });
  basis.finish();

  for (Index rank = 0; const Index at : detail::order_by(a.rows, [&](Index k) { return t.d[k]; })) {
    values[rank] = t.d[at] * scale;
    detail::copy_row(found, at, detail::leading_sign(found, at), work, rank++);
  }
  copy_matrix<double>(work.transposed(), vectors);
}

TWILL_DECL void factor_singular(const Matrix<const double>& a, const Matrix<double>& u, double* values,
                                const Matrix<double>& vt) {
  const Index size = a.columns;
  if (size == 0) return;
  if (a.rows > size) {
    const detail::Workspace q(a.rows, u.columns);
    const detail::Workspace r(size, size);
    factor_qr(a, q, r);
    const Matrix<double> inner = r.block(0, 0, u.columns, u.columns);
    factor_singular(r, inner, values, vt);
    return multiply<double>(q, inner, u);
  }
  const detail::Workspace work(a);
  const double scale = detail::normalise(work);
  if (std::isnan(scale)) {
    for (const Matrix<double>& part : {u, vt, {values, 1, size}}) detail::fill_matrix(part, scale);
    return;
  }
  const detail::TwoDiagonals b(size);
  const detail::Workspace lefts(u.columns, u.columns);
  const detail::Workspace rights(u.columns, u.columns);
  detail::bidiagonalise(work, b, lefts, rights);
  detail::Basis left(lefts);
  detail::Basis right(rights);
  detail::iterate("svd", b, [&](Index first, Index last) { detail::bidiagonal_step(b, first, last, left, right); });
  left.finish();
  right.finish();

  for (Index rank = 0; const Index at : detail::order_by(size, [&](Index k) { return -std::abs(b.d[k]); })) {
    *values++ = std::abs(b.d[at]) * scale;
    if (u.columns == 0) continue;
    const double sign = detail::leading_sign(rights, at);
    detail::copy_row(rights, at, sign, vt, rank);
    detail::copy_row(lefts, at, b.d[at] < 0 ? -sign : sign, work, rank++);
  }
  if (u.columns > 0) copy_matrix<double>(work.transposed(), u);
}

}  // namespace twill::kernels
