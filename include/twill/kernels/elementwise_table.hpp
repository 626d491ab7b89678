// Every elementwise operation: its name, its value and its derivatives. Loops, fusion, both modes of differentiation,
// batching, the builtin and the tests all follow from an entry here.
//
// `value` serves numbers and batches; one that takes only `double` is called element by element. `derivative` takes
// which operand it is for, a tangent or cotangent `g`, the operands and the result, and gives what `g` becomes. It is
// written with `of`, and so serves tensors too. What it declares `Unused` the tape does not keep. An operand without
// a `derivative` has none.
#pragma once

#include <array>
#include <boost/hana/tuple.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <type_traits>
#include <utility>

#include "twill/kernels/scalar_math.hpp"
#include "twill/support/config.hpp"

namespace twill::kernels::ops {

/// How the dtype of a result follows from the operands'.
enum class Result : std::uint8_t {
  promoted,  ///< Their promotion.
  real,      ///< That, but `f32` in place of an integer dtype.
  first,     ///< The first operand's.
  branches,  ///< The promotion of all but the first.
  power,     ///< As `real`, leaving out a scalar exponent.
};

/// The number of operands, and the time for an element in additions.
template <int operands, int time = 1, Result rule = Result::promoted>
struct Entry {
  static constexpr int arity = operands;
  static constexpr int cost = time;
  static constexpr int derivative_cost = 1;
  static constexpr Result result = rule;
};

using Elementary = Entry<1, 10, Result::real>;

struct FromLibrary : Entry<1, 100, Result::real> {
  static constexpr int derivative_cost = cost;
};

template <int position>
using Operand = std::integral_constant<int, position>;
using First = Operand<0>;
using Second = Operand<1>;
using Third = Operand<2>;

struct Unused {
  Unused() = default;
  template <class T>
  Unused(const T&) {}
};

/// An operation on numbers, batches or tensors.
template <class Op, class T, class... Rest>
TWILL_INLINE T of(const T& first, const Rest&... rest) {
  return Math<T>::template of<Op>(first, rest...);
}

/// The entry at a position of the table.
template <int position>
struct Listed;

constexpr int counter_at_start = __COUNTER__ + 1;

// clang-format off

/// Stands for `struct Name`, and gives it the next position.
#define TWILL_ENTRY(Name) \
  struct Name; \
  template <> struct Listed<__COUNTER__ - counter_at_start> : std::type_identity<Name> {}; \
  struct Name

/// A function of numbers, batches or tensors, which a loop must inline.
#define TWILL_GENERIC template <class T> TWILL_INLINE static T

// Comparisons and rounding, which have no derivative.

template <class T, class Condition>
TWILL_INLINE T one_if(const Condition& condition) { return Math<T>::select(condition, T(1), T(0)); }

TWILL_ENTRY(Greater) : Entry<2> {
  static constexpr std::string_view name = "greater";
  TWILL_GENERIC value(T a, T b) { return one_if<T>(a > b); }
};

TWILL_ENTRY(Less) : Entry<2> {
  static constexpr std::string_view name = "less";
  TWILL_GENERIC value(T a, T b) { return one_if<T>(a < b); }
};

TWILL_ENTRY(GreaterEqual) : Entry<2> {
  static constexpr std::string_view name = "greater_equal";
  TWILL_GENERIC value(T a, T b) { return one_if<T>(a >= b); }
};

TWILL_ENTRY(LessEqual) : Entry<2> {
  static constexpr std::string_view name = "less_equal";
  TWILL_GENERIC value(T a, T b) { return one_if<T>(a <= b); }
};

TWILL_ENTRY(Equal) : Entry<2> {
  static constexpr std::string_view name = "equal";
  TWILL_GENERIC value(T a, T b) { return one_if<T>(a == b); }
};

/// Whether `x` could be what gave this maximum or minimum.
TWILL_ENTRY(Attains) : Entry<2> {
  static constexpr std::string_view name = "(attains)";
  TWILL_GENERIC value(T x, T extreme) { return one_if<T>(x == extreme || Math<T>::is_nan(x)); }
};

TWILL_ENTRY(Sign) : Entry<1> {
  static constexpr std::string_view name = "sign";
  TWILL_GENERIC value(T x) { return Math<T>::select(x > T(0), T(1), Math<T>::select(x < T(0), T(-1), x)); }
};

TWILL_ENTRY(Floor) : Entry<1> {
  static constexpr std::string_view name = "floor";
  TWILL_GENERIC value(T x) { return Math<T>::floor(x); }
};

TWILL_ENTRY(Ceil) : Entry<1> {
  static constexpr std::string_view name = "ceil";
  TWILL_GENERIC value(T x) { return Math<T>::ceil(x); }
};

TWILL_ENTRY(Truncate) : Entry<1> {
  static constexpr std::string_view name = "(truncate)";
  TWILL_GENERIC value(T x) { return Math<T>::trunc(x); }
};

TWILL_ENTRY(Round) : Entry<1, 2> {
  static constexpr std::string_view name = "round";
  TWILL_GENERIC value(T x) {
    const T whole = Math<T>::trunc(x);
    return Math<T>::select(Math<T>::abs(x - whole) >= T(0.5), whole + Math<T>::copysign(T(1), x), whole);
  }
};

// Selection. What is not chosen gets no derivative, even of an infinite `g`.

TWILL_ENTRY(Where) : Entry<3, 1, Result::branches> {
  static constexpr std::string_view name = "where";
  TWILL_GENERIC value(T c, T a, T b) { return Math<T>::select(c == T(0), b, a); }
  TWILL_GENERIC derivative(Second, T g, T c, Unused, Unused, Unused) { return of<Where>(c, g, T(0)); }
  TWILL_GENERIC derivative(Third, T g, T c, Unused, Unused, Unused) { return of<Where>(c, T(0), g); }
};

template <class T> TWILL_INLINE T only_if(const T& condition, const T& g) { return of<Where>(condition, g, T(0)); }
template <class T> TWILL_INLINE T unless(const T& condition, const T& g) { return of<Where>(condition, T(0), g); }

struct Extreme : Entry<2> {
  TWILL_GENERIC derivative(First, T g, T a, Unused, T y) { return only_if(of<Attains>(a, y), g); }
  TWILL_GENERIC derivative(Second, T g, T a, Unused, T y) { return unless(of<Attains>(a, y), g); }
};

TWILL_ENTRY(Maximum) : Extreme {
  static constexpr std::string_view name = "maximum";
  TWILL_GENERIC value(T a, T b) { return Math<T>::select(a >= b || Math<T>::is_nan(a), a, b); }
};

TWILL_ENTRY(Minimum) : Extreme {
  static constexpr std::string_view name = "minimum";
  TWILL_GENERIC value(T a, T b) { return Math<T>::select(a <= b || Math<T>::is_nan(a), a, b); }
};

TWILL_ENTRY(Clip) : Entry<3, 2, Result::first> {
  static constexpr std::string_view name = "clip";
  TWILL_GENERIC value(T x, T lo, T hi) { return of<Minimum>(of<Maximum>(x, lo), hi); }
  TWILL_GENERIC inside(T x, T lo, T hi) { return of<Less>(lo, x) * of<Less>(x, hi); }
  TWILL_GENERIC at_top(T x, T lo, T hi) { return of<GreaterEqual>(of<Maximum>(x, lo), hi); }
  TWILL_GENERIC derivative(First, T g, T x, T lo, T hi, Unused) { return only_if(inside(x, lo, hi), g); }
  TWILL_GENERIC derivative(Third, T g, T x, T lo, T hi, Unused) { return only_if(at_top(x, lo, hi), g); }
  TWILL_GENERIC derivative(Second, T g, T x, T lo, T hi, Unused) {
    return unless(inside(x, lo, hi) + at_top(x, lo, hi), g);
  }
};

TWILL_ENTRY(Relu) : Entry<1> {
  static constexpr std::string_view name = "relu";
  TWILL_GENERIC value(T x) { return Math<T>::select(x <= T(0), T(0), x); }
  TWILL_GENERIC derivative(First, T g, Unused, T y) { return only_if(of<Greater>(y, T(0)), g); }
};

// The products in which zero wins, even against an infinity or a NaN.

/// Zero where either factor is.
TWILL_ENTRY(Vanishing) : Entry<2> {
  static constexpr std::string_view name = "(vanishing)";
  TWILL_GENERIC value(T a, T b) { return Math<T>::select(a == T(0) || b == T(0), T(0), a * b); }
  TWILL_GENERIC derivative(First, T g, Unused, T b, Unused) { return of<Vanishing>(g, b); }
  TWILL_GENERIC derivative(Second, T g, T a, Unused, Unused) { return of<Vanishing>(g, a); }
};

/// Zero where the first factor is: a tangent or cotangent times a local derivative.
TWILL_ENTRY(Scaled) : Entry<2> {
  static constexpr std::string_view name = "(scaled)";
  TWILL_GENERIC value(T g, T slope) { return Math<T>::select(g == T(0), T(0), g * slope); }
  TWILL_GENERIC derivative(First, T g, Unused, T slope, Unused) { return of<Scaled>(g, slope); }
  TWILL_GENERIC derivative(Second, T g, T a, Unused, Unused) { return of<Vanishing>(g, a); }
};

template <class T> TWILL_INLINE T scaled(const T& g, const T& slope) { return of<Scaled>(g, slope); }

// Arithmetic.

TWILL_ENTRY(Add) : Entry<2> {
  static constexpr std::string_view name = "+";
  TWILL_GENERIC value(T a, T b) { return a + b; }
  TWILL_GENERIC derivative(First, T g, Unused, Unused, Unused) { return g; }
  TWILL_GENERIC derivative(Second, T g, Unused, Unused, Unused) { return g; }
};

TWILL_ENTRY(Subtract) : Entry<2> {
  static constexpr std::string_view name = "-";
  TWILL_GENERIC value(T a, T b) { return a - b; }
  TWILL_GENERIC derivative(First, T g, Unused, Unused, Unused) { return g; }
  TWILL_GENERIC derivative(Second, T g, Unused, Unused, Unused) { return -g; }
};

TWILL_ENTRY(Negate) : Entry<1> {
  static constexpr std::string_view name = "unary -";
  TWILL_GENERIC value(T x) { return x * T(-1); }
  TWILL_GENERIC derivative(First, T g, Unused, Unused) { return -g; }
};

TWILL_ENTRY(Multiply) : Entry<2> {
  static constexpr std::string_view name = "*";
  TWILL_GENERIC value(T a, T b) { return a * b; }
  TWILL_GENERIC derivative(First, T g, Unused, T b, Unused) { return scaled(g, b); }
  TWILL_GENERIC derivative(Second, T g, T a, Unused, Unused) { return scaled(g, a); }
};

/// The derivatives divide only as often as the divisor has elements, which is seldom when it is broadcast.
TWILL_ENTRY(Divide) : Entry<2, 4> {
  static constexpr std::string_view name = "/";
  TWILL_GENERIC value(T a, T b) { return a / b; }
  TWILL_GENERIC derivative(First, T g, Unused, T b, Unused) { return scaled(g, T(1) / b); }
  TWILL_GENERIC derivative(Second, T g, Unused, T b, T y) { return scaled(g, y * (T(-1) / b)); }
};

TWILL_ENTRY(Modulo) : Entry<2, 5> {
  static constexpr std::string_view name = "%";
  TWILL_GENERIC value(T a, T b) { return a - Math<T>::floor(a / b) * b; }
  TWILL_GENERIC derivative(First, T g, Unused, Unused, Unused) { return g; }
  TWILL_GENERIC derivative(Second, T g, T a, T b, Unused) { return scaled(g, -of<Floor>(a / b)); }
};

TWILL_ENTRY(Square) : Entry<1> {
  static constexpr std::string_view name = "square";
  TWILL_GENERIC value(T x) { return x * x; }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, x + x); }
};

