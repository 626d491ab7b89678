// The family of vector loops for elementwise operations, for `float` and `double`.
#pragma once

#include <array>

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/elementwise_table.hpp"
#include "twill/kernels/layout.hpp"

namespace twill::kernels {

/// Computes `count` elements, at least one. Bit `i` of `repeated` says that operand `i` is one element, used for all;
/// unless `count` is 1, some operand is not. `out` overlaps no operand, but may be one if the loop `is_cheap`.
using MapLoop = void (*)(void* out, Index count, const void* a, const void* b, const void* c, unsigned repeated);

/// Cheap loops wait for the cache, and so gain by touching less of it.
constexpr bool is_cheap(int cost) { return cost < ops::Elementary::cost; }

/// A unary operation's derivative as an operation. `saved` stands for both the operand and the result.
template <class Op>
struct DerivativeOf : ops::Entry<2, Op::derivative_cost> {
  template <class T>
  TWILL_INLINE static T value(T g, T saved) {
    return Op::derivative(ops::First(), g, saved, saved);
  }
};

template <class Op, class Operand, class Result>
concept differentiable_from = requires(double g) {
  Op::derivative(ops::First(), g, Operand(), Result());
};

template <class Op>
inline constexpr bool has_derivative_loop =
    Op::derivative_cost < ops::FromLibrary::cost&& differentiable_from<Op, double, ops::Unused> !=
    differentiable_from<Op, ops::Unused, double>;

template <class T>
struct ElementwiseLoops {
  /// For each entry of the table.
  std::array<MapLoop, ops::count> value;

  /// The whole derivative of a function of one operand, from `g` and the one value that it uses. Null for the others,
  /// and for all when header-only.
  std::array<MapLoop, ops::count> derivative;

  template <class Arch>
  static constexpr ElementwiseLoops build();
};

}  // namespace twill::kernels
