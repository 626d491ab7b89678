// Jumps, and the facts where paths meet.
//
// The code is assembled in one pass. At a forward label the facts are those common to the paths that arrive. At the
// head of a loop they are guessed from the profile and every path is guarded into them, so the checks that the body
// leaves true are made once, before the loop.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "twill/vm/jit/slots.hpp"

namespace twill::jit {

class Flow : public Slots {
 public:
  Flow(x86::Assembler& assembler, const Graph& graph, NativeCode& code, Profile& root)
      : Slots(assembler, graph, code, root), graph_(graph), arrivals_(graph.nodes.size()) {}

  /// Where to jump to go to a node, with the facts as they are now.
  Label edge_to(std::uint32_t target) {
    if (target > position_) {
      arrivals_[target].push_back({a.newLabel(), facts});
      return arrivals_[target].back().label;
    }
    const Head& head = heads_.at(target);
    if (all_serve(facts, head.facts)) return head.label;
    return out_of_line([this, target] { jump_to_head(target); });
  }

  /// A jump on one path, which other paths go round.
  void leap_to(std::uint32_t target) {
    if (target <= position_) return jump_to_head(target);
    a.jmp(edge_to(target));
  }

  /// A jump that ends the node.
  void jump_to(std::uint32_t target) {
    if (target == position_ + 1) return;
    if (target > position_) enter_loops_around(target);
    leap_to(target);
    is_reachable = false;
  }

  void jump_to_head(std::uint32_t index) {
    const Node& node = graph_.nodes[index];
    stand_at(*node.instance, node.next_pc, node.site);
    forget_dead(node.live_in);
    conform(heads_.at(index).facts);
    a.jmp(heads_.at(index).label);
  }

  /// Moves on to a node, and joins the paths that lead to it.
  void arrive_at(std::uint32_t index) {
    position_ = index;
    const Node& node = graph_.nodes[index];
    if (is_reachable) forget_dead(node.live_in);
    if (!arrivals_[index].empty()) join(std::move(arrivals_[index]), node);
    if (node.loop_end != 0) begin_head(index);
    stand_at(*node.instance, node.site->pc, node.site, node.result_type != Type::Unknown);
    live = node.live_out;
  }

  /// The facts about a frame of the outermost function as the interpreter leaves it.
  Facts interpreter_facts(const Function* function) const {
    Facts all(facts.size());
    std::fill_n(all.begin(), function->counted_slots, Fact::boxed(Hold::Owned));
    for (std::size_t index = 0; index < function->slots.size(); ++index) {
      Fact& fact = all[function->slots[index]];
      switch (function->view.register_class(index)) {
        case RegisterClass::Int: fact = Fact::unboxed(Type::RawInt, false); break;
        case RegisterClass::Float: fact = Fact::unboxed(Type::Number, false); break;
        case RegisterClass::Bool: fact = Fact::boxed(Hold::Plain, {Type::Bool}); break;
        case RegisterClass::Value: break;
      }
    }
    return all;
  }

  bool is_reachable = false;

 private:
  struct Arrival {
    Label label;
    Facts facts;
  };

  struct Head {
    Label label;
    Facts facts;
  };

  static bool all_serve(const Facts& have, const Facts& wanted) {
    return std::ranges::equal(have, wanted, [](const Fact& one, const Fact& other) { return one.serves_as(other); });
  }

  void conform(const Facts& wanted) {
    if (facts == wanted) return;
    for (Slot slot = 0; slot < facts.size(); ++slot) {
      if (wanted[slot].hold == Hold::Vacant) continue;
      if (facts[slot].hold == Hold::Vacant)
        fill(slot, wanted[slot].guess.type == Type::RawInt ? Type::RawInt : Type::Number);
      guard(slot, wanted[slot].guess);
    }
    for (Slot slot = 0; slot < facts.size(); ++slot) {
      if (wanted[slot].hold == Hold::Owned) own(slot);
      if (wanted[slot].hold == Hold::Borrowed && facts[slot].hold == Hold::Owned) disown(slot);
    }
    for (Slot slot = 0; slot < facts.size(); ++slot) {
      if (wanted[slot].hold == Hold::Vacant) release(slot);
    }
    for (Slot slot = 0; slot < facts.size(); ++slot) {
      if (wanted[slot].in_memory) to_memory(slot);
      if (wanted[slot].in_register) to_register(slot);
    }
    facts = wanted;
  }

  void resume(Arrival& only) {
    a.bind(only.label);
    facts = std::move(only.facts);
    is_reachable = true;
  }

