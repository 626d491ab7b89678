#pragma once

#include <algorithm>

#include "twill/autodiff/batching.hpp"
#include "twill/autodiff/forward.hpp"
#include "twill/autodiff/running.hpp"
#include "twill/autodiff/tape.hpp"
#include "twill/autodiff/transforms.hpp"
#include "twill/support/error.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/fusion.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/window.hpp"

namespace twill {
namespace detail {

inline void check_directions(std::string_view operation, Inputs directions, Inputs values) {
  if (directions.size() != values.size())
    fail(operation, ": ", directions.size(), " directions for ", values.size(), " tensors");
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (directions[at].shape() == values[at].shape()) continue;
    fail(operation, ": a direction of shape ", directions[at].shape(), " for a tensor of shape ", values[at].shape());
  }
}

/// One call of a function on a tape, whose derivatives can then be taken in any direction.
class Recording {
 public:
  Recording(const TensorFunction& function, Inputs inputs) {
    Tensors traced;
    traced.reserve(inputs.size());
    variables.reserve(inputs.size());
    for (const Tensor& input : inputs) traced.push_back(tape_->variable(variables.emplace_back(as_variable(input))));
    results = function(traced);
    for (Tensor& result : results) {
      const Traced* trace = trace_at(*tape_, result);
      slots_.push_back(trace == nullptr ? Gradients::no_slot : trace->slot);
      result = trace == nullptr ? without_ended_traces(result) : trace->source;
    }
    tape_->stop();
  }

  /// Takes cotangents for the first results.
  Tensors pull_back(Inputs cotangents, Tape::Walk walk) {
    Tensors totals(tape_->slot_count());
    for (std::size_t at = 0; at < cotangents.size(); ++at) {
      totals[slots_[at]] = add_present(std::move(totals[slots_[at]]), conform(cotangents[at], results[at]));
    }
    tape_->pull_back(totals, walk);
    Tensors derivatives;
    derivatives.reserve(variables.size());
    for (std::size_t at = 0; at < variables.size(); ++at) derivatives.push_back(or_zero(totals[at + 1], variables[at]));
    return derivatives;
  }

  Tensors push_forward(Inputs tangents) {
    Tensors totals(tape_->slot_count());
    for (std::size_t at = 0; at < tangents.size(); ++at) totals[at + 1] = conform(tangents[at], variables[at]);
    tape_->push_forward(totals, slots_);
    Tensors derivatives;
    for (std::size_t at = 0; at < results.size(); ++at) derivatives.push_back(or_zero(totals[slots_[at]], results[at]));
    return derivatives;
  }

  Index largest_size() const { return tape_->largest_size(); }

  Tensors variables;
  Tensors results;

 private:
  /// The tape's short way for numbers never gives -0, so neither does the long way.
  static Tensor or_zero(const Tensor& derivative, const Tensor& value) {
    if (!derivative) return zero_derivative(value);
    return derivative.rank() == 0 && derivative.dtype() == DType::f64 ? derivative + 0.0 : derivative;
  }

  Running<Tape> tape_;
  PoolVector<Tape::Slot> slots_;  // Of the results. The variables have those from 1 on.
};

/// A scalar is about to be read, so whatever else the transform gives may as well share its pass.
inline Differentiated evaluated_together(Differentiated result) {
  const auto is_due = [](const Tensor& tensor) { return is_pending(tensor) && tensor.rank() == 0; };
  if (std::ranges::any_of(result.values, is_due) || std::ranges::any_of(result.derivatives, is_due)) {
    Tensors all = result.values;
    all.insert(all.end(), result.derivatives.begin(), result.derivatives.end());
    evaluate(all);
  }
  return result;
}

inline Differentiated take_gradients(const TensorFunction& function, Inputs inputs) {
  Recording recording(function, inputs);
  const Shape& shape = recording.results.at(0).shape();
  if (!shape.empty()) fail("grad: the function must return a scalar, but it returned a tensor of shape ", shape);
  const Tensor one = 1.0;
  Tensors derivatives = recording.pull_back({&one, 1}, Tape::Walk::consuming);
  return {std::move(recording.results), std::move(derivatives)};
}

inline Index total_size(Inputs tensors) {
  Index size = 0;
  for (const Tensor& tensor : tensors) size += tensor.size();
  return size;
}

/// Tensors end to end in one vector, and back in the shapes of `models`.
inline Tensor flattened(Inputs tensors) {
  Tensors parts;
  for (const Tensor& tensor : tensors) parts.push_back(reshape(tensor, {tensor.size()}));
  return concat(parts, 0);
}

inline Tensors unflattened(const Tensor& vector, Inputs models) {
  Tensors parts;
  Index start = 0;
  for (const Tensor& model : models) {
    parts.push_back(
        reshape(narrow(vector, 0, std::exchange(start, start + model.size()), model.size()), model.shape()));
  }
  return parts;
}

/// The matrix whose row `i` is a linear function of the `i`th unit vector, in batches that bound the memory used.
inline Tensor images_of_unit_vectors(const TensorFunction& linear, Inputs domain, Index largest_size) {
  constexpr Index most_elements = Index{1} << 22;
  const Index count = total_size(domain), batch = std::max<Index>(most_elements / std::max(largest_size, count), 1);
  const auto image = [&](const Tensor& unit) { return flattened(linear(unflattened(unit, domain))); };
  Tensors blocks;
  for (Index first = 0; first < count; first += batch) {
    const Index rows = std::min(batch, count - first);
    evaluate(blocks.emplace_back(vmap(image)(write_window(zeros({rows, count}), {{rows}, {count + 1}, first}, 1.0))));
  }
  return concat(blocks, 0);
}

}  // namespace detail

