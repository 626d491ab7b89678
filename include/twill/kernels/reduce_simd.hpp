#pragma once

#include <bit>
#include <concepts>

#include "twill/kernels/element_types.hpp"
#include "twill/kernels/elementwise_table.hpp"
#include "twill/kernels/math_simd.hpp"
#include "twill/kernels/reduce_loops.hpp"

namespace twill::kernels {
namespace detail {

/// Combines the lanes of a batch.
template <class Op, Index step = 1, class Batch>
TWILL_INLINE auto combine_lanes(Batch total) {
  if constexpr (step == lanes<Batch>) {
    return total.parts[0].data[0];
  } else {
    static constexpr auto partner = [](Index lane) { return lane ^ step; };
    const Batch swapped = shuffle<partner>(total.parts[0], total.parts[0]);
    return combine_lanes<Op, 2 * step>(Op::value(total, swapped));
  }
}

/// Combines `count` rows, `stride` apart, of `width` batches each. There are enough totals to hide the latency.
template <class Op, class Batch, Index width, class T>
TWILL_INLINE std::array<Batch, width> combine_rows(const T* in, Index count, Index stride) {
  std::array<Batch, width> totals;
  unroll<width>([&](Index at) TWILL_UNROLLED { totals[at] = Batch::load_unaligned(in + at * lanes<Batch>); });
  while (--count > 0) {
    in += stride;
    unroll<width>([&](Index at) TWILL_UNROLLED {
      totals[at] = Op::value(totals[at], Batch::load_unaligned(in + at * lanes<Batch>));
    });
  }
  return totals;
}

/// Choosing between two numbers takes a branch, which is often mispredicted, and so is done on batches.
template <class Op, class Batch, class T>
TWILL_INLINE T combine_elements(T first, const T* in, Index from, Index to, Index stride) {
  std::conditional_t<std::derived_from<Op, ops::Extreme>, Batch, T> total = first;
  for (; from < to; ++from) total = Op::value(total, decltype(total)(in[from * stride]));
  return Batch(total).parts[0].data[0];
}

template <class Op, class Batch, class T>
TWILL_INLINE T reduce_run(const T* in, Index length) {
  constexpr Index width = 8, block = width * lanes<Batch>;
  if (length < lanes<Batch>) return combine_elements<Op, Batch>(in[0], in, 1, length, 1);
  Batch total = Batch::load_unaligned(in);
  Index done = lanes<Batch>;
  if (length >= block) {
    auto totals = combine_rows<Op, Batch, width>(in, length / block, block);
    unroll<width - 1>([&](Index pair) TWILL_UNROLLED {
      totals[pair] = Op::value(totals[2 * pair % width], totals[(2 * pair + 1) % width]);
    });
    total = totals[width - 2];
    done = length / block * block;
  }
  for (; done + lanes<Batch> <= length; done += lanes<Batch>)
    total = Op::value(total, Batch::load_unaligned(in + done));
  return combine_elements<Op, Batch, T>(combine_lanes<Op>(total), in, done, length, 1);
}

/// Reduces the columns from `first` on, `width` batches at a time. Gives the first column left over.
template <class Op, class Batch, Index width, class T>
TWILL_INLINE Index reduce_column_batches(T* out, const T* in, Index rows, Index columns, Index first, bool resumes) {
  for (; first + width * lanes<Batch> <= columns; first += width * lanes<Batch>) {
    const auto totals = combine_rows<Op, Batch, width>(in + first, rows, columns);
    unroll<width>([&](Index at) TWILL_UNROLLED {
      T* to = out + first + at * lanes<Batch>;
      (resumes ? Op::value(Batch::load_unaligned(to), totals[at]) : totals[at]).store_unaligned(to);
    });
  }
  return first;
}

template <class Op, class Batch, class T>
[[gnu::flatten, gnu::noinline]] void reduce_columns(T* out, const T* in, Index rows, Index columns, bool resumes) {
  Index column = reduce_column_batches<Op, Batch, 4>(out, in, rows, columns, 0, resumes);
  for (column = reduce_column_batches<Op, Batch, 1>(out, in, rows, columns, column, resumes); column < columns;
       ++column) {
    const T total = combine_elements<Op, Batch>(in[column], in + column, 1, rows, columns);
    out[column] = resumes ? Op::value(out[column], total) : total;
  }
}

/// Rows that would leave lanes or totals idle are laid side by side in groups, and the groups' totals reduced after.
template <class Op, class Batch, class T>
void reduce_rows_together(T* out, const T* in, Index rows, Index columns, bool resumes) {
  constexpr Index block = 4 * lanes<Batch>;
  const Index group = block >> std::countr_zero(static_cast<std::uint64_t>(columns | block));
  if (columns >= block || rows < 4 * group) return reduce_columns<Op, Batch>(out, in, rows, columns, resumes);

  std::array<T, block * block> totals;
  const Index spare = rows % group;
  reduce_columns<Op, Batch>(totals.data(), in + spare * columns, rows / group, group * columns, false);
  reduce_columns<Op, Batch>(totals.data(), in, 1, spare * columns, true);
  reduce_columns<Op, Batch>(out, totals.data(), group, columns, resumes);
}

template <class Op, class Batch, class T = typename Batch::value_type>
[[gnu::flatten]] void reduce_loop(void* to, const void* from, const Runs& runs, bool resumes) {
  const auto [outer, length, inner] = runs;
  auto* out = static_cast<T*>(to);
  const auto* in = static_cast<const T*>(from);
  for (Index block = 0; block < outer; ++block, out += inner, in += length * inner) {
    if (inner > 1) {
      reduce_rows_together<Op, Batch>(out, in, length, inner, resumes);
    } else {
      const T total = reduce_run<Op, Batch>(in, length);
      *out = resumes ? Op::value(*out, total) : total;
    }
  }
}

template <class Batch, class T = typename Batch::value_type>
Index find_loop(const void* from, Index count, const void* element) {
  const auto* in = static_cast<const T*>(from);
  const T wanted = *static_cast<const T*>(element);
  const auto holds_it = [&](Batch batch) { return any_lane(batch == Batch(wanted) || unordered(batch)); };
  Index at = 0;
  while (at + lanes<Batch> <= count && !holds_it(Batch::load_unaligned(in + at))) at += lanes<Batch>;
  while (in[at] != wanted && in[at] == in[at]) ++at;
  return at;
}

/// Calls `body` for each index, in blocks of a fixed length, which compilers vectorise at any level of optimisation.
template <class Body>
TWILL_INLINE void in_fixed_blocks(Index count, const Body& body) {
  constexpr int block = 32;
  Index start = 0;
  for (; start + block <= count; start += block) {
    for (int step = 0; step < block; ++step) body(start, step);
  }
  for (; start < count; ++start) body(start, 0);
}

/// `Arch` keeps each architecture's copy apart. A `bool` is moved as a byte, which compilers vectorise.
template <class Arch, class To, class From>
[[gnu::flatten]] void convert_loop(void* __restrict out, const void* __restrict in, Index count) {
  using Source = std::conditional_t<std::is_same_v<From, bool>, std::uint8_t, From>;
  using Target = std::conditional_t<std::is_same_v<To, bool>, std::uint8_t, To>;
  in_fixed_blocks(count, [=](Index start, int step) {
    static_cast<Target*>(out)[start + step] = convert_element<To>(static_cast<const Source*>(in)[start + step]);
  });
}

/// Compilers make slow work of the comparisons in `convert_element`, so batches do those first.
template <class Arch, class To, class T>
[[gnu::flatten]] void saturate_loop(void* __restrict out, const void* __restrict in, Index count) {
  using Batch = xsimd::batch<T, Arch>;
  constexpr int block = 32;
  const Index whole = count / block * block;
  for (Index start = 0; start < whole; start += block) {
    std::array<T, block> bounded;
    unroll<block / lanes<Batch>>([&](Index at) TWILL_UNROLLED {
      const Batch x = Batch::load_unaligned(static_cast<const T*>(in) + start + at * lanes<Batch>);
      const Batch number = xsimd::select(x == x, x, Batch(T{0}));
      xsimd::min(xsimd::max(number, Batch(T{std::numeric_limits<To>::min()})), Batch(T{std::numeric_limits<To>::max()}))
          .store_unaligned(&bounded[at * lanes<Batch>]);
    });
    for (int step = 0; step < block; ++step) static_cast<To*>(out)[start + step] = static_cast<To>(bounded[step]);
  }
  convert_loop<Arch, To, T>(static_cast<To*>(out) + whole, static_cast<const T*>(in) + whole, count - whole);
}

#ifdef __F16C__
template <class Arch>
TWILL_INLINE __m256 load_floats(const float* from) {
  return _mm256_loadu_ps(from);
}

/// The processor halves only floats, so doubles are first rounded to odd.
template <class Arch>
TWILL_INLINE __m256 load_floats(const double* from) {
  std::array<float, 8> floats;
  for (int at = 0; at < 8; ++at) floats[at] = twill::detail::round_to_odd(from[at]);
  return _mm256_loadu_ps(floats.data());
}

template <class Arch, class T>
void halve_loop(void* out, const void* in, Index count) {
  auto* to = static_cast<Half*>(out);
  const auto* from = static_cast<const T*>(in);
  for (; count >= 8; count -= 8, to += 8, from += 8) {
    const __m128i halves = _mm256_cvtps_ph(load_floats<Arch>(from), _MM_FROUND_TO_NEAREST_INT);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), halves);
  }
  convert_loop<Arch, Half, T>(to, from, count);
}
#endif

