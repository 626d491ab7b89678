// What the tests of kernels share: seeded inputs, and running on every instruction set and several thread counts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "catch.hpp"
#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/layout.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::testing {

using kernels::Index;
using kernels::Matrix;

template <class T>
constexpr T nan_of = std::numeric_limits<T>::quiet_NaN();

/// Runs the rest of a test case once for each instruction set that the machine has.
#define ON_EVERY_ISA()                                                          \
  twill::kernels::use_isa(GENERATE(from_range(twill::kernels::usable_isas()))); \
  CAPTURE(name(twill::kernels::current_isa()))

template <class T>
std::vector<T> uniform(Index count, unsigned seed) {
  std::minstd_rand engine(seed + 1);
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& value : values) value = static_cast<T>(static_cast<double>(engine()) / 0x1p30 - 1);
  return values;
}

/// Small whole numbers, whose sums and products are exact in any order.
template <class T>
std::vector<T> whole_numbers(Index count, unsigned seed) {
  std::vector<T> values = uniform<T>(count, seed);
  for (T& value : values) value = std::round(4 * value) + 0;
  return values;
}

/// Values with many ties, among them both zeros and both infinities, and NaN if asked for.
template <class T>
std::vector<T> awkward(Index count, unsigned seed, bool with_nan) {
  constexpr T infinity = std::numeric_limits<T>::infinity();
  const T specials[] = {0, -T{0}, 1, std::nextafter(T{1}, T{2}), infinity, -infinity, with_nan ? nan_of<T> : -1};
  std::vector<T> values = uniform<T>(count, seed);
  std::minstd_rand engine(seed + 2);
  for (T& value : values) {
    if (const auto choice = engine() % 16; choice < std::size(specials)) value = specials[choice];
  }
  return values;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

/// What `compute` gives, which must be the same bits on 1, 2 and 7 threads.
template <class Compute>
auto on_any_threads(const Compute& compute) {
  set_thread_count(1);
  const auto alone = compute();
  for (const int threads : {7, 2}) {
    set_thread_count(threads);
    CAPTURE(threads);
    REQUIRE(same_bits(compute(), alone));
  }
  return alone;
}

}  // namespace twill::testing
