// The primitives of scalar_math.hpp for batches, with elementary functions that are within 4 ulp (`tan`, 5).
//
// Each function reduces its argument and evaluates a Chebyshev fit. Rare arguments take a branch, on which the other
// lanes get the same bits as without it, so that no element depends on its neighbours.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "twill/kernels/interleaved_simd.hpp"
#include "twill/kernels/scalar_math.hpp"

namespace twill::kernels {
namespace detail {

template <class T>
struct Fits;

template <>
struct Fits<double> {
  using Bits = std::uint64_t;

  /// Sums whose terms but the last are short enough to multiply exactly.
  static constexpr std::array ln2 = {0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
  static constexpr std::array pi = {0x1.921fb54p+1, 0x1.10b46118p-29, 0x1.313198ap-60, 0x1.701b839a25205p-91};
  static constexpr double largest_angle = 1e7;

  /// `(exp(r) - 1 - r) / r^2` in `r`, up to `ln(2) / 2`.
  static constexpr std::array exp = {0.5000000000000001,     0.16666666666666669,    0.041666666666623824,
                                     0.008333333333330039,   0.0013888888917367081,  0.00019841269863171557,
                                     2.4801521057868204e-05, 2.7557268276905696e-06, 2.7620201591031547e-07,
                                     2.5100472505694996e-08};

  /// `(2 atanh(s) - 2 s) / s^3` in `s^2`, up to `s = 3 - 2 sqrt(2)`.
  static constexpr std::array log = {0.666666666666667,  0.3999999999989889,  0.28571428626253836, 0.22222211089379496,
                                     0.1818289243253687, 0.15331611722055008, 0.14617807153417325};

  /// `(sin(r) - r) / r^3` in `r^2`, up to `r = pi / 2`.
  static constexpr std::array sin = {-0.16666666666666666,   0.008333333333333316,    -0.00019841269841254795,
                                     2.7557319219115034e-06, -2.5052107610864233e-08, 1.6058976915293983e-10,
                                     -7.64395762890072e-13,  2.7312869702054162e-15};

  /// `erf(x) / x - 1` in `x^2`, up to 1. Then `erfc(x) exp(x^2)` in `(x - 2.5) / (x + 2.5)`, up to where `erf` is 1.
  static constexpr std::array erf = {0.12837916709551256,     -0.37612638903183543,   0.11283791670945006,
                                     -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
                                     0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
                                     -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
  static constexpr std::array erfc = {0.2108063640611436,      -0.37173673394897294,    0.2517131932174488,
                                      -0.12503305237891782,    0.03992253907546523,     -0.003993701160123029,
                                      -0.0026423659518134547,  0.0008759152875774328,   0.0002283799633257643,
                                      -0.00012887483134837842, -3.4175718896856294e-05, 1.8596747731144528e-05,
                                      7.499735050763299e-06,   -2.2328516517555215e-06, -1.587633893127344e-06};
  static constexpr double erf_is_one = 6;

  /// `(1 + 2 x) erfc(x) exp(x^2) - 1` in `(x - centre) / (x + centre)`, up to where `erfc` underflows.
  static constexpr std::array whole_erfc = {
      0.23299511862555256,    -0.13962111684056264,    0.015379652102606434,   0.06809705425471074,
      -0.10103906603559304,   0.09373283499772478,     -0.0663303658271374,    0.03716751554600587,
      -0.01619773389628393,   0.005031969925454691,    -0.0007577743135517262, -0.00019925657847632148,
      0.00015062573837285406, -2.4398917153665706e-05, -1.12323425606321e-05,  5.707283228489271e-06,
      3.104608870181641e-07,  -8.190803148450041e-07,  5.829586025103651e-08,  1.018155763923159e-07,
      -9.229782964906567e-09, -8.827824139476265e-09};
  static constexpr double erfc_centre = 4;
  static constexpr double erfc_is_zero = 27.3;
};

template <>
struct Fits<float> {
  using Bits = std::uint32_t;

  static constexpr std::array ln2 = {0x1.62ep-1F, 0x1.0bfbe8p-15F};
  static constexpr std::array pi = {0x1.92p+1F, 0x1.fb4p-11F, 0x1.444p-23F, 0x1.68c234p-38F};
  static constexpr float largest_angle = 6000;
  static constexpr std::array exp = {0.5F, 0.16666576F, 0.041666552F, 0.008363233F, 0.001392625F};
  static constexpr std::array log = {0.66666687F, 0.3998876F, 0.29580986F};
  static constexpr std::array sin = {-0.16666667F, 0.008333333F, -0.00019841085F, 2.753638e-06F, -2.4078284e-08F};
  static constexpr std::array erf = {0.12837912F,   -0.37612343F, 0.11280317F,
                                     -0.026715055F, 0.004921762F, -0.000564806F};
  static constexpr std::array erfc = {0.21080637F,  -0.3717368F,    0.2517122F,    -0.12503017F,
                                      0.039964385F, -0.0039863503F, -0.0031158498F};
  static constexpr float erf_is_one = 4;
  static constexpr std::array whole_erfc = {0.27697838F,    -0.092763956F,  -0.16603043F, 0.16405506F,
                                            -0.054214076F,  -0.00806145F,   0.008663137F, 0.0013282917F,
                                            -0.0012623772F, -0.00042332226F};
  static constexpr float erfc_centre = 2;
  static constexpr float erfc_is_zero = 10.1F;
};

#if defined(__FMA__) || defined(__aarch64__)
inline constexpr bool has_fused_multiply_add = true;
#else
inline constexpr bool has_fused_multiply_add = false;
#endif

/// Horner's rule over every `step`th coefficient from `first`.
template <std::size_t first, std::size_t step, class Batch, class T, std::size_t size>
TWILL_INLINE Batch horner(Batch x, const std::array<T, size>& coefficients) {
  if constexpr (first + step >= size) {
    return Batch(coefficients[first]);
  } else {
    return fused(horner<first + step, step>(x, coefficients), x, Batch(coefficients[first]));
  }
}

/// A long one has its even and odd terms apart, which halves the chain of dependent steps.
template <class Batch, class T, std::size_t size>
TWILL_INLINE Batch polynomial(Batch x, Batch square, const std::array<T, size>& coefficients) {
  if constexpr (size <= 6) {
    return horner<0, 1>(x, coefficients);
  } else {
    return fused(horner<1, 2>(square, coefficients), x, horner<0, 2>(square, coefficients));
  }
}

/// A function of single numbers on each lane.
template <class Function, class Batch, class... Rest>
Batch each_lane(const Function& function, Batch first, Rest... rest) {
  using Lanes = std::array<typename Batch::value_type, Batch::size>;
  Lanes results = std::bit_cast<Lanes>(first);
  for (std::size_t lane = 0; lane < Batch::size; ++lane) {
    results[lane] =
        static_cast<typename Batch::value_type>(function(results[lane], std::bit_cast<Lanes>(rest)[lane]...));
  }
  return Batch::load_unaligned(results.data());
}

}  // namespace detail

template <class T, class Arch, std::size_t... at>
struct Math<detail::Interleaved<xsimd::batch<T, Arch>, at...>> {
  using Batch = detail::Interleaved<xsimd::batch<T, Arch>, at...>;
  using Mask = detail::Interleaved<xsimd::batch_bool<T, Arch>, at...>;