TWILL_ENTRY(Abs) : Entry<1> {
  static constexpr std::string_view name = "abs";
  TWILL_GENERIC value(T x) { return Math<T>::abs(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return of<Vanishing>(g, of<Sign>(x)); }
};

TWILL_ENTRY(Sqrt) : Entry<1, 7, Result::real> {
  static constexpr std::string_view name = "sqrt";
  TWILL_GENERIC value(T x) { return Math<T>::sqrt(x); }
  TWILL_GENERIC derivative(First, T g, Unused, T y) { return scaled(g, T(0.5) / y); }
};

// Exponentials and logarithms.

TWILL_ENTRY(Exp) : Elementary {
  static constexpr std::string_view name = "exp";
  TWILL_GENERIC value(T x) { return Math<T>::exp(x); }
  TWILL_GENERIC derivative(First, T g, Unused, T y) { return scaled(g, y); }
};

TWILL_ENTRY(Expm1) : Elementary {
  static constexpr std::string_view name = "expm1";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::expm1(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, of<Exp>(x)); }
};

TWILL_ENTRY(Log) : Elementary {
  static constexpr std::string_view name = "log";
  TWILL_GENERIC value(T x) { return Math<T>::log(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, T(1) / x); }
};

TWILL_ENTRY(Log1p) : Elementary {
  static constexpr std::string_view name = "log1p";
  TWILL_GENERIC value(T x) { return Math<T>::log1p(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, T(1) / (T(1) + x)); }
};

