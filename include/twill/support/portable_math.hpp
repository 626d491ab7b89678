// A logarithm and an exponential that give the same bits on every system, as the C library's do not.
// Random streams and boosted trees are defined in terms of these.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace twill::portable {

/// For a finite `x` that is not negative. The coefficients are fdlibm's.
inline double log(double x) {
  constexpr std::array<double, 7> c{6.666666666666735130e-1, 3.999999999940941908e-1, 2.857142874366239149e-1,
                                    2.222219843214978396e-1, 1.818357216161805012e-1, 1.531383769920937332e-1,
                                    1.479819860511658591e-1};
  constexpr double ln2_high = 6.93147180369123816490e-1;
  constexpr double ln2_low = 1.90821492927058770002e-10;
  if (x == 0) return -std::numeric_limits<double>::infinity();

  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  const bool doubles = fraction <= std::numbers::sqrt2 / 2;
  const double k = doubles ? exponent - 1 : exponent;
  const double f = (doubles ? 2 * fraction : fraction) - 1;
  const double s = f / (2 + f);
  const double z = s * s;
  const double w = z * z;
  const double u = 0.5 * f * f;
  const double r = z * (c[0] + w * (c[2] + w * (c[4] + w * c[6]))) + w * (c[1] + w * (c[3] + w * c[5]));
  return k * ln2_high - ((u - (s * (u + r) + k * ln2_low)) - f);
}

/// A Taylor series on a sixteenth of the reduced argument, squared four times.
inline double exp(double x) {
  constexpr double saturated = 800;  // The result is 0 or infinite from here on.
  if (std::isnan(x)) return x;
  x = std::clamp(x, -saturated, saturated);

  const double k = std::rint(x * std::numbers::log2e);
  const double r = std::fma(-k, 2.8235290563031577e-13, std::fma(-k, 0.693147180559663, x)) / 16;
  double series = 1.0 / 40320;
  for (const double term : {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1.0}) {
    series = std::fma(series, r, term);
  }
  double excess = r * series;
  for (int squaring = 0; squaring < 3; ++squaring) excess *= excess + 2;
  return std::ldexp(std::fma(excess, excess + 2, 1), static_cast<int>(k));
}

}  // namespace twill::portable
