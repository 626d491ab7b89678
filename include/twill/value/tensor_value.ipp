#pragma once

#include <algorithm>
#include <cmath>

#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise_rows.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/product.hpp"
#include "twill/tensor/reader.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/window.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/operator_ids.hpp"
#include "twill/value/print.hpp"
#include "twill/value/tensor_conversion.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {
namespace detail {

inline Tensor& tensor_in(const Value& value) { return value.as<TensorCell>().tensor; }

inline Tensor stacked(const Arr& list, int depth) {
  if (depth == limits::tree_depth)
    fail("tensor: a list contains itself, or is over ", limits::tree_depth, " levels deep");
  const auto length = static_cast<Index>(list.size);
  if (length == 0) return zeros({0});
  if (list.elements() == Elements::Float) return Tensor({length}, std::span(list.floats(), list.size));
  Tensors items;
  items.reserve(list.size);
  for (std::size_t at = 0; at < list.size; ++at) {
    const Value item = list.get(at);
    if (!serves_as_tensor(item))
      fail("tensor: item ", at, " of a list is ", kind_name(item), ", not a number or a tensor");
    items.push_back(item.is<Arr>() ? stacked(item.as<Arr>(), depth + 1) : tensor_of(item).to(DType::f64));
    if (items[at].shape() != items[0].shape()) {
      fail("tensor: items 0 and ", at, " of a list have shapes ", items[0].shape(), " and ", items[at].shape());
    }
  }
  return stack(items);
}

TWILL_DECL Tensor tensor_of_other(const Value& value) {
  if (value.is_int()) return static_cast<double>(value.as_int());
  if (!value.is<Arr>()) fail("expected a tensor, found ", kind_name(value));
  return stacked(value.as<Arr>(), 0);
}

TWILL_DECL Value value_of_scalar(Tensor tensor) {
  const bool is_followed = tensor.is_traced() && (trace_of(tensor).level->is_running() || tensor.is_tracked() ||
                                                  is_recorded(without_traces(tensor)));
  if (!is_followed && tensor.dtype() == DType::f64) return Value::number(tensor.item());
  return make_object<TensorCell>(0, std::move(tensor));
}

/// A result in the cell of an operand that nothing else holds, if there is one.
TWILL_INLINE Value in_spare_cell(Tensor&& result, Value& first, Value& second) {
  Value& spare = is_tensor(first) && first.is_sole_owner() ? first : second;
  if (result.rank() == 0 || !is_tensor(spare) || !spare.is_sole_owner()) return value_of(std::move(result));
  tensor_in(spare) = std::move(result);
  return std::move(spare);
}

/// An operand without a copy of its handle, unless it has to be converted.
TWILL_INLINE const Tensor& borrow_tensor(const Value& value, Tensor& converted) {
  return is_tensor(value) ? tensor_in(value) : converted = tensor_of(value);
}

inline Tensor quotient(const Tensor& a, const Tensor& b) {
  if (a.rank() > 0 || b.rank() > 0) fail("//: expected scalars, but the shapes are ", a.shape(), " and ", b.shape());
  if (!is_mapped(b) && b.item() == 0) fail("//: division by zero");
  return ops::of<ops::Truncate>(a.to(DType::f64) / b.to(DType::f64));
}

/// Under `vmap` two scalars may compare otherwise in each example, and so give a `bool` tensor too.
inline Value ordered(ops::Id id, const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 && b.rank() == 0 && !is_mapped(a) && !is_mapped(b)) {
    return Value::boolean(elementwise(id, a.item(), b.item()).number() != 0);
  }
  return value_of(elementwise(id, a, b).to(DType::boolean));
}

