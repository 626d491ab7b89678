#pragma once

#include <algorithm>
#include <limits>

#include "twill/autodiff/tape.hpp"
#include "twill/support/error.hpp"
#include "twill/tensor/elementwise.hpp"

namespace twill::detail {

/// A smaller tensor costs less to keep than to replace with a stand-in.
inline bool is_worth_dropping(const Tensor& value) { return value.size() > 64; }

inline void drop(Tensor& value) {
  if (is_worth_dropping(value)) value = make_hollow(value);
}

/// `total += derivative * slope`, where a derivative of zero wins.
inline void add_along_slope(Tensor& total, const Tensor& derivative, double slope) {
  total = add_present(std::move(total), slope == 1 ? derivative : scaled(derivative, slope));
}

TWILL_INLINE void add_along_slope(Tensor& total, double derivative, double slope) {
  if (total.has_node()) [[unlikely]]
    return add_along_slope(total, Tensor(derivative), slope);
  new (&total) Tensor((total ? total.number() : 0) + ops::Scaled::value(derivative, slope));
}

TWILL_INLINE Tape::Slot slot_of(const Traced* trace) { return trace == nullptr ? Gradients::no_slot : trace->slot; }

TWILL_DECL Tape::Tape() { steps_.push(); }

/// Ties a value to the latest step.
TWILL_DECL Tensor Tape::trace(const Tensor& value) {
  largest_size_ = std::max(largest_size_, value.size());
  auto* node = new Traced(*this, value);
  node->slot = static_cast<Slot>(steps_.size() - 1);
  return Tensor::adopt(node);
}

TWILL_DECL Tensor Tape::variable(const Tensor& value) {
  steps_.push();
  return trace(value);
}

TWILL_DECL void Tape::follow_numbers(Traced& result, Slope a, Slope b) {
  Step& step = steps_.push();
  step.operands = {slot_of(a.trace), slot_of(b.trace)};
  step.slopes = {a.value, b.value};
  result.slot = static_cast<Slot>(steps_.size() - 1);
}

/// A checkpoint runs its steps again, so none of them may overwrite what it started from.
TWILL_DECL Tensor Tape::apply(const Operation& operation, Inputs values, Traces traces) {
  if (open_checkpoints_ > 0) Donation::withdraw(values[0]);
  return DerivativeLevel::apply(operation, values, traces);
}

TWILL_DECL Tensor Tape::follow(const Operation& operation, Inputs values, Traces traces, const Tensor& output) {
  const std::size_t first = saved_.size();
  if (first > std::numeric_limits<Slot>::max() / 2) fail("grad: the computation is too long to record");
  bool has_large_value = is_worth_dropping(output);
  for (std::size_t input = 0; input < values.size(); ++input) {
    has_large_value |= is_worth_dropping(saved_.push(values[input]));
    slots_.push(slot_of(traces[input]));
  }
  saved_.push(output);
  slots_.push(Gradients::no_slot);
  Step& step = steps_.push();
  step.inputs = {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(values.size())};
  step.operation = operation.clone();
  if (has_large_value && open_checkpoints_ == 0) drop_unneeded(step, traces);
  return trace(output);
}

TWILL_DECL void Tape::drop_unneeded(const Step& step, Traces traces) {
  Reads needed{0, false};
  for (std::size_t input = 0; input < traces.size(); ++input) {
    const Reads reads = traces[input] == nullptr ? needed : step.operation->reads(input);
    needed = {static_cast<std::uint8_t>(needed.inputs | reads.inputs), needed.output || reads.output};
  }
  Tensor* saved = &saved_[step.inputs.first];
  for (std::size_t input = 0; input < traces.size(); ++input) {
    if ((needed.inputs >> std::min<std::size_t>(input, 7) & 1) == 0) drop(saved[input]);
  }
  if (!needed.output) drop(saved[traces.size()]);
}

TWILL_DECL Call Tape::call_of(const Step& step) const {
  return {{&saved_[step.inputs.first], step.inputs.count}, saved_[step.inputs.first + step.inputs.count]};
}

TWILL_DECL void Tape::begin_checkpoint() {
  if (open_checkpoints_ == 0) checkpoints_.push_back({static_cast<Slot>(steps_.size()), 0});
  open_checkpoints_ += 1;
}

/// This runs in a destructor. Without memory for a stand-in, the value simply stays.
TWILL_DECL void Tape::end_checkpoint() try {
  if (--open_checkpoints_ > 0) return;
  auto& [begin, end] = checkpoints_.back();
  end = static_cast<Slot>(steps_.size());
  for (const Step& step : std::span(steps_).subspan(begin)) {
    if (!step.operation) continue;
    const std::uint32_t output = step.inputs.first + step.inputs.count;
    for (std::uint32_t at = step.inputs.first; at <= output; ++at) {
      if (at == output || slots_[at] >= begin) drop(saved_[at]);
    }
  }
} catch (const Error&) {
  return;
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

TWILL_DECL void Tape::pull_back_operation(Slot slot, Tensor* cotangents) {
  while (!checkpoints_.empty() && checkpoints_.back().end > slot) recompute_last_checkpoint();
  if (!cotangents[slot]) return;
  const Step& step = steps_[slot];
  const Call call = call_of(step);
  Tensor cotangent = std::move(cotangents[slot]);
  Gradients gradients(call.inputs, &slots_[step.inputs.first], cotangents, cotangent);
  step.operation->backward(call, cotangent, gradients);
}

TWILL_DECL void Tape::pull_back(Tensors& cotangents, Walk walk) {
  Tensor* totals = cotangents.data();
  for (auto slot = static_cast<Slot>(steps_.size()); --slot > 0;) {
    const Step& step = steps_[slot];
    if (step.operation) {
      pull_back_operation(slot, totals);
      if (walk == Walk::consuming) saved_.truncate(step.inputs.first);
    } else if (totals[slot].is_number()) {
      const double cotangent = totals[slot].number();
      const auto [a, b] = step.operands;
      if (a != Gradients::no_slot) add_along_slope(totals[a], cotangent, step.slopes[0]);
      if (b != Gradients::no_slot) add_along_slope(totals[b], cotangent, step.slopes[1]);
    } else if (totals[slot] && step.operands != std::array<Slot, 2>{}) {
      const Tensor cotangent = std::move(totals[slot]);
      for (const std::size_t side : {0, 1}) {
        const Slot operand = step.operands[side];
        if (operand != Gradients::no_slot) add_along_slope(totals[operand], cotangent, step.slopes[side]);
      }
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
  steps_.clear();
  saved_.clear();
  slots_.clear();
}

}  // namespace twill::detail
