#pragma once

#include <algorithm>
#include <array>

#include "twill/kernels/lanes.hpp"
#include "twill/kernels/product_loops.hpp"

namespace twill::kernels {
namespace detail {

template <class T, class Arch>
struct ProductKernels {
  using Batch = xsimd::batch<T, Arch>;
  static constexpr Index width = lanes<Batch>;

  /// A tile's sums take 12 of 16 registers, or 24 of 32.
  static constexpr Index tile_batches = target_isa == Isa::avx512 || target_isa == Isa::neon ? 4 : 2;
  static constexpr Index tile_columns = tile_batches * width;

  static Panels<T> pack(const Matrix<const T>& b, T* packed) {
    const Index panel_stride = b.rows * tile_columns;
    const auto place = [&](Index row, Index column) {
      return packed + column / tile_columns * panel_stride + row * tile_columns + column % tile_columns;
    };
    Index whole_rows = 0;
    const Index whole_columns = b.columns / width * width;
    if (b.column_stride == 1) {
      whole_rows = b.rows;
      pack_rows(b, whole_columns, packed);
    } else if (b.row_stride == 1) {
      whole_rows = b.rows / width * width;
      for (Index column = 0; column < whole_columns; column += width) {
        for (Index row = 0; row < whole_rows; row += width) {
          copy_square_transposed<Batch>(&b(row, column), b.column_stride, place(row, column), tile_columns);
        }
      }
    }
    for (Index column = whole_rows < b.rows ? 0 : whole_columns; column < b.columns; column += width) {
      const Index first = column < whole_columns ? whole_rows : 0;
      pack_lane_by_lane(b.block(first, column, b.rows - first, std::min(width, b.columns - column)),
                        place(first, column));
    }
    return {packed, panel_stride, tile_columns};
  }

  static void multiply_panels(const Matrix<const T>& a, const Panels<T>& b, const Matrix<T>& c, Update update) {
    for (Index row = 0, height = 0; row < c.rows; row += height) {
      // A strip of one or two rows has too few sums to hide their latency, so the last two strips share what is left.
      const Index rest = c.rows - row;
      height = rest <= tile_rows ? rest : std::min(tile_rows, rest - 4 + (rest == tile_rows + 1));
      const Strided left{&a(row, 0), a.row_stride, a.column_stride, a.columns};
      unroll<tile_rows>([&](auto index) TWILL_UNROLLED {
        if (height == index + 1) multiply_strip<index + 1>(left, b, &c(row, 0), c.row_stride, c.columns, update);
      });
    }
  }

  static void multiply_patches(const Patches<T>& a, const Panels<T>& b, const Matrix<T>& c, Update update) {
    for (Index row = 0; row < c.rows; row += tile_rows) {
      const Patches<T> left{a.data, a.rows + row, a.columns, a.depth};
      multiply_strip<tile_rows>(left, b, &c(row, 0), c.row_stride, c.columns, update);
    }
  }

  static void dot_rows(const Matrix<const T>& a, const T* x, T* y, Index y_stride, Update update) {
    Index row = 0;
    for (; row + width <= a.rows; row += width) dot_group(a, row, x, y + row * y_stride, y_stride, update);
    for (; row < a.rows; ++row) apply_update(y[row * y_stride], dot(&a(row, 0), x, a.columns), update);
  }

  static void combine_rows(const T* x, Index x_stride, const Matrix<const T>& b, T* y, Update update) {
    const T sign = update == Update::subtract ? -1 : 1;
    if (update == Update::assign) std::fill_n(y, b.columns, T{0});
    Index row = 0;
    for (; row + 8 <= b.rows; row += 8) add_rows<8>(x + row * x_stride, x_stride, sign, b.row_range(row, 8), y);
    for (; row < b.rows; ++row) add_rows<1>(x + row * x_stride, x_stride, sign, b.row_range(row, 1), y);
  }

 private:
  struct Strided {
    const T* data;
    Index row_stride;
    Index column_stride;
    Index depth;
  };

  TWILL_INLINE static const T* row_start(const Strided& a, Index row) { return a.data + row * a.row_stride; }
  TWILL_INLINE static const T* row_start(const Patches<T>& a, Index row) { return a.data + a.rows[row]; }
  TWILL_INLINE static Index column_offset(const Strided& a, Index column) { return column * a.column_stride; }
  TWILL_INLINE static Index column_offset(const Patches<T>& a, Index column) { return a.columns[column]; }

