// Moving elements among the lanes of batches. xsimd 8 lacks most of these, and its `zip` differs from later releases'.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "twill/kernels/layout.hpp"
#include "twill/kernels/simd.hpp"

namespace twill::kernels::detail {

template <class Batch>
inline constexpr Index lanes = Batch::size;

/// Calls `body` with each of 0 to `count - 1` as a constant, so that arrays of batches stay in registers.
template <Index count, class Body>
TWILL_INLINE void unroll(const Body& body) {
  [&]<Index... index>(std::integer_sequence<Index, index...>) __attribute__((always_inline)) {
    (body(std::integral_constant<Index, index>()), ...);
  }
  (std::make_integer_sequence<Index, count>());
}

/// Marks the body of an `unroll`.
#define TWILL_UNROLLED __attribute__((always_inline))

/// `a * b + c`, in one instruction where there is one. xsimd 8 does not know that AVX-512 has it.
template <class Batch>
TWILL_INLINE Batch batch_fma(Batch a, Batch b, Batch c) {
#ifdef __AVX512F__
  if constexpr (sizeof(Batch) == 64 && Batch::size == 8) return _mm512_fmadd_pd(a, b, c);
  if constexpr (sizeof(Batch) == 64 && Batch::size == 16) return _mm512_fmadd_ps(a, b, c);
#endif
  return xsimd::fma(a, b, c);
}

/// Lane `i` of the result is lane `source(i)` of `first` followed by `second`. The batches hold floats.
template <auto source, class Batch>
TWILL_INLINE Batch shuffle(Batch first, Batch second) {
  return [&]<Index... lane>(std::integer_sequence<Index, lane...>) TWILL_UNROLLED {
    return Batch(__builtin_shufflevector(first.data, second.data, source(lane)...));
  }
  (std::make_integer_sequence<Index, lanes<Batch>>());
}

/// Lane `i` of the result is lane `i ^ mask`.
template <Index mask, class Batch>
TWILL_INLINE Batch swap_lanes(Batch batch) {
  constexpr auto partner = [](Index lane) { return lane ^ mask; };
  return shuffle<partner>(batch, batch);
}

template <Index step = 1, class Batch>
TWILL_INLINE auto sum_lanes(Batch batch) {
  if constexpr (step < lanes<Batch>) {
    return sum_lanes<2 * step>(batch + swap_lanes<step>(batch));
  } else {
    return batch.data[0];
  }
}

/// Transposes a square of batches, by exchanging ever larger blocks across the diagonal.
template <Index step = 1, class Batch>
TWILL_INLINE void transpose_square(std::array<Batch, Batch::size>& rows) {
  constexpr auto upper = [](Index lane) { return lane & step ? lanes<Batch> + lane - step : lane; };
  constexpr auto lower = [](Index lane) { return lane & step ? lanes<Batch> + lane : lane + step; };
  unroll<lanes<Batch> / 2>([&](Index pair) TWILL_UNROLLED {
    const Index row = pair / step * 2 * step + pair % step;
    const Batch above = rows[row];
    rows[row] = shuffle<upper>(above, rows[row + step]);
    rows[row + step] = shuffle<lower>(above, rows[row + step]);
  });
  if constexpr (2 * step < lanes<Batch>) transpose_square<2 * step>(rows);
}

/// Copies one square, whose rows are `from_stride` apart, transposed to rows `to_stride` apart.
template <class Batch, class T>
TWILL_INLINE void copy_square_transposed(const T* from, Index from_stride, T* to, Index to_stride) {
  std::array<Batch, Batch::size> rows;
  unroll<lanes<Batch>>([&](Index row) TWILL_UNROLLED { rows[row] = Batch::load_unaligned(from + row * from_stride); });
  transpose_square(rows);
  unroll<lanes<Batch>>([&](Index row) TWILL_UNROLLED { rows[row].store_unaligned(to + row * to_stride); });
}

}  // namespace twill::kernels::detail
