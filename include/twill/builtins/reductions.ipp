// The builtins that reduce a tensor, or work on each of its runs.
#pragma once

#include <array>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/tensor/reduce.hpp"

namespace twill {
namespace detail::reduction_family {

using Reducer = Tensor (*)(const Tensor&, const Axes&, Keep);

inline Keep keep_of(std::optional<Flag> keep) { return keep && *keep ? Keep::yes : Keep::no; }

template <Reducer reduce, Tensor (*reduce_all)(const Tensor&)>
Tensor over_axes(Tensor t, const std::optional<Axes>& axis, std::optional<Flag> keep) {
  return !axis && !keep ? reduce_all(t) : reduce(t, axis ? *axis : all_axes(t.rank()), keep_of(keep));
}

/// Takes a list of Bools too, and gives a Bool in place of a scalar.
template <Reducer reduce, Tensor (*reduce_all)(const Tensor&)>
Value truth_over_axes(const Value& t, std::optional<Axes> axis, std::optional<Flag> keep) {
  Tensor flags = t.is_bool()   ? static_cast<double>(t.as_bool())
                 : t.is<Arr>() ? std::get<Tensor>(subscript_of(t))
                               : tensor_of(t);
  return truth_value(over_axes<reduce, reduce_all>(std::move(flags), axis, keep));
}

template <Tensor (*find)(const Tensor&, Index, Keep)>
Tensor position(Tensor t, std::optional<Integer> axis, std::optional<Flag> keep) {
  return find(t, axis.value_or(Integer{-1}), keep_of(keep));
}

inline Tensor log_sum_exp(Tensor t, std::optional<Axes> axis, std::optional<Flag> keep) {
  return logsumexp(t, axis.value_or(Axes{-1}), keep_of(keep));
}

inline Tensor soft_max(const Tensor& t, std::optional<Integer> axis) { return softmax(t, axis.value_or(Integer{-1})); }

}  // namespace detail::reduction_family

TWILL_DECL Family reductions_builtins() {
  using namespace detail::reduction_family;
  static constexpr std::array rows{
      builtin<over_axes<sum, sum>>("fn sum(t: Tensor, axis: Any = _, keep: Any = _) -> Tensor"),
      builtin<over_axes<mean, mean>>("fn mean(t: Tensor, axis: Any = _, keep: Any = _) -> Tensor"),
      builtin<over_axes<prod, prod>>("fn prod(t: Tensor, axis: Any = _, keep: Any = _) -> Tensor"),
      builtin<over_axes<max, max>>("fn max(t: Tensor, axis: Any = _, keep: Any = _) -> Tensor"),
      builtin<over_axes<min, min>>("fn min(t: Tensor, axis: Any = _, keep: Any = _) -> Tensor"),
      builtin<over_axes<median, median>>("fn median(t: Tensor, axis: Any = _, keep: Any = _) -> Tensor"),
      builtin<truth_over_axes<any, any>>("fn any(t: Any, axis: Any = _, keep: Any = _) -> Any"),
      builtin<truth_over_axes<all, all>>("fn all(t: Any, axis: Any = _, keep: Any = _) -> Any"),
      builtin<position<argmax>>("fn argmax(t: Tensor, axis: Number = _, keep: Any = _) -> Tensor"),
      builtin<position<argmin>>("fn argmin(t: Tensor, axis: Number = _, keep: Any = _) -> Tensor"),
      builtin<log_sum_exp>("fn logsumexp(t: Tensor, axis: Any = _, keep: Any = _) -> Tensor"),
      builtin<soft_max>("fn softmax(t: Tensor, axis: Number = _) -> Tensor"),
  };
  return all_pure<rows>;
}

}  // namespace twill