/// Arithmetic on tracked numbers, which is all that many programs differentiate. It reuses a dying operand's memory.
template <class Op>
TWILL_INLINE bool try_traced_numbers(Value& left, Value& right) {
  TracedNumbers numbers;
  const auto admit = [&](std::size_t at, const Value& value) __attribute__((always_inline)) {
    if (value.is_number()) return numbers.values[at] = value.as_number(), true;
    return is_tensor(value) && numbers.admit(at, tensor_in(value));
  };
  if (!admit(0, left) || !admit(1, right) || numbers.level == nullptr || traps_nan) return false;
  const auto is_spare = [](const Value& value, const Traced* trace) {
    return trace != nullptr && trace->references == 1 && value.is_sole_owner();
  };
  if (!is_spare(left, numbers.traces[0])) {
    std::swap(left, right);
    if (!is_spare(left, numbers.traces[1])) {
      Tensor result;
      RowOf<Op>::on_traced_numbers(numbers, result);
      left = make_object<TensorCell>(0, std::move(result));
      return true;
    }
  }
  RowOf<Op>::on_traced_numbers(numbers, tensor_in(left));
  return true;
}

[[gnu::noinline]] inline Value operate_on_tensors(Operator op, Value& left, Value& right) {
  Tensor converted_left, converted_right;
  const Tensor& a = borrow_tensor(left, converted_left);
  const Tensor& b = borrow_tensor(right, converted_right);
  const ops::Id id = operator_ids[static_cast<std::size_t>(op)];
  if (is_ordering(op)) return ordered(id, a, b);
  if (op == Operator::Quotient) return value_of(quotient(a, b));
  return in_spare_cell(op == Operator::Product ? matmul(a, b) : elementwise(id, a, b), left, right);
}

/// Consecutive elements of a stored, plain tensor.
struct Run {
  std::byte* first = nullptr;
  Index size = 0;
};

/// What positions along the first axes select, without any general machinery. Empty for anything else, errors included.
TWILL_INLINE Run plain_run(const Tensor& tensor, std::span<const Value> indices) {
  if (!tensor.has_node() || std::cmp_less(tensor.rank(), indices.size())) return {};
  const Spacing spacing = tensor.node()->spacing;
  if (spacing > Spacing::uniform) return {};
  const Index* length = tensor.shape().data();
  Index row = 0, size = 1;
  for (const Value& index : indices) {
    const double position = index.is_small_int() ? static_cast<double>(index.as_small_int()) : index.as_number();
    if (!(position >= 0 && position < static_cast<double>(*length))) return {};  // Other kinds read as NaN.
    row = row * *length++ + static_cast<Index>(position);
  }
  for (; length != tensor.shape().end(); ++length) size *= *length;
  if (spacing == Spacing::uniform) return size == 1 ? Run{tensor.node()->data, 1} : Run{};
  return {tensor.node()->data + row * size * width(tensor.dtype()), size};
}

TWILL_INLINE const double* plain_element(const Tensor& tensor, std::span<const Value> indices) {
  const bool is_number = tensor.dtype() == DType::f64 && std::cmp_equal(tensor.rank(), indices.size());
  return is_number ? reinterpret_cast<const double*>(plain_run(tensor, indices).first) : nullptr;
}

/// A copy of a short row, or nothing.
inline Tensor plain_row(const Tensor& tensor, const Value& index) {
  const auto [first, size] = plain_run(tensor, {&index, 1});
  if (size == 0 || size > FusionState::usual_eager_size) return {};
  Tensor row = make_block(tensor.shape().part(1), size, tensor.dtype());
  std::memcpy(row.node()->data, first, size * width(tensor.dtype()));
  return row;
}

/// Stores one element, or a row of the same dtype, in a tensor that nothing else can see. Gives whether it could.
TWILL_INLINE bool try_plain_store(const Tensor& tensor, std::span<const Value> indices, const Value& stored) {
  const auto [first, size] = plain_run(tensor, indices);
  if (size == 0 || tensor.node()->form != Form::block || tensor.node()->references > 1) return false;
  if (stored.is_number() && size == 1) {
    const double number = stored.as_number();
    tensor.dtype() == DType::f64 ? copy_element(first, &number, sizeof number)
                                 : convert_loop(DType::f64, tensor.dtype())(first, &number, 1);
    return true;
  }
  if (!is_tensor(stored)) return false;
  const Tensor& row = tensor_in(stored);
  const bool fits = std::ranges::equal(row.shape(), std::span(tensor.shape()).subspan(indices.size()));
  if (!fits || spacing_of(row) != Spacing::dense || row.dtype() != tensor.dtype()) return false;
  std::memcpy(first, row.node()->data, size * width(row.dtype()));
  return true;
}

