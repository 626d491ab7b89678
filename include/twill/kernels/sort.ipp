// All but the shortest runs go through one quicksort of plain floats. NaNs, signed zeros and positions are dealt with
// around it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "twill/kernels/quicksort.hpp"
#include "twill/kernels/sort.hpp"

namespace twill::kernels {
namespace detail {

inline constexpr Index few_elements = 6;
inline constexpr Index sort_task_elements = 2048;
inline constexpr Index sort_pass_elements = 1 << 15;

/// Calls `body(from, to)` on a contiguous form of each run and of its `results` outputs.
template <class T, class Result, class Body>
void for_each_sorted_run(const T* in, Result* out, Runs runs, Index results, const Body& body) {
  if (runs.elements() == 0) return;
  const Runs outputs{runs.outer, results, runs.inner};
  parallel_chunks(runs.count(), divide_up(sort_task_elements, runs.length), [&](Index begin, Index end) {
    if (runs.inner == 1) {
      for (Index run = begin; run < end; ++run)
        body(std::span(in + run * runs.length, runs.length), out + run * results);
      return;
    }
    const Scratch<T> from(runs.length);
    const Scratch<Result> to(results);
    for (Index run = begin; run < end; ++run) {
      const T* source = in + runs.start(run);
      Result* target = out + outputs.start(run);
      for (Index at = 0; at < runs.length; ++at) from[at] = source[at * runs.inner];
      body(std::span<const T>(from.data(), runs.length), to.data());
      for (Index at = 0; at < results; ++at) target[at * runs.inner] = to[at];
    }
  });
}

template <class T>
Irregulars prepare_run(std::span<const T> run, T* to) {
  const auto prepare = table<SortLoops<T>>().prepare;
  if (std::ssize(run) <= sort_pass_elements) return prepare(run.data(), to, std::ssize(run));
  std::atomic<Index> nans = 0;
  std::atomic<bool> has_zero = false;
  parallel_chunks(std::ssize(run), sort_pass_elements, [&](Index begin, Index end) {
    const Irregulars found = prepare(run.data() + begin, to + begin, end - begin);
    nans += found.nans;
    if (found.has_zero) has_zero = true;
  });
  return {nans, has_zero};
}

/// An integer that orders as the element does. A `float`'s takes the top half.
template <class T>
std::uint64_t order_key(T value, Direction direction) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  const std::uint64_t bits = std::uint64_t{std::bit_cast<Bits>(value + T{0})} << (64 - 8 * sizeof(T));
  const auto flip = static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) >> 63) | std::uint64_t{1} << 63;
  const std::uint64_t key = std::isnan(value) ? ~std::uint64_t{0} : bits ^ flip;
  return direction == Direction::ascending ? key : ~key;
}

/// The sorted positions of a run of up to `few_elements`. Each element's rank is counted, which takes no branch.
template <class T>
std::array<std::int32_t, few_elements> order_of_few(std::span<const T> run, Direction direction) {
  std::array<std::uint64_t, few_elements> keys;
  std::array<std::int32_t, few_elements> positions{};
  for (std::size_t at = 0; at < run.size(); ++at) keys[at] = order_key(run[at], direction);
  for (std::size_t at = 0; at < run.size(); ++at) {
    std::size_t rank = 0;
    for (std::size_t other = 0; other < at; ++other) rank += keys[other] <= keys[at];
    for (std::size_t other = at + 1; other < run.size(); ++other) rank += keys[other] < keys[at];
    positions[rank] = static_cast<std::int32_t>(at);
  }
  return positions;
}