  void join(std::vector<Arrival> arrivals, const Node& node) {
    for (Arrival& arrival : arrivals) drop_dead(arrival.facts, node.live_in);
    if (arrivals.size() == 1 && !is_reachable) return resume(arrivals.front());
    Facts common = is_reachable ? facts : arrivals.front().facts;
    for (const Arrival& arrival : arrivals) {
      for (Slot slot = 0; slot < common.size(); ++slot) common[slot] = common[slot].meet(arrival.facts[slot]);
    }
    stand_at(*node.instance, node.site->pc, node.site);
    if (is_reachable) conform(common);

    const Label joined = a.newLabel();
    a.bind(joined);
    for (Arrival& arrival : arrivals) {
      if (all_serve(arrival.facts, common)) {
        a.bind(arrival.label);
        continue;
      }
      facts = std::move(arrival.facts);
      out_of_line([this, common, joined, label = arrival.label] {
        a.bind(label);
        conform(common);
        a.jmp(joined);
      });
    }
    facts = std::move(common);
    is_reachable = true;
  }

  /// What to expect at the head of a loop of the slots that are `needed`.
  Facts guessed_facts(std::uint32_t index, const SlotSet& needed) const {
    const Node& head = graph_.nodes[index];
    SlotSet used;
    SlotSet written;
    for (std::uint32_t each = index; each <= head.loop_end; ++each) {
      if (graph_.nodes[each].site->runs == 0) continue;
      used |= graph_.nodes[each].reads;
      written |= graph_.nodes[each].writes;
    }
    Facts guessed = interpreter_facts(head.instance->function);
    for (Slot slot = 0; slot < guessed.size(); ++slot) {
      Fact& fact = guessed[slot];
      if (!needed[slot]) fact = {};
      if (!needed[slot] || !used[slot] || !head.live_in[slot]) continue;
      if (slot < head.site->values.size()) fact.guess = head.site->values[slot].guess();
      if (fact.guess.layout() != nullptr && !written[slot]) {
        fact.guess.number_fields =
            head.site->values[slot].number_fields & fields_used(index, slot, *fact.guess.layout());
      }
      if (fact.guess.prototype() != nullptr && !written[slot]) {
        fact.guess.number_fields = head.site->values[slot].number_fields;
      }
      if (fact.guess.type != Type::Unknown && !is_object(fact.guess.type)) fact.hold = Hold::Plain;
      const bool is_from_list = is_object(fact.guess.type) && fact.guess.type != Type::Tensor;
      if (is_from_list && needed == head.live_in && is_visited_item(index, slot)) fact.hold = Hold::Borrowed;
      fact.in_register = has_home(slot, fact.guess.type);
      fact.in_memory = !(fact.in_register && (fact.is_unboxed() || fact.hold == Hold::Borrowed) && written[slot]);
    }
    return guessed;
  }

  /// The fields of a slot's record that a loop uses. None if it makes a call, after which all are checked again.
  FieldSet fields_used(std::uint32_t head, Slot slot, const Layout& layout) const {
    FieldSet used = 0;
    for (const Node& node : std::span(graph_.nodes).subspan(head, graph_.nodes[head].loop_end + 1 - head)) {
      if (node.site->runs == 0) continue;
      if (node.op() >= Op::Call && node.op() <= Op::CallBuiltin && node.inlined == nullptr) return 0;
      if (node.op() < Op::GetField || node.op() > Op::SetFieldFloat) continue;
      const std::size_t record = node.op() < Op::SetField ? 1 : 0;
      const auto position = node.slot(record) == slot ? node.field_in(layout, record + 1) : std::nullopt;
      if (position) used |= field_bit(*position);
    }
    return used;
  }

  /// Whether every way to the head has just read the slot from a list, which holds it and is itself held.
  bool is_visited_item(std::uint32_t head, Slot slot) const {
    const Node& last = graph_.nodes[graph_.nodes[head].loop_end];
    return last.op() == Op::NextItem && last.slot(0) == slot && last.slot(1) != slot &&
           graph_.nodes[head].live_in[last.slot(1)] && graph_.nodes[head].way_count == 1;
  }

  void begin_head(std::uint32_t index) {
    const Node& node = graph_.nodes[index];
    const Head& head = heads_[index] = {a.newLabel(), guessed_facts(index, node.live_in)};
    stand_at(*node.instance, node.next_pc, node.site);
    if (is_reachable) conform(head.facts);
    facts = head.facts;
    is_reachable = true;
    if (node.site->runs > 0) a.align(asmjit::AlignMode::kCode, 32);
    a.bind(head.label);
    a.cmp(base_register, TWILL_MEMBER(runtime_register, Runtime, limit));
    a.jae(exit_for(Reason::Interrupt));
  }

  /// A loop whose test is at the bottom is entered there. Its facts are guarded here, or that join would lose them.
  void enter_loops_around(std::uint32_t target) {
    const Node& next = graph_.nodes[position_ + 1];
    if (next.loop_end < target || next.site->runs == 0) return;
    const Node& test = graph_.nodes[target];
    stand_at(*test.instance, test.site->pc, next.site);
    forget_dead(test.live_in);
    conform(guessed_facts(position_ + 1, test.live_in));
  }

  const Graph& graph_;
  std::uint32_t position_ = 0;
  std::vector<std::vector<Arrival>> arrivals_;
  std::map<std::uint32_t, Head> heads_;
};

}  // namespace twill::jit