/// `tensor[i][j]... = value`, where each index applies to what the one before it selected.
inline void store_through(Tensor& tensor, std::span<const Subscript> subscripts, const Tensor& value) {
  const auto is_position = [](const Subscript& subscript) { return std::holds_alternative<Index>(subscript); };
  const auto leading = std::find_if_not(subscripts.begin(), subscripts.end() - 1, is_position);
  if (leading == subscripts.end() - 1 && (leading == subscripts.begin() || is_position(*leading))) {
    return store_subscript(tensor, subscripts, value);
  }
  Tensor part = subscript(tensor, subscripts.first(1));
  store_through(part, subscripts.subspan(1), value);
  store_subscript(tensor, subscripts.first(1), part);
}

}  // namespace detail

TWILL_DECL Value truth_value(Tensor flags) {
  return flags.rank() == 0 && !detail::is_mapped(flags) ? Value::boolean(flags.item() != 0)
                                                        : value_of(std::move(flags));
}

TWILL_DECL Index integer_of(const Value& value) {
  if (value.is_int()) return value.as_int();
  if (!serves_as_tensor(value)) fail("expected a number, found ", kind_name(value));
  const double number = value.is_number() ? value.as_number() : tensor_of(value).item();
  if (!(std::abs(number) < 0x1p63)) fail("expected a whole number that fits in 64 bits, found ", number_text(number));
  return static_cast<Index>(number);
}

TWILL_DECL Subscript subscript_of(const Value& index) {
  if (!serves_as_tensor(index)) fail("an index is a number, a tensor or a list, not ", kind_name(index));
  if (const Arr* list = index.get_if<Arr>(); list != nullptr && list->size > 0 && list->get(0).is_bool()) {
    Tensor mask = Tensor::uninitialized({static_cast<Index>(list->size)}, DType::boolean);
    for (std::size_t at = 0; at < list->size; ++at) mask.mutable_data<bool>()[at] = to_bool(list->get(at));
    return mask;
  }
  Tensor positions = tensor_of(index);
  if (positions.rank() == 0 && !detail::is_mapped(positions)) return integer_of(index);
  return positions;
}

TWILL_DECL Value tensor_operator(Operator op, Value left, Value right) {
  using detail::try_traced_numbers;
  const bool is_done = op == Operator::Multiply ? try_traced_numbers<ops::Multiply>(left, right)
                       : op == Operator::Add    ? try_traced_numbers<ops::Add>(left, right)
                       : op == Operator::Subtract
                           ? try_traced_numbers<ops::Subtract>(left, right)
                           : op == Operator::Divide && try_traced_numbers<ops::Divide>(left, right);
  return is_done ? std::move(left) : detail::operate_on_tensors(op, left, right);
}

TWILL_DECL Value tensor_negate(Value operand) { return detail::in_spare_cell(-tensor_of(operand), operand, operand); }
TWILL_DECL Value tensor_from_list(const Value& items) { return value_of(tensor_of(items)); }

TWILL_DECL Value tensor_from_numbers(std::span<const std::int64_t> shape, std::span<const double> elements) {
  return value_of(Tensor(shape, elements));
}

TWILL_DECL Value tensor_copy(const Value& tensor) { return value_of(detail::tensor_in(tensor)); }
TWILL_DECL std::size_t tensor_rank(const Value& tensor) {
  return static_cast<std::size_t>(detail::tensor_in(tensor).rank());
}

TWILL_DECL std::int64_t tensor_length(const Value& tensor) {
  return tensor_rank(tensor) == 0 ? 1 : detail::tensor_in(tensor).shape()[0];
}

TWILL_DECL std::optional<double> tensor_scalar(const Value& tensor) {
  return tensor_rank(tensor) == 0 ? std::optional(detail::tensor_in(tensor).item()) : std::nullopt;
}

TWILL_DECL bool tensor_is_tracked(const Value& tensor) { return detail::tensor_in(tensor).is_tracked(); }