TWILL_ENTRY(Log2) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "log2";
  TWILL_GENERIC value(T x) { return Math<T>::log2(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, T(std::numbers::log2e) / x); }
};

TWILL_ENTRY(Log10) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "log10";
  TWILL_GENERIC value(T x) { return Math<T>::log10(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, T(std::numbers::log10e) / x); }
};

TWILL_ENTRY(Power) : Entry<2, 40, Result::power> {
  static constexpr std::string_view name = "pow";
  TWILL_GENERIC value(T a, T b) { return Math<T>::pow(a, b); }
  TWILL_GENERIC derivative(First, T g, T a, T b, Unused) {
    return scaled(g, scaled(b, of<Power>(a, b - T(1))));
  }
  TWILL_GENERIC derivative(Second, T g, T a, T b, T y) {
    return scaled(g, y * of<Log>(a + of<Equal>(a, T(0)) * of<GreaterEqual>(b, T(0))));
  }
};

TWILL_ENTRY(Sigmoid) : Elementary {
  static constexpr std::string_view name = "sigmoid";
  TWILL_GENERIC value(T x) { return T(1) / (T(1) + Math<T>::exp(-x)); }
  TWILL_GENERIC derivative(First, T g, Unused, T y) { return scaled(g, y * (T(1) - y)); }
};