  TWILL_INLINE static Batch select(Mask condition, Batch yes, Batch no) { return chosen(condition, yes, no); }
  TWILL_INLINE static Mask is_nan(Batch x) { return unordered(x); }
  TWILL_INLINE static Batch abs(Batch x) { return magnitude(x); }
  TWILL_INLINE static Batch copysign(Batch size, Batch sign) { return abs(size) | (sign & Batch(T(-0.0))); }
  TWILL_INLINE static Batch sqrt(Batch x) { return root(x); }

  // Without an instruction for these, xsimd loses the sign of a zero.
  TWILL_INLINE static Batch floor(Batch x) { return copysign(rounded_down(x), x); }
  TWILL_INLINE static Batch ceil(Batch x) { return copysign(rounded_up(x), x); }
  TWILL_INLINE static Batch trunc(Batch x) { return copysign(rounded_inward(x), x); }

  TWILL_INLINE static Batch exp(Batch x) {
    if (any_lane(abs(x) > Batch(ordinary_exponent))) [[unlikely]]
      return extreme_exp(x);
    const auto [growth, scale] = split_exp(x);
    return fused(growth, scale, scale);
  }

  TWILL_INLINE static Batch expm1(Batch x) {
    const Mask is_large = x > Batch(saturated);
    const Batch near = expm1_near(select(x < Batch(-saturated), Batch(-saturated), x));
    return any_lane(is_large) ? select(is_large, extreme_exp(x), near) : near;
  }

