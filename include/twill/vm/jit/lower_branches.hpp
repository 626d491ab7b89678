// Conditional jumps, and the instructions that drive loops.
#pragma once

#include "twill/vm/jit/lower_tensors.hpp"
#include "twill/vm/jit/lower_texts.hpp"

namespace twill::jit {

using Condition = x86::CondCode;

inline bool sense_of(const Node& node) { return *node.words(info(node.op()).operand_count - 2U) != 0; }

/// Takes the instruction's jump if the condition is as its Sense wants it.
inline void branch_by_sense(Flow& f, const Node& node, Condition holds) {
  f.a.j(sense_of(node) ? holds : x86::negateCond(holds), f.edge_to(node.targets[0]));
}

inline void lower_int_comparison(Flow& f, const Node& node, Condition holds) {
  const bool is_swapped = node.kind(0) == Operand::IntK;
  const x86::Gp left = f.integer(node.slot(is_swapped ? 1 : 0), x86::rax);
  f.a.emit(Inst::kIdCmp, left, int_operand(f, node, is_swapped ? 0 : 1, x86::rcx));
  f.a.j(is_swapped ? x86::reverseCond(holds) : holds, f.edge_to(node.targets[0]));
}

/// `holds` is "above" or "above or equal", both of which fail for a NaN.
inline bool lower_float_order(Flow& f, const Node& node, std::size_t greater, Condition holds) {
  if (!guard_numbers(f, node, 0, 1)) return false;
  const x86::Xmm left = f.number(node.slot(greater), x86::xmm0);
  f.a.ucomisd(left, f.number(node.slot(1 - greater), x86::xmm1));
  branch_by_sense(f, node, holds);
  return true;
}

/// Takes the jump by whether what follows jumps to the label that it is given, which means that they differ.
template <class Compare>
void branch_on_difference(Flow& f, const Node& node, Compare compare) {
  if (!sense_of(node)) return compare(f.edge_to(node.targets[0]));
  const Label differs = f.a.newLabel();
  compare(differs);
  f.a.jmp(f.edge_to(node.targets[0]));
  f.a.bind(differs);
}

inline bool lower_float_equality(Flow& f, const Node& node) {
  if (!guard_numbers(f, node, 0, 1)) return false;
  const x86::Xmm left = f.number(node.slot(0), x86::xmm0);
  f.a.ucomisd(left, f.number(node.slot(1), x86::xmm1));
  branch_on_difference(f, node, [&](const Label& differs) {
    f.a.jp(differs);
    f.a.jne(differs);
  });
  return true;
}

inline bool lower_text_order(Flow& f, const Node& node, Condition holds) {
  if (!load_texts(f, node, 0)) return false;
  f.call_preserving(text_order);
  f.a.test(x86::rax, x86::rax);
  branch_by_sense(f, node, holds);
  return true;
}

/// Mostly of enum values. One without a payload, like any immediate, equals only itself.
inline void lower_any_equality(Flow& f, const Node& node) {
  const x86::Mem left = f.stored(node.slot(0));
  const x86::Mem right = f.stored(node.slot(1));
  const Label by_bits = f.a.newLabel();
  const Label compared = f.a.newLabel();
  f.compare_tag(x86::rcx, left, Tag::Immediate);
  f.a.je(by_bits);
  f.compare_tag(x86::rcx, right, Tag::Immediate);
  f.a.jne(f.out_of_line([&f, left, right, compared] {
    f.a.lea(x86::rcx, left);
    f.a.lea(x86::rdx, right);
    call_fallible(f, compare_values);
    f.a.cmp(x86::eax, are_equal_values);
    f.a.jmp(compared);
  }));
  f.a.bind(by_bits);
  f.a.mov(x86::rax, left);
  f.a.cmp(x86::rax, right);
  f.a.bind(compared);
  branch_by_sense(f, node, Condition::kEqual);
}

inline void lower_equality(Flow& f, const Node& node) {
  if (load_texts(f, node, 0)) {
    branch_on_difference(f, node, [&](const Label& differs) { compare_texts(f, differs); });
  } else if (!lower_float_equality(f, node)) {
    lower_any_equality(f, node);
  }
}

inline bool lower_constant_equality(Flow& f, const Node& node) {
  const Value& constant = *node.read<const Value*>(1);
  if (constant.tag() == Tag::Immediate) {
    f.a.mov(x86::rax, constant.bits());
    f.a.cmp(x86::rax, f.stored(node.slot(0)));
    branch_by_sense(f, node, Condition::kEqual);
    return true;
  }
  constexpr std::size_t longest_text = 64;
  if (!constant.is<Str>() || constant.as<Str>().size > longest_text || expected(f, node, 0).type != Type::Str)
    return false;
  f.guard(node.slot(0), {Type::Str});
  f.load_address(x86::rcx, node.slot(0));
  branch_on_difference(f, node,
                       [&](const Label& differs) { compare_with_text(f, constant.as<Str>().view(), differs); });
  return true;
}

inline bool lower_truth(Flow& f, const Node& node) {
  if (expected(f, node, 0).type != Type::Bool) return false;
  f.guard(node.slot(0), {Type::Bool});
  f.a.test(Flow::memory(node.slot(0)), 1);
  branch_by_sense(f, node, Condition::kNotZero);
  return true;
}

inline void lower_absence(Flow& f, const Node& node) {
  f.compare_immediate_kind(x86::rcx, f.stored(node.slot(0)), Kind::Absent);
  branch_by_sense(f, node, Condition::kEqual);
}

inline bool lower_below_length(Flow& f, const Node& node) {
  const auto size = sequence_size(f, node, 1);
  if (!size) return false;
  f.a.cmp(f.integer(node.slot(0), x86::rax), *size);
  branch_by_sense(f, node, Condition::kSignedLT);
  return true;
}

/// As `Case::id` does, but any id above `highest` may come out as another such.
inline void load_id_of(Flow& f, const x86::Gp& object, CaseId highest) {
  f.a.movzx(x86::eax, TWILL_MEMBER(object, Object, detail));
  if (highest < Case::first_large_id) return;
  const Label is_small = f.a.newLabel();
  f.a.cmp(x86::eax, static_cast<int>(Case::first_large_id));
  f.a.jne(is_small);
  f.a.mov(x86::eax, x86::dword_ptr(object, sizeof(Case)));
  f.a.bind(is_small);
}

/// Leaves the id of the slot's case in eax, or -1 if it is no enum value. Uses rcx and rdx.
inline void load_case_id(Flow& f, Slot slot, CaseId highest) {
  if (f.facts[slot].guess.type == Type::Case) return load_id_of(f, f.address(slot, x86::rdx), highest);
  const x86::Mem value = f.stored(slot);
  const Label done = f.a.newLabel();
  f.compare_tag(x86::rcx, value, Tag::Case);
  f.a.jne(f.out_of_line([&f, value, done] {
    f.a.mov(x86::rax, value);
    f.compare_immediate_kind(x86::rcx, value, Kind::Case);
    f.a.je(done);
    f.a.mov(x86::eax, -1);
    f.a.jmp(done);
  }));
  f.load_address(x86::rdx, value);
  load_id_of(f, x86::rdx, highest);
  f.a.bind(done);
}

inline void lower_case_test(Flow& f, const Node& node) {
  load_case_id(f, node.slot(0), node.read<CaseId>(1));
  f.a.cmp(x86::eax, *node.words(1));
  branch_by_sense(f, node, Condition::kEqual);
}

inline void lower_switch(Flow& f, const Node& node) {
  constexpr std::size_t most_compared = 4;
  const vm::Cases cases{node.words(1)};
  load_case_id(f, node.slot(0), static_cast<CaseId>(cases.lowest() + cases.size()));
  const Label others = f.a.newLabel();
  std::vector<Label> labels(cases.size(), others);
  auto target = node.targets.begin();
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (cases.distance(index) == 0) continue;
    labels[index] = f.edge_to(*target++);
    if (node.targets.size() > most_compared) continue;
    f.a.cmp(x86::eax, cases.lowest() + index);
    f.a.je(labels[index]);
  }
  if (node.targets.size() > most_compared) {
    const Label table = f.a.newLabel();
    f.a.sub(x86::eax, cases.lowest());
    f.a.cmp(x86::eax, cases.size());
    f.a.jae(others);
    f.a.lea(x86::rcx, x86::ptr(table));
    f.a.jmp(x86::qword_ptr(x86::rcx, x86::rax, 3));
    f.out_of_line([&f, table, labels] {
      f.a.align(asmjit::AlignMode::kData, 8);
      f.a.bind(table);
      for (const Label& label : labels) f.a.embedLabel(label);
    });
  }
  f.a.bind(others);
}

