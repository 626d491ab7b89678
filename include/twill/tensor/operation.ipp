#pragma once

#include "twill/support/error.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/reduce.hpp"

namespace twill {

TWILL_DECL Tensor zero_derivative(const Tensor& value) { return zeros(value.shape(), derivative_dtype(value.dtype())); }

TWILL_DECL void Gradients::add(std::size_t input, Tensor cotangent) {
  const Tensor& value = inputs_[input];
  const bool conforms = cotangent.shape() == value.shape() && cotangent.dtype() == derivative_dtype(value.dtype());
  if (!conforms) cotangent = detail::conform(std::move(cotangent), value);
  Tensor& total = totals_[slots_[input]];
  total = total ? total + cotangent : std::move(cotangent);
}

TWILL_DECL Tensor& Gradients::total(std::size_t input) {
  Tensor& total = totals_[slots_[input]];
  if (!total) total = zero_derivative(inputs_[input]);
  return total;
}

TWILL_DECL Tensor Batch::spread(std::size_t input) const {
  return is_mapped(input) ? inputs[input] : broadcast_to(inputs[input], Shape{size} + inputs[input].shape());
}

TWILL_DECL Tensor Batch::aligned(std::size_t input, Index rank) const {
  if (!is_mapped(input)) return inputs[input];
  const Shape example = shape(input);
  return reshape(inputs[input], Shape{size} + Shape::filled(rank - example.size(), 1) + example);
}

namespace detail {

TWILL_DECL Tensor conform(Tensor derivative, const Tensor& value) {
  if (derivative.shape() != value.shape()) {
    const bool was_broadcast = broadcasts_to(value.shape(), derivative.shape());
    derivative = was_broadcast ? sum_to(derivative, value.shape()) : broadcast_to(derivative, value.shape());
  }
  const DType dtype = derivative_dtype(value.dtype());
  return derivative.dtype() == dtype ? std::move(derivative) : derivative.to(dtype);
}

TWILL_DECL Tensor linear_tangent(const Operation& operation, const Call& call, Inputs tangents) {
  if (tangents.size() == 1) return dispatch(operation, tangents);
  Tensors filled(tangents.begin(), tangents.end());
  for (std::size_t input = 0; input < filled.size(); ++input) {
    if (!filled[input]) filled[input] = zero_derivative(call[input]);
  }
  return dispatch(operation, filled);
}

TWILL_DECL const Tensor& without_ended_traces(const Tensor& tensor) {
  if (!tensor.is_traced() || trace_of(tensor).level->is_running()) return tensor;
  if (trace_of(tensor).level->is_batching()) fail("vmap: a mapped value was used after its function had returned");
  return without_ended_traces(tensor.node()->source);
}

inline bool has_nan(const Tensor& tensor) { return any(isnan(tensor)).item() != 0; }

/// An operation may use NaNs on its way, so those that it is made of are not watched.
TWILL_DECL Tensor compute_trapping(const Operation& operation, Inputs inputs) {
  struct Pause {
    Pause() { traps_nan = false; }
    ~Pause() { traps_nan = true; }
  } const pause;
  Tensor result = operation.compute(inputs);
  if (has_nan(result) && std::ranges::none_of(inputs, has_nan)) fail("this operation, or a derivative, made a NaN");
  return result;
}

inline Tensor compute(const Operation& operation, Inputs inputs) {
  return traps_nan ? compute_trapping(operation, inputs) : operation.compute(inputs);
}

/// `values` and `traces` are room for as many items as there are inputs.
TWILL_INLINE Tensor dispatch_through(const Operation& operation, Inputs inputs, Tensor* values, const Traced** traces) {
  Level* level = nullptr;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const Tensor& live = inputs[input].is_traced() ? without_ended_traces(inputs[input]) : inputs[input];
    traces[input] = live.is_traced() ? &trace_of(live) : nullptr;
    if (live.is_traced() && (level == nullptr || traces[input]->level->is_inside(*level))) level = traces[input]->level;
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (traces[input] != nullptr && traces[input]->level != level) traces[input] = nullptr;
    const Tensor& given = inputs[input];
    values[input] = traces[input] != nullptr ? traces[input]->source : without_ended_traces(given);
  }
  const Inputs unwrapped(values, inputs.size());
  return level == nullptr ? compute(operation, unwrapped) : level->apply(operation, unwrapped, {traces, inputs.size()});
}

TWILL_DECL Tensor dispatch(const Operation& operation, Inputs inputs) {
  constexpr std::size_t few = 3;
  if (std::none_of(inputs.begin(), inputs.end(), [](const Tensor& input) { return input.is_traced(); })) {
    return compute(operation, inputs);
  }
  if (inputs.size() > few) {
    return dispatch_through(operation, inputs, Tensors(inputs.size()).data(),
                            PoolVector<const Traced*>(inputs.size()).data());
  }
  std::array<Tensor, few> values;
  std::array<const Traced*, few> traces{};
  return dispatch_through(operation, inputs, values.data(), traces.data());
}

}  // namespace detail
}  // namespace twill
