// A sorted tensor is the tensor read at its sorted positions, so only the positions need a rule.
#pragma once

#include <string_view>

#include "twill/tensor/gather.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/tensor/sorting.hpp"

namespace twill {
namespace detail {

/// The narrowest float that holds every element. Sorting takes long enough to be worth a look at them.
inline DType sorting_lane(const Tensor& tensor) {
  constexpr Index least_examined = 1024;
  const bool fits = tensor.dtype() == DType::i32 && tensor.size() >= least_examined && max(tensor).item() <= 0x1p24 &&
                    min(tensor).item() >= -0x1p24;
  return fits ? DType::f32 : lane_dtype(tensor.dtype());
}

struct SortedPositions {
  Index axis;
  Index count;
  Direction direction;

  Tensor compute(Inputs in) const {
    const Tensor keys = count == in[0].shape()[axis] ? in[0].to(sorting_lane(in[0])) : in[0];
    return find_positions(keys, axis, count, [&](const auto* from, std::int32_t* to, kernels::Runs runs) {
      kernels::argsort(from, to, runs, count, direction);
    });
  }

  Tensor batch(const Batch& in) const { return apply(SortedPositions{axis + 1, count, direction}, in[0]); }
};

inline Tensor leading_positions(std::string_view operation, const Tensor& tensor, Index count, Index axis,
                                Direction direction) {
  axis = check_axis(operation, axis, tensor.shape());
  if (count < 1 || count > tensor.shape()[axis]) {
    fail(operation, ": k is ", count, ", but must be from 1 to the length of axis ", axis, " of shape ",
         tensor.shape());
  }
  return apply(SortedPositions{axis, count, direction}, tensor);
}

}  // namespace detail

TWILL_DECL Tensor sort(const Tensor& tensor, Index axis, Direction direction) {
  axis = check_axis("sort", axis, tensor.shape());
  if (tensor.is_traced()) return take_along(tensor, argsort(tensor, axis, direction), axis);
  const DType lane = detail::sorting_lane(tensor);
  Tensor sorted = Tensor::uninitialized(tensor.shape(), lane);
  with_lane_type(lane, [&]<class T>(T) {
    kernels::sort(tensor.to(lane).data<T>(), sorted.mutable_data<T>(), runs_along(tensor.shape(), axis), direction);
  });
  return sorted.to(tensor.dtype());
}

TWILL_DECL Tensor argsort(const Tensor& tensor, Index axis, Direction direction) {
  axis = check_axis("argsort", axis, tensor.shape());
  return apply(detail::SortedPositions{axis, tensor.shape()[axis], direction}, tensor);
}

TWILL_DECL Tensor topk(const Tensor& tensor, Index count, Index axis, Direction direction) {
  return take_along(tensor, detail::leading_positions("topk", tensor, count, axis, direction), axis);
}

TWILL_DECL Tensor argtopk(const Tensor& tensor, Index count, Index axis, Direction direction) {
  return detail::leading_positions("argtopk", tensor, count, axis, direction);
}

}  // namespace twill