TWILL_ENTRY(Tanh) : Elementary {
  static constexpr std::string_view name = "tanh";
  TWILL_GENERIC value(T x) { return Math<T>::tanh(x); }
  TWILL_GENERIC derivative(First, T g, Unused, T y) { return scaled(g, T(1) - y * y); }
};

struct Cosh;

TWILL_ENTRY(Sinh) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "sinh";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::sinh(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, of<Cosh>(x)); }
};

TWILL_ENTRY(Cosh) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "cosh";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::cosh(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, of<Sinh>(x)); }
};

// Trigonometry.

struct Cos;

TWILL_ENTRY(Sin) : Elementary {
  static constexpr std::string_view name = "sin";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::sin(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, of<Cos>(x)); }
};

TWILL_ENTRY(Cos) : Elementary {
  static constexpr std::string_view name = "cos";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::cos(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, -of<Sin>(x)); }
};

TWILL_ENTRY(Tan) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "tan";
  TWILL_GENERIC value(T x) { return Math<T>::tan(x); }
  TWILL_GENERIC derivative(First, T g, Unused, T y) { return scaled(g, T(1) + y * y); }
};

template <class T> TWILL_INLINE T asin_slope(const T& x) { return T(1) / of<Sqrt>((T(1) - x) * (T(1) + x)); }

