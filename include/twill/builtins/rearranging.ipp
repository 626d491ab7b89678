// The builtins that move a tensor's elements, and those behind NumPy's subscripts.
#pragma once

#include <array>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/tensor/index.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/value/arithmetic.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {
namespace detail::rearranging_family {

using OptionalInteger = std::optional<Integer>;

inline Index given_or(OptionalInteger given, Index usual) { return given ? given->value : usual; }

inline Shape required_shape(std::string_view operation, Args shape) {
  if (shape.empty()) fail(operation, ": expected a shape after the tensor; `list()` is that of a scalar");
  return shape_from(operation, shape);
}

inline Tensor transposed(const Tensor& t, Args axes) {
  return axes.empty() ? transpose(t) : transpose(t, shape_from("transpose", axes));
}

inline Value joined(Machine& machine, Value parts, Value axis) {
  if (text_of(parts)) return apply(Operator::Add, std::move(parts), std::move(axis), machine.mode());
  if (!parts.is<Arr>()) fail("concat: expected a list of tensors, found ", kind_name(parts));
  return value_of(concat(Converter<Tensors>::from(parts), integer_of(axis)));
}

inline Tensors pieces(const Tensor& t, const Value& sizes, OptionalInteger axis) {
  const bool is_count = !sizes.is<Arr>() && (!is_tensor(sizes) || tensor_rank(sizes) == 0);
  return is_count ? split_evenly(t, integer_of(sizes), given_or(axis, 0))
                  : split(t, shape_from("split", {&sizes, 1}), given_or(axis, 0));
}

inline Tensor as_positions(std::string_view operation, const Tensor& indices) {
  if (indices.rank() > 1)
    fail(operation, ": the indices have shape ", indices.shape(), ", but at most one axis is allowed");
  return reshape(indices, {indices.size()});
}

/// As in NumPy, `widths` is one for all sides, one pair for all axes, or a pair for each axis.
inline Tensor padded(const Tensor& t, const Tensor& widths, std::optional<Tensor> value) {
  if (!broadcasts_to(widths.shape(), {t.rank(), 2})) {
    fail("pad: widths of shape ", widths.shape(), " are not a pair for each axis of shape ", t.shape());
  }
  const Tensor pairs = broadcast_to(widths, {t.rank(), 2});
  std::array<Shape, 2> sides;
  for (Index at = 0; at < pairs.size(); ++at) sides[at % 2].push_back(integer_of(Value::number(pairs.at(at))));
  return pad(t, sides[0], sides[1], value.value_or(0.0));
}

// The compiler writes `a:b:c` and `...` in a subscript as enum values with names that no program can use.

struct SubscriptCases {
  CaseId slice = case_named("a slice");
  CaseId ellipsis = case_named("...");
};

/// Looked up once, since that takes a lock which all threads share.
inline SubscriptCases subscript_cases() {
  static const SubscriptCases cases;
  return cases;
}

inline Value span(Args bounds) { return make_case(subscript_cases().slice, Arr::from(bounds)); }
inline Value ellipsis() { return Value::bare_case(subscript_cases().ellipsis); }

inline void read_slice(const Arr& bounds, Slice& slice) {
  const auto is_given = [&](std::size_t at) { return at < bounds.size && !bounds.get(at).is_unit(); };
  if (is_given(0)) slice.begin = integer_of(bounds.get(0));
  if (is_given(1)) slice.end = integer_of(bounds.get(1));
  if (is_given(2)) slice.step = integer_of(bounds.get(2));
}

inline void read_part(const Value& part, Subscript& subscript) {
  const std::optional<CaseId> id = case_of(part);
  if (id == subscript_cases().slice) return read_slice(part.as<Case>().payload.as<Arr>(), subscript.emplace<Slice>());
  subscript = id == subscript_cases().ellipsis ? Ellipsis{} : subscript_of(part);
}

inline PoolVector<Subscript> subscripts_of(const Value& target, Args parts) {
  if (!is_tensor(target)) fail("only a tensor with an axis takes this subscript, not ", kind_name(target));
  if (const Tensor& tensor = target.as<TensorCell>().tensor; tensor.rank() == 0 && tensor.dtype() == DType::f64) {
    fail("only a tensor with an axis takes this subscript, not a number");
  }
  PoolVector<Subscript> subscripts(parts.size());
  for (std::size_t at = 0; at < parts.size(); ++at) read_part(parts[at], subscripts[at]);
  return subscripts;
}

inline Tensor read_subscript(const Value& t, Args parts) {
  if (const auto element = is_tensor(t) ? tensor_element(t, parts) : std::nullopt) return *element;
  const auto subscripts = subscripts_of(t, parts);
  return subscript(t.as<TensorCell>().tensor, subscripts);
}

inline void write_subscript(const Value& t, Value value, Args parts) {
  const auto is_position = [](const Value& part) { return part.is_number() || part.is_int(); };
  if (is_tensor(t) && !parts.empty() && std::ranges::all_of(parts, is_position))
    return tensor_store(t, parts, std::move(value));
  const auto subscripts = subscripts_of(t, parts);
  const Tensor stored = Converter<Tensor>::from(value);
  store_subscript(t.as<TensorCell>().tensor, subscripts, stored);
}

}  // namespace detail::rearranging_family

