// Inclusive scans along an axis, for `float` and `double`.
#pragma once

#include <cstdint>

#include "twill/kernels/layout.hpp"

namespace twill::kernels {

/// `max` and `min` keep the earliest among equals, and stay NaN from the first NaN on.
enum class Scan { sum, product, max, min };

/// Scans each run. `out` may be `in`.
template <class T>
void scan(Scan kind, const T* in, T* out, Runs runs);

/// For `max` or `min`: the position in its run of the element that each result of the scan is.
template <class T>
void argscan(Scan kind, const T* in, std::int32_t* out, Runs runs);

/// `out[i] = a[i] * out[i - 1] + b[i]` along each run, which starts with `b[0]`. Or its adjoint in `b`, which runs
/// backwards: `out[i] = a[i + 1] * out[i + 1] + b[i]`.
template <class T>
void recur(const T* a, const T* b, T* out, Runs runs, bool backwards);

}  // namespace twill::kernels
