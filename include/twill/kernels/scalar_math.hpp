// The primitives in which elementwise operations are written, for single numbers. math_simd.hpp has them for batches.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <utility>

namespace twill::kernels {

template <class T>
struct Math;

template <std::floating_point T>
struct Math<T> {
  static T select(bool condition, T yes, T no) { return condition ? yes : no; }
  static bool is_nan(T x) { return x != x; }
  static T abs(T x) { return std::abs(x); }
  static T copysign(T size, T sign) { return std::copysign(size, sign); }
  static T floor(T x) { return std::floor(x); }
  static T ceil(T x) { return std::ceil(x); }
  static T trunc(T x) { return std::trunc(x); }
  static T sqrt(T x) { return std::sqrt(x); }
  static T exp(T x) { return std::exp(x); }
  static T expm1(T x) { return std::expm1(x); }
  static T log(T x) { return std::log(x); }
  static T log1p(T x) { return std::log1p(x); }
  static T sin(T x) { return std::sin(x); }
  static T cos(T x) { return std::cos(x); }
  static T tanh(T x) { return std::tanh(x); }
  static T sinh(T x) { return std::sinh(x); }
  static T cosh(T x) { return std::cosh(x); }
  static T asin(T x) { return std::asin(x); }
  static T acos(T x) { return std::acos(x); }
  static T atan(T x) { return std::atan(x); }
  static T pow(T a, T b) { return b == 2 ? a * a : b == 1 ? a : std::pow(a, b); }
  static T erf(T x) { return std::erf(x); }

  template <class Op, class... Rest>
  static T of(T first, Rest... rest) {
    return static_cast<T>(Op::value(first, rest...));
  }
};

inline constexpr int highest_polygamma = 30;

/// A derivative of `cot(pi x)`, which is a polynomial in that cotangent.
inline double cotangent_derivative(int order, double cotangent) {
  std::array<double, highest_polygamma + 3> terms = {0, 1};
  for (int step = 0; step < order; ++step) {
    const auto earlier = std::exchange(terms, {});
    for (int power = 1; power <= step + 1; ++power) {
      for (const int next : {power - 1, power + 1}) terms[next] -= M_PI * power * earlier[power];
    }
  }
  double total = 0;
  for (int power = order + 1; power >= 0; --power) total = total * cotangent + terms[power];
  return total;
}

/// Derivative `order + 1` of `lgamma`: by reflection and recurrence up to where the asymptotic series holds.
inline double polygamma(int order, double x) {
  const double sign = order % 2 == 0 ? -1 : 1;
  if (x <= 0) {
    if (x == std::floor(x)) return NAN;
    const double cotangent = 1 / std::tan(M_PI * (x - std::round(x)));
    return -sign * polygamma(order, 1 - x) - M_PI * cotangent_derivative(order, cotangent);
  }
  const double factorial = std::tgamma(order + 1);
  double total = 0;
  for (; x < 16 + order; x += 1) total += factorial / std::pow(x, order + 1);
  double term = factorial / std::pow(x, order);
  total += (order == 0 ? -std::log(x) : term / order) + term / (2 * x);
  double index = 0;
  for (const double bernoulli : {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6}) {
    index += 2;
    term *= (index == 2 ? 1 : index + order - 2) * (index + order - 1) / (index * (index - 1) * x * x);
    total += bernoulli * term;
  }
  return sign * total;
}

}  // namespace twill::kernels
