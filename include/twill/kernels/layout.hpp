// How kernels are told where elements lie. Lengths and strides count elements.
#pragma once

#include <cstdint>

namespace twill::kernels {

using Index = std::int64_t;

/// A row-major block `[outer, length, inner]`. Its runs lie along the middle axis.
struct Runs {
  Index outer = 1;
  Index length = 0;
  Index inner = 1;

  Index count() const { return outer * inner; }
  Index elements() const { return outer * length * inner; }

  /// The offset of a run's first element. Its others follow at steps of `inner`.
  Index start(Index run) const { return inner == 1 ? run * length : run / inner * length * inner + run % inner; }
};

/// A borrowed matrix with any strides.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = columns;
  Index column_stride = 1;

  T& operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }
  operator Matrix<const T>() const { return {data, rows, columns, row_stride, column_stride}; }

  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }

  Matrix block(Index row, Index column, Index height, Index width) const {
    return {data + row * row_stride + column * column_stride, height, width, row_stride, column_stride};
  }

  Matrix row_range(Index first, Index count) const { return block(first, 0, count, columns); }
  Matrix column_range(Index first, Index count) const { return block(0, first, rows, count); }
};

constexpr Index divide_up(Index size, Index step) { return (size + step - 1) / step; }
constexpr Index round_up(Index size, Index step) { return divide_up(size, step) * step; }

/// The size of equal pieces of `size`, each a multiple of `unit` and at most about `most`.
constexpr Index even_piece(Index size, Index most, Index unit = 1) {
  return size <= most ? round_up(size, unit) : round_up(divide_up(size, divide_up(size, most)), unit);
}

}  // namespace twill::kernels
