// Decides which steps of a program run, which share a loop, and where each result lies.
#pragma once

#include <map>
#include <unordered_map>

#include "twill/vm/jit/stretch/recorder.hpp"

namespace twill::jit {

/// Each primitive leaves its result in the next of so many machine registers, round and round.
inline constexpr std::uint32_t ring_size = 13;

class Schedule {
 public:
  /// Steps that run as one loop over their elements. Any but a primitive is alone in its group.
  using Group = std::span<const StepId>;

  /// `results` stay in memory after a run.
  Schedule(const Program& program, std::span<const Row> results) : steps_(program.steps), plans_(steps_.size()) {
    for (const Row& result : results) plans_[result.first.step].is_needed = plans_[result.first.step].is_kept = true;
    choose_steps();
    form_groups();
    find_last_uses();
    give_out_cells();
  }

  std::uint32_t register_of(StepId step) const { return plans_[step].position % ring_size; }

  bool is_in_register(StepId operand, StepId user) const {
    const Plan &made = plans_[operand], &used = plans_[user];
    return steps_[operand].is<Primitive>() && made.group == used.group && used.position - made.position <= ring_size;
  }

  bool is_in_memory(StepId step) const { return plans_[step].cell != no_cell; }
  std::uint32_t cell_of(Element element) const { return plans_[element.step].cell + element.position; }

  std::vector<Group> groups;
  std::uint32_t cell_count = 0;

 private:
  static constexpr std::uint32_t no_cell = UINT32_MAX;

  struct Plan {
    bool is_needed = false;
    bool is_kept = false;
    std::uint32_t position = 0;
    std::uint32_t group = 0;
    std::optional<std::uint32_t> last_reader;  ///< the last group that reads it from memory
    std::uint32_t cell = no_cell;
  };

  void choose_steps() {
    for (auto id = static_cast<StepId>(steps_.size()); id-- > 0;) {
      const Step& step = steps_[id];
      if (!plans_[id].is_needed && !step.may_stop) continue;
      plans_[id].is_needed = true;
      plans_[id].is_kept |= step.given() != nullptr;
      if (step.given() == nullptr) order_.push_back(id);
      for (const Row& operand : step.operands) plans_[operand.first.step].is_needed = true;
    }
    std::ranges::reverse(order_);
    hoist_calls();
  }

  /// The `cos` of a backward pass costs little beside the `sin` that it belongs to, whose result is being waited for.
  void hoist_calls() {
    std::vector<StepId> anchor(steps_.size());
    std::unordered_map<std::uint64_t, StepId> first_call_on;
    for (const StepId id : order_) {
      anchor[id] = id;
      if (!steps_[id].is<Step::Function>() || steps_[id].operands.size() != 1) continue;
      anchor[id] = first_call_on.emplace(std::bit_cast<std::uint64_t>(steps_[id].operands[0].first), id).first->second;
    }
    std::ranges::stable_sort(order_, {}, [&](StepId id) { return anchor[id]; });
  }

  /// In one loop a step can use only the element that another has just made.
  bool joins_last_group(const Step& step) const {
    if (groups.empty() || !step.is<Primitive>()) return false;
    const Step& leader = steps_[groups.back().front()];
    return leader.is<Primitive>() && leader.size == step.size && std::ranges::all_of(step.operands, [&](Row operand) {
             const bool is_inside =
                 steps_[operand.first.step].is<Primitive>() && plans_[operand.first.step].group + 1 == groups.size();
             return !is_inside || operand.size == step.size;
           });
  }

  void form_groups() {
    for (std::uint32_t position = 0; position < order_.size(); ++position) {
      const StepId id = order_[position];
      if (!joins_last_group(steps_[id])) groups.emplace_back(&order_[position], 0);
      groups.back() = {groups.back().data(), groups.back().size() + 1};
      plans_[id].position = position;
      plans_[id].group = static_cast<std::uint32_t>(groups.size() - 1);
    }
  }

  void find_last_uses() {
    for (const StepId id : order_) {
      for (const Row& operand : steps_[id].operands) {
        if (!is_in_register(operand.first.step, id)) plans_[operand.first.step].last_reader = plans_[id].group;
      }
    }
  }

  std::uint32_t fresh_cells(std::uint32_t count) {
    const auto first = static_cast<std::uint32_t>(count > 1 ? kernels::round_up(cell_count, lanes) : cell_count);
    cell_count = first + count;
    return first;
  }

  /// Cells are used again, which keeps a long program's data in the nearest cache.
  void give_out_cells() {
    for (StepId id = 0; id < steps_.size(); ++id) {
      if (plans_[id].is_kept) plans_[id].cell = fresh_cells(padded(steps_[id].size));
    }
    std::map<std::uint32_t, std::vector<std::uint32_t>> spare;
    std::vector<std::vector<StepId>> freed_by(groups.size());
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const StepId id : groups[group]) {
        Plan& plan = plans_[id];
        if (plan.is_kept || (steps_[id].is<Primitive>() && !plan.last_reader)) continue;
        std::vector<std::uint32_t>& fitting = spare[padded(steps_[id].size)];
        if (fitting.empty()) fitting.push_back(fresh_cells(padded(steps_[id].size)));
        plan.cell = fitting.back();
        fitting.pop_back();
        freed_by[plan.last_reader.value_or(group)].push_back(id);
      }
      for (const StepId id : freed_by[group]) spare[padded(steps_[id].size)].push_back(plans_[id].cell);
    }
  }

  const std::vector<Step>& steps_;
  std::vector<Plan> plans_;
  std::vector<StepId> order_;
};

}  // namespace twill::jit
