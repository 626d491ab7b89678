// Chooses a product's path by its shape, cuts it into blocks that fit the caches, and shares them among threads.
#pragma once

#include <algorithm>
#include <array>

#include "twill/kernels/copy.hpp"
#include "twill/kernels/copy_loops.hpp"
#include "twill/kernels/product.hpp"
#include "twill/kernels/product_loops.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::kernels {
namespace detail {

/// The multiply-adds of tiles that pay for handing a task to another thread.
template <class T>
inline constexpr Index product_task_work = (1 << 21) / sizeof(T);

/// Storing an element of the result costs about as much as this many of them.
inline constexpr Index store_work = 6;

/// The elements of a matrix, where it meets a vector, that pay for a task.
inline constexpr Index matvec_task_work = 1 << 15;

template <class T>
struct Product {
  Matrix<const T> a;
  Matrix<const T> b;
  Matrix<T> c;
  Update update;

  /// A strip of the left factor takes 12 KB of the first-level cache, and a block of the right 256 KB of the second.
  static constexpr Index block_depth = 2048 / sizeof(T);
  static constexpr Index block_elements = 262144 / sizeof(T);

  Index rows() const { return c.rows; }
  Index columns() const { return c.columns; }
  Index depth() const { return a.columns; }

  Product transposed() const { return {b.transposed(), a.transposed(), c.transposed(), update}; }
  Product row_range(Index begin, Index end) const {
    return {a.row_range(begin, end - begin), b, c.row_range(begin, end - begin), update};
  }
  Product column_range(Index begin, Index end) const {
    return {a, b.column_range(begin, end - begin), c.column_range(begin, end - begin), update};
  }

