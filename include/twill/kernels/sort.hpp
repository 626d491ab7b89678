// Sorting and selection along an axis, for `float` and `double`.
//
// The order is -Inf < ... < +Inf < NaN, with -0 equal to 0. Among equals the earliest comes first, descending too.
// Outputs are row-major and do not overlap the input. A run whose positions are asked for is shorter than 2^31.
#pragma once

#include <cstdint>

#include "twill/kernels/layout.hpp"

namespace twill::kernels {

enum class Direction { ascending, descending };

/// Sorts each run.
template <class T>
void sort(const T* in, T* out, Runs runs, Direction direction);

/// The positions of the first `count` elements of each sorted run, as `[outer, count, inner]`.
/// A `count` below the length selects the top ones without sorting the rest.
template <class T>
void argsort(const T* in, std::int32_t* out, Runs runs, Index count, Direction direction);

/// The positions of the two middle elements of each sorted run, as `[outer, 2, inner]`. They are one position if the
/// length is odd, and the first NaN's if there is any. Runs are not empty.
template <class T>
void argmedian(const T* in, std::int32_t* out, Runs runs);

}  // namespace twill::kernels
