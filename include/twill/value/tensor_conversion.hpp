// Between values and tensors.
#pragma once

#include <span>

#include "twill/tensor/index.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/tensor_cell.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {

namespace detail {
TWILL_DECL Tensor tensor_of_other(const Value& value);
TWILL_DECL Value value_of_scalar(Tensor tensor);
}  // namespace detail

inline Tensor tensor_of(const Value& value) {
  if (value.is_number()) return value.as_number();
  return value.is<TensorCell>() ? value.as<TensorCell>().tensor : detail::tensor_of_other(value);
}

/// A new cell, or a plain number for a rank-0 `f64` tensor that no transform tracks.
TWILL_INLINE Value value_of(Tensor tensor) {
  if (tensor.is_number()) return Value::computed(tensor.number());
  return tensor.rank() == 0 ? detail::value_of_scalar(std::move(tensor))
                            : make_object<TensorCell>(0, std::move(tensor));
}

/// A `bool` tensor as a condition can use it: a Bool if it is a scalar, unless `vmap` maps it.
TWILL_DECL Value truth_value(Tensor flags);

/// A length, axis, count or position: a single value, truncated. NaN and the infinities are errors.
TWILL_DECL Index integer_of(const Value& value);

/// What one index value selects: a scalar is a position, a list of Bools a mask, and any other tensor or list
/// positions.
TWILL_DECL Subscript subscript_of(const Value& index);

}  // namespace twill
