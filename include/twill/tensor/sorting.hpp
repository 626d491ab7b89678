// Stable sorting along an axis. NaN is the greatest element, and among equals the earliest comes first.
#pragma once

#include <cstdint>
#include <limits>

#include "twill/kernels/sort.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/tensor/tensor.hpp"

namespace twill {

using kernels::Direction;

TWILL_DECL Tensor sort(const Tensor& tensor, Index axis = -1, Direction direction = Direction::ascending);

/// The `i32` positions that `sort` takes its elements from.
TWILL_DECL Tensor argsort(const Tensor& tensor, Index axis = -1, Direction direction = Direction::ascending);

/// The first `count` of each sorted run, and their positions.
TWILL_DECL Tensor topk(const Tensor& tensor, Index count, Index axis = -1, Direction direction = Direction::descending);
TWILL_DECL Tensor argtopk(const Tensor& tensor, Index count, Index axis = -1,
                          Direction direction = Direction::descending);

namespace detail {

/// Room for `count` positions in each run.
inline Tensor unfilled_positions(const Tensor& tensor, Index axis, Index count) {
  if (tensor.shape()[axis] > limits::positions) {
    fail("axis ", axis, " of shape ", tensor.shape(), " is too long for i32 positions");
  }
  return Tensor::uninitialized(tensor.shape().with(axis, count), DType::i32);
}

/// The `count` positions in each run that `kernel(elements, positions, runs)` finds.
template <class Kernel>
Tensor find_positions(const Tensor& tensor, Index axis, Index count, const Kernel& kernel) {
  const DType lane = lane_dtype(tensor.dtype());
  Tensor positions = unfilled_positions(tensor, axis, count);
  with_lane_type(lane, [&]<class T>(T) {
    kernel(tensor.to(lane).data<T>(), positions.mutable_data<std::int32_t>(), runs_along(tensor.shape(), axis));
  });
  return positions;
}

}  // namespace detail
}  // namespace twill
