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
    const Index columns = rows.columns;
    for (const Rotation& rotation : rotations) {
      T* p = &rows(rotation.p, 0);
      T* q = &rows(rotation.q, 0);
      const auto c = static_cast<T>(rotation.c);
      const auto s = static_cast<T>(rotation.s);
      Index at = 0;
      for (; at + width <= columns; at += width) {
        const Batch x = Batch::load_unaligned(p + at);
        const Batch y = Batch::load_unaligned(q + at);
        xsimd::fma(Batch(c), x, s * y).store_unaligned(p + at);
        xsimd::fma(Batch(-s), x, c * y).store_unaligned(q + at);
      }
      for (; at < columns; ++at) std::tie(p[at], q[at]) = std::pair(c * p[at] + s * q[at], c * q[at] - s * p[at]);
    }
  }

 private:
  template <Index count>
  TWILL_INLINE static void substitute_batches(const Matrix<const T> t, Diagonal diagonal, T* b, Index stride) {
    for (Index row = 0; row < t.rows; ++row) {
      std::array<Batch, count> values;
      unroll<count>([&](Index at)
                        TWILL_UNROLLED { values[at] = Batch::load_unaligned(b + row * stride + at * width); });
      for (Index known = 0; known < row; ++known) {
        const Batch factor(-t(row, known));
        unroll<count>([&](Index at) TWILL_UNROLLED {
          values[at] = xsimd::fma(factor, Batch::load_unaligned(b + known * stride + at * width), values[at]);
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
          .rotate = Kernels::rotate};
}

}  // namespace twill::kernels
