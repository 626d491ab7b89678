// The family of vector loops behind products and convolutions.
//
// The result is computed in tiles that fit the registers. A tile broadcasts elements of the left factor, which may
// therefore lie anywhere, and loads rows of the right factor, which must be contiguous.
#pragma once

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/product.hpp"

namespace twill::kernels {

inline constexpr Index tile_rows = 6;

/// A right factor as strips, each one tile wide. Rows can be read up to the next whole batch.
template <class T>
struct Panels {
  const T* data;
  Index panel_stride;
  Index row_stride;
};

/// A left factor whose element `(i, j)` is `data[rows[i] + columns[j]]`, as the patches of an image are.
template <class T>
struct Patches {
  const T* data;
  const Index* rows;
  const Index* columns;
  Index depth;
};

template <class T>
struct ProductLoops {
  Index lanes;
  Index tile_columns;

  /// Copies `b` to `b.rows * round_up(b.columns, tile_columns)` elements, in the order in which tiles read it.
  Panels<T> (*pack)(const Matrix<const T>& b, T* packed);

  /// The product, for sums that are not empty and a `c` with contiguous rows.
  /// Patches come in whole tiles: `c.rows` is a multiple of `tile_rows`.
  void (*multiply_panels)(const Matrix<const T>& a, const Panels<T>& b, const Matrix<T>& c, Update update);
  void (*multiply_patches)(const Patches<T>& a, const Panels<T>& b, const Matrix<T>& c, Update update);

  /// `y = a x`, for contiguous rows of `a` and a contiguous `x`.
  void (*dot_rows)(const Matrix<const T>& a, const T* x, T* y, Index y_stride, Update update);

  /// `y = x b`, for contiguous rows of `b` and a contiguous `y`.
  void (*combine_rows)(const T* x, Index x_stride, const Matrix<const T>& b, T* y, Update update);

  template <class Arch>
  static constexpr ProductLoops build();
};

/// What an element of the destination becomes. It is not read if it is being assigned.
template <class T>
TWILL_INLINE void apply_update(T& target, T value, Update update) {
  target = update == Update::assign ? value : update == Update::add ? target + value : target - value;
}

}  // namespace twill::kernels