template <class T>
void sort_run(std::span<const T> run, T* out, Direction direction) {
  const Index length = std::ssize(run);
  if (length <= few_elements) {
    const auto positions = order_of_few(run, direction);
    for (Index at = 0; at < length; ++at) out[at] = run[positions[at]];
    return;
  }
  const Irregulars found = prepare_run(run, out);
  Quicksort<T>::run(out, length, 0, length);

  // Zeros and NaNs are equal without being the same, so they are copied again in their first order.
  const bool ascending = direction == Direction::ascending;
  const auto zeros = found.has_zero ? std::equal_range(out, out + length, T{0}) : std::pair(out, out);
  if (!ascending) std::reverse(out, out + length);
  if (found.has_zero) {
    std::ranges::copy_if(run, ascending ? zeros.first : out + (out + length - zeros.second),
                         [](T x) { return x == 0; });
  }
  if (found.nans > 0)
    std::ranges::copy_if(run, ascending ? out + length - found.nans : out, [](T x) { return std::isnan(x); });
}

/// Sorts positions stably. Each is packed under as many bits of its element's key as fit in a positive, normal
/// `double`. Where those bits tie, the next ones are tried.
template <class T>
class PositionSorter {
 public:
  PositionSorter(std::span<const T> run, Direction direction)
      : run_(run), direction_(direction), position_bits_(static_cast<int>(std::bit_width(run.size()))) {}

  /// The positions come in increasing order.
  void sort(std::int32_t* positions, Index count) const {
    const Scratch<double> packed(count);
    refine(positions, packed.data(), count, 0);
  }

 private:
  void refine(std::int32_t* positions, double* packed, Index count, int bits_used) const {
    parallel_chunks(count, sort_pass_elements, [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) packed[at] = pack(positions[at], bits_used);
    });
    if (!std::is_sorted(packed, packed + count)) Quicksort<double>::run(packed, count, 0, count);

    const auto bits = [&](Index at) { return std::bit_cast<std::uint64_t>(packed[at]); };
    const std::uint64_t position_mask = (std::uint64_t{1} << position_bits_) - 1;
    const int next_bits = bits_used + 62 - position_bits_;
    for (Index begin = 0, end = 0; begin < count; begin = end) {
      for (; end < count && (bits(end) ^ bits(begin)) <= position_mask; ++end) {
        positions[end] = static_cast<std::int32_t>(bits(end) & position_mask);
      }
      const bool tied = end - begin > 1 && next_bits < static_cast<int>(8 * sizeof(T));
      if (tied) refine(positions + begin, packed + begin, end - begin, next_bits);
    }
  }

  double pack(std::int32_t position, int bits_used) const {
    const std::uint64_t key = order_key(run_[position], direction_) << bits_used >> (position_bits_ + 2);
    return std::bit_cast<double>((std::uint64_t{1} << 61) + (key << position_bits_) +
                                 static_cast<std::uint64_t>(position));
  }

  std::span<const T> run_;
  Direction direction_;
  int position_bits_;
};

/// The elements of two neighbouring ranks, or of one rank twice, in ascending order; and how many are NaN.
template <class T>
struct Ranked {
  T lower;
  T upper;
  Index nans;
};

template <class T>
Ranked<T> select_ranks(std::span<const T> run, Index lower, Index upper) {
  const Scratch<T> values(std::ssize(run));
  const Index nans = prepare_run(run, values.data()).nans;
  Quicksort<T>::run(values.data(), std::ssize(run), lower, upper + 1);
  const auto at = [&](Index rank) {
    return rank < std::ssize(run) - nans ? values[rank] : std::numeric_limits<T>::quiet_NaN();
  };
  return {at(lower), at(upper), nans};
}

/// The positions of the first `count` elements of the sorted run, in increasing order.
template <class T>
void find_leaders(std::span<const T> run, std::int32_t* positions, Index count, Direction direction) {
  const Index rank = direction == Direction::ascending ? count - 1 : std::ssize(run) - count;
  const T last = select_ranks(run, rank, rank).lower;
  const T sign = direction == Direction::ascending ? 1 : -1;

  const Scratch<std::int32_t> candidates(std::ssize(run) + 1);
  Index found = 0;
  for (Index at = 0; at < std::ssize(run); ++at) {
    candidates[found] = static_cast<std::int32_t>(at);
    found += !(sign * run[at] > sign * last);
  }
  const std::span near(candidates.data(), found);
  const std::uint64_t last_key = order_key(last, direction);
  Index ties = count - std::ranges::count_if(near, [&](Index at) { return order_key(run[at], direction) < last_key; });
  for (const std::int32_t at : near) {
    const std::uint64_t key = order_key(run[at], direction);
    if (key < last_key || (key == last_key && ties-- > 0)) *positions++ = at;
  }
}