TWILL_DECL bool tensor_truth(const Value& value) {
  const Tensor& tensor = detail::tensor_in(value);
  if (tensor.rank() == 0) return tensor.item() != 0;
  if (tensor.dtype() == DType::boolean)
    fail("a bool tensor of shape ", tensor.shape(), " is not a condition: use `any` or `all`");
  return tensor.size() > 0;
}

TWILL_DECL bool tensor_equals(const Value& tensor, const Value& other) {
  return detail::tensor_in(tensor) == detail::tensor_in(other);
}

TWILL_DECL void tensor_print(const Value& tensor, std::string& text) { text += to_string(detail::tensor_in(tensor)); }

TWILL_DECL Ref<Arr> tensor_elements(const Value& tensor) {
  const Tensor converted = detail::evaluated_value(detail::tensor_in(tensor)).to(DType::f64);
  const Tensor& wide = detail::evaluated_value(converted);
  Ref<Arr> list = Arr::make();
  list->detail = static_cast<std::uint16_t>(Elements::Float);
  if (wide.size() == 0) return list;
  list->reserve(wide.size());
  list->size = wide.size();
  if (detail::is_repeated(wide)) {
    detail::repeat_elements(list->data, detail::first_element(wide), sizeof(double), 1, wide.size());
  } else {
    detail::copy_elements(sizeof(double), wide.shape(), detail::first_element(wide), detail::strides_of(wide),
                          static_cast<std::byte*>(list->data), row_major_strides(wide.shape()));
  }

  // A NaN's payload could pass for another kind of value. Summing is the fastest way to learn that there is none.
  double total = 0;
  detail::reduce_loop(kernels::Reduction::sum, DType::f64)(&total, list->data, {1, wide.size(), 1}, false);
  if (std::isnan(total)) {
    for (double& element : std::span(list->floats(), list->size)) element = Value::number(element).as_number();
  }
  return list;
}

TWILL_DECL Value tensor_item(const Value& value, std::int64_t position) {
  const Tensor& tensor = detail::tensor_in(value);
  if (tensor.rank() > 1) return value_of(pick(tensor, 0, position));
  return tensor.is_traced() ? value_of(pick(tensor, 0, position).to(DType::f64)) : Value::number(tensor.at(position));
}

TWILL_DECL Value tensor_index(const Value& value, const Value& index) {
  const Tensor& tensor = detail::tensor_in(value);
  if (const double* element = detail::plain_element(tensor, {&index, 1})) return Value::number(*element);
  if (Tensor row = detail::plain_row(tensor, index)) return value_of(std::move(row));
  if (tensor.rank() > 0 && (index.is_number() || index.is_int())) {
    return value_of(pick(tensor, 0, check_position(integer_of(index), tensor.shape()[0])));
  }
  return value_of(subscript(tensor, std::array{subscript_of(index)}));
}

TWILL_DECL std::optional<double> tensor_element(const Value& tensor, std::span<const Value> indices) {
  const double* element = detail::plain_element(detail::tensor_in(tensor), indices);
  return element == nullptr ? std::nullopt : std::optional(*element);
}

TWILL_DECL Value tensor_slice(const Value& tensor, std::int64_t begin, std::int64_t end) {
  return value_of(narrow(detail::tensor_in(tensor), 0, begin, end - begin));
}

TWILL_DECL void tensor_store(const Value& target, std::span<const Value> indices, Value stored) {
  Tensor& tensor = detail::tensor_in(target);
  if (detail::try_plain_store(tensor, indices, stored)) return;
  const Tensor value = tensor_of(std::exchange(stored, {}));
  if (indices.size() == 1 && indices[0].is_number() && tensor.rank() > 0) {
    const Index position = check_position(integer_of(indices[0]), tensor.shape()[0]);
    return store_window(tensor, Window::whole(tensor.shape()).pick(0, position), value);
  }
  PoolVector<Subscript> subscripts;
  for (const Value& index : indices) subscripts.push_back(subscript_of(index));
  detail::store_through(tensor, subscripts, value);
}

}  // namespace twill