/// Assembles `taken`, which ends in the instruction's jump, behind a test that may skip it.
template <class Test, class Taken>
void branch_with_effect(Flow& f, const Node& node, Test test, Taken taken) {
  const Label skipped = f.a.newLabel();
  test(skipped);
  const Facts before = f.facts;
  taken();
  f.leap_to(node.targets[0]);
  f.facts = before;
  f.a.bind(skipped);
}

inline bool lower_unwrap(Flow& f, const Node& node) {
  if (!may_guess(node)) return false;
  const Slot outcome = node.slot(1);
  load_case_id(f, outcome, CaseId::Err);
  f.a.cmp(x86::eax, static_cast<int>(CaseId::Err));
  f.a.ja(f.wrong_guess());
  const auto test = [&](const Label& has_failed) {
    static_assert(CaseId::None < CaseId::Some && CaseId::Some < CaseId::Ok && CaseId::Ok < CaseId::Err);
    f.a.dec(x86::eax);
    f.a.cmp(x86::eax, 2);
    f.a.jae(has_failed);
  };
  branch_with_effect(f, node, test, [&] { lower_payload(f, node); });
  return true;
}

inline void lower_next_int(Flow& f, const Node& node) {
  const x86::Gp counter = f.integer(node.slot(0), x86::rax);
  f.a.add(counter, 1);
  f.set_integer(node.slot(0), counter);
  f.a.cmp(counter, f.integer(node.slot(1), x86::rcx));
  f.a.jl(f.edge_to(node.targets[0]));
}

