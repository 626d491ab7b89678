// The builtins that make tensors, and that say what is in them.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/support/limits.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/value/opaque.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {
namespace detail::tensor_family {

inline Value as_tensor(Value v) {
  if (!serves_as_tensor(v)) fail("tensor: expected a number, a tensor or a list, found ", kind_name(v));
  return is_tensor(v) ? std::move(v) : value_of(tensor_of(v));
}

inline Tensor cast(const Value& x, std::string_view name) {
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype) fail("to: '", name, "' is not a dtype");
  if (!serves_as_tensor(x)) fail("to: expected a tensor, found ", kind_name(x));
  return tensor_of(x).to(*dtype);
}

inline const Tensor& single(std::string_view operation, const Tensor& x) {
  if (x.size() != 1) fail(operation, ": expected one element, but shape ", x.shape(), " has ", x.size());
  return x;
}

inline Tensor steps(const Tensor& start, std::optional<Tensor> end, std::optional<Tensor> step) {
  return arange(end ? start : 0.0, end.value_or(start), step.value_or(1.0));
}

inline Ref<Arr> shape_list(Machine& machine, const Tensor& t) {
  Ref<Arr> list = Arr::make();
  for (const Index length : t.shape()) list->push(whole_value(length, machine.mode()));
  return list;
}

inline Value truncated(Machine& machine, const Value& x) {
  if (x.is_int() && machine.mode() == Mode::Systems) return x;
  if (!serves_as_tensor(x)) fail("int: expected a number, found ", kind_name(x));
  const Tensor whole = ops::of<ops::Truncate>(x.is_number() ? x.as_number() : fill(single("int", tensor_of(x)), {}));
  return machine.mode() == Mode::Systems ? Value::integer(truncate_to_int(whole.item())) : value_of(whole);
}

inline Ref<Arr> element_list(const Tensor& t) { return tensor_elements(make_object<TensorCell>(0, t)); }

/// Calls `visit` for everything in a value but its lists and records.
template <class Visit>
void for_each_part(std::string_view operation, const Value& value, const Visit& visit, int depth = 0) {
  if (depth > limits::tree_depth)
    fail(operation, ": a tree contains itself, or is over ", limits::tree_depth, " levels deep");
  if (const Arr* list = value.get_if<Arr>()) {
    for (std::size_t at = 0; at < list->size; ++at) for_each_part(operation, list->get(at), visit, depth + 1);
  } else if (const Record* record = value.get_if<Record>()) {
    for (const Value& field : record->fields()) for_each_part(operation, field, visit, depth + 1);
  } else {
    visit(value);
  }
}

inline bool is_all_finite(const Value& v) {
  bool is_finite = true;
  for_each_part("all_finite", v, [&](const Value& part) {
    if (!serves_as_tensor(part)) fail("all_finite: expected numbers and tensors, found ", kind_name(part));
    is_finite = is_finite && all_finite(tensor_of(part));
  });
  return is_finite;
}

inline Whole count_bytes(const Value& v) {
  std::size_t total = 0;
  for_each_part("nbytes", v, [&](const Value& part) {
    if (part.is<Opaque>()) total += part.as<Opaque>().data->stored_bytes();
    if (!part.is_number() && !is_tensor(part)) return;
    const Tensor tensor = tensor_of(part);
    total += tensor.size() * width(tensor.dtype());
  });
  return {static_cast<Index>(total)};
}

}  // namespace detail::tensor_family

TWILL_DECL Family tensors_builtins() {
  using namespace detail::tensor_family;
  static constexpr std::array rows{
      builtin<as_tensor>("fn tensor(v: Any) -> Tensor"),
      builtin<cast>("fn __cast(x: Any, dtype: Str) -> Tensor"),
      builtin<[](const Tensor& x) { return fill(single("scalar", x), {}); }>("fn scalar(x: Tensor) -> Tensor"),
      builtin<[](Args shape) { return zeros(shape_from("zeros", shape)); }>("fn zeros(...shape: Any) -> Tensor"),
      builtin<[](Args shape) { return ones(shape_from("ones", shape)); }>("fn ones(...shape: Any) -> Tensor"),
      builtin<[](const Tensor& x, Args shape) { return fill(x, shape_from("fill", shape)); }>(
          "fn fill(x: Tensor, ...shape: Any) -> Tensor"),
      builtin<[](Integer n) { return eye(n); }>("fn eye(n: Number) -> Tensor"),
      builtin<[](const Tensor& start, const Tensor& end, Integer n) { return linspace(start, end, n); }>(
          "fn linspace(start: Tensor, end: Tensor, n: Number) -> Tensor"),
      builtin<steps>("fn arange(start: Tensor, end: Tensor = _, step: Tensor = _) -> Tensor"),
      builtin<[](Tensor t) { return t; }>("fn copy(t: Tensor) -> Tensor"),

      builtin<shape_list>("fn shape(t: Tensor) -> Arr[I64]"),
      builtin<[](const Tensor& t) { return Whole{t.size()}; }>("fn numel(t: Tensor) -> I64"),
      builtin<[](const Tensor& t) { return dtype_name(t.dtype()); }>("fn dtype(t: Tensor) -> Str"),
      builtin<[](const Tensor& t) { return single("item", t).item(); }>("fn item(t: Tensor) -> F64")
          .with_number_form([](double x) { return x; }),
      builtin<truncated>("fn int(x: Number) -> I64").with_number_form([](double x) { return std::trunc(x); }),
      builtin<element_list>("fn arr_of_tensor(t: Tensor) -> Arr[F64]"),
      builtin<is_all_finite>("fn all_finite(v: Any) -> Bool"),
      builtin<count_bytes>("fn nbytes(v: Any) -> I64"),

      builtin<[] { return std::numbers::pi; }>("fn pi() -> F64"),
      builtin<[] { return std::numeric_limits<double>::infinity(); }>("fn inf() -> F64"),
      builtin<[] { return std::numeric_limits<double>::quiet_NaN(); }>("fn nan() -> F64"),
  };
  return all_pure<rows>;
}

}  // namespace twill