  /// Goes a few rows at a time, so that both the reads and the writes come in runs.
  static void pack_rows(const Matrix<const T> b, Index columns, T* packed) {
    for (Index first = 0; first < b.rows; first += 8) {
      const Index last = std::min(first + 8, b.rows);
      for (Index column = 0; column < columns; column += tile_columns) {
        T* panel = packed + column * b.rows;
        for (Index row = first; row < last; ++row) {
          const T* from = b.data + row * b.row_stride + column;
          unroll<tile_batches>([&](Index batch) TWILL_UNROLLED {
            if (column + batch * width >= columns) return;
            Batch::load_unaligned(from + batch * width).store_unaligned(panel + row * tile_columns + batch * width);
          });
        }
      }
    }
  }

  static void pack_lane_by_lane(const Matrix<const T> b, T* packed) {
    for (Index row = 0; row < b.rows; ++row, packed += tile_columns) {
      Batch(T{0}).store_unaligned(packed);
      unroll<width>([&](Index lane) TWILL_UNROLLED {
        if (lane < b.columns) packed[lane] = b(row, lane);
      });
    }
  }

  /// One row of tiles. The left factor's part stays in the first-level cache while the panels stream past it.
  template <Index height, class Left>
  [[gnu::noinline]] static void multiply_strip(const Left& left, const Panels<T>& right, T* c, Index c_stride,
                                               Index columns, Update update) {
    const Left a = left;  // Copies, which no store to the result can be suspected of changing.
    const Panels<T> b = right;
    const T* panel = b.data;
    for (; columns >= tile_columns; columns -= tile_columns, c += tile_columns, panel += b.panel_stride) {
      store_tile<height, tile_batches>(sum_tile<height, tile_batches>(a, panel, b.row_stride, c, c_stride), c, c_stride,
                                       update);
    }
    if (columns == 0) return;

    std::array<T, height * tile_columns> edge;
    unroll<tile_batches>([&](auto index) TWILL_UNROLLED {
      if (divide_up(columns, width) != index + 1) return;
      store_tile<height, index + 1>(sum_tile<height, index + 1>(a, panel, b.row_stride, c, c_stride), edge.data(),
                                    tile_columns, Update::assign);
    });
    update_edge({edge.data(), height, columns, tile_columns}, c, c_stride, update);
  }

  template <Index height, Index batches, class Left>
  TWILL_INLINE static auto sum_tile(const Left a, const T* panel, Index panel_step, const T* c, Index c_stride) {
    std::array<const T*, height> rows;
    std::array<Batch, height * batches> sums;
    unroll<height * batches>([&](Index index) TWILL_UNROLLED { sums[index] = Batch(T{0}); });
    unroll<height>([&](Index row) TWILL_UNROLLED { rows[row] = row_start(a, row); });
    for (Index row = 0; row < height && a.depth >= 32; ++row)
      __builtin_prefetch(c + row * c_stride + batches * width - 1, 1);
    if (a.depth <= 0) __builtin_unreachable();
    for (Index step = 0; step < a.depth; ++step, panel += panel_step) {
      const Index offset = column_offset(a, step);
      std::array<Batch, batches> right;
      unroll<batches>([&](Index batch) TWILL_UNROLLED { right[batch] = Batch::load_unaligned(panel + batch * width); });
      unroll<height * batches>([&](Index index) TWILL_UNROLLED {
        sums[index] = batch_fma(Batch(rows[index / batches][offset]), right[index % batches], sums[index]);
      });
    }
    return sums;
  }

  TWILL_INLINE static void store_updated(T* target, Batch value, Update update) {
    if (update == Update::add) value = Batch::load_unaligned(target) + value;
    if (update == Update::subtract) value = Batch::load_unaligned(target) - value;
    value.store_unaligned(target);
  }

  template <Index height, Index batches>
  TWILL_INLINE static void store_tile(const std::array<Batch, height * batches>& sums, T* c, Index c_stride,
                                      Update update) {
    const auto store_all = [&](Update known) TWILL_UNROLLED {
      unroll<height * batches>([&](Index index) TWILL_UNROLLED {
        store_updated(c + index / batches * c_stride + index % batches * width, sums[index], known);
      });
    };
    if (update == Update::assign) return store_all(Update::assign);
    update == Update::add ? store_all(Update::add) : store_all(Update::subtract);
  }

