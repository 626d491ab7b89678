#pragma once

#include <algorithm>
#include <limits>

#include "twill/autodiff/tape.hpp"
#include "twill/support/error.hpp"
#include "twill/tensor/elementwise.hpp"

namespace twill::detail {

/// A smaller tensor costs less to keep than to replace with a stand-in.
inline bool is_worth_dropping(const Tensor& value) { return value.size() > 64; }

inline Tensor kept_if(bool is_needed, const Tensor& value) {
  return is_needed || !is_worth_dropping(value) ? value : make_hollow(value);
}

/// `total += derivative * slope`, where a derivative of zero wins.
TWILL_INLINE void add_along_slope(Tensor& total, const Tensor& derivative, double slope) {
  if (derivative.is_number() && !total.has_node()) [[likely]] {
    total = (total ? total.number() : 0) + (derivative.number() == 0 ? 0 : derivative.number() * slope);
  } else {
    total = add_present(std::move(total), slope == 1 ? derivative : scaled(derivative, slope));
  }
}

TWILL_DECL Tape::Tape() {
  steps_.reserve(memory::largest_pooled / sizeof(Step));
  steps_.emplace_back();
}

/// Ties a node to the latest step.
TWILL_DECL Tensor Tape::trace(Traced* node) {
  node->slot = static_cast<Slot>(steps_.size() - 1);
  return Tensor::adopt(node);
}

TWILL_DECL Tensor Tape::variable(const Tensor& value) {
  steps_.emplace_back();
  largest_size_ = std::max(largest_size_, value.size());
  return trace(new Traced(*this, value));
}

TWILL_DECL Tensor Tape::apply_to_numbers(double result, Slope a, Slope b) {
  if (a.trace == nullptr && b.trace == nullptr) return result;
  Step& step = steps_.emplace_back();
  step.operands = {a.trace == nullptr ? Gradients::no_slot : a.trace->slot,
                   b.trace == nullptr ? Gradients::no_slot : b.trace->slot};
  step.slopes = {a.value, b.value};
  return trace(new Traced(*this, result));
}

/// Inside a checkpoint everything is kept for now, since the steps will run again.
TWILL_DECL Reads Tape::needed(const Operation& operation, Traces traces) const {
  if (open_checkpoints_ > 0) return {};
  Reads needed{0, false};
  for (std::size_t input = 0; input < traces.size(); ++input) {
    if (traces[input] == nullptr) continue;
    const Reads reads = operation.reads(input);
    needed = {static_cast<std::uint8_t>(needed.inputs | reads.inputs), needed.output || reads.output};
  }
  return needed;
}

TWILL_DECL Tensor Tape::apply(const Operation& operation, Inputs values, Traces traces) {
  if (open_checkpoints_ > 0) Donation::withdraw(values[0]);
  const Tensor output = dispatch(operation, values);
  if (!operation.has_derivative()) return output;

  const std::size_t first = saved_.size();
  if (first > std::numeric_limits<Slot>::max() / 2) fail("grad: the computation is too long to record");
  if (first == 0) saved_.reserve(64), slots_.reserve(64);
  const Reads reads = needed(operation, traces);
  slots_.resize(first);
  for (std::size_t input = 0; input < values.size(); ++input) {
    saved_.push_back(kept_if(reads.inputs >> std::min<std::size_t>(input, 7) & 1, values[input]));
    slots_.push_back(traces[input] == nullptr ? Gradients::no_slot : traces[input]->slot);
  }
  saved_.push_back(kept_if(reads.output, output));
  Step& step = steps_.emplace_back();
  step.operation = operation.clone();
  step.inputs = {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(values.size())};
  largest_size_ = std::max(largest_size_, output.size());
  return trace(new Traced(*this, output));
}

TWILL_DECL Call Tape::call_of(const Step& step) const {
  return {{&saved_[step.inputs.first], step.inputs.count}, saved_[step.inputs.first + step.inputs.count]};
}

TWILL_DECL void Tape::begin_checkpoint() {
  if (open_checkpoints_ == 0) checkpoints_.push_back({static_cast<Slot>(steps_.size()), 0});
  open_checkpoints_ += 1;
}

TWILL_DECL void Tape::end_checkpoint() {
  if (--open_checkpoints_ > 0) return;
  auto& [begin, end] = checkpoints_.back();
  end = static_cast<Slot>(steps_.size());
  for (const Step& step : std::span(steps_).subspan(begin)) {
    if (!step.operation) continue;
    const std::uint32_t output = step.inputs.first + step.inputs.count;
    for (std::uint32_t at = step.inputs.first; at <= output; ++at) {
      saved_[at] = kept_if(at < output && slots_[at] < begin, saved_[at]);
    }
  }
}

/// Runs the recorded operations again, and not the user's function, whose effects must happen once.
TWILL_DECL void Tape::recompute_last_checkpoint() {
  const auto [begin, end] = checkpoints_.back();
  checkpoints_.pop_back();
  for (const Step& step : std::span(steps_).subspan(begin, end - begin)) {
    if (!step.operation) continue;
    const std::uint32_t output = step.inputs.first + step.inputs.count;
    for (std::uint32_t at = step.inputs.first; at < output; ++at) {
      if (slots_[at] >= begin && is_worth_dropping(saved_[at])) saved_[at] = call_of(steps_[slots_[at]]).output;
    }
    if (is_worth_dropping(saved_[output])) saved_[output] = dispatch(*step.operation, call_of(step).inputs);
  }
}

TWILL_DECL void Tape::pull_back_step(Step& step, Tensor& cotangent, Tensors& cotangents) {
  const Call call = call_of(step);
  Tensor taken = std::move(cotangent);
  Gradients gradients(call.inputs, &slots_[step.inputs.first], cotangents.data(), taken);
  step.operation->backward(call, taken, gradients);
}

TWILL_DECL void Tape::pull_back(Tensors& cotangents, Walk walk) {
  for (std::size_t slot = steps_.size(); --slot > 0;) {
    while (!checkpoints_.empty() && checkpoints_.back().end > slot) recompute_last_checkpoint();
    Step& step = steps_[slot];
    if (step.operation) {
      if (cotangents[slot]) pull_back_step(step, cotangents[slot], cotangents);
      if (walk == Walk::consuming) saved_.resize(step.inputs.first);
    } else if (cotangents[slot] && (step.operands[0] | step.operands[1]) != Gradients::no_slot) {
      const Tensor cotangent = std::move(cotangents[slot]);
      if (step.operands[0] != Gradients::no_slot)
        add_along_slope(cotangents[step.operands[0]], cotangent, step.slopes[0]);
      if (step.operands[1] != Gradients::no_slot)
        add_along_slope(cotangents[step.operands[1]], cotangent, step.slopes[1]);
    }
  }
}

TWILL_DECL Tensor Tape::push_forward_step(const Step& step, const Tensors& tangents) const {
  Tensor tangent;
  if (!step.operation) {
    for (const std::size_t side : {0, 1}) {
      if (tangents[step.operands[side]]) add_along_slope(tangent, tangents[step.operands[side]], step.slopes[side]);
    }
    return tangent;
  }
  Tensors given;
  for (const Slot slot : std::span(&slots_[step.inputs.first], step.inputs.count)) given.push_back(tangents[slot]);
  if (std::ranges::none_of(given, &Tensor::operator bool)) return {};
  tangent = step.operation->forward(call_of(step), given);
  return tangent ? conform(std::move(tangent), call_of(step).output) : Tensor();
}

TWILL_DECL void Tape::push_forward(Tensors& tangents, std::span<const Slot> kept) {
  while (!checkpoints_.empty()) recompute_last_checkpoint();
  const auto operands_of = [&](const Step& step) {
    return step.operation ? std::span<const Slot>(&slots_[step.inputs.first], step.inputs.count) : step.operands;
  };
  PoolVector<Slot> last_use(steps_.size());
  for (Slot slot = 1; slot < steps_.size(); ++slot) {
    for (const Slot operand : operands_of(steps_[slot])) last_use[operand] = slot;
  }
  for (const Slot slot : kept) last_use[slot] = 0;
  for (Slot slot = 1; slot < steps_.size(); ++slot) {
    if (!tangents[slot]) tangents[slot] = push_forward_step(steps_[slot], tangents);
    for (const Slot operand : operands_of(steps_[slot])) {
      if (last_use[operand] == slot) tangents[operand] = {};
    }
  }
}

TWILL_DECL void Tape::clear() {
  PoolVector<Step>().swap(steps_);
  Tensors().swap(saved_);
  PoolVector<Slot>().swap(slots_);
}

}  // namespace twill::detail
