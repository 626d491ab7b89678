#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "twill/kernels/factor_loops.hpp"
#include "twill/kernels/lanes.hpp"

namespace twill::kernels {
namespace detail {

template <class T, class Arch>
struct FactorKernels {
  using Batch = xsimd::batch<T, Arch>;
  static constexpr Index width = lanes<Batch>;

  static void substitute(const Matrix<const T>& t, Diagonal diagonal, const Matrix<T>& b) {
    Index column = 0;
    for (; column + 4 * width <= b.columns; column += 4 * width)
      substitute_batches<4>(t, diagonal, b.data + column, b.row_stride);
    for (; column + width <= b.columns; column += width)
      substitute_batches<1>(t, diagonal, b.data + column, b.row_stride);
    for (Index row = 0; row < b.rows; ++row) {
      for (Index at = column; at < b.columns; ++at) {
        T value = b(row, at);
        for (Index known = 0; known < row; ++known) value -= t(row, known) * b(known, at);
        b(row, at) = diagonal == Diagonal::unit ? value : value / t(row, row);
      }
    }
  }

  static Index find_pivot(const T* values, Index count) {
    Index chosen = 0;
    T largest = 0;
    for (Index at = 0; at < count; ++at) {
      while (at + width < count && xsimd::all(xsimd::abs(Batch::load_unaligned(values + at)) <= Batch(largest)))
        at += width;
      if (std::isnan(values[at])) return at;
      if (std::abs(values[at]) > largest) largest = std::abs(values[chosen = at]);
    }
    return chosen;
  }

  static void divide(T* values, Index count, T divisor) {
    Index at = 0;
    for (; at + width <= count; at += width)
      (Batch::load_unaligned(values + at) / Batch(divisor)).store_unaligned(values + at);
    for (; at < count; ++at) values[at] /= divisor;
  }

  static void rotate(std::span<const Rotation> rotations, const Matrix<T>& rows) {
    if (rotations.empty()) return;
    Index column = 0;
    for (; column + 4 * width <= rows.columns; column += 4 * width)
      rotate_batches<4>(rotations, rows.data + column, rows.row_stride);
    for (; column + width <= rows.columns; column += width)
      rotate_batches<1>(rotations, rows.data + column, rows.row_stride);
    if (column == rows.columns) return;
    for (const Rotation& rotation : rotations)
      rotate_unfused(rotation, rows.column_range(column, rows.columns - column));
  }

  static void rotate_unfused(const Rotation& rotation, const Matrix<T>& rows) {
    T *first = &rows(rotation.p, 0), *second = &rows(rotation.q, 0);
    const auto c = static_cast<T>(rotation.c), s = static_cast<T>(rotation.s);
    const Index columns = rows.columns;
    Index at = 0;
    for (; at + width <= columns; at += width) {
      const Batch x = Batch::load_unaligned(first + at), y = Batch::load_unaligned(second + at);
      (c * x + s * y).store_unaligned(first + at);
      (c * y - s * x).store_unaligned(second + at);
    }
    for (; at < columns; ++at) {
      const T x = std::exchange(first[at], c * first[at] + s * second[at]);
      second[at] = c * second[at] - s * x;
    }
  }

 private:
  /// Most rotations start from the row on which the one before ended, so that row stays in registers.
  template <Index count>
  static void rotate_batches(std::span<const Rotation> rotations, T* rows, Index stride) {
    std::array<Batch, count> held;
    Index held_row = rotations.front().p;
    const auto load = [&]() TWILL_UNROLLED {
      unroll<count>([&](Index at)
                        TWILL_UNROLLED { held[at] = Batch::load_unaligned(rows + held_row * stride + at * width); });
    };
    const auto store = [&]() TWILL_UNROLLED {
      unroll<count>([&](Index at) TWILL_UNROLLED { held[at].store_unaligned(rows + held_row * stride + at * width); });
    };
    load();
    for (const Rotation rotation : rotations) {
      if (rotation.p != held_row) store(), held_row = rotation.p, load();
      const Batch c(static_cast<T>(rotation.c));
      const Batch s(static_cast<T>(rotation.s));
      unroll<count>([&](Index at) TWILL_UNROLLED {
        const Batch other = Batch::load_unaligned(rows + rotation.q * stride + at * width);
        batch_fma(c, held[at], s * other).store_unaligned(rows + rotation.p * stride + at * width);
        held[at] = batch_fma(-s, held[at], c * other);
      });
      held_row = rotation.q;
    }
    store();
  }

  template <Index count>
  TWILL_INLINE static void substitute_batches(const Matrix<const T> t, Diagonal diagonal, T* b, Index stride) {
    for (Index row = 0; row < t.rows; ++row) {
      std::array<Batch, count> values;
      unroll<count>([&](Index at)
                        TWILL_UNROLLED { values[at] = Batch::load_unaligned(b + row * stride + at * width); });
      for (Index known = 0; known < row; ++known) {
        const Batch factor(-t(row, known));
        unroll<count>([&](Index at) TWILL_UNROLLED {
          values[at] = batch_fma(factor, Batch::load_unaligned(b + known * stride + at * width), values[at]);
        });
      }
      unroll<count>([&](Index at) TWILL_UNROLLED {
        (diagonal == Diagonal::unit ? values[at] : values[at] / Batch(t(row, row)))
            .store_unaligned(b + row * stride + at * width);
      });
    }
  }
};

}  // namespace detail

template <class T>
template <class Arch>
constexpr FactorLoops<T> FactorLoops<T>::build() {
  using Kernels = detail::FactorKernels<T, Arch>;
  return {.substitute = Kernels::substitute,
          .find_pivot = Kernels::find_pivot,
          .divide = Kernels::divide,
          .rotate = Kernels::rotate,
          .rotate_unfused = Kernels::rotate_unfused};
}

}  // namespace twill::kernels
