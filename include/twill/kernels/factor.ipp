// Each factorisation halves its matrix until it is small, so that nearly all of its work is in products.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "twill/kernels/factor.hpp"
#include "twill/kernels/factor_loops.hpp"
#include "twill/kernels/product.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::kernels {
namespace detail {

/// The size below which halving stops.
inline constexpr Index smallest_block = 16;

constexpr Index first_half(Index size) { return round_up(size / 2, smallest_block); }

template <class T>
Matrix<T> upside_down(const Matrix<T>& m) {
  return {&m(m.rows - 1, 0), m.rows, m.columns, -m.row_stride, m.column_stride};
}

template <class T>
void solve_by_halves(const Matrix<const T>& t, Triangle triangle, Diagonal diagonal, const Matrix<T>& b) {
  const bool lower = triangle == Triangle::lower;
  if (t.rows <= smallest_block) {  // An upper triangle is a lower one, read from its far corner.
    const Matrix<const T> mirrored = upside_down(upside_down(t).transposed()).transposed();
    return table<FactorLoops<T>>().substitute(lower ? t : mirrored, diagonal, lower ? b : upside_down(b));
  }
  const Index size = first_half(t.rows);
  const Index rest = t.rows - size;
  const Index first = lower ? 0 : rest;
  const Index second = lower ? size : 0;
  solve_by_halves(t.block(first, first, size, size), triangle, diagonal, b.row_range(first, size));
  multiply<T>(t.block(second, first, rest, size), b.row_range(first, size), b.row_range(second, rest),
              Update::subtract);
  solve_by_halves(t.block(second, second, rest, rest), triangle, diagonal, b.row_range(second, rest));
}

template <class T>
class LuFactoriser {
 public:
  LuFactoriser(const Matrix<T>& a, Index* order) : a_(a), order_(order) {}

  /// Factors `count` columns, from the diagonal down. Rows are exchanged whole.
  void factor(Index first, Index count) {
    if (count <= smallest_block) return a_.rows <= smallest_block ? eliminate() : factor_panel(first, count);
    const Index size = first_half(count);
    const Index middle = first + size;
    const Index below = a_.rows - middle;
    const Matrix<T> right = a_.block(first, middle, size, count - size);
    factor(first, size);
    solve_triangular<T>(a_.block(first, first, size, size), Triangle::lower, Diagonal::unit, right);
    multiply<T>(a_.block(middle, first, below, size), right, a_.block(middle, middle, below, count - size),
                Update::subtract);
    factor(middle, count - size);
  }

  int sign() const { return sign_; }

 private:
  void note_exchange(Index first, Index second) {
    std::swap(order_[first], order_[second]);
    if (first != second) sign_ = -sign_;
  }

  /// Exchanges each row from `first` on with its pivot's.
  void exchange_rows(Index first, std::span<const Index> pivots) const {
    constexpr Index band = 256;
    parallel_chunks(a_.columns, band, [&](Index begin, Index end) {
      std::array<T, band> held;
      for (Index row = first; const Index pivot : pivots) {
        if (pivot != row) {
          std::copy_n(&a_(row, begin), end - begin, held.data());
          std::copy_n(&a_(pivot, begin), end - begin, &a_(row, begin));
          std::copy_n(held.data(), end - begin, &a_(pivot, begin));
        }
        ++row;
      }
    });
  }

  /// Plain elimination, for a whole small matrix.
  void eliminate() {
    for (Index step = 0; step + 1 < a_.rows; ++step) {
      Index pivot = step;
      for (Index row = step + 1; row < a_.rows; ++row) {
        if (std::abs(a_(row, step)) > std::abs(a_(pivot, step)) || std::isnan(a_(row, step))) pivot = row;
      }
      note_exchange(step, pivot);
      for (Index column = 0; column < a_.columns; ++column) std::swap(a_(step, column), a_(pivot, column));
      for (Index row = step + 1; row < a_.rows && a_(step, step) != 0; ++row) {
        const T factor = a_(row, step) /= a_(step, step);
        for (Index column = step + 1; column < a_.columns; ++column) a_(row, column) -= factor * a_(step, column);
      }
    }
  }

  /// Works on a copy whose columns are contiguous, and brings each up to date only when its turn comes.
  void factor_panel(Index first, Index count) {
    const FactorLoops<T>& loops = table<FactorLoops<T>>();
    const Index height = a_.rows - first;
    std::array<Index, smallest_block> pivots{};
    const Scratch<T> copy(count * height);
    const Matrix<T> panel{copy.data(), height, count, 1, height};
    copy_matrix<T>(a_.block(first, first, height, count), panel);
    for (Index step = 0; step < count; ++step) {
      const Matrix<T> above = panel.block(0, step, step, 1);
      const Matrix<T> below = panel.block(step, step, height - step, 1);
      loops.substitute(panel.block(0, 0, step, step), Diagonal::unit, above);
      multiply<T>(panel.block(step, 0, height - step, step), above, below, Update::subtract);

      const Index pivot = step + loops.find_pivot(below.data, below.rows);
      for (Index column = 0; column < count; ++column) std::swap(panel(step, column), panel(pivot, column));
      note_exchange(first + step, pivots[step] = first + pivot);
      if (below(0, 0) != 0) loops.divide(below.data + 1, below.rows - 1, below(0, 0));
    }
    exchange_rows(first, std::span(pivots).first(static_cast<std::size_t>(count)));
    copy_matrix<T>(panel, a_.block(first, first, height, count));
  }