  TWILL_INLINE static Batch tanh(Batch x) {
    const Batch twice = abs(x + x);
    const Batch grown = expm1_near(select(twice > Batch(saturated), Batch(saturated), twice));
    return copysign(grown / (grown + Batch(2)), x);
  }

  TWILL_INLINE static Batch log(Batch x) {
    const Mask is_unusual = x < Batch(Limits::min()) || is_nan(x - x);
    return any_lane(is_unusual) ? extreme_log(x) : normal_log(x, Batch(0));
  }

  TWILL_INLINE static Batch log1p(Batch x) {
    const Batch sum = Batch(1) + x;
    const Batch lost = (x - (sum - Batch(1))) / sum;
    return log(sum) + select(is_nan(lost), Batch(0), lost);
  }

  TWILL_INLINE static Batch log2(Batch x) {
    return scaled_log(x, std::numbers::log2e_v<long double>, Math<double>::log2);
  }
  TWILL_INLINE static Batch log10(Batch x) {
    return scaled_log(x, std::numbers::log10e_v<long double>, Math<double>::log10);
  }

  TWILL_INLINE static Batch sinh(Batch x) {
    const Batch grown = expm1_near(abs(x)), near = Batch(0.5) * (grown + grown / (grown + Batch(1)));
    return mended(copysign(near, x), abs(x) > Batch(saturated), Math<double>::sinh, x);
  }

  TWILL_INLINE static Batch cosh(Batch x) {
    const auto [growth, scale] = split_exp(x);
    const Batch grown = fused(growth, scale, scale);
    return mended(fused(Batch(0.5), grown, Batch(0.5) / grown), abs(x) > Batch(ordinary_exponent), Math<double>::cosh,
                  x);
  }

  /// `exp(b log(a))`, with the product in two parts. The error of the logarithm grows with it, so large ones are left
  /// out.
  TWILL_INLINE static Batch pow(Batch a, Batch b) {
    if constexpr (!detail::has_fused_multiply_add) return detail::each_lane(Math<double>::pow, a, b);
    const auto [high, low] = precise_log(abs(a));
    const Batch product = b * high, lost = fused(b, low, fused(b, high, -product));
    const auto [growth, scale] = split_exp(product);
    const Batch size = fused(fused(lost, growth + Batch(1), growth), scale, scale);
    const Batch half = Batch(0.5) * b, signed_size = select(half == floor(half), size, copysign(size, a));
    const Mask is_unusual = abs(a) < Batch(Limits::min()) || abs(product) > Batch(24) || is_nan(a - a + product);
    const Mask must_be_exact = a == floor(a) && b == floor(b), is_complex = a < Batch(0) && b > floor(b);
    return mended(signed_size, is_unusual || must_be_exact || is_complex, Math<double>::pow, a, b);
  }

  TWILL_INLINE static Batch sin(Batch x) {
    const Batch turns = fused(x, Batch(std::numbers::inv_pi_v<T>), Batch(rounder));
    return mended(sine_from(x, turns - Batch(rounder), turns), abs(x) > Batch(Fits::largest_angle), Math<double>::sin,
                  x);
  }

  TWILL_INLINE static Batch cos(Batch x) {
    const Batch turns = fused(x, Batch(std::numbers::inv_pi_v<T>), Batch(0.5)) + Batch(rounder);
    return mended(sine_from(x, turns - Batch(rounder) - Batch(0.5), turns), abs(x) > Batch(Fits::largest_angle),
                  Math<double>::cos, x);
  }

  TWILL_INLINE static Batch tan(Batch x) { return sin(x) / cos(x); }

  TWILL_INLINE static Batch atan2(Batch a, Batch b) {
    const Batch slope = a / b, angle = atan(slope);
    const Batch turned = select(b < Batch(0), angle + copysign(Batch(std::numbers::pi_v<T>), a), angle);
    return mended(turned, is_nan(slope - slope), Math<double>::atan2, a, b);
  }

  TWILL_INLINE static Batch atan(Batch x) { return arc_tangent(x); }
  TWILL_INLINE static Batch asin(Batch x) { return arc_sine(x); }
  TWILL_INLINE static Batch acos(Batch x) { return arc_cosine(x); }

  TWILL_INLINE static Batch erf(Batch x) {
    const Batch size = select(abs(x) > Batch(Fits::erf_is_one), Batch(Fits::erf_is_one), abs(x)), square = size * size;
    const Batch ratio = (size - Batch(2.5)) / (size + Batch(2.5));
    const auto [growth, scale] = split_exp(-square);
    const Batch rest = detail::polynomial(ratio, ratio * ratio, Fits::erfc) * fused(growth, scale, scale);
    return copysign(select(size < Batch(1), erf_near(size), Batch(1) - rest), x);
  }