TWILL_DECL Differentiated gradients(const TensorFunction& function, Inputs inputs, WithValue with_value) {
  Differentiated result = detail::take_gradients(function, inputs);
  if (with_value == WithValue::no) result.values[0] = {};
  return detail::evaluated_together(std::move(result));
}

TWILL_DECL Differentiated pull_back(const TensorFunction& function, Inputs inputs, const TensorFunction& cotangents) {
  detail::Recording recording(function, inputs);
  const Tensors given = cotangents(recording.results);
  detail::check_directions("vjp", given, recording.results);
  Tensors derivatives = recording.pull_back(given, detail::Tape::Walk::consuming);
  return detail::evaluated_together({std::move(recording.results), std::move(derivatives)});
}

TWILL_DECL Differentiated push_forward(const TensorFunction& function, Inputs inputs, Inputs tangents) {
  detail::check_directions("jvp", tangents, inputs);
  const detail::Running<detail::ForwardLevel> level;
  Tensors duals;
  for (std::size_t at = 0; at < inputs.size(); ++at)
    duals.push_back(level->dual(detail::as_variable(inputs[at]), tangents[at]));
  Differentiated result;
  for (const Tensor& dual : function(duals)) {
    const detail::Traced* trace = detail::trace_at(*level, dual);
    result.values.push_back(trace == nullptr ? detail::without_ended_traces(dual) : trace->source);
    result.derivatives.push_back(trace == nullptr ? zero_derivative(dual) : trace->tangent);
  }
  duals.clear();
  return detail::evaluated_together(std::move(result));
}

/// Rows come from walking the tape backward, and columns from walking it forward: whichever are fewer.
TWILL_DECL Tensor jacobian_of(const TensorFunction& function, Inputs inputs) {
  detail::Recording recording(function, inputs);
  const Shape shape{detail::total_size(recording.results), detail::total_size(inputs)};
  const auto is_wide = [](const Tensor& leaf) { return leaf.dtype() == DType::f64; };
  const bool has_wide_leaf =
      std::ranges::any_of(recording.variables, is_wide) || std::ranges::any_of(recording.results, is_wide);
  const DType dtype = has_wide_leaf ? DType::f64 : DType::f32;
  if (check_fits("jacobian", shape, dtype) == 0) return zeros(shape, dtype);
  if (shape[0] <= shape[1]) {
    const auto backward = [&](Inputs cotangents) {
      return recording.pull_back(cotangents, detail::Tape::Walk::keeping);
    };
    return detail::images_of_unit_vectors(backward, recording.results, recording.largest_size()).to(dtype);
  }
  const auto forward = [&](Inputs tangents) { return recording.push_forward(tangents); };
  return transpose(detail::images_of_unit_vectors(forward, recording.variables, recording.largest_size())).to(dtype);
}