TWILL_DECL Family rearranging_builtins() {
  using namespace detail::rearranging_family;
  static constexpr std::array rows{
      builtin<[](const Tensor& t, Args shape) { return reshape(t, required_shape("reshape", shape)); }>(
          "fn reshape(t: Tensor, ...shape: Any) -> Tensor"),
      builtin<[](const Tensor& t, Args shape) { return broadcast_to(t, required_shape("broadcast_to", shape)); }>(
          "fn broadcast_to(t: Tensor, ...shape: Any) -> Tensor"),
      builtin<transposed>("fn transpose(t: Tensor, ...axes: Any) -> Tensor"),
      builtin<[](const Tensor& t, std::optional<Axes> axis) { return axis ? squeeze(t, *axis) : squeeze(t); }>(
          "fn squeeze(t: Tensor, axis: Any = _) -> Tensor"),
      builtin<[](const Tensor& t, Integer axis) { return expand_dims(t, axis); }>(
          "fn expand_dims(t: Tensor, axis: Number) -> Tensor"),
      builtin<joined>("fn concat(parts: Any, axis: Any) -> Any"),
      builtin<[](const Tensors& parts, OptionalInteger axis) { return stack(parts, given_or(axis, 0)); }>(
          "fn stack(parts: Any, axis: Number = _) -> Tensor"),
      builtin<pieces>("fn split(t: Tensor, sizes: Any, axis: Number = _) -> Arr[Tensor]"),
      builtin<[](const Tensor& t, OptionalInteger axis) { return flip(t, given_or(axis, -1)); }>(
          "fn flip(t: Tensor, axis: Number = _) -> Tensor"),
      builtin<[](const Tensor& t, Integer shift, OptionalInteger axis) { return roll(t, shift, given_or(axis, -1)); }>(
          "fn roll(t: Tensor, shift: Number, axis: Number = _) -> Tensor"),
      builtin<[](const Tensor& t, OptionalInteger axis) { return diff(t, given_or(axis, -1)); }>(
          "fn diff(t: Tensor, axis: Number = _) -> Tensor"),
      builtin<padded>("fn pad(t: Tensor, widths: Tensor, value: Tensor = _) -> Tensor"),
      builtin<[](const Tensor& t, OptionalInteger k) { return diag(t, given_or(k, 0)); }>(
          "fn diag(t: Tensor, k: Number = _) -> Tensor"),
      builtin<[](const Tensor& t, OptionalInteger k) { return tril(t, given_or(k, 0)); }>(
          "fn tril(t: Tensor, k: Number = _) -> Tensor"),
      builtin<[](const Tensor& t, OptionalInteger k) { return triu(t, given_or(k, 0)); }>(
          "fn triu(t: Tensor, k: Number = _) -> Tensor"),
      builtin<[](const Tensor& t, const Tensor& indices) { return gather(t, as_positions("gather", indices)); }>(
          "fn gather(t: Tensor, indices: Tensor) -> Tensor"),
      builtin<[](Tensor t, const Tensor& indices, const Tensor& rows) {
        return scatter_add(std::move(t), indices, rows);
      }>("fn scatter_add(t: Tensor, indices: Tensor, rows: Tensor) -> Tensor"),

      builtin<span>("fn __span(...bounds: Any) -> Any"),
      builtin<ellipsis>("fn __ellipsis() -> Any"),
      builtin<read_subscript>("fn __subscript(t: Any, ...parts: Any) -> Any"),
      builtin<write_subscript>("fn __store_subscript(t: Any, value: Any, ...parts: Any) -> Unit"),
  };
  return all_pure<rows>;
}

}  // namespace twill