/// Keeps the first `count` of the sorted run in order during one pass, which skips nearly everything if `count` is
/// small. False if the run is so nearly in reverse order that this does not pay.
template <class T>
bool keep_leaders(std::span<const T> run, std::int32_t* positions, Index count, Direction direction) {
  const auto find_below = table<SortLoops<T>>().find_below;
  const T sign = direction == Direction::ascending ? 1 : -1;
  const Scratch<std::uint64_t> keys(count);
  Index moves_left = 2 * std::ssize(run) + 4 * count * count;
  for (Index at = 0; moves_left > 0; ++at) {
    if (at >= count) at = find_below(run.data(), at, std::ssize(run), sign, sign * run[positions[count - 1]]);
    if (at == std::ssize(run)) return true;
    const std::uint64_t key = order_key(run[at], direction);
    if (at >= count && key >= keys[count - 1]) continue;
    Index place = std::min(at, count - 1);
    for (; place > 0 && key < keys[place - 1]; --place, --moves_left) {
      keys[place] = keys[place - 1];
      positions[place] = positions[place - 1];
    }
    keys[place] = key;
    positions[place] = static_cast<std::int32_t>(at);
  }
  return false;
}

template <class T>
void argsort_run(std::span<const T> run, std::int32_t* positions, Index count, Direction direction) {
  if (std::ssize(run) <= few_elements) {
    std::copy_n(order_of_few(run, direction).begin(), count, positions);
    return;
  }
  if (count == std::ssize(run)) {
    std::iota(positions, positions + count, 0);
  } else {
    if (count * count <= 2 * std::ssize(run) + 64 && keep_leaders(run, positions, count, direction)) return;
    find_leaders(run, positions, count, direction);
  }
  PositionSorter<T>(run, direction).sort(positions, count);
}

/// Where the stable order takes its element of this rank and value from.
template <class T>
std::int32_t position_of_rank(std::span<const T> run, T value, Index rank) {
  Index earlier_equals = rank;
  for (const T element : run) earlier_equals -= element < value;
  const auto found = std::ranges::find_if(run, [&](T element) { return element == value && earlier_equals-- == 0; });
  return static_cast<std::int32_t>(found - run.begin());
}

}  // namespace detail

template <class T>
void sort(const T* in, T* out, Runs runs, Direction direction) {
  detail::for_each_sorted_run(in, out, runs, runs.length,
                              [&](std::span<const T> run, T* sorted) { detail::sort_run(run, sorted, direction); });
}

template <class T>
void argsort(const T* in, std::int32_t* out, Runs runs, Index count, Direction direction) {
  if (count == 0) return;
  detail::for_each_sorted_run(in, out, runs, count, [&](std::span<const T> run, std::int32_t* positions) {
    detail::argsort_run(run, positions, count, direction);
  });
}

template <class T>
void argmedian(const T* in, std::int32_t* out, Runs runs) {
  const Index lower = (runs.length - 1) / 2;
  const Index upper = runs.length / 2;
  detail::for_each_sorted_run(in, out, runs, 2, [&](std::span<const T> run, std::int32_t* middle) {
    const detail::Ranked<T> ranked = detail::select_ranks(run, lower, upper);
    if (ranked.nans > 0) {
      const auto first_nan = std::ranges::find_if(run, [](T x) { return std::isnan(x); });
      middle[0] = middle[1] = static_cast<std::int32_t>(first_nan - run.begin());
      return;
    }
    middle[0] = detail::position_of_rank(run, ranked.lower, lower);
    middle[1] = upper == lower ? middle[0] : detail::position_of_rank(run, ranked.upper, upper);
  });
}

}  // namespace twill::kernels
