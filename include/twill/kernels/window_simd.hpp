#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "twill/kernels/lanes.hpp"
#include "twill/kernels/window_loops.hpp"

namespace twill::kernels {
namespace detail {

template <class T, class Arch>
struct WindowKernels {
  using Batch = xsimd::batch<T, Arch>;
  static constexpr Index width = lanes<Batch>;

  static void add_matrix(const Matrix<const T>& from, const Matrix<T>& to) {
    const Index columns = from.columns;
    const Index step = to.column_stride;
    const Index whole = step == 1 ? columns / width * width : 0;
    for (Index row = 0; row < from.rows; ++row) {
      const T* source = &from(row, 0);
      T* target = &to(row, 0);
      for (Index at = 0; at < whole; at += width) {
        (Batch::load_unaligned(target + at) + Batch::load_unaligned(source + at)).store_unaligned(target + at);
      }
      for (Index at = whole; at < columns; ++at) target[at * step] += source[at];
    }
  }

  static void find_maxima(const Windows& windows, const T* plane, Index* offsets) {
    const auto down = windows.down;
    const auto across = windows.across;
    const Index rows = down.steps();
    const Index columns = across.steps();

    // The windows that lie clear of the padding go a batch at a time, the last batch overlapping the one before it.
    const Index first = divide_up(across.pad, across.stride);
    const Index end = (across.length + across.pad - across.window + across.stride) / across.stride;
    const bool offsets_are_exact = down.window * across.length < Index{1} << std::numeric_limits<float>::digits;
    const bool in_batches = across.stride <= 2 && end - first >= width && offsets_are_exact;

    for (Index row = 0; row < rows; ++row, offsets += columns) {
      const Index top = std::max<Index>(down.start(row), 0);
      const Index height = std::min(down.start(row) + down.window, down.length) - top;
      const auto one_by_one = [&](Index begin, Index stop) {
        for (Index at = begin; at < stop; ++at) offsets[at] = find_maximum(across, plane, top, height, at);
      };
      one_by_one(0, in_batches ? first : columns);
      if (!in_batches) continue;
      for (Index next = first; next < end; next += width) {
        const Index at = std::min(next, end - width);
        find_batch(across, plane, top * across.length + across.start(at), height, offsets + at);
      }
      one_by_one(end, columns);
    }
  }

 private:
  TWILL_INLINE static Index find_maximum(const Slide& across, const T* plane, Index top, Index height, Index step) {
    const Index left = std::max<Index>(across.start(step), 0);
    const Index right = std::min(across.start(step) + across.window, across.length);
    Index chosen = top * across.length + left;
    T best = plane[chosen];
    for (Index row = top; row < top + height; ++row) {
      for (Index at = row * across.length + left; at < row * across.length + right; ++at) {
        if (plane[at] != plane[at]) [[unlikely]]
          return at;
        chosen += (at - chosen) & -Index{plane[at] > best};
        best = std::max(best, plane[at]);
      }
    }
    return chosen;
  }

  TWILL_INLINE static Batch load_every(Index stride, const T* from) {
    constexpr auto evens = [](Index lane) { return 2 * lane < width ? 2 * lane : 2 * lane + 1; };
    const Batch first = Batch::load_unaligned(from);
    return stride == 1 ? first : shuffle<evens>(first, Batch::load_unaligned(from + width - 1));
  }

  TWILL_INLINE static void find_batch(const Slide& across, const T* plane, Index corner, Index height, Index* offsets) {
    Batch best(-std::numeric_limits<T>::infinity());
    Batch chosen(T{0});
    for (Index row = 0; row < height * across.length; row += across.length) {
      for (Index tap = row; tap < row + across.window; ++tap) {
        const Batch next = load_every(across.stride, plane + corner + tap);
        const auto wins = ~(next <= best) & (best == best);
        best = xsimd::select(wins, next, best);
        chosen = xsimd::select(wins, Batch(static_cast<T>(tap)), chosen);
      }
    }
    std::array<T, width> taps;
    chosen.store_unaligned(taps.data());
    unroll<width>([&](Index lane) TWILL_UNROLLED {
      offsets[lane] = corner + lane * across.stride + static_cast<Index>(taps[lane]);
    });
  }
};

}  // namespace detail

template <class T>
template <class Arch>
constexpr WindowLoops<T> WindowLoops<T>::build() {
  using Kernels = detail::WindowKernels<T, Arch>;
  return {.add_matrix = Kernels::add_matrix, .find_maxima = Kernels::find_maxima};
}

}  // namespace twill::kernels
