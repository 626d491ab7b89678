// What the engine needs of each elementwise operation at run time, derived from its entry in the table.
#pragma once

#include <array>
#include <limits>
#include <utility>

#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/level.hpp"

namespace twill::detail {

struct ElementwiseRow {
  std::string_view name;
  int cost;
  ops::Result result;

  /// The value for plain numbers.
  double (*on_numbers)(double a, double b, double c);

  /// The same with its derivatives, for numbers of which one level traces some. Null for three operands.
  Tensor (*on_traced_numbers)(Level& level, double a, const Traced* of_a, double b, const Traced* of_b);

  /// For each operand that has one, its derivative and what that reads.
  std::array<Tensor (*)(const Tensor& g, const Call& call), 3> derivative;
  std::array<Reads, 3> reads;
};

template <class Op, class Positions = std::make_index_sequence<Op::arity>>
struct RowOf;

template <class Op, std::size_t... position>
struct RowOf<Op, std::index_sequence<position...>> {
  static constexpr ElementwiseRow row() {
    return {Op::name,
            Op::cost,
            Op::result,
            value,
            Op::arity < 3 ? on_traced_numbers : nullptr,
            {(has_derivative<position> ? derivative<position> : nullptr)...},
            {reads<position>()...}};
  }

 private:
  /// Whether an operand's derivative can be called with `Unused` at one place among the operands and the result.
  template <int operand, std::size_t left_out>
  static constexpr bool works_without = requires(double x) {
    Op::derivative(ops::Operand<operand>(), x, std::conditional_t<position == left_out, ops::Unused, double>()...,
                   std::conditional_t<Op::arity == left_out, ops::Unused, double>());
  };

  template <int operand>
  static constexpr bool has_derivative = works_without<operand, Op::arity + 1>;

  template <int operand>
  static constexpr Reads reads() {
    if (!has_derivative<operand>) return {0, false};
    return {((!works_without<operand, position> << position) | ...), !works_without<operand, Op::arity>};
  }

  static double value(double a, double b, double c) { return Op::value(std::array{a, b, c}[position]...); }

  template <int operand>
  static Tensor derivative([[maybe_unused]] const Tensor& g, [[maybe_unused]] const Call& call) {
    if constexpr (has_derivative<operand>)
      return Op::derivative(ops::Operand<operand>(), g, call[position]..., call.output);
    return {};
  }

  /// An operand that was not chosen is cut off, rather than given a slope of 0, which an infinity would make NaN.
  template <int operand>
  TWILL_INLINE static Slope slope([[maybe_unused]] const Traced* trace, [[maybe_unused]] std::array<double, 3> in,
                                  [[maybe_unused]] double result) {
    if constexpr (has_derivative<operand>) {
      const auto of = [&](double g) { return Op::derivative(ops::Operand<operand>(), g, in[position]..., result); };
      if (Op::arity > 1 && trace == nullptr) return {};
      const double value = of(1);
      return {value == 0 && of(std::numeric_limits<double>::infinity()) == 0 ? nullptr : trace, value};
    }
    return {};
  }

  static Tensor on_traced_numbers(Level& level, double a, const Traced* of_a, double b, const Traced* of_b) {
    const double result = value(a, b, 0);
    if (!(has_derivative<position> || ...)) return result;
    return level.apply_to_numbers(result, slope<0>(of_a, {a, b}, result),
                                  Op::arity > 1 ? slope<1>(of_b, {a, b}, result) : Slope{});
  }
};

inline constexpr auto elementwise_rows = ops::tabulate([]<class Op>(Op) { return RowOf<Op>::row(); });

inline const ElementwiseRow& row_of(ops::Id id) { return elementwise_rows[static_cast<std::size_t>(id)]; }

}  // namespace twill::detail
