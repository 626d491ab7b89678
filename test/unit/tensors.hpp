// Seeded tensors, and comparisons of them, for the tests of the engine.
#pragma once

#include <cmath>
#include <cstring>
#include <random>

#include "catch.hpp"
#include "twill/autodiff/transforms.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/fusion.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/tensor/index.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/tensor/window.hpp"

namespace twill::test {

inline Tensor random_tensor(std::mt19937_64& random, const Shape& shape, double low = -1, double high = 1) {
  std::vector<double> elements(shape.count());
  for (double& element : elements) element = low + (high - low) * std::ldexp(static_cast<double>(random() >> 11), -53);
  return {shape, elements};
}

/// The largest difference between elements, relative to the larger of 1 and the expected one. Infinite if the shapes
/// differ, or if only one is NaN.
inline double distance(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return INFINITY;
  const std::vector<double> got = actual.to_vector(), wanted = expected.to_vector();
  double largest = 0;
  for (std::size_t at = 0; at < got.size(); ++at) {
    if (got[at] == wanted[at] || (std::isnan(got[at]) && std::isnan(wanted[at]))) continue;
    const double difference = std::abs(got[at] - wanted[at]) / std::max(1.0, std::abs(wanted[at]));
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

inline bool has_same_bits(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::memcmp(a.bytes(), b.bytes(), a.size() * width(a.dtype())) == 0;
}

}  // namespace twill::test
