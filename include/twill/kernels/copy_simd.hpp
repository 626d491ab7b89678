#pragma once

#include <cstring>

#include "twill/kernels/copy_loops.hpp"
#include "twill/kernels/lanes.hpp"

namespace twill::kernels {
namespace detail {

template <class Batch, class T>
void transpose_block(const T* from, Index from_stride, T* to, Index to_stride, Index rows, Index columns) {
  constexpr Index side = lanes<Batch>;
  if (rows < side || columns < side) {
    for (Index column = 0; column < columns; ++column) {
      for (Index row = 0; row < rows; ++row) {
        std::memcpy(to + column * to_stride + row, from + row * from_stride + column, sizeof(T));
      }
    }
    return;
  }
  // The last square in each direction overlaps the one before it.
  for (Index next_column = 0; next_column < columns; next_column += side) {
    const Index column = std::min(next_column, columns - side);
    for (Index next_row = 0; next_row < rows; next_row += side) {
      const Index row = std::min(next_row, rows - side);
      copy_square_transposed<Batch>(from + row * from_stride + column, from_stride, to + column * to_stride + row,
                                    to_stride);
    }
  }
}

}  // namespace detail

template <class T>
template <class Arch>
constexpr CopyLoops<T> CopyLoops<T>::build() {
  return {.transpose = detail::transpose_block<xsimd::batch<T, Arch>>};
}

}  // namespace twill::kernels
