// Builtins that sort or scan along an axis.
#pragma once

#include <array>
#include <optional>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/ordering.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/tensor/scan.hpp"
#include "twill/tensor/sorting.hpp"

namespace twill {
namespace detail::sorting_family {

inline constexpr Integer last_axis{-1};

inline bool is_set(std::optional<Flag> flag) { return flag && flag->value; }
inline Direction descending_if(bool descending) { return descending ? Direction::descending : Direction::ascending; }

/// A list has no axis, so its flag may come second.
inline Value sort_any(Value items, std::optional<Value> axis, std::optional<Flag> descending) {
  if (items.is<Arr>() && axis && descending) fail("sort: a list has no axis to sort along");
  Tensor tensor;
  Index along = last_axis;
  try {
    if (items.is<Arr>() && axis) descending = Converter<Flag>::from(*axis);
    if (!items.is<Arr>()) tensor = tensor_of(items);
    if (tensor && axis) along = integer_of(*axis);
  } catch (const Error& cause) {
    fail("sort: ", cause.what());
  }
  if (!tensor) return sort_list(items.as<Arr>(), is_set(descending));
  return value_of(sort(tensor, along, descending_if(is_set(descending))));
}

inline Tensor sorted_positions(const Tensor& t, std::optional<Integer> axis, std::optional<Flag> descending) {
  return argsort(t, axis.value_or(last_axis), descending_if(is_set(descending)));
}

template <auto select>
Tensor top(const Tensor& t, Integer count, std::optional<Integer> axis, std::optional<Flag> smallest) {
  return select(t, count, axis.value_or(last_axis), descending_if(!is_set(smallest)));
}

template <auto scan>
Tensor running(const Tensor& t, std::optional<Integer> axis) {
  return scan(t, axis);
}

}  // namespace detail::sorting_family

TWILL_DECL Family sorting_builtins() {
  using namespace detail::sorting_family;
  static constexpr std::array rows{
      builtin<sort_any>("fn sort(t: Any, axis: Any = _, descending: Any = _) -> Any"),
      builtin<sorted_positions>("fn argsort(t: Tensor, axis: Number = _, descending: Any = _) -> Tensor"),
      builtin<top<topk>>("fn topk(t: Tensor, k: Number, axis: Number = _, smallest: Any = _) -> Tensor"),
      builtin<top<argtopk>>("fn argtopk(t: Tensor, k: Number, axis: Number = _, smallest: Any = _) -> Tensor"),
      builtin<running<cumsum>>("fn cumsum(t: Tensor, axis: Number = _) -> Tensor"),
      builtin<running<cumprod>>("fn cumprod(t: Tensor, axis: Number = _) -> Tensor"),
      builtin<running<cummax>>("fn cummax(t: Tensor, axis: Number = _) -> Tensor"),
      builtin<running<cummin>>("fn cummin(t: Tensor, axis: Number = _) -> Tensor"),
  };
  return all_pure<rows>;
}

}  // namespace twill