TWILL_ENTRY(Asin) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "asin";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::asin(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, asin_slope(x)); }
};

TWILL_ENTRY(Acos) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "acos";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::acos(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, -asin_slope(x)); }
};

TWILL_ENTRY(Atan) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "atan";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::atan(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, T(1) / (T(1) + x * x)); }
};

TWILL_ENTRY(Atan2) : Entry<2, 40, Result::real> {
  static constexpr std::string_view name = "atan2";
  TWILL_GENERIC value(T a, T b) { return Math<T>::atan2(a, b); }
  TWILL_GENERIC derivative(First, T g, T a, T b, Unused) { return scaled(g, b / (a * a + b * b)); }
  TWILL_GENERIC derivative(Second, T g, T a, T b, Unused) { return scaled(g, -a / (a * a + b * b)); }
};

// Special functions.

template <class T> TWILL_INLINE T erf_slope(const T& x) { return T(2 * std::numbers::inv_sqrtpi) * of<Exp>(-(x * x)); }

TWILL_ENTRY(Erf) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "erf";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::erf(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, erf_slope(x)); }
};

TWILL_ENTRY(Erfc) : Entry<1, 25, Result::real> {
  static constexpr std::string_view name = "erfc";
  static constexpr int derivative_cost = Elementary::cost;
  TWILL_GENERIC value(T x) { return Math<T>::erfc(x); }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, -erf_slope(x)); }
};

TWILL_ENTRY(Polygamma) : Entry<2, 200, Result::real> {
  static constexpr std::string_view name = "(polygamma)";
  static double value(double order, double x) {
    return order >= 0 && order <= highest_polygamma ? polygamma(static_cast<int>(order), x) : NAN;
  }
  TWILL_GENERIC derivative(Second, T g, T order, T x, Unused) {
    return scaled(g, of<Polygamma>(order + T(1), x));
  }
};

TWILL_ENTRY(Lgamma) : FromLibrary {
  static constexpr std::string_view name = "lgamma";
  static double value(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);  // `lgamma` writes the sign to a global.
  }
  TWILL_GENERIC derivative(First, T g, T x, Unused) { return scaled(g, of<Polygamma>(T(0), x)); }
};

#undef TWILL_GENERIC
#undef TWILL_ENTRY

// clang-format on

inline constexpr std::size_t count = __COUNTER__ - counter_at_start;

/// The table. An entry whose name is an identifier is also the builtin of that name.
inline constexpr auto all = []<int... position>(std::integer_sequence<int, position...>) {
  return boost::hana::tuple_t<typename Listed<position>::type...>;
}
(std::make_integer_sequence<int, count>());

/// An array with `row(entry)` for each entry of the table.
template <class Row>
constexpr auto tabulate(const Row& row) {
  return boost::hana::unpack(all, [&](auto... type) { return std::array{row(typename decltype(type)::type{})...}; });
}

/// An entry's position in the table.
enum class Id : std::uint8_t {};

template <class Op>
inline constexpr Id id = []<class... Type>(const boost::hana::tuple<Type...>&) {
  std::uint8_t before = 0;
  (void)((std::is_same_v<typename Type::type, Op> || (++before, false)) || ...);
  return Id{before};
}(all);

}  // namespace twill::kernels::ops
