#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "twill/kernels/lanes.hpp"
#include "twill/kernels/sort_loops.hpp"

namespace twill::kernels {
namespace detail {

/// For each mask of `count` lanes, the 32-bit words of a 256-bit batch in the order: marked lanes, then the others.
template <unsigned count>
inline constexpr auto marked_first = [] {
  std::array<std::array<std::uint8_t, 8>, 1 << count> orders{};
  for (unsigned mask = 0; mask < orders.size(); ++mask) {
    auto next = orders[mask].begin();
    for (const unsigned marked : {1U, 0U}) {
      for (std::uint8_t word = 0; word < 8; ++word) {
        if ((mask >> (word * count / 8) & 1) == marked) *next++ = word;
      }
    }
  }
  return orders;
}();

/// Stores the lanes below `pivot` from `front` on and the others up to `back`, and returns how many are below. It may
/// write a whole batch at both places. xsimd 8 has no permutation by a run-time mask, hence the intrinsics.
template <class T, class Batch>
TWILL_INLINE Index split_batch(const T* from, [[maybe_unused]] T pivot, T* front, T* back) {
  [[maybe_unused]] constexpr Index width = lanes<Batch>;
#if defined(__AVX2__)
  const Batch batch = Batch::load_unaligned(from);
  const auto below = (batch < Batch(pivot)).data;
  if constexpr (sizeof(Batch) == 32) {
    const auto words = reinterpret_cast<__m256>(below);
    const auto mask =
        static_cast<unsigned>(width == 4 ? _mm256_movemask_pd(_mm256_castps_pd(words)) : _mm256_movemask_ps(words));
    const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(marked_first<width>[mask].data()));
    const __m256 split = _mm256_permutevar8x32_ps(reinterpret_cast<__m256>(batch.data), order);
    _mm256_storeu_ps(reinterpret_cast<float*>(front), split);
    _mm256_storeu_ps(reinterpret_cast<float*>(back - width), split);
    return std::popcount(mask);
  }
#ifdef __AVX512F__
  if constexpr (sizeof(Batch) == 64) {
    const auto compress = [&](unsigned mask) TWILL_UNROLLED {
      if constexpr (width == 8) return Batch(_mm512_maskz_compress_pd(static_cast<__mmask8>(mask), batch));
      if constexpr (width == 16) return Batch(_mm512_maskz_compress_ps(static_cast<__mmask16>(mask), batch));
    };
    const int count = std::popcount(below);
    const Batch above = swap_lanes<width - 1>(compress(~unsigned{below}));
    const Batch split = xsimd::select(typename Batch::batch_bool_type(static_cast<decltype(below)>((1U << count) - 1)),
                                      compress(below), above);
    split.store_unaligned(front);
    split.store_unaligned(back - width);
    return count;
  }
#endif
#endif
  Index count = 0;
  unroll<width>([&](Index lane) TWILL_UNROLLED {
    const T value = from[lane];
    front[count] = back[count - lane - 1] = value;
    count += value < pivot;
  });
  return count;
}

/// A bitonic network. Element `i` lives in lane `i / count` of batch `i % count`, so that most exchanges are between
/// whole batches and need no shuffle.
template <class Batch, Index count>
struct SortingNetwork {
  using Rows = std::array<Batch, count>;
  static constexpr Index width = lanes<Batch>;

  template <Index size = 2>
  TWILL_INLINE static void sort(Rows& rows) {
    exchange<size - 1>(rows);
    clean<size / 4>(rows);
    if constexpr (size < count * width) sort<2 * size>(rows);
  }

 private:
  template <Index distance>
  TWILL_INLINE static void clean(Rows& rows) {
    if constexpr (distance > 0) {
      exchange<distance>(rows);
      clean<distance / 2>(rows);
    }
  }

  /// Puts each pair of elements `i` and `i ^ mask` in order.
  template <Index mask>
  TWILL_INLINE static void exchange(Rows& rows) {
#pragma GCC unroll 16
    for (Index row = 0; row < count; ++row) {
      const Index other = row ^ (mask % count);
      if (other >= row) exchange_batches<mask / count>(rows[row], rows[other]);
    }
  }

