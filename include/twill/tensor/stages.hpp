// The order in which a pass runs its steps, with cheap ones joined into chains, and the buffers that they share.
#pragma once

#include <algorithm>
#include <span>

#include "twill/kernels/chain.hpp"
#include "twill/tensor/pass.hpp"

namespace twill::detail {

/// One step, or a chain of them.
struct Stage {
  static constexpr std::size_t longest_chain = 24;
  static constexpr std::size_t most_ports = 7 * longest_chain;

  std::span<const StepIndex> reads() const { return std::span(ports).first(read_count); }
  std::span<const StepIndex> writes() const { return std::span(ports).subspan(read_count); }

  PoolVector<StepIndex> ports;  // The steps that it reads, and then those whose results it gives.
  std::size_t read_count;
  kernels::ChainLoop chain = nullptr;
  bool goes_by_rows = false;  // The chain needs to know where each row ends.
};

/// A chain stays open until a step that cannot join it needs one of its results. Other steps go ahead of it.
class Staging {
 public:
  explicit Staging(Pass& pass)
      : steps_(pass.steps),
        has_chains_(kernels::has_chains()),
        has_long_rows_(pass.tiling.has_long_rows()),
        last_use_(steps_.size()),
        is_added_(steps_.size()) {
    stages.reserve(steps_.size());
    for (auto index = static_cast<StepIndex>(steps_.size()); index-- > 0;) note_uses(index);
    for (StepIndex index = 0; index < steps_.size(); ++index) {
      if (is_needed(index)) place(index);
    }
    close_chain();
    assign_buffers();
  }

  PoolVector<Stage> stages;
  std::uint32_t buffer_count = 0;

 private:
  bool is_needed(StepIndex index) const { return steps_[index].out != nullptr || last_use_[index] > 0; }

  void note_uses(StepIndex index) {
    if (!is_needed(index)) return;
    for (const StepIndex operand : steps_[index].inputs()) last_use_[operand] = std::max(last_use_[operand], index);
  }

  bool converts(const Step& step, DType from, DType to) const {
    return step.action == Action::convert && steps_[step.operands[0]].dtype == from && step.dtype == to;
  }

  /// A chain reads a row's one element, or integers, where they are, and has no need of the step that prepares them.
  bool is_skipped_by_chains(StepIndex index) const {
    const Step& step = steps_[index];
    if (is_added_[index]) return false;
    if (step.action == Action::spread_rows) return has_long_rows_;
    return converts(step, DType::i32, DType::f64) && !step.is_scalar && !step.is_per_row &&
           steps_[step.operands[0]].action != Action::spread_rows;
  }

  kernels::Link::Kind kind_of_input(StepIndex index) const {
    using enum kernels::Link::Kind;
    if (steps_[index].is_scalar) return scalar;
    if (is_skipped_by_chains(index)) return steps_[index].action == Action::convert ? integers : per_row;
    return elements;
  }

  bool is_open(StepIndex index) const { return std::ranges::binary_search(open_, index); }

  bool has_room_for(const Step& step) const {
    const Step& first = steps_[open_.front()];
    return open_.size() < Stage::longest_chain && first.dtype == step.dtype && first.is_per_row == step.is_per_row;
  }

  void place(StepIndex index) {
    const Step& step = steps_[index];
    if (has_chains_ && step.is_cheap && !step.is_scalar) {
      if (!open_.empty() && !has_room_for(step)) close_chain();
      return open_.push_back(index);
    }
    if (converts(step, DType::f64, DType::i32) && is_open(step.operands[0]) && has_room_for(steps_[step.operands[0]]))
      return open_.push_back(index);
    if (std::ranges::any_of(step.inputs(), [&](StepIndex operand) { return is_open(operand); })) close_chain();
    if (step.out != nullptr || (step.action != Action::constant && !is_skipped_by_chains(index))) add_alone(index);
  }

