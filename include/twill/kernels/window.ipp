// A convolution is a product with the matrix of an image's patches. That matrix is never built: the tiles read the
// image through two tables of offsets, one for the window's positions and one for its taps.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "twill/kernels/copy.hpp"
#include "twill/kernels/copy_loops.hpp"
#include "twill/kernels/product_loops.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/kernels/window.hpp"
#include "twill/kernels/window_loops.hpp"
#include "twill/support/error.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::kernels {
namespace detail {

/// Window positions, and taps, in one block of a convolution's product.
inline constexpr Index patch_block = 40 * tile_rows;

inline constexpr Index window_task_work = 1 << 17;

inline Index padded_size(Index a, Index b) {
  if (Index product = 0; !__builtin_mul_overflow(a, b, &product)) return product;
  fail("conv2d: the padded images are too large for memory");
}

/// Images with their padding, which are copied only if they have any.
template <class T>
class PaddedImages {
 public:
  PaddedImages(const Convolution& shape, const T* x)
      : plane(padded_size(shape.down.padded(), shape.across.padded())),
        image_stride_(padded_size(shape.channels, plane)),
        data_(x) {
    if (plane == shape.plane()) return;
    const auto& [down, across] = static_cast<const Windows&>(shape);
    T* padded = padded_.emplace(padded_size(shape.images, image_stride_)).data();
    parallel_chunks(shape.images * image_stride_, 1 << 15,
                    [&](Index begin, Index end) { std::fill(padded + begin, padded + end, T{0}); });
    copy_strided(sizeof(T), std::array{shape.images * shape.channels, down.length, across.length}, x,
                 std::array{shape.plane(), across.length, Index{1}}, padded + down.pad * across.padded() + across.pad,
                 std::array{plane, across.padded(), Index{1}});
    data_ = padded;
  }

  const T* operator[](Index image) const { return data_ + image * image_stride_; }

  const Index plane;

 private:
  Index image_stride_;
  std::optional<Scratch<T>> padded_;
  const T* data_;
};

/// Padded images, and the offsets that make patches of them. Both tables run on to a whole tile.
template <class T>
class PatchedImages {
 public:
  PatchedImages(const Convolution& shape, const T* x)
      : images_(shape, x),
        positions_(round_up(shape.positions(), tile_rows)),
        taps_(round_up(shape.channels * shape.taps(), tile_rows)) {
    const auto& [down, across] = static_cast<const Windows&>(shape);
    list_offsets(positions_, {1, down.steps(), across.steps()}, {0, down.stride * across.padded(), across.stride});
    list_offsets(taps_, {shape.channels, down.window, across.window}, {images_.plane, across.padded(), 1});
  }

  /// A row for each position from `position` on, and `count` columns for the taps from `tap` on.
  Patches<T> by_position(Index image, Index position, Index tap, Index count) const {
    return {images_[image], &positions_[position], &taps_[tap], count};
  }

  /// Its transpose, with `count` positions.
  Patches<T> by_tap(Index image, Index tap, Index position, Index count) const {
    return {images_[image], &taps_[tap], &positions_[position], count};
  }

 private:
  static void list_offsets(const Scratch<Index>& table, std::array<Index, 3> counts, std::array<Index, 3> strides) {
    Index next = 0;
    for (Index i = 0; i < counts[0]; ++i) {
      for (Index j = 0; j < counts[1]; ++j) {
        for (Index k = 0; k < counts[2]; ++k) table[next++] = i * strides[0] + j * strides[1] + k * strides[2];
      }
    }
    while (next % tile_rows != 0) table[next++] = 0;
  }

  PaddedImages<T> images_;
  Scratch<Index> positions_;
  Scratch<Index> taps_;
};

/// The window positions of all images, in blocks that stay within one image.
struct PositionBlocks {
  struct Block {
    Index image;
    Index first;
    Index count;
  };

  explicit PositionBlocks(const Convolution& shape)
      : positions(shape.positions()),
        size(even_piece(positions, patch_block, tile_rows)),
        per_image(divide_up(positions, size)),
        count(shape.images * per_image) {}

  Block operator[](Index index) const {
    const Index first = index % per_image * size;
    return {index / per_image, first, std::min(size, positions - first)};
  }

