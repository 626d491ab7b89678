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
  explicit Homes(const Graph& graph) : graph_(graph), general_uses_(graph.slot_count), float_uses_(graph.slot_count) {
    std::vector<std::uint32_t> open_loops;
    for (std::uint32_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      std::erase_if(open_loops, [&](std::uint32_t end) { return end < index; });
      if (node.loop_end != 0) open_loops.push_back(node.loop_end);
      if (node.site->runs > 0) count_uses(node, std::uint64_t{1} << 3 * std::min<std::size_t>(open_loops.size(), 8));
    }
    const std::vector<SlotSet> conflicts = find_conflicts();
    general = assign(general_uses_, general_homes, conflicts);
    floating = assign(float_uses_, float_homes, conflicts);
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

  /// Slots that are in use at the same instruction cannot share a home.
  std::vector<SlotSet> find_conflicts() const {
    std::vector<SlotSet> conflicts(graph_.slot_count);
    SlotSet previous;
    for (const Node& node : graph_.nodes) {
      const SlotSet in_use = node.live_in | node.live_out | node.writes;
      if ((in_use & ~previous).none()) continue;
      previous = in_use;
      for (Slot slot = 0; slot < graph_.slot_count; ++slot) {
        if (in_use[slot]) conflicts[slot] |= in_use;
      }
    }
    return conflicts;
  }

  static std::vector<std::uint8_t> assign(const std::vector<std::uint64_t>& uses,
                                          std::span<const std::uint8_t> registers,
                                          const std::vector<SlotSet>& conflicts) {
    std::vector<Slot> busiest(uses.size());
    std::iota(busiest.begin(), busiest.end(), 0);
    std::ranges::stable_sort(busiest, std::greater<>(), [&](Slot slot) { return uses[slot]; });

    std::vector<std::uint8_t> homes(uses.size(), no_home);
    std::vector<SlotSet> tenants(registers.size());
    for (const Slot slot : busiest) {
      const auto free =
          std::ranges::find_if(tenants, [&](const SlotSet& each) { return (each & conflicts[slot]).none(); });
      if (uses[slot] == 0 || free == tenants.end()) continue;
      free->set(slot);
      homes[slot] = registers[static_cast<std::size_t>(free - tenants.begin())];
    }
    return homes;
  }

  const Graph& graph_;
  std::vector<std::uint64_t> general_uses_;
  std::vector<std::uint64_t> float_uses_;
};

}  // namespace twill::jit