  void add_alone(StepIndex index) {
    const std::span<const StepIndex> inputs = steps_[index].inputs();
    for (const StepIndex operand : inputs) {
      if (is_skipped_by_chains(operand)) add_alone(operand);
      steps_[operand].has_gaps = false;
    }
    Stage& stage = stages.emplace_back(Stage{PoolVector<StepIndex>(inputs.size() + 1, index), inputs.size()});
    std::ranges::copy(inputs, stage.ports.begin());
    is_added_[index] = true;
    steps_[index].has_gaps &= steps_[index].out == nullptr;
  }

  /// An operation's own loop is as fast as a chain, unless it has three operands or one that needs preparing.
  bool is_worth_chaining() const {
    if (open_.size() != 1) return !open_.empty();
    const auto needs_preparing = [&](StepIndex each) { return is_skipped_by_chains(each) || steps_[each].has_gaps; };
    const Step& only = steps_[open_.front()];
    return only.arity == 3 || std::ranges::any_of(only.inputs(), needs_preparing);
  }

  void close_chain() {
    if (!is_worth_chaining() || !add_chain()) std::ranges::for_each(open_, [&](StepIndex index) { add_alone(index); });
    open_.clear();
  }

  bool add_chain() {
    using Kind = kernels::Link::Kind;
    Stage stage{};
    PoolVector<kernels::Link> links;
    PoolVector<StepIndex> linked;
    links.reserve(4 * open_.size());
    linked.reserve(4 * open_.size());
    stage.ports.reserve(4 * open_.size());
    const auto link_of = [&](StepIndex operand) {
      const auto at = static_cast<std::uint8_t>(std::ranges::find(linked, operand) - linked.begin());
      if (at < linked.size()) return at;
      const StepIndex port = is_skipped_by_chains(operand) ? steps_[operand].operands[0] : operand;
      links.push_back({.kind = kind_of_input(operand), .is_spaced = steps_[port].is_spaced});
      linked.push_back(operand);
      stage.ports.insert(stage.ports.begin() + stage.read_count++, port);
      stage.goes_by_rows |= links.back().kind == Kind::per_row || steps_[port].has_gaps;
      return at;
    };
    for (const StepIndex index : open_) {
      const Step& step = steps_[index];
      const Kind kind = step.action == Action::convert ? Kind::to_integers
                        : step.is_derivative           ? Kind::derivative
                                                       : Kind::value;
      kernels::Link link{kind, step.id, {}, step.out != nullptr || !is_open(last_use_[index])};
      std::ranges::transform(step.inputs(), link.operands.begin(), link_of);
      links.push_back(link);
      linked.push_back(index);
      if (link.is_output) stage.ports.push_back(index);
    }
    stage.chain = kernels::chain_loop(links, steps_[open_.front()].dtype);
    if (stage.chain == nullptr) return false;
    stages.push_back(std::move(stage));
    return true;
  }

  /// Gives each result the latest freed buffer, which is an operand's only if a cheap loop works in place.
  void assign_buffers() {
    PoolVector<const Stage*> last_stage(steps_.size());
    for (const Stage& stage : stages) {
      for (const StepIndex port : stage.ports) last_stage[port] = &stage;
    }

    PoolVector<std::uint32_t> spare;
    for (const Stage& stage : stages) {
      const auto free_if_done = [&](StepIndex port) {
        if (last_stage[port] != &stage || steps_[port].action == Action::constant) return;
        spare.push_back(steps_[port].buffer);
        last_stage[port] = nullptr;
      };
      if (stage.chain == nullptr && steps_[stage.ports.back()].is_cheap)
        std::ranges::for_each(stage.reads(), free_if_done);
      for (const StepIndex result : stage.writes()) {
        if (spare.empty()) spare.push_back(buffer_count++);
        steps_[result].buffer = spare.back();
        spare.pop_back();
      }
      std::ranges::for_each(stage.ports, free_if_done);
    }
  }

  std::span<Step> steps_;
  bool has_chains_;
  bool has_long_rows_;
  PoolVector<StepIndex> last_use_;
  PoolVector<bool> is_added_;  // As a stage of its own.
  PoolVector<StepIndex> open_;
};

}  // namespace twill::detail