  Matrix<T> a_;
  Index* order_;
  int sign_ = 1;
};

/// `c -= uᵀ u` on and above the diagonal, and in a few places below it.
template <class T>
void subtract_gram(const Matrix<const T>& u, const Matrix<T>& c) {
  constexpr Index band = 48;
  parallel_chunks(c.columns, band, [&](Index begin, Index end) {
    multiply<T>(u.column_range(0, end).transposed(), u.column_range(begin, end - begin),
                c.block(0, begin, end, end - begin), Update::subtract);
  });
}

template <class T>
bool factor_small_cholesky(const Matrix<T>& a) {
  for (Index step = 0; step < a.rows; ++step) {
    if (a(step, step) <= 0) return false;
    const T root = a(step, step) = std::sqrt(a(step, step));
    for (Index column = step + 1; column < a.columns; ++column) a(step, column) /= root;
    for (Index row = step + 1; row < a.rows; ++row) {
      for (Index column = row; column < a.columns; ++column) a(row, column) -= a(step, row) * a(step, column);
    }
  }
  return true;
}

/// Replaces the upper triangle by the `U` of `Uᵀ U`, whose products run along rows.
template <class T>
bool factor_upper_cholesky(const Matrix<T>& a) {
  if (a.rows <= smallest_block) return factor_small_cholesky(a);
  const Index size = first_half(a.rows);
  const Index rest = a.rows - size;
  const Matrix<T> corner = a.block(0, 0, size, size);
  const Matrix<T> right = a.block(0, size, size, rest);
  if (!factor_upper_cholesky(corner)) return false;
  solve_triangular<T>(corner.transposed(), Triangle::lower, Diagonal::stored, right);
  subtract_gram<T>(right, a.block(size, size, rest, rest));
  return factor_upper_cholesky(a.block(size, size, rest, rest));
}

/// The rows that are mirrored at a time.
inline constexpr Index mirror_band = 64;

/// Writes the upper triangle of the symmetric part of `a`, and zeros under the blocks on its diagonal.
template <class T>
void load_symmetric_part(const Matrix<const T>& a, const Matrix<T>& u) {
  parallel_chunks(u.rows, mirror_band, [&](Index begin, Index end) {
    const auto part = [&](const auto& m) { return m.block(begin, begin, end - begin, u.columns - begin); };
    copy_matrix<T>(part(a.transposed()), part(u));
    for (Index row = begin; row < end; ++row) {
      std::fill_n(&u(row, 0), begin, T{0});
      for (Index column = row; column < u.columns; ++column) u(row, column) += (a(row, column) - u(row, column)) / 2;
    }
  });
}

/// Moves the upper triangle to the lower, and leaves zeros.
template <class T>
void transpose_upper(const Matrix<T>& u) {
  parallel_chunks(u.rows, mirror_band, [&](Index begin, Index end) {
    const auto beside = [&](const Matrix<T>& m) { return m.block(begin, end, end - begin, u.columns - end); };
    copy_matrix<T>(beside(u), beside(u.transposed()));
    for (Index row = begin; row < end; ++row) {
      for (Index column = row + 1; column < end; ++column) u(column, row) = u(row, column);
      std::fill(&u(row, row) + 1, &u(row, 0) + u.columns, T{0});
    }
  });
}

}  // namespace detail

template <class T>
void solve_triangular(const Matrix<const T>& t, Triangle triangle, Diagonal diagonal, const Matrix<T>& b) {
  if (b.rows == 0) return;
  const bool is_small = b.rows * b.rows * b.columns < 1 << 17;
  const Index band = is_small ? b.columns : even_piece(b.columns, std::clamp<Index>(b.columns / 2 + 1, 32, 128), 16);
  parallel_chunks(b.columns, band, [&](Index begin, Index end) {
    detail::solve_by_halves(t, triangle, diagonal, b.column_range(begin, end - begin));
  });
}

template <class T>
int factor_lu(const Matrix<T>& a, Index* order) {
  std::iota(order, order + a.rows, Index{0});
  detail::LuFactoriser<T> factoriser(a, order);
  factoriser.factor(0, a.columns);
  return factoriser.sign();
}

/// A pivot is compared with the terms that were subtracted to make it, which scaling a row or column does not affect.
template <class T>
bool has_lost_pivot(const Matrix<const T>& factors) {
  const double tolerance =
      32 * std::max<double>(std::numeric_limits<T>::epsilon(), static_cast<double>(factors.rows) * 0x1p-52);
  std::atomic<bool> lost = false;
  parallel_chunks(factors.rows, 64, [&](Index begin, Index end) {
    for (Index step = begin; step < end; ++step) {
      double terms = 0;
      for (Index earlier = 0; earlier < step; ++earlier)
        terms += std::abs(factors(step, earlier) * factors(earlier, step));
      if (std::abs(factors(step, step)) <= tolerance * terms && std::isfinite(terms)) lost = true;
    }
  });
  return lost;
}

template <class T>
bool factor_cholesky(const Matrix<const T>& a, const Matrix<T>& l) {
  detail::load_symmetric_part(a, l);
  if (!detail::factor_upper_cholesky(l)) return false;
  detail::transpose_upper(l);
  return true;
}

}  // namespace twill::kernels
