// The family of vector loops behind sort.hpp: the steps of a quicksort. `partition` and `sort_short` never meet a NaN.
#pragma once

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/layout.hpp"

namespace twill::kernels {

/// What a run holds that comparisons alone do not put in order.
struct Irregulars {
  Index nans = 0;
  bool has_zero = false;
};

template <class T>
struct SortLoops {
  /// The most that `sort_short` takes.
  Index short_length;

  /// Copies, with +Inf for each NaN.
  Irregulars (*prepare)(const T* from, T* to, Index length);

  /// Copies the elements below `pivot` to the front of `to`, and the rest to its back. Returns how many are below.
  Index (*partition)(const T* from, T* to, Index length, T pivot);

  /// Sorts by a network. `to` may be `from`. A zero may come out with another zero's sign.
  void (*sort_short)(const T* from, T* to, Index length);

  /// The first position from `at` on whose element, times `sign`, is below `bound` or unordered with it; or `length`.
  Index (*find_below)(const T* values, Index at, Index length, T sign, T bound);

  template <class Arch>
  static constexpr SortLoops build();
};

}  // namespace twill::kernels
