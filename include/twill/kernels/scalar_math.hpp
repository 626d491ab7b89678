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
  static T log2(T x) { return std::log2(x); }
  static T log10(T x) { return std::log10(x); }
  static T sin(T x) { return std::sin(x); }
  static T cos(T x) { return std::cos(x); }
  static T tan(T x) { return std::tan(x); }
  static T tanh(T x) { return std::tanh(x); }
  static T sinh(T x) { return std::sinh(x); }
  static T cosh(T x) { return std::cosh(x); }
  static T asin(T x) { return std::asin(x); }
  static T acos(T x) { return std::acos(x); }
  static T atan(T x) { return std::atan(x); }
  static T atan2(T a, T b) { return std::atan2(a, b); }
  static T pow(T a, T b) { return b == 2 ? a * a : b == 1 ? a : std::pow(a, b); }
  static T erf(T x) { return std::erf(x); }
  static T erfc(T x) { return std::erfc(x); }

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

/// `order! / x^order`.
inline double factorial_over_power(int order, double x) {
  double product = 1;
  for (int factor = 1; factor <= order; ++factor) product *= factor / x;
  return product;
}

/// Derivative `order + 1` of `lgamma`: by reflection and recurrence up to where the asymptotic series holds.
inline double polygamma(int order, double x) {
  const double sign = order % 2 == 0 ? -1 : 1;
  if (x <= 0) {
    if (x == std::floor(x)) return NAN;
    const double cotangent = 1 / std::tan(M_PI * (x - std::round(x)));
    return -sign * polygamma(order, 1 - x) - M_PI * cotangent_derivative(order, cotangent);
  }
  double total = 0;
  for (; x < 16 + order; x += 1) total += factorial_over_power(order, x) / x;
  double term = factorial_over_power(order, x);
  total += (order == 0 ? -std::log(x) : term / order) + term / (2 * x);

  // Each is a Bernoulli number over the factorial of its index.
  constexpr std::array series = {
      1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000, 1.0 / 74724249600};
  const double inverse_square = 1 / (x * x);
  for (int index = 2; const double coefficient : series) {
    term *= (index == 2 ? 1 : index + order - 2) * (index + order - 1) * inverse_square;
    total += coefficient * term;
    index += 2;
  }
  return sign * total;
}

}  // namespace twill::kernels
