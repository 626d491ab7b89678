// The parameters and results of builtins that work on tensors.
#pragma once

#include "twill/builtins/converter.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/value/tensor_conversion.hpp"

namespace twill {

/// The argument is released at once: what fusion finds still held, it may store. For the same reason a builtin that
/// gives a scalar takes its tensor by value.
template <>
struct Converter<Tensor> {
  static Tensor from(Value& value) { return tensor_of(std::exchange(value, {})); }
  static Value to(Tensor tensor, Mode /*mode*/) { return value_of(std::move(tensor)); }
};

/// A list of tensors, or the rows of one.
template <>
struct Converter<Tensors> {
  static Tensors from(const Value& value) {
    if (!value.is<Arr>() && !value.is<TensorCell>()) fail_expected("a list of tensors", value);
    const Value items = begin_iteration(value);
    Tensors tensors;
    for (Index at = 0, length = length_of(items); at < length; ++at) {
      tensors.push_back(tensor_of(iteration_item(items, at, Mode::Numeric)));
    }
    return tensors;
  }

  static Value to(Tensors tensors, Mode /*mode*/) {
    Ref<Arr> list = Arr::make();
    for (Tensor& tensor : tensors) list->push(value_of(std::move(tensor)));
    return list;
  }
};

/// A length, axis, count or shift: a single value, truncated toward zero.
struct Integer {
  Index value;
  operator Index() const { return value; }
};

template <>
struct Converter<Integer> {
  static Integer from(const Value& value) { return {integer_of(value)}; }
};

/// A Bool, or a single value that is true unless it is zero.
struct Flag {
  bool value;
  operator bool() const { return value; }
};

template <>
struct Converter<Flag> {
  static Flag from(const Value& value) { return {value.is_bool() ? value.as_bool() : tensor_of(value).item() != 0}; }
};

/// One integer, a list of them, or a vector.
template <>
struct Converter<Shape> {
  static Shape from(const Value& value) {
    const bool is_vector = value.is<TensorCell>() && value.as<TensorCell>().tensor.rank() == 1;
    if (!value.is<Arr>() && !is_vector) return {integer_of(value)};
    Shape shape;
    for (Index at = 0, length = length_of(value); at < length; ++at) {
      shape.push_back(integer_of(iteration_item(value, at, Mode::Numeric)));
    }
    return shape;
  }
};

/// The arguments `...shape`: any number of integers, one list of them, or one vector.
inline Shape shape_from(std::string_view operation, std::span<const Value> arguments) try {
  if (arguments.size() == 1) return Converter<Shape>::from(arguments[0]);
  Shape shape;
  for (const Value& argument : arguments) shape.push_back(integer_of(argument));
  return shape;
} catch (const Error& cause) {
  fail(operation, ": in a shape, ", cause.what());
}

}  // namespace twill