  /// Some of the terms of each sum. Later terms add to what the first ones assigned.
  Product depth_range(Index begin, Index end) const {
    const Update next = begin > 0 && update == Update::assign ? Update::add : update;
    return {a.column_range(begin, end - begin), b.row_range(begin, end - begin), c, next};
  }
};

/// For so few elements that choosing a better path would take longer.
template <Index depth, class T>
void multiply_elementwise(const Product<T>& product) {
  const auto [a, b, c, update] = product;
  for (Index row = 0; row < c.rows; ++row) {
    for (Index column = 0; column < c.columns; ++column) {
      T sum = 0;
#pragma GCC unroll 4
      for (Index step = 0; step < depth; ++step) sum += a(row, step) * b(step, column);
      apply_update(c(row, column), sum, update);
    }
  }
}

/// For a few columns, and contiguous rows of `a`.
template <class T>
void multiply_by_dots(const Product<T>& p) {
  if (p.b.row_stride != 1) {
    const Scratch<T> copy(p.depth() * p.columns());
    const Matrix<T> columns{copy.data(), p.depth(), p.columns(), 1, p.depth()};
    copy_matrix<T>(p.b, columns);
    return multiply_by_dots<T>({p.a, columns, p.c, p.update});
  }
  const auto dot_rows = table<ProductLoops<T>>().dot_rows;
  const Index grain =
      p.rows() * p.depth() <= matvec_task_work ? p.rows() : round_up(divide_up(matvec_task_work, p.depth()), 16);
  parallel_chunks(p.rows(), grain, [&](Index begin, Index end) {
    for (Index column = 0; column < p.columns(); ++column) {
      dot_rows(p.a.row_range(begin, end - begin), &p.b(0, column), &p.c(begin, column), p.c.row_stride, p.update);
    }
  });
}

/// For one row, and contiguous rows of `b` and `c`.
template <class T>
void multiply_by_combining(const Product<T>& p) {
  const auto combine_rows = table<ProductLoops<T>>().combine_rows;
  parallel_chunks(p.columns(), even_piece(p.columns(), 2048, 16), [&](Index begin, Index end) {
    combine_rows(p.a.data, p.a.column_stride, p.b.column_range(begin, end - begin), p.c.data + begin, p.update);
  });
}

template <class T>
Panels<T> panels_in_place(const ProductLoops<T>& loops, const Matrix<const T>& b) {
  return {b.data, loops.tile_columns, b.row_stride};
}

/// A strip of a left factor that is stored by columns has each step in another cache line, so it is copied together.
template <class T>
void multiply_gathering_strips(const ProductLoops<T>& loops, const Product<T>& p, const Panels<T>& panels) {
  constexpr Index band_rows = 4 * tile_rows;
  const Scratch<T> band(band_rows * p.depth());
  for (Index row = 0; row < p.rows(); row += band_rows) {
    const Index height = std::min(band_rows, p.rows() - row);
    table<CopyLoops<T>>().transpose(&p.a(row, 0), p.a.column_stride, band.data(), p.depth(), p.depth(), height);
    loops.multiply_panels({band.data(), height, p.depth()}, panels, p.c.row_range(row, height), p.update);
  }
}

template <class T>
void multiply_packed(const ProductLoops<T>& loops, const Product<T>& p, Index step) {
  const Scratch<T> packed(step * round_up(p.columns(), loops.tile_columns));
  const bool scattered = p.a.row_stride == 1 && p.a.column_stride >= 64 && p.columns() > 2 * loops.tile_columns;
  for (Index begin = 0; begin < p.depth(); begin += step) {
    const Product<T> part = p.depth_range(begin, std::min(begin + step, p.depth()));
    const Panels<T> panels = loops.pack(part.b, packed.data());
    scattered ? multiply_gathering_strips(loops, part, panels)
              : loops.multiply_panels(part.a, panels, part.c, part.update);
  }
}

/// Packing does not pay for one strip: it reads the right factor where it lies, a few rows at a time.
template <class T>
void multiply_unpacked(const ProductLoops<T>& loops, const Product<T>& p, Index step) {
  const Index whole = p.columns() & -loops.lanes;
  for (Index begin = 0; begin < p.depth(); begin += step) {
    const Product<T> part = p.depth_range(begin, std::min(begin + step, p.depth()));
    loops.multiply_panels(part.a, panels_in_place(loops, part.b), part.c.column_range(0, whole), part.update);
  }
  if (whole < p.columns())
    multiply_packed(loops, p.column_range(whole, p.columns()), even_piece(p.depth(), p.block_depth));
}

struct Blocking {
  Index height;
  Index width;
};

/// Blocks are as large as the cache allows, and then cut across their longer side until every thread has its share.
/// Shallow products are cut between rows, as the operations around them are. Where they end does not change any
/// element's sum.
template <class T>
Blocking choose_blocks(const Product<T>& p, Index step, Index tile_columns) {
  const double work = static_cast<double>(p.rows() * p.columns()) * static_cast<double>(p.depth() + store_work);
  const auto worthwhile = static_cast<Index>(std::min(work / product_task_work<T>, 1e6));
  const Index threads = std::clamp<Index>(worthwhile, 1, thread_count());
  const Index wanted = threads == 1 ? 1 : threads * std::clamp<Index>(worthwhile / threads / 64, 1, 8);

  Index down = 1;
  Index across = divide_up(p.columns(), std::min<Index>(p.block_elements / step, 2048));
  while (down * across < wanted || (down * across % threads != 0 && down * across < 4 * threads)) {
    ++(p.rows() / down >= std::min(p.columns() / across, 4 * (p.depth() + tile_rows)) ? down : across);
  }
  return {round_up(divide_up(p.rows(), down), tile_rows), round_up(divide_up(p.columns(), across), tile_columns)};
}

/// For contiguous rows of `c`.
template <class T>
void multiply_by_tiles(const Product<T>& p) {
  const ProductLoops<T>& loops = table<ProductLoops<T>>();
  const bool in_rows = p.b.column_stride == 1;
  if (p.depth() <= p.block_depth && p.rows() * p.columns() < 2 * product_task_work<T> / (p.depth() + store_work)) {
    const bool in_place = in_rows && (p.columns() & (loops.lanes - 1)) == 0 && p.depth() * p.b.row_stride <= 4096;
    if (in_place) return loops.multiply_panels(p.a, panels_in_place(loops, p.b), p.c, p.update);
  }

  const bool unpacked = in_rows && p.rows() <= 2 * tile_rows;
  const Index step = even_piece(p.depth(), unpacked && p.b.row_stride > 64 ? 16 : p.block_depth);
  const auto [height, width] = choose_blocks(p, step, loops.tile_columns);
  const Index across = divide_up(p.columns(), width);
  parallel_for(divide_up(p.rows(), height) * across, [&, height = height, width = width](Index index) {
    const Index row = index / across * height;
    const Index column = index % across * width;
    const Product<T> block =
        p.row_range(row, std::min(row + height, p.rows())).column_range(column, std::min(column + width, p.columns()));
    unpacked ? multiply_unpacked(loops, block, step) : multiply_packed(loops, block, step);
  });
}

template <class T>
void update_matrix(const Matrix<const T>& from, const Matrix<T>& to, Update update) {
  for (Index row = 0; row < to.rows; ++row) {
    for (Index column = 0; column < to.columns; ++column) apply_update(to(row, column), from(row, column), update);
  }
}

/// For a few columns, and contiguous columns of `a`: the transposed product can use whole batches.
template <class T>
void multiply_transposed(const Product<T>& p) {
  if (p.c.row_stride == 1)
    return p.columns() == 1 ? multiply_by_combining(p.transposed()) : multiply_by_tiles(p.transposed());
  const Scratch<T> result(p.rows() * p.columns());
  const Matrix<T> by_columns{result.data(), p.rows(), p.columns(), 1, p.rows()};
  multiply_transposed<T>({p.a, p.b, by_columns, Update::assign});
  update_matrix<T>(by_columns, p.c, p.update);
}

template <class T>
void multiply_by_shape(const Product<T>& p) {
  const bool long_rows = p.a.column_stride == 1 && p.depth() >= 8 * p.columns() - 4;
  const bool long_columns = p.b.row_stride == 1 && p.depth() >= 8 * p.rows() - 4;
  if (p.columns() < 4 && long_rows) return multiply_by_dots(p);
  if (p.rows() < 4 && long_columns) return multiply_by_dots(p.transposed());
  if (p.columns() < 4 && p.a.row_stride == 1 && p.rows() > p.columns()) return multiply_transposed(p);
  if (p.c.column_stride != 1 && p.columns() > 1) return multiply_by_tiles(p.transposed());
  if (p.rows() == 1 && p.b.column_stride == 1) return multiply_by_combining(p);
  multiply_by_tiles(p);
}

/// Into how many parts to cut long sums, when the result is too small to share among threads.
template <class T>
Index depth_parts(const Product<T>& p) {
  const Index results = p.rows() * p.columns();
  if (p.depth() < 256 || results > 4096) return 1;
  const bool matvec = p.rows() == 1 || p.columns() == 1;
  const bool dots = (p.columns() == 1 && p.a.column_stride == 1) || (p.rows() == 1 && p.b.row_stride == 1);
  if (dots && results >= 64) return 1;
  return std::min(
      {results * p.depth() / (matvec ? matvec_task_work : 2 * product_task_work<T>), p.depth() / 128, Index{16}});
}

template <class T>
void multiply_in_parts(const Product<T>& p, Index parts) {
  const Index results = p.rows() * p.columns();
  const Index stride = round_up(results, 16);
  const Scratch<T> sums((parts + 1) * stride);
  parallel_for(parts, [&](Index index) {
    const Product<T> part = p.depth_range(p.depth() * index / parts, p.depth() * (index + 1) / parts);
    multiply_by_shape<T>({part.a, part.b, {&sums[index * stride], p.rows(), p.columns()}, Update::assign});
  });
  const T one = 1;
  T* total = &sums[parts * stride];
  table<ProductLoops<T>>().combine_rows(&one, 0, {sums.data(), parts, results, stride}, total, Update::assign);
  update_matrix<T>({total, p.rows(), p.columns()}, p.c, p.update);
}

}  // namespace detail