  TWILL_INLINE static Batch erfc(Batch x) {
    if constexpr (!detail::has_fused_multiply_add) return detail::each_lane(Math<double>::erfc, x);
    const Batch size = select(abs(x) > Batch(Fits::erfc_is_zero), Batch(Fits::erfc_is_zero), abs(x));
    const Batch ratio = (size - Batch(Fits::erfc_centre)) / (size + Batch(Fits::erfc_centre));
    const Batch square = size * size, lost = fused(size, size, -square);
    const Batch fit = detail::polynomial(ratio, ratio * ratio, Fits::whole_erfc);
    const Batch rough = exp(-square) / fused(size, Batch(2), Batch(1));
    const Batch tail = fused(rough, fit - fused(fit, lost, lost), rough);
    return select(size < Batch(0.5), Batch(1) - erf_near(x), select(x < Batch(0), Batch(2) - tail, tail));
  }

  template <class Op, class... Rest>
  TWILL_INLINE static Batch of(Batch first, Rest... rest) {
    if constexpr (requires { Op::value(first, rest...); }) {
      return Op::value(first, rest...);
    } else {
      return detail::each_lane(Op::value, first, rest...);
    }
  }

 private:
  using Limits = std::numeric_limits<T>;
  using Fits = detail::Fits<T>;
  using Word = typename Fits::Bits;
  using Words = detail::Interleaved<xsimd::batch<Word, Arch>, at...>;

  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr int bias = Limits::max_exponent - 1;
  static constexpr T infinity = Limits::infinity();

  /// From here on a float is whole. Adding `rounder` rounds a small number, and leaves it in the lowest bits.
  static constexpr T whole_numbers = T(Word{1} << fraction_bits);
  static constexpr T rounder = T(1.5) * whole_numbers;

  /// Below the first, `exp` is far from overflow and underflow. Above the second, 1 is lost beside it.
  static constexpr T ordinary_exponent = (bias - 3) * std::numbers::ln2_v<T>;
  static constexpr T saturated = (fraction_bits + 4) * std::numbers::ln2_v<T>;

  TWILL_INLINE static Words words(Batch x) { return detail::reinterpreted<xsimd::batch<Word, Arch>>(x); }
  TWILL_INLINE static Batch floats(Words x) { return detail::reinterpreted<xsimd::batch<T, Arch>>(x); }

  template <std::size_t first = 0, std::size_t size>
  TWILL_INLINE static Batch subtract_multiple(Batch x, Batch multiple, const std::array<T, size>& terms) {
    if constexpr (first == size) {
      return x;
    } else {
      return subtract_multiple<first + 1>(fused(multiple, Batch(-terms[first]), x), multiple, terms);
    }
  }

  /// `exp(x) = (1 + growth) * scale * 2^held_back`, where `scale` is a power of two.
  TWILL_INLINE static std::pair<Batch, Batch> split_exp(Batch x, Batch held_back = Batch(0)) {
    const Batch biased = fused(x, Batch(std::numbers::log2e_v<T>), Batch(rounder + bias));
    const Batch rest = subtract_multiple(x, biased - Batch(rounder + bias), Fits::ln2);
    const Batch square = rest * rest;
    return {fused(detail::polynomial(rest, square, Fits::exp), square, rest),
            floats(words(biased - held_back) << fraction_bits)};
  }

  TWILL_INLINE static Batch expm1_near(Batch x) {
    const auto [growth, scale] = split_exp(x);
    return fused(growth, scale, scale - Batch(1));
  }

  TWILL_INLINE static Batch erf_near(Batch x) {
    const Batch square = x * x;
    return fused(detail::polynomial(square, square * square, Fits::erf), x, x);
  }

  /// Overflows and underflows in a last multiplication. A result that would be subnormal is 0, which is far quicker.
  static Batch extreme_exp(Batch x) {
    constexpr T least = (1 - bias) * std::numbers::ln2_v<T>, most = (bias + 2) * std::numbers::ln2_v<T>;
    const Mask underflows = x<Batch(least), is_positive = x> Batch(0);
    const Batch bounded = select(underflows, Batch(0), select(x > Batch(most), Batch(most), x));
    const auto [growth, scale] = split_exp(bounded, select(is_positive, Batch(2), Batch(-2)));
    return select(underflows, Batch(0), fused(growth, scale, scale) * select(is_positive, Batch(4), Batch(0.25)));
  }