  template <Index lane_mask>
  TWILL_INLINE static void exchange_batches(Batch& first, Batch& second) {
    constexpr auto blend = [](Index lane) { return (lane ^ lane_mask) < lane ? width + lane : lane; };
    const Batch partner = swap_lanes<lane_mask>(second);
    const Batch low = xsimd::min(first, partner);
    const Batch high = xsimd::max(first, partner);
    second = swap_lanes<lane_mask>(shuffle<blend>(high, low));
    first = shuffle<blend>(low, high);
  }
};

template <class T, class Arch>
struct SortKernels {
  using Batch = xsimd::batch<T, Arch>;
  static constexpr Index width = lanes<Batch>;
  static constexpr Index most_batches = 16;
  static constexpr T infinity = std::numeric_limits<T>::infinity();

  static Irregulars prepare(const T* from, T* to, Index length) {
    Irregulars found;
    const auto one_by_one = [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) {
        found.nans += from[at] != from[at];
        found.has_zero |= from[at] == 0;
        to[at] = from[at] != from[at] ? infinity : from[at];
      }
    };
    Index at = 0;
    for (; at + width <= length; at += width) {
      const Batch batch = Batch::load_unaligned(from + at);
      xsimd::all(xsimd::abs(batch) > Batch(T{0})) ? batch.store_unaligned(to + at) : one_by_one(at, at + width);
    }
    one_by_one(at, length);
    return found;
  }

  /// The odd elements go first. The gap is then whole batches, and the two stores are either apart or the same.
  static Index partition(const T* from, T* to, Index length, T pivot) {
    Index below = 0;
    Index at = 0;
    for (; at < length % width; ++at) {
      to[below] = to[length - (at - below) - 1] = from[at];
      below += from[at] < pivot;
    }
    for (; at < length; at += width)
      below += split_batch<T, Batch>(from + at, pivot, to + below, to + length - (at - below));
    return below;
  }

  template <Index count = std::max<Index>(width, 4)>
  static void sort_short(const T* from, T* to, Index length) {
    if constexpr (count < most_batches) {
      if (length > count * width) return sort_short<2 * count>(from, to, length);
    }
    alignas(Batch) std::array<T, count * width> buffer;
    std::array<Batch, count> rows;
    unroll<count>([&](Index row) TWILL_UNROLLED { Batch(infinity).store_aligned(&buffer[row * width]); });
    copy_short(from, buffer.data(), length);
    unroll<count>([&](Index row) TWILL_UNROLLED { rows[row] = Batch::load_aligned(&buffer[row * width]); });
    SortingNetwork<Batch, count>::sort(rows);
    unroll<count / width>([&](Index square) TWILL_UNROLLED {
      std::array<Batch, width> part;
      unroll<width>([&](Index row) TWILL_UNROLLED { part[row] = rows[square * width + row]; });
      transpose_square(part);
      unroll<width>([&](Index row) TWILL_UNROLLED { part[row].store_aligned(&buffer[row * count + square * width]); });
    });
    copy_short(buffer.data(), to, length);
  }

  static Index find_below(const T* values, Index at, Index length, T sign, T bound) {
    const auto is_clear = [&](Index from) { return Batch::load_unaligned(values + from) * sign >= Batch(bound); };
    while (at + 2 * width <= length && xsimd::all(is_clear(at) & is_clear(at + width))) at += 2 * width;
    while (at < length && values[at] * sign >= bound) ++at;
    return at;
  }

 private:
  /// The library's copy beats what compilers inline for a length that they know to be small.
  [[gnu::noinline]] static void copy_short(const T* from, T* to, Index length) { std::copy_n(from, length, to); }
};

}  // namespace detail

template <class T>
template <class Arch>
constexpr SortLoops<T> SortLoops<T>::build() {
  using Kernels = detail::SortKernels<T, Arch>;
  return {
      .short_length = Kernels::most_batches * Kernels::width,
      .prepare = Kernels::prepare,
      .partition = Kernels::partition,
      .sort_short = Kernels::template sort_short<>,
      .find_below = Kernels::find_below,
  };
}

}  // namespace twill::kernels
