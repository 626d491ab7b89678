// A quicksort of floats without NaNs, on the vector loops. Each partition copies between two buffers, which spares it
// the unpredictable branches of partitioning in place.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "twill/kernels/scratch.hpp"
#include "twill/kernels/sort_loops.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::kernels::detail {

template <class T>
class Quicksort {
 public:
  /// Puts in their places the elements whose ranks are in `[first, last)`. The rest of `values` is left undefined.
  static void run(T* values, Index length, Index first, Index last) {
    const SortLoops<T>& loops = table<SortLoops<T>>();
    if (length <= loops.short_length) return loops.sort_short(values, values, length);

    const Scratch<T> spare(length);
    const Quicksort sorter(loops, values, spare.data(), first, last);
    const Part whole{0, length, false, 2 * static_cast<int>(std::bit_width(static_cast<std::size_t>(length)))};
    last - first >= shared_length&& thread_count() > 1 ? sorter.finish_on_threads(whole) : sorter.finish(whole);
  }

 private:
  static constexpr Index shared_length = 8192;

  struct Part {
    Index begin = 0;
    Index end = 0;
    bool in_spare = false;
    int splits_left = 0;

    Index length() const { return end - begin; }
  };

  Quicksort(const SortLoops<T>& loops, T* values, T* spare, Index first, Index last)
      : loops_(loops), values_(values), spare_(spare), first_(first), last_(last) {}

  T* place(Index begin, bool in_spare) const { return (in_spare ? spare_ : values_) + begin; }

  static T median(T a, T b, T c) { return std::max(std::min(a, b), std::min(std::max(a, b), c)); }

  T choose_pivot(const T* from, Index length) const {
    if (length < 2048) {
      const Index step = length / 9;
      const auto third = [&](Index at) {
        return median(from[at * step], from[(at + 3) * step], from[(at + 6) * step]);
      };
      return median(third(0), third(1), third(2));
    }
    std::array<T, 31> sample;
    const Index step = (length / std::ssize(sample) - 1) | 1;
    for (Index index = 0; index < std::ssize(sample); ++index) sample[index] = from[index * step];
    loops_.sort_short(sample.data(), sample.data(), std::ssize(sample));
    return sample[sample.size() / 2];
  }

  /// The two parts that are left to do.
  std::array<Part, 2> split(const Part& part) const {
    const T* from = place(part.begin, part.in_spare);
    T* to = place(part.begin, !part.in_spare);
    const auto rest = [&](Index begin, Index end) { return Part{begin, end, !part.in_spare, part.splits_left - 1}; };
    const T pivot = choose_pivot(from, part.length());
    if (const Index below = loops_.partition(from, to, part.length(), pivot); below > 0) {
      return {rest(part.begin, part.begin + below), rest(part.begin + below, part.end)};
    }
    // The pivot is the least element, so all its copies are done.
    constexpr T infinity = std::numeric_limits<T>::infinity();
    const Index equal =
        pivot == infinity ? part.length() : loops_.partition(from, to, part.length(), std::nextafter(pivot, infinity));
    std::fill_n(values_ + part.begin, equal, pivot);
    return {Part{}, rest(part.begin + equal, part.end)};
  }

  void finish(const Part& part) const {
    if (part.length() == 0 || part.end <= first_ || part.begin >= last_) return;
    T* from = place(part.begin, part.in_spare);
    if (part.length() <= loops_.short_length) return loops_.sort_short(from, values_ + part.begin, part.length());
    if (part.splits_left == 0) {  // The pivots have been bad for too long.
      std::make_heap(from, from + part.length());
      std::sort_heap(from, from + part.length());
      if (part.in_spare) std::copy_n(from, part.length(), values_ + part.begin);
      return;
    }
    for (const Part& half : split(part)) finish(half);
  }

  /// Splits level by level until there are enough parts to even out their sizes.
  void finish_on_threads(const Part& whole) const {
    std::vector<Part> parts = {whole};
    while (std::ssize(parts) < 16 * thread_count() && whole.length() / std::ssize(parts) >= shared_length / 4) {
      std::vector<Part> halves(2 * parts.size());
      parallel_for(std::ssize(parts), [&](Index index) {
        const Part& part = parts[index];
        std::ranges::copy(part.length() > loops_.short_length ? split(part) : std::array{part, Part{}},
                          &halves[2 * index]);
      });
      parts = std::move(halves);
    }
    parallel_for(std::ssize(parts), [&](Index index) { finish(parts[index]); });
  }

  const SortLoops<T>& loops_;
  T* values_;
  T* spare_;
  Index first_;
  Index last_;
};

}  // namespace twill::kernels::detail