#ifdef __AVX2__
/// Every comparison of doubles ends here. Compilers reorder after each step of narrowing, where once is enough.
template <class Arch>
void flag_loop(void* out, const void* in, Index count) {
  auto* to = static_cast<bool*>(out);
  const auto* from = static_cast<const double*>(in);
  const auto mask = [&](int at) {
    return _mm256_castpd_si256(_mm256_cmp_pd(_mm256_loadu_pd(from + at), _mm256_setzero_pd(), _CMP_NEQ_UQ));
  };
  for (; count >= 16; count -= 16, to += 16, from += 16) {
    const __m256i words =
        _mm256_packs_epi32(_mm256_packs_epi32(mask(0), mask(4)), _mm256_packs_epi32(mask(8), mask(12)));
    const __m256i bytes = _mm256_packs_epi16(words, words);
    const __m128i ordered = _mm_unpacklo_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm_abs_epi8(ordered));
  }
  for (; count > 0; --count) *to++ = *from++ != 0;
}
#endif

template <class Arch, class To, class T>
constexpr ConvertLoop store_loop() {
#ifdef __AVX2__
  if constexpr (std::is_same_v<To, bool> && std::is_same_v<T, double>) return flag_loop<Arch>;
#endif
#ifdef __F16C__
  if constexpr (std::is_same_v<To, Half>) return halve_loop<Arch, T>;
#endif
  if constexpr (std::signed_integral<To> && sizeof(To) < sizeof(T)) return saturate_loop<Arch, To, T>;
  return convert_loop<Arch, To, T>;
}