  Index positions;
  Index size;
  Index per_image;
  Index count;
};

/// A few filters would leave most lanes idle, so the lanes go along the image instead. For each row of taps, the right
/// factor is a row of the image, moved on by one at each step.
template <class T>
void convolve_along_rows(const Convolution& shape, const T* x, const T* w, T* y) {
  const ProductLoops<T>& loops = table<ProductLoops<T>>();
  const PaddedImages<T> images(shape, x);
  const Slide down = shape.down, across = shape.across;
  const Index rows = down.steps(), columns = across.steps(), depth = shape.channels * shape.taps();
  const auto convolve_part = [&](Index image, Index row, Index column, Index width) {
    const T* corner = images[image] + row * down.stride * across.padded() + column;
    const Matrix<T> sums{y + (image * shape.filters * rows + row) * columns + column, shape.filters, width,
                         rows * columns};
    for (Index channel = 0, tap = 0; channel < shape.channels; ++channel, corner += images.plane) {
      for (Index line = 0; line < down.window; ++line, tap += across.window) {
        loops.multiply_panels({w + tap, shape.filters, across.window, depth},
                              {corner + line * across.padded(), loops.tile_columns, 1}, sums,
                              tap == 0 ? Update::assign : Update::add);
      }
    }
  };
  const Index grain = divide_up(window_task_work, columns * depth * shape.filters);
  parallel_chunks(shape.images * rows, grain, [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) {
      const Index whole = columns / loops.tile_columns * loops.tile_columns;
      convolve_part(at / rows, at % rows, 0, whole);
      if (whole < columns) convolve_part(at / rows, at % rows, columns - loops.tile_columns, loops.tile_columns);
    }
  });
}

/// The steps from `begin` to `end` at which a tap is clear of the padding.
inline std::pair<Index, Index> steps_inside(const Slide& slide, Index tap, Index begin, Index end) {
  return {std::max(begin, divide_up(std::max<Index>(slide.pad - tap, 0), slide.stride)),
          std::min(end, divide_up(std::max<Index>(slide.length + slide.pad - tap, 0), slide.stride))};
}

/// Adds patches, a row for each channel and tap, back into the planes. They are for the steps down from `begin` to
/// `end`.
template <class T>
void add_patches(const Windows& shape, const Matrix<const T>& patches, Index begin, Index end, T* planes) {
  const auto add_matrix = table<WindowLoops<T>>().add_matrix;
  const auto& [down, across] = shape;
  const Index columns = across.steps();
  for (Index tap = 0; tap < shape.taps(); ++tap) {
    const auto [top, bottom] = steps_inside(down, tap / across.window, begin, end);
    const auto [left, right] = steps_inside(across, tap % across.window, 0, columns);
    if (top >= bottom || left >= right) continue;
    T* corner =
        planes + (down.start(top) + tap / across.window) * across.length + across.start(left) + tap % across.window;
    for (Index row = tap; row < patches.rows; row += shape.taps(), corner += shape.plane()) {
      add_matrix({&patches(row, (top - begin) * columns + left), bottom - top, right - left, columns},
                 {corner, bottom - top, right - left, down.stride * across.length, across.stride});
    }
  }
}

/// Calls `body(plane, offsets of its maxima)` for each plane.
template <class T, class Body>
void for_each_pooled_plane(const Windows& shape, Index planes, const T* x, const Body& body) {
  const auto find_maxima = table<WindowLoops<T>>().find_maxima;
  parallel_chunks(planes, divide_up(8192, shape.plane()), [&](Index begin, Index end) {
    const Scratch<Index> offsets(shape.positions());
    for (Index plane = begin; plane < end; ++plane) {
      find_maxima(shape, x + plane * shape.plane(), offsets.data());
      body(plane, offsets.data());
    }
  });
}

}  // namespace detail

template <class T>
void convolve(const Convolution& shape, const T* x, const T* w, T* y) {
  const Index depth = shape.channels * shape.taps();
  const Index results = shape.images * shape.filters * shape.positions();
  if (results == 0 || depth == 0) return std::fill(y, y + results, T{0});

  const ProductLoops<T>& loops = table<ProductLoops<T>>();
  if (2 * shape.filters <= loops.lanes && shape.across.stride == 1 && shape.across.steps() >= 2 * loops.tile_columns) {
    return detail::convolve_along_rows(shape, x, w, y);
  }

  const Matrix<const T> filters = Matrix<const T>{w, shape.filters, depth}.transposed();
  const Index step = even_piece(depth, detail::patch_block);
  const Index packed_width = round_up(shape.filters, loops.tile_columns);
  const Scratch<T> packed(depth * packed_width);
  const Scratch<Panels<T>> panels(divide_up(depth, step));
  parallel_chunks(depth, step, [&](Index begin, Index end) {
    panels[begin / step] = loops.pack(filters.row_range(begin, end - begin), &packed[begin * packed_width]);
  });

  const detail::PatchedImages<T> images(shape, x);
  const detail::PositionBlocks blocks(shape);
  const Index width = round_up(shape.filters, loops.lanes);
  parallel_chunks(
      blocks.count, divide_up(detail::window_task_work, blocks.size * depth * width), [&](Index begin, Index end) {
        const Scratch<T> sums(blocks.size * width);
        for (Index index = begin; index < end; ++index) {
          const auto [image, first, count] = blocks[index];
          for (Index tap = 0; tap < depth; tap += step) {
            loops.multiply_patches(images.by_position(image, first, tap, std::min(step, depth - tap)),
                                   panels[tap / step], {sums.data(), round_up(count, tile_rows), width},
                                   tap == 0 ? Update::assign : Update::add);
          }
          T* planes = y + image * shape.filters * blocks.positions;
          table<CopyLoops<T>>().transpose(sums.data(), width, planes + first, blocks.positions, count, shape.filters);
        }
      });
}

