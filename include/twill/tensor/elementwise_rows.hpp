// What the engine needs of each elementwise operation at run time, derived from its entry in the table.
#pragma once

#include <array>
#include <limits>
#include <utility>

#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/level.hpp"

namespace twill::detail {

/// One or two operands that are plain numbers, or traces of them at one running level.
struct TracedNumbers {
  DerivativeLevel* level = nullptr;  // Null unless some are traced.
  std::array<double, 3> values{};
  std::array<const Traced*, 2> traces{};

  /// Adds an operand, and gives whether it is of that kind.
  TWILL_INLINE bool admit(std::size_t at, const Tensor& operand) {
    if (!operand.has_node()) return values[at] = operand.number(), true;
    if (operand.node()->form != Form::traced || !operand.node()->source.is_number()) return false;
    const Traced& trace = trace_of(operand);
    if (level == nullptr ? !trace.level->is_running() : level != trace.level) return false;
    level = static_cast<DerivativeLevel*>(trace.level);
    values[at] = trace.source.number();
    traces[at] = &trace;
    return true;
  }
};

/// Puts a number and its slopes in `spare`, which is absent or a trace that nothing else holds.
inline void trace_result(DerivativeLevel& level, double result, Slope a, Slope b, Tensor& spare) {
  if (a.trace == nullptr && b.trace == nullptr) return void(spare = result);
  if (!spare) spare = Tensor::adopt(new Traced(level, result));
  new (&spare.node()->source) Tensor(result);
  level.follow_numbers(trace_of(spare), a, b);
}

struct ElementwiseRow {
  std::string_view name;
  int cost;
  int derivative_cost;
  ops::Result result;

  /// The value for plain numbers.
  double (*on_numbers)(double a, double b, double c);

  /// The same with its derivatives. `spare` is absent, or an operand that nothing else holds, and gets the result.
  void (*on_traced_numbers)(const TracedNumbers& in, Tensor& spare);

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
            Op::derivative_cost,
            Op::result,
            value,
            on_traced_numbers,
            {(has_derivative<position> ? derivative<position> : nullptr)...},
            {reads<position>()...}};
  }

  TWILL_INLINE static void on_traced_numbers(const TracedNumbers& in, Tensor& spare) {
    const double result = Op::value(in.values[position]...);
    const Slope a = slope<0>(in.traces[0], in.values, result);
    const Slope b = Op::arity > 1 ? slope<1>(in.traces[1], in.values, result) : Slope{};
    trace_result(*in.level, result, a, b, spare);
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
};

}  // namespace twill::detail