TWILL_DECL Tensors map_examples(const TensorFunction& function, Inputs inputs,
                                std::span<const std::optional<Index>> axes) {
  Tensors arguments(inputs.begin(), inputs.end());
  std::optional<Index> size;
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    if (!axes[at]) continue;
    if (inputs[at].rank() == 0)
      fail("vmap: a scalar has no axis to map; stack a list with `tensor`, or give the axis `None`");
    arguments[at] = move_axis(inputs[at], check_axis("vmap", *axes[at], inputs[at].shape()), 0);
    const Index length = arguments[at].shape()[0];
    if (size && *size != length) fail("vmap: the mapped axes have lengths ", *size, " and ", length);
    size = length;
  }
  if (!size) fail("vmap: no tensor is mapped");

  const detail::Running<detail::BatchLevel> level(*size);
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    if (axes[at]) arguments[at] = level->example_of(arguments[at]);
  }
  Tensors results = function(arguments);
  for (Tensor& result : results) {
    const detail::Traced* trace = detail::trace_at(*level, result);
    result = trace == nullptr ? broadcast_to(result, Shape{*size} + result.shape()) : trace->source;
  }
  return results;
}

TWILL_DECL Checkpoint::Checkpoint() {
  for (detail::Level* level = detail::Level::innermost(); level != nullptr; level = level->outer())
    level->begin_checkpoint();
}

TWILL_DECL Checkpoint::~Checkpoint() {
  for (detail::Level* level = detail::Level::innermost(); level != nullptr; level = level->outer())
    level->end_checkpoint();
}

namespace detail {

/// Gives its first input, a result computed without derivatives, the derivative for the others that `rule` says.
struct Attach {
  /// From the inputs and then the result's cotangent, the cotangents of all inputs but the first.
  TensorFunction rule;

  Tensor compute(Inputs in) const { return in[0]; }
  Outline outline(Inputs) const { return outline::Move(); }

  /// The rule is linear in the cotangent, so its own reverse derivative is the forward one.
  Tensor forward(const Call& call, Inputs tangents) const {
    Tensors given;
    for (std::size_t at = 1; at < tangents.size(); ++at)
      given.push_back(tangents[at] ? tangents[at] : zero_derivative(call[at]));
    const Tensor anywhere = zero_derivative(call.output);
    const auto linear = [&](Inputs g) { return cotangents(call, g[0]); };
    return add_present(tangents[0], pull_back(linear, {&anywhere, 1}, [&](Inputs) { return given; }).derivatives[0]);
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const Tensors others = cotangents(call, g);
    for (std::size_t at = 0; at < call.inputs.size(); ++at) {
      if (to.wants(at)) to.add(at, at == 0 ? g : others[at - 1]);
    }
  }

  Tensor batch(const Batch& in) const {
    Tensors inputs;
    std::vector<std::optional<Index>> axes(in.inputs.size() + 1, 0);
    for (std::size_t at = 0; at < in.inputs.size(); ++at) inputs.push_back(in.spread(at));
    return apply_all(Attach{[axes, rule = rule](Inputs all) { return map_examples(rule, all, axes); }}, inputs);
  }

 private:
  /// The output stands in for the first input, since it alone has the derivatives that higher orders need.
  Tensors cotangents(const Call& call, const Tensor& g) const {
    Tensors all(call.inputs.begin(), call.inputs.end());
    all[0] = call.output;
    all.push_back(g);
    return rule(all);
  }
};

inline Tensors in_dtypes_of(Tensors tensors, Inputs models, DType (*rule)(DType)) {
  for (std::size_t at = 0; at < tensors.size(); ++at) tensors[at] = tensors[at].to(rule(models[at].dtype()));
  return tensors;
}

}  // namespace detail

/// An operation has one output, so the results pass through `Attach` end to end.
TWILL_DECL Tensors call_with_backward(const TensorFunction& function, Inputs inputs, const BackwardFunction& backward) {
  using namespace detail;
  Tensors all;
  for (const Tensor& input : inputs) all.push_back(stop_grad(input));
  Tensors models = function(all);
  if (models.empty() || std::ranges::none_of(inputs, &Tensor::is_tracked)) return models;
  all.assign(inputs.begin(), inputs.end());
  all.insert(all.begin(), flattened(models));
  for (Tensor& model : models) model = make_hollow(model);

  const auto results_in = [models](const Tensor& joined) {
    return in_dtypes_of(unflattened(joined, models), models, [](DType dtype) { return dtype; });
  };
  const auto rule = [=](Inputs given) {
    const Inputs originals = given.subspan(1, given.size() - 2);
    const Tensors g = in_dtypes_of(unflattened(given.back(), models), models, derivative_dtype);
    Tensors cotangents = backward(originals, results_in(given.front()), g);
    check_directions("custom_vjp", cotangents, originals);
    return cotangents;
  };
  return results_in(apply_all(Attach{rule}, all));
}

}  // namespace twill