  [[gnu::noinline]] static void update_edge(const Matrix<const T>& edge, T* c, Index c_stride, Update update) {
    for (Index row = 0; row < edge.rows; ++row, c += c_stride) {
      const T* from = edge.data + row * tile_columns;
      Index column = 0;
      for (; column + width <= edge.columns; column += width) {
        store_updated(c + column, Batch::load_unaligned(from + column), update);
      }
      for (; column < edge.columns; ++column) apply_update(c[column], from[column], update);
    }
  }

  static T dot(const T* a, const T* x, Index length) {
    std::array<Batch, 4> sums;
    sums.fill(Batch(T{0}));
    const auto add = [&](Index sum, Index at) TWILL_UNROLLED {
      sums[sum] = batch_fma(Batch::load_unaligned(a + at), Batch::load_unaligned(x + at), sums[sum]);
    };
    Index at = 0;
    for (; at + 4 * width <= length; at += 4 * width) {
      unroll<4>([&](Index sum) TWILL_UNROLLED { add(sum, at + sum * width); });
    }
    for (; at + width <= length; at += width) add(0, at);
    T total = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; at < length; ++at) total += a[at] * x[at];
    return total;
  }

  /// As many rows as a batch has lanes share each load of `x`, and one transposition adds up all their lanes.
  TWILL_INLINE static void dot_group(const Matrix<const T>& a, Index first, const T* x, T* y, Index y_stride,
                                     Update update) {
    const T* rows = &a(first, 0);
    std::array<Batch, width> sums;
    unroll<width>([&](Index row) TWILL_UNROLLED { sums[row] = Batch(T{0}); });
    Index at = 0;
    for (; at + width <= a.columns; at += width) {
      const Batch factor = Batch::load_unaligned(x + at);
      unroll<width>([&](Index row) TWILL_UNROLLED {
        sums[row] = batch_fma(Batch::load_unaligned(rows + row * a.row_stride + at), factor, sums[row]);
      });
    }
    transpose_square(sums);
    unroll<width - 1>([&](Index row) TWILL_UNROLLED { sums[0] += sums[row + 1]; });
    if (at == a.columns && y_stride == 1) return store_updated(y, sums[0], update);

    std::array<T, width> totals;
    sums[0].store_unaligned(totals.data());
    for (Index row = 0; row < width; ++row) {
      T total = totals[row];
      for (Index rest = at; rest < a.columns; ++rest) total += rows[row * a.row_stride + rest] * x[rest];
      apply_update(y[row * y_stride], total, update);
    }
  }

  template <Index count>
  TWILL_INLINE static void add_rows(const T* x, Index x_stride, T sign, const Matrix<const T> b, T* y) {
    std::array<T, count> weights;
    unroll<count>([&](Index row) TWILL_UNROLLED { weights[row] = sign * x[row * x_stride]; });
    const auto weighted = [&](auto load) TWILL_UNROLLED {
      using Value = decltype(load(0));
      Value sum = Value(weights[0]) * load(0);
      unroll<count - 1>([&](Index row)
                            TWILL_UNROLLED { sum = multiply_add(Value(weights[row + 1]), load(row + 1), sum); });
      return sum;
    };
    Index at = 0;
    for (; at + width <= b.columns; at += width) {
      const auto load = [&](Index row)
                            TWILL_UNROLLED { return Batch::load_unaligned(b.data + row * b.row_stride + at); };
      store_updated(y + at, weighted(load), Update::add);
    }
    for (; at < b.columns; ++at)
      y[at] += weighted([&](Index row) TWILL_UNROLLED { return b.data[row * b.row_stride + at]; });
  }

  TWILL_INLINE static Batch multiply_add(Batch a, Batch b, Batch c) { return batch_fma(a, b, c); }
  TWILL_INLINE static T multiply_add(T a, T b, T c) { return a * b + c; }
};

}  // namespace detail

template <class T>
template <class Arch>
constexpr ProductLoops<T> ProductLoops<T>::build() {
  using Kernels = detail::ProductKernels<T, Arch>;
  return {
      .lanes = Kernels::width,
      .tile_columns = Kernels::tile_columns,
      .pack = Kernels::pack,
      .multiply_panels = Kernels::multiply_panels,
      .multiply_patches = Kernels::multiply_patches,
      .dot_rows = Kernels::dot_rows,
      .combine_rows = Kernels::combine_rows,
  };
}

}  // namespace twill::kernels