  static Batch extreme_log(Batch x) {
    const Mask is_subnormal = x < Batch(Limits::min());
    const Batch finite = normal_log(select(is_subnormal, x * Batch(whole_numbers), x),
                                    select(is_subnormal, Batch(fraction_bits), Batch(0)));
    const Batch special = select(x == Batch(0), Batch(-infinity), select(x < Batch(0), Batch(Limits::quiet_NaN()), x));
    return select(x > Batch(0) && x < Batch(infinity), finite, special);
  }

  /// `x = (1 + rest) * 2^exponent`, where the first factor lies between `sqrt(1/2)` and `sqrt(2)`.
  TWILL_INLINE static std::pair<Batch, Batch> split_log(Batch x) {
    constexpr auto low_end = std::bit_cast<Word>(std::numbers::sqrt2_v<T> / 2);
    const Words moved = words(x) + Words(std::bit_cast<Word>(T(1)) - low_end);
    return {floats((moved & Words((Word{1} << fraction_bits) - 1)) + Words(low_end)) - Batch(1),
            (floats(moved >> fraction_bits) | Batch(whole_numbers)) - Batch(whole_numbers + bias)};
  }

  /// The logarithm as a sum of two, to a few more bits than one holds.
  TWILL_INLINE static std::pair<Batch, Batch> precise_log(Batch x) {
    const auto [rest, exponent] = split_log(x);
    const Batch inverse = Batch(1) / (rest + Batch(2)), ratio = rest * inverse, twice = ratio + ratio;
    const Batch ratio_error = fused(-ratio, rest, rest - twice) * inverse, square = ratio * ratio;
    const Batch tail =
        fused(detail::polynomial(square, square * square, Fits::log) * square, ratio, ratio_error + ratio_error);
    const Batch whole = exponent * Batch(Fits::ln2[0]), high = whole + twice;
    const Batch low = (twice - (high - whole)) + fused(exponent, Batch(Fits::ln2[1]), tail), total = high + low;
    return {total, low - (total - high)};
  }

  /// `factor * log(x)`, with bits to spare before it is rounded, so that the powers of a base give whole numbers.
  template <class Function>
  TWILL_INLINE static Batch scaled_log(Batch x, long double factor, Function exact) {
    if constexpr (!detail::has_fused_multiply_add) return detail::each_lane(exact, x);
    const auto [high, low] = precise_log(x);
    const Batch leading(static_cast<T>(factor)), trailing(static_cast<T>(factor - static_cast<T>(factor)));
    const Batch result = fused(high, leading, fused(low, leading, high * trailing));
    return mended(result, x < Batch(Limits::min()) || is_nan(x - x), exact, x);
  }

  /// `log(x / 2^shift)`.
  TWILL_INLINE static Batch normal_log(Batch x, Batch shift) {
    const auto [rest, unshifted] = split_log(x);
    const Batch exponent = unshifted - shift;
    const Batch ratio = rest / (rest + Batch(2));
    const Batch square = ratio * ratio;
    const Batch tail = fused(detail::polynomial(square, square * square, Fits::log), square, -rest);
    const Batch small = fused(ratio, tail, exponent * Batch(Fits::ln2[1]));
    return fused(exponent, Batch(Fits::ln2[0]), rest + small);
  }

  /// `sin(x - multiple * pi)`, negated where the lowest bit of `parity` is set.
  TWILL_INLINE static Batch sine_from(Batch x, Batch multiple, Batch parity) {
    const Batch rest = subtract_multiple(x, multiple, Fits::pi);
    const Batch square = rest * rest;
    const Batch sine = fused(detail::polynomial(square, square * square, Fits::sin) * square, rest, rest);
    return sine ^ floats(words(parity) << (8 * sizeof(T) - 1));
  }

  /// A result with the C library's in its unusual lanes.
  template <class Function, class... Operands>
  TWILL_INLINE static Batch mended(Batch result, Mask is_unusual, Function exact, Operands... operands) {
    if (!any_lane(is_unusual)) [[likely]]
      return result;
    const auto mend = [exact](T usual, T is_wrong, auto... x) { return is_wrong != 0 ? exact(x...) : usual; };
    return detail::each_lane(mend, result, select(is_unusual, Batch(1), Batch(0)), operands...);
  }
};

}  // namespace twill::kernels
