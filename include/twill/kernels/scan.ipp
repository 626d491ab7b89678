#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "twill/kernels/scan.hpp"
#include "twill/kernels/scan_loops.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::kernels {
namespace detail {

inline constexpr Index scan_task_elements = 1 << 14;

/// Scans the pieces of one run side by side, and then carries into each what came before it.
template <class T>
void scan_in_pieces(const typename ScanLoops<T>::OfKind& loops, const T* in, T* out, Index length) {
  const Index pieces = divide_up(length, scan_task_elements);
  const Scratch<T> totals(pieces);
  parallel_chunks(length, scan_task_elements, [&](Index begin, Index end) {
    loops.along(in + begin, out + begin, 1, end - begin);
    totals[begin / scan_task_elements] = out[end - 1];
  });
  loops.along(totals.data(), totals.data(), 1, pieces);
  parallel_chunks(length, scan_task_elements, [&](Index begin, Index end) {
    if (begin > 0) loops.carry(totals[begin / scan_task_elements - 1], out + begin, end - begin);
  });
}

template <class T>
void scan_columns(const typename ScanLoops<T>::OfKind& loops, const T* in, T* out, Runs runs) {
  const Index bands = std::max<Index>(1, std::min(runs.inner / 128, divide_up(thread_count(), runs.outer)));
  const Index width = round_up(divide_up(runs.inner, bands), 16);
  const Index across = divide_up(runs.inner, width);
  const Index grain = divide_up(scan_task_elements, runs.length * std::min(width, runs.inner));
  parallel_chunks(runs.outer * across, grain, [&](Index begin, Index end) {
    for (Index band = begin; band < end; ++band) {
      const Index column = band % across * width;
      const Index start = band / across * runs.length * runs.inner + column;
      loops.down(in + start, out + start, runs.length, runs.inner, std::min(width, runs.inner - column));
    }
  });
}

}  // namespace detail

template <class T>
void scan(Scan kind, const T* in, T* out, Runs runs) {
  if (runs.elements() == 0) return;
  const auto& loops = table<ScanLoops<T>>().kinds[static_cast<std::size_t>(kind)];
  if (runs.inner > 1) return detail::scan_columns(loops, in, out, runs);
  if (runs.outer == 1 && runs.length > 4 * detail::scan_task_elements && kind != Scan::product) {
    return detail::scan_in_pieces(loops, in, out, runs.length);
  }
  parallel_chunks(runs.outer, divide_up(detail::scan_task_elements, runs.length), [&](Index begin, Index end) {
    loops.along(in + begin * runs.length, out + begin * runs.length, end - begin, runs.length);
  });
}

template <class T>
void argscan(Scan kind, const T* in, std::int32_t* out, Runs runs) {
  if (runs.elements() == 0) return;
  const T sign = kind == Scan::max ? 1 : -1;
  parallel_chunks(runs.count(), divide_up(detail::scan_task_elements, runs.length), [&](Index begin, Index end) {
    for (Index run = begin; run < end; ++run) {
      const Index start = runs.start(run);
      T best = sign * in[start];
      for (Index at = 0, chosen = 0; at < runs.length; ++at) {
        const T next = sign * in[start + at * runs.inner];
        if (!(next <= best) && !std::isnan(best)) best = next, chosen = at;
        out[start + at * runs.inner] = static_cast<std::int32_t>(chosen);
      }
    }
  });
}

template <class T>
void recur(const T* a, const T* b, T* out, Runs runs, bool backwards) {
  const Index block = runs.length * runs.inner;
  const Index step = backwards ? -runs.inner : runs.inner;
  if (runs.elements() == 0) return;
  parallel_chunks(runs.outer, divide_up(detail::scan_task_elements, block), [=](Index begin, Index end) {
    for (Index outer = begin; outer < end; ++outer) {
      Index row = outer * block + (backwards ? block - runs.inner : 0);
      std::copy_n(b + row, runs.inner, out + row);
      for (Index done = 1; done < runs.length; ++done, row += step) {
        const T* factors = a + std::max(row, row + step);
        for (Index at = 0; at < runs.inner; ++at)
          out[row + step + at] = factors[at] * out[row + at] + b[row + step + at];
      }
    }
  });
}

}  // namespace twill::kernels
