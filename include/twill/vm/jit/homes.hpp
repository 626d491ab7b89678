// Gives the busiest slots a machine register each, for the whole of a piece of native code.
//
// A slot only ever moves between memory and its own home, so paths can meet with no shuffling of registers. The
// emitter reuses the registers of a scope that has ended, which does most of what a linear scan would.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "twill/vm/jit/graph.hpp"

namespace twill::jit {

inline constexpr std::uint8_t no_home = 0xff;

/// By the numbers that x86-64 gives them. rax, rcx, rdx, xmm0 and xmm1 are scratch; see runtime.hpp for the rest.
inline constexpr std::array<std::uint8_t, 9> general_homes = {5, 12, 14, 6, 7, 8, 9, 10, 11};
inline constexpr std::array<std::uint8_t, 14> float_homes = {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

class Homes {
 public:
  explicit Homes(const Graph& graph)
      : graph_(graph),
        general_uses_(graph.slot_count),
        float_uses_(graph.slot_count),
        conflicts_(graph.slot_count),
        partners_(graph.slot_count) {
    std::vector<std::uint32_t> open_loops;
    for (std::uint32_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      std::erase_if(open_loops, [&](std::uint32_t end) { return end < index; });
      if (node.loop_end != 0) open_loops.push_back(node.loop_end);
      if (node.site->runs > 0) count_uses(node, std::uint64_t{1} << 3 * std::min<std::size_t>(open_loops.size(), 8));
      find_conflicts(node);
    }
    general = assign(general_uses_, general_homes);
    floating = assign(float_uses_, float_homes);
  }

  /// For an I register, or the pointer in a value whose type is known.
  std::vector<std::uint8_t> general;

  /// For a number.
  std::vector<std::uint8_t> floating;

 private:
  void count_uses(const Node& node, std::uint64_t weight) {
    for (std::size_t index = 0; index < info(node.op()).operand_count; ++index) {
      const Operand kind = node.kind(index);
      if (kind > Operand::Result) continue;
      const bool is_int = kind == Operand::IntIn || kind == Operand::IntOut || kind == Operand::IntBoth;
      const bool is_float = kind == Operand::FloatIn || kind == Operand::FloatOut || kind == Operand::FloatBoth;
      const Type seen = node.seen(index).type;
      if (is_int || is_object(seen)) general_uses_[node.slot(index)] += weight;
      if (is_float || seen == Type::Number) float_uses_[node.slot(index)] += weight;
    }
    if (node.op() == Op::GetCapture || node.op() == Op::GetCaptureCell) general_uses_[node.instance->first] += weight;
  }

  struct Copy {
    Slot from;
    Slot to;
  };

  /// For a node that does nothing but copy slots.
  static std::vector<Copy> copies_at(const Node& node) {
    const Instance& instance = *node.instance;
    if (node.op() >= Op::Move && node.op() <= Op::MoveBool) return {{node.slot(1), node.slot(0)}};
    if (node.is_return() && instance.caller != nullptr) return {{node.slot(0), instance.result_slot()}};
    if (node.inlined == nullptr) return {};
    std::vector<Copy> copies;
    const Instance& callee = *node.inlined;
    if (callee.function->capture_count > 0) copies.push_back({node.slot(1), callee.first});
    for (std::size_t index = 0; index < node.list.size(); ++index) {
      copies.push_back({node.list[index].slot, callee.first + callee.function->slots[index]});
    }
    return copies;
  }

  void add_conflicts(const SlotSet& in_use) {
    if ((in_use & ~last_in_use_).none()) return;
    last_in_use_ = in_use;
    for (Slot slot = 0; slot < graph_.slot_count; ++slot) {
      if (in_use[slot]) conflicts_[slot] |= in_use;
    }
  }

  /// Slots that are in use at the same instruction cannot share a home. But a copy may take over its original's.
  void find_conflicts(const Node& node) {
    const std::vector<Copy> copies = copies_at(node);
    if (copies.empty()) return add_conflicts(node.live_in | node.live_out | node.writes);
    SlotSet after = node.live_out;
    for (const auto [from, to] : copies) {
      after.set(to);
      partners_[from].set(to);
      partners_[to].set(from);
      for (Slot slot = 0; slot < graph_.slot_count; ++slot) {
        if (slot == from || !node.live_in[slot]) continue;
        conflicts_[slot].set(to);
        conflicts_[to].set(slot);
      }
    }
    add_conflicts(node.live_in);
    add_conflicts(after);
  }

  std::vector<std::uint8_t> assign(const std::vector<std::uint64_t>& uses,
                                   std::span<const std::uint8_t> registers) const {
    std::vector<Slot> busiest(uses.size());
    std::iota(busiest.begin(), busiest.end(), 0);
    std::ranges::stable_sort(busiest, std::greater<>(), [&](Slot slot) { return uses[slot]; });

    std::vector<std::uint8_t> homes(uses.size(), no_home);
    std::vector<SlotSet> tenants(registers.size());
    for (const Slot slot : busiest) {
      if (uses[slot] == 0) break;
      const auto is_free = [&](const SlotSet& each) { return (each & conflicts_[slot]).none(); };
      const auto spares_a_copy = [&](const SlotSet& each) { return is_free(each) && (each & partners_[slot]).any(); };
      auto chosen = std::ranges::find_if(tenants, spares_a_copy);
      if (chosen == tenants.end()) chosen = std::ranges::find_if(tenants, is_free);
      if (chosen == tenants.end()) continue;
      chosen->set(slot);
      homes[slot] = registers[static_cast<std::size_t>(chosen - tenants.begin())];
    }
    return homes;
  }

  const Graph& graph_;
  std::vector<std::uint64_t> general_uses_;
  std::vector<std::uint64_t> float_uses_;
  std::vector<SlotSet> conflicts_;
  std::vector<SlotSet> partners_;  ///< the slots that each is copied to or from
  SlotSet last_in_use_;
};

}  // namespace twill::jit