template <class Arch, class T>
void count_loop(void* out, Index first, Index count) {
  in_fixed_blocks(count, [=](Index start, int step) {
    static_cast<T*>(out)[start + step] = static_cast<T>(first + start) + static_cast<T>(step);
  });
}

// Integers need no care for order or NaN, so compilers vectorise plain loops over them.

template <class Arch, Reduction kind>
struct IntegerExtremes {
  static constexpr Index block = 16;

  static std::int32_t choose(std::int32_t a, std::int32_t b) {
    return kind == Reduction::max ? std::max(a, b) : std::min(a, b);
  }

  static std::int32_t of_run(std::int32_t extreme, const std::int32_t* in, Index length) {
    for (Index at = 0; at < (length & -block); ++at) extreme = choose(extreme, in[at]);
    for (Index at = length & -block; at < length; ++at) extreme = choose(extreme, in[at]);
    return extreme;
  }

  [[gnu::noinline]] static void add_rows(std::int32_t* __restrict out, const std::int32_t* __restrict in, Index rows,
                                         Index columns) {
    for (; rows > 0; --rows, in += columns) {
      Index at = 0;
      for (; at + block <= columns; at += block) {
        for (int step = 0; step < block; ++step) out[at + step] = choose(out[at + step], in[at + step]);
      }
      for (; at < columns; ++at) out[at] = choose(out[at], in[at]);
    }
  }

