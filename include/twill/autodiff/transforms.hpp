// The transforms, on functions from tensors to tensors. Each calls its function once, and all of them nest.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "twill/tensor/operation.hpp"

namespace twill {

using TensorFunction = std::function<Tensors(Inputs)>;

/// A function's results, and derivatives of them or for its inputs.
struct Differentiated {
  Tensors values;
  Tensors derivatives;
};

/// Whether a caller of `gradients` needs the scalar. If not, it may never be computed.
enum class WithValue : bool { no, yes };

/// The gradient of the first result, a scalar, for each input. Further results are passed through.
TWILL_DECL Differentiated gradients(const TensorFunction& function, Inputs inputs, WithValue with_value);

/// The cotangent of each input. `cotangents` is asked for those of the results, once they are known.
TWILL_DECL Differentiated pull_back(const TensorFunction& function, Inputs inputs, const TensorFunction& cotangents);

/// The tangent of each result.
TWILL_DECL Differentiated push_forward(const TensorFunction& function, Inputs inputs, Inputs tangents);

/// A row for each element of the results, and a column for each element of the inputs.
TWILL_DECL Tensor jacobian_of(const TensorFunction& function, Inputs inputs);

/// Maps a function over an axis of each input that has one given, in one batched pass. Results get it as axis 0.
TWILL_DECL Tensors map_examples(const TensorFunction& function, Inputs inputs,
                                std::span<const std::optional<Index>> axes);

/// Gives the cotangent of each input, from the inputs, the results and the results' cotangents.
using BackwardFunction = std::function<Tensors(Inputs inputs, Inputs results, Inputs cotangents)>;

/// Calls a function whose derivative for its inputs is `backward`, in both modes. What it captures keeps its own.
TWILL_DECL Tensors call_with_backward(const TensorFunction& function, Inputs inputs, const BackwardFunction& backward);

/// While one lives, reverse mode does not keep the large values that are computed, and later computes them again.
class Checkpoint {
 public:
  TWILL_DECL Checkpoint();
  Checkpoint(const Checkpoint&) = delete;
  TWILL_DECL ~Checkpoint();
};

namespace detail {

/// A function of one tensor, with its further arguments bound.
template <class Function, class... Rest>
TensorFunction of_first(const Function& function, const Rest&... rest) {
  return [&](Inputs in) { return Tensors{function(in[0], rest...)}; };
}

}  // namespace detail

// Each of these takes a callable whose first parameter and result are tensors, and gives another callable.

/// `value_and_grad(f)(x, ...)` is the pair of `f(x, ...)`, a scalar, and its gradient for `x`.
template <class Function>
auto value_and_grad(Function function) {
  return [function](const Tensor& x, const auto&... rest) {
    const auto [values, derivatives] = gradients(detail::of_first(function, rest...), {&x, 1}, WithValue::yes);
    return std::pair(values[0], derivatives[0]);
  };
}

template <class Function>
auto grad(Function function) {
  return [function](const Tensor& x, const auto&... rest) -> Tensor {
    return gradients(detail::of_first(function, rest...), {&x, 1}, WithValue::no).derivatives[0];
  };
}

/// `jvp(f)(x, v)` is the pair of `f(x)` and `J v`.
template <class Function>
auto jvp(Function function) {
  return [function](const Tensor& x, const Tensor& v) {
    const auto [values, derivatives] = push_forward(detail::of_first(function), {&x, 1}, {&v, 1});
    return std::pair(values[0], derivatives[0]);
  };
}

/// `vjp(f)(x, v)` is the pair of `f(x)` and `v' J`.
template <class Function>
auto vjp(Function function) {
  return [function](const Tensor& x, const Tensor& v) {
    const auto [values, derivatives] =
        pull_back(detail::of_first(function), {&x, 1}, [&](Inputs) { return Tensors{v}; });
    return std::pair(values[0], derivatives[0]);
  };
}

template <class Function>
auto hvp(Function function) {
  return [function](const Tensor& x, const Tensor& v) { return jvp(grad(function))(x, v).second; };
}

template <class Function>
auto jacobian(Function function) {
  return [function](const Tensor& x) { return jacobian_of(detail::of_first(function), {&x, 1}); };
}

template <class Function>
auto hessian(Function function) {
  return jacobian(grad(function));
}

/// `vmap(f)(x, ...)` maps `f` over an axis of `x`.
template <class Function>
auto vmap(Function function, Index axis = 0) {
  return [function, mapped = std::optional(axis)](const Tensor& x, const auto&... rest) -> Tensor {
    return map_examples(detail::of_first(function, rest...), {&x, 1}, {&mapped, 1})[0];
  };
}

}  // namespace twill