template <class T>
void convolve_to_images(const Convolution& shape, const T* w, const T* y, T* x) {
  const Index size = shape.images * shape.channels * shape.plane();
  if (size == 0 || shape.filters * shape.taps() == 0) return std::fill(x, x + size, T{0});

  const Matrix<const T> filters = Matrix<const T>{w, shape.filters, shape.channels * shape.taps()}.transposed();
  const Index group = even_piece(shape.channels, divide_up(shape.images == 1 ? 72 : 144, shape.taps()));
  const Index groups = divide_up(shape.channels, group);
  const Index columns = shape.across.steps();
  const Index band = even_piece(shape.down.steps(), divide_up(128, columns));
  const Index work = group * shape.taps() * shape.filters * shape.positions();

  parallel_chunks(shape.images * groups, divide_up(detail::window_task_work, work), [&](Index begin, Index end) {
    const Scratch<T> buffer(group * shape.taps() * band * columns);
    for (Index index = begin; index < end; ++index) {
      const Index image = index / groups;
      const Index channel = index % groups * group;
      const Index channels = std::min(group, shape.channels - channel);
      const Matrix<const T> results{y + image * shape.filters * shape.positions(), shape.filters, shape.positions()};
      T* planes = x + (image * shape.channels + channel) * shape.plane();
      std::fill_n(planes, channels * shape.plane(), T{0});
      for (Index row = 0; row < shape.down.steps(); row += band) {
        const Index rows = std::min(band, shape.down.steps() - row);
        const Matrix<T> patches{buffer.data(), channels * shape.taps(), rows * columns};
        multiply<T>(filters.row_range(channel * shape.taps(), patches.rows),
                    results.column_range(row * columns, patches.columns), patches);
        detail::add_patches<T>(shape, patches, row, row + rows, planes);
      }
    }
  });
}

template <class T>
void convolve_to_filters(const Convolution& shape, const T* x, const T* y, T* w) {
  const Index depth = shape.channels * shape.taps();
  if (shape.images * shape.filters * depth == 0) return std::fill(w, w + shape.filters * depth, T{0});

  const ProductLoops<T>& loops = table<ProductLoops<T>>();
  const detail::PatchedImages<T> images(shape, x);
  const detail::PositionBlocks blocks(shape);
  const Index height = round_up(depth, tile_rows);
  const Index width = round_up(shape.filters, loops.lanes);

  // A fixed number of partial sums, each over some of the positions; threads may share one by taking bands of its taps.
  const Index terms = shape.images * blocks.positions;
  const Index parts = std::clamp<Index>(std::min(terms / 256, terms * height * width / detail::window_task_work), 1,
                                        std::min<Index>(blocks.count, 16));
  const Index bands = terms * height * width < 2 * detail::window_task_work || parts >= 8 ? 1 : thread_count();
  const Index band = round_up(divide_up(height, bands), tile_rows);
  const Scratch<T> sums((parts + 1) * height * width);
  parallel_for(divide_up(height, band) * parts, [&](Index task) {
    const Index part = task % parts;
    const Index tap = task / parts * band;
    const Matrix<T> sum{&sums[(part * height + tap) * width], std::min(band, height - tap), width};
    const Scratch<T> packed(blocks.size * round_up(width, loops.tile_columns));
    const Index begin = blocks.count * part / parts;
    for (Index index = begin; index < blocks.count * (part + 1) / parts; ++index) {
      const auto [image, first, count] = blocks[index];
      const Matrix<const T> results{y + image * shape.filters * blocks.positions + first, count, shape.filters, 1,
                                    blocks.positions};
      loops.multiply_patches(images.by_tap(image, tap, first, count), loops.pack(results, packed.data()), sum,
                             index == begin ? Update::assign : Update::add);
    }
  });

  const T one = 1;
  T* total = &sums[parts * height * width];
  multiply<T>({&one, 1, parts, 0, 0}, {sums.data(), parts, height * width}, {total, 1, height * width});
  copy_matrix<T>({total, shape.filters, depth, 1, width}, {w, shape.filters, depth});
}

template <class T>
void pool_select(const Windows& shape, Index planes, const T* x, const T* source, T* pooled) {
  const Index positions = shape.positions();
  detail::for_each_pooled_plane(shape, planes, x, [&](Index plane, const Index* offsets) {
    const T* from = source + plane * shape.plane();
    std::transform(offsets, offsets + positions, pooled + plane * positions, [&](Index at) { return from[at]; });
  });
}

template <class T>
void pool_spread(const Windows& shape, Index planes, const T* x, const T* pooled, T* spread) {
  const Index positions = shape.positions();
  detail::for_each_pooled_plane(shape, planes, x, [&](Index plane, const Index* offsets) {
    T* to = spread + plane * shape.plane();
    std::fill_n(to, shape.plane(), T{0});
    for (Index at = 0; at < positions; ++at) to[offsets[at]] += pooled[plane * positions + at];
  });
}

}  // namespace twill::kernels