  /// Short rows are laid side by side in groups.
  static void add_columns(std::int32_t* out, const std::int32_t* in, Index rows, Index columns) {
    if (columns >= block || rows < 4 * block) return add_rows(out, in, rows, columns);
    std::array<std::int32_t, block * block> extremes;
    std::copy_n(in + (rows - block) * columns, block * columns, extremes.data());
    add_rows(extremes.data(), in, rows / block, block * columns);
    add_rows(out, extremes.data(), block, columns);
  }

  static void reduce(void* to, const void* from, const Runs& runs, bool resumes) {
    const auto [outer, length, inner] = runs;
    auto* out = static_cast<std::int32_t*>(to);
    const auto* in = static_cast<const std::int32_t*>(from);
    for (Index slab = 0; slab < outer; ++slab, out += inner, in += length * inner) {
      if (inner > 1) {
        if (!resumes) std::copy_n(in, inner, out);
        add_columns(out, in, length, inner);
      } else {
        *out = of_run(resumes ? *out : *in, in, length);
      }
    }
  }
};

template <class Arch>
Index find_integer_loop(const void* from, Index count, const void* element) {
  using Batch = xsimd::batch<std::int32_t, Arch>;
  const auto* in = static_cast<const std::int32_t*>(from);
  const std::int32_t wanted = *static_cast<const std::int32_t*>(element);
  Index at = 0;
  while (at + lanes<Batch> <= count && !xsimd::any(Batch::load_unaligned(in + at) == Batch(wanted))) at += lanes<Batch>;
  while (in[at] != wanted) ++at;
  return at;
}

}  // namespace detail

template <>
template <class Arch>
constexpr ReduceLoops<std::int32_t> ReduceLoops<std::int32_t>::build() {
  ReduceLoops loops{};
  loops.reduce = {nullptr, nullptr, detail::IntegerExtremes<Arch, Reduction::max>::reduce,
                  detail::IntegerExtremes<Arch, Reduction::min>::reduce};
  loops.store[static_cast<std::size_t>(DType::i8)] = detail::convert_loop<Arch, std::int8_t, std::int32_t>;
  loops.store[static_cast<std::size_t>(DType::bf16)] = detail::convert_loop<Arch, BFloat16, std::int32_t>;
  loops.find = detail::find_integer_loop<Arch>;
  return loops;
}

template <class T>
template <class Arch>
constexpr ReduceLoops<T> ReduceLoops<T>::build() {
  using Batch = detail::Several<1, xsimd::batch<T, Arch>>;
  return {
      .reduce = {detail::reduce_loop<ops::Add, Batch>, detail::reduce_loop<ops::Multiply, Batch>,
                 detail::reduce_loop<ops::Maximum, Batch>, detail::reduce_loop<ops::Minimum, Batch>},
      .load = tabulate_elements([]<class From>(From) -> ConvertLoop { return detail::convert_loop<Arch, T, From>; }),
      .store = tabulate_elements([]<class To>(To) { return detail::store_loop<Arch, To, T>(); }),
      .find = detail::find_loop<detail::Several<2, xsimd::batch<T, Arch>>>,
      .count_from = detail::count_loop<Arch, T>};
}

}  // namespace twill::kernels