template <class T>
void multiply(const Matrix<const T>& a, const Matrix<const T>& b, const Matrix<T>& c, Update update) {
  const detail::Product<T> p{a, b, c, update};
  if (c.rows == 0 || c.columns == 0 || (p.depth() == 0 && update != Update::assign)) return;
  if (p.depth() <= 4 && c.rows * c.columns * p.depth() < 48) {
    using detail::multiply_elementwise;
    static constexpr std::array by_depth{multiply_elementwise<0, T>, multiply_elementwise<1, T>,
                                         multiply_elementwise<2, T>, multiply_elementwise<3, T>,
                                         multiply_elementwise<4, T>};
    return by_depth[static_cast<std::size_t>(p.depth())](p);
  }
  const Index parts = detail::depth_parts(p);
  parts > 1 ? detail::multiply_in_parts(p, parts) : detail::multiply_by_shape(p);
}

template <class T>
void copy_matrix(const Matrix<const T>& from, const Matrix<T>& to) {
  if (to.rows * to.columns <= 64) return detail::update_matrix(from, to, Update::assign);
  copy_strided(sizeof(T), std::array{from.rows, from.columns}, from.data,
               std::array{from.row_stride, from.column_stride}, to.data, std::array{to.row_stride, to.column_stride});
}

}  // namespace twill::kernels
