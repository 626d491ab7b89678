// A tensor as a twill value: a mutable cell that holds an immutable Tensor.
#pragma once

#include <utility>

#include "twill/tensor/tensor.hpp"
#include "twill/value/value.hpp"

namespace twill {

/// Never holds an untracked rank-0 f64 tensor, which is a plain number.
struct TensorCell : Object {
  static constexpr Kind own_kind = Kind::Tensor;

  explicit TensorCell(Tensor tensor) : Object(own_kind), tensor(std::move(tensor)) {}

  Tensor tensor;
};

}  // namespace twill