inline void lower_next_float(Flow& f, const Node& node) {
  const x86::Xmm counter = f.number(node.slot(0), x86::xmm0);
  f.a.addsd(counter, f.constant(Value::number(1).bits()));
  f.set_number(node.slot(0), counter);
  f.a.ucomisd(f.number(node.slot(1), x86::xmm1), counter);
  f.a.ja(f.edge_to(node.targets[0]));
}

inline void load_visited(Flow& f, const Node& node, Guess sequence) {
  const auto elements = sequence.elements();
  f.guard(node.slot(1), sequence);
  f.load_bits(x86::rax, node.slot(2));
  const bool is_byte = !elements || elements == Elements::Bool;
  const x86::Mem item = checked_item(f, f.address(node.slot(1), x86::rdx), x86::rax, is_byte);
  if (elements) return load_item(f, node, item, *elements);
  f.a.movzx(x86::eax, item);
  f.set_integer(node.slot(0), x86::rax);
}

inline bool lower_next_item(Flow& f, const Node& node) {
  const Type type = expected(f, node, 1).type;
  const bool is_text = (type == Type::Str || type == Type::Bytes) && node.kind(0) == Operand::IntOut && may_guess(node);
  const auto elements = wanted_elements(f, node, 1, 0);
  const bool is_vector = expects_tensor(f, node, 1) && node.result_type == Type::Number;
  if (!elements && !is_text && !is_vector) return false;
  const Slot position = node.slot(2);
  const auto test = [&](const Label& has_ended) {
    const x86::Gp index = f.integer(position, x86::rax);
    f.a.cmp(index, f.integer(node.slot(3), x86::rcx));
    f.a.jge(has_ended);
  };
  branch_with_effect(f, node, test, [&] {
    if (f.facts[node.slot(0)].hold == Hold::Owned && !node.live_in[node.slot(0)]) {
      f.own_all(node.live_in);
      f.release(node.slot(0));
    }
    if (is_vector) {
      load_element(f, node.slot(0), node.slot(1), std::array{Source{position, false, true}});
    } else {
      load_visited(f, node, is_text ? Guess{type} : Guess::arr(*elements));
    }
    const x86::Gp index = f.integer(position, x86::rax);
    f.a.add(index, 1);
    f.set_integer(position, index);
  });
  return true;
}

inline bool lower_iterate(Flow& f, const Node& node) {
  if (expected(f, node, 2).type != Type::Arr) return false;
  f.guard(node.slot(2), {Type::Arr});
  move_slot(f, node.slot(0), node.source(2));
  f.a.mov(f.general_for(node.slot(1)), size_in(f.address(node.slot(0), x86::rdx)));
  f.set_integer(node.slot(1), f.general_for(node.slot(1)));
  return true;
}

}  // namespace twill::jit
