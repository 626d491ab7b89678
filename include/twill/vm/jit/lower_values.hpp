// Moving values between slots and the heap, boxing and unboxing.
//
// A function that lowers an instruction gives false, before it has assembled anything, to leave it to its handler.
#pragma once

#include "twill/vm/jit/flow.hpp"

namespace twill::jit {

inline constexpr std::uint64_t false_bits = Value::immediate(Kind::Bool);

inline bool may_guess(const Node& node) { return !node.site->has_failed; }

/// What an operand is known to be, or else what it has been seen to be.
inline Guess expected(const Flow& f, const Node& node, std::size_t index) {
  const Guess known = f.facts[node.slot(index)].guess;
  if (known.type == Type::Unknown || (known.detail == 0 && node.seen(index).type == known.type)) {
    return may_guess(node) ? node.seen(index) : known;
  }
  return known;
}

/// Stops unless the value in a register is a wide I64, whose address it leaves there. Its tag is in ecx.
inline void guard_wide(Flow& f, const x86::Gp& value) {
  f.a.cmp(x86::ecx, static_cast<int>(Tag::Object));
  f.a.jne(f.wrong_guess());
  f.a.and_(value, TWILL_MEMBER(runtime_register, Runtime, payload_mask));
  f.a.cmp(TWILL_MEMBER(value, Object, kind), static_cast<int>(Kind::Int));
  f.a.jne(f.wrong_guess());
}

/// Loads the I64 in a value into a register that holds nothing live. Uses rcx.
inline void unbox_integer(Flow& f, const x86::Gp& into, const x86::Mem& value) {
  const Label done = f.a.newLabel();
  f.a.mov(into, value);
  f.a.mov(x86::rcx, into);
  f.a.shr(x86::rcx, Value::payload_bits);
  f.a.cmp(x86::ecx, static_cast<int>(Tag::SmallInt));
  f.a.jne(f.out_of_line([&f, into, done] {
    guard_wide(f, into);
    f.a.mov(into, TWILL_MEMBER(into, WideInt, value));
    f.a.jmp(done);
  }));
  f.a.shl(into, 16);
  f.a.sar(into, 16);
  f.a.bind(done);
}

/// Boxes the integer in rax if it is small, and otherwise jumps. Uses rcx.
inline void box_small(Flow& f, const Label& is_wide) {
  f.a.mov(x86::rcx, x86::rax);
  f.a.shl(x86::rcx, 16);
  f.a.sar(x86::rcx, 16);
  f.a.cmp(x86::rcx, x86::rax);
  f.a.jne(is_wide);
  f.a.and_(x86::rax, TWILL_MEMBER(runtime_register, Runtime, payload_mask));
  f.a.or_(x86::rax, TWILL_MEMBER(runtime_register, Runtime, first_tagged));
}

/// Calls a helper that gives 0 after an error.
template <class Helper>
void call_fallible(Flow& f, Helper* helper) {
  f.call_preserving(helper);
  f.a.test(x86::rax, x86::rax);
  f.a.jz(f.exit_for(Flow::Reason::Error));
}

/// Boxes the integer in rax, which then has a reference if it is wide. Uses rcx and rdx.
inline void box_integer(Flow& f) {
  const Label done = f.a.newLabel();
  box_small(f, f.out_of_line([&f, done] {
    f.a.mov(x86::rcx, x86::rax);
    call_fallible(f, box_wide);
    f.a.jmp(done);
  }));
  f.a.bind(done);
}

/// Puts a value in rax with a reference of its own. Uses rcx and rdx.
inline void take_value(Flow& f, Source source) {
  f.load_bits(x86::rax, source.slot);
  if (source.is_raw_int) return box_integer(f);
  const Fact before = f.facts[source.slot];
  if (!before.may_be_object()) return;

  // Lending the slot's reference out, and then having it take one again, is a retain.
  if (!source.is_taken) f.facts[source.slot].hold = Hold::Borrowed;
  f.own(source.slot);
  if (source.is_taken) return f.vacate(source.slot);
  f.facts[source.slot].hold = before.hold;
}

/// Reads a value from the heap, or from another slot, into the instruction's first operand. Uses rax and rcx.
inline void load_result(Flow& f, const Node& node, const x86::Mem& value) {
  const Slot out = node.slot(0);
  switch (node.result_type == Type::Number ? Operand::FloatOut : node.kind(0)) {
    case Operand::IntOut: unbox_integer(f, f.general_for(out), value); return f.set_integer(out, f.general_for(out));
    case Operand::FloatOut:
      f.guard_type(value, Type::Number);
      f.a.movsd(f.float_for(out), value);
      return f.set_number(out, f.float_for(out));
    case Operand::BoolOut:
      f.guard_type(value, Type::Bool);
      f.a.mov(x86::rax, value);
      return f.set_value(out, Hold::Plain, {Type::Bool});
    default:
      if (node.result_type != Type::Unknown) f.guard_type(value, node.result_type);
      f.a.mov(x86::rax, value);
      f.set_value(out, Hold::Borrowed, {node.result_type});
  }
}

/// Gives a slot what another holds, without boxing it.
inline void move_slot(Flow& f, Slot to, Source from) {
  if (to == from.slot) return;
  if (from.is_raw_int) return f.set_integer(to, f.integer(from.slot, x86::rax));
  if (f.facts[from.slot].guess.type == Type::Number) return f.set_number(to, f.number(from.slot, x86::xmm0));
  const bool hands_over = from.is_taken && f.facts[from.slot].hold == Hold::Owned;
  if (!hands_over && f.borrow_in_register(to, from.slot)) return;
  f.load_bits(x86::rax, from.slot);
  const Fact fact = f.facts[from.slot];
  if (from.is_taken) f.vacate(from.slot);
  f.set_value(to, from.is_taken ? fact.hold : std::min(fact.hold, Hold::Borrowed), fact.guess);
}

/// Likewise, into a V register.
inline void move_boxed(Flow& f, Slot to, Source from) {
  if (!from.is_raw_int) return move_slot(f, to, from);
  take_value(f, from);
  f.set_value(to, Hold::Owned);
}

inline void store_integer(Flow& f, const x86::Mem& place, Slot slot) {
  const Label done = f.a.newLabel();
  const Label is_wide = f.out_of_line([&f, place, slot, done] {
    f.a.lea(x86::rdx, place);
    f.load_bits(x86::rcx, slot);
    call_fallible(f, store_wide);
    f.a.jmp(done);
  });
  f.compare_with_objects(x86::rax, place);
  f.a.jae(f.out_of_line([&f, place, is_wide] {
    f.compare_tag(x86::rcx, place, Tag::Object);
    guard_wide(f, x86::rax);
    f.a.jmp(is_wide);
  }));
  f.load_bits(x86::rax, slot);
  box_small(f, is_wide);
  f.a.mov(place, x86::rax);
  f.a.bind(done);
}

/// Stores what is no object in a value's place, whose address is not in rax or rcx. See `prepare_plain_store`.
inline void store_plain(Flow& f, const x86::Mem& place, Source source) {
  if (source.is_raw_int) return store_integer(f, place, source.slot);
  f.compare_with_objects(x86::rcx, place);
  f.a.jae(f.wrong_guess());
  if (f.facts[source.slot].guess.type == Type::Number) {
    f.a.movsd(place, f.number(source.slot, x86::xmm0));
  } else {
    f.load_bits(x86::rax, source.slot);
    f.a.mov(place, x86::rax);
  }
}

inline void load_double(Flow& f, const x86::Xmm& into, std::uint64_t bits) { f.a.movsd(into, f.constant(bits)); }

inline void lower_load(Flow& f, const Node& node) {
  const Value& constant = *node.read<const Value*>(1);
  const Slot out = node.slot(0);
  if (constant.is_number()) {
    load_double(f, f.float_for(out), constant.bits());
    return f.set_number(out, f.float_for(out));
  }
  f.a.mov(x86::rax, constant.bits());
  f.set_value(out, constant.is_object() ? Hold::Borrowed : Hold::Plain, {Guess::of(constant).type});
}

/// Guards that a conversion would leave a slot's value as it is.
inline void guard_unconverted(Flow& f, Slot slot, Conversion conversion) {
  f.guard(slot, {*type_without_conversion(conversion)});
  if (conversion != Conversion::Enum || f.facts[slot].guess.type == Type::Case) return;
  const Label is_case = f.a.newLabel();
  f.compare_tag(x86::rcx, f.stored(slot), Tag::Case);
  f.a.je(is_case);
  f.compare_immediate_kind(x86::rcx, Flow::memory(slot), Kind::Case);
  f.a.jne(f.wrong_guess());
  f.a.bind(is_case);
}

inline bool lower_conversion(Flow& f, const Node& node) {
  const auto conversion = node.read<Conversion>(2);
  const bool is_enum = conversion == Conversion::Enum && may_guess(node);
  if (!is_enum && (conversion == Conversion::Enum || expected(f, node, 1).type != type_without_conversion(conversion)))
    return false;
  guard_unconverted(f, node.slot(1), conversion);
  move_slot(f, node.slot(0), node.source(1));
  return true;
}

inline bool lower_unboxing(Flow& f, const Node& node) {
  const bool is_same_class = node.op() != Op::ToInt &&
                             f.facts[node.slot(1)].guess.type == (node.op() == Op::ToFloat ? Type::Number : Type::Bool);
  if (is_same_class) {
    move_slot(f, node.slot(0), node.source(1));
    return true;
  }
  if (!may_guess(node) || (node.op() == Op::ToInt && expected(f, node, 1).type == Type::Number)) return false;
  load_result(f, node, f.stored(node.slot(1)));
  return true;
}

inline x86::Mem global_place(Flow& f, const Node& node, std::size_t index) {
  f.a.mov(x86::rdx, node.read<std::uint64_t>(index));
  return x86::qword_ptr(x86::rdx);
}

inline bool lower_get_global(Flow& f, const Node& node) {
  const Value& variable = *node.read<const Value*>(1);
  if (!may_guess(node)) return false;
  const x86::Mem place = global_place(f, node, 1);

  // A global that exists never ceases to.
  if (node.op() == Op::GetGlobal && variable.is_absent()) {
    f.compare_immediate_kind(x86::rcx, place, Kind::Absent);
    f.a.je(f.wrong_guess());
  }
  load_result(f, node, place);
  return true;
}

inline bool stores_plain_value(Flow& f, const Node& node, std::size_t index) {
  if (node.kind(index) == Operand::IntIn) return true;
  const Type type = expected(f, node, index).type;
  return may_guess(node) &&
         (type == Type::Number || type == Type::Bool || f.facts[node.slot(index)].hold == Hold::Plain);
}

/// Guards what `stores_plain_value` guessed. Storing an I64 may change or free a wide one, which none may then borrow.
inline void prepare_plain_store(Flow& f, const Node& node, std::size_t index) {
  if (node.kind(index) == Operand::IntIn) {
    for (Slot slot = 0; slot < f.facts.size(); ++slot) {
      if (f.facts[slot].guess.type == Type::Unknown && node.live_out[slot]) f.own(slot);
    }
  } else if (f.facts[node.slot(index)].hold != Hold::Plain) {
    f.guard(node.slot(index), {expected(f, node, index).type});
  }
}

inline bool lower_set_global(Flow& f, const Node& node) {
  if (!stores_plain_value(f, node, 1)) return false;
  prepare_plain_store(f, node, 1);
  store_plain(f, global_place(f, node, 0), node.source(1));
  return true;
}

inline x86::Mem capture_place(Flow& f, const Node& node) {
  const Slot closure = node.instance->first;
  if (f.facts[closure].guess.type != Type::Closure) f.facts[closure].guess = {Type::Closure};
  return f.field(closure, *node.words(1));
}

inline void lower_capture(Flow& f, const Node& node) {
  const x86::Mem capture = capture_place(f, node);
  if ((f.facts[node.instance->first].guess.number_fields & field_bit(*node.words(1))) == 0)
    return load_result(f, node, capture);
  f.a.movsd(f.float_for(node.slot(0)), capture);
  f.set_number(node.slot(0), f.float_for(node.slot(0)));
}

inline bool lower_get_cell(Flow& f, const Node& node) {
  if (!may_guess(node)) return false;
  x86::Gp cell = x86::rdx;
  if (node.op() == Op::GetCell) {
    cell = f.object(node.slot(1), {Type::Cell}, x86::rdx);
  } else {
    const x86::Mem capture = capture_place(f, node);
    f.guard_type(capture, Type::Cell);
    f.load_address(cell, capture);
  }
  load_result(f, node, TWILL_MEMBER(cell, Cell, value));
  return true;
}

inline bool lower_set_cell(Flow& f, const Node& node) {
  if (!stores_plain_value(f, node, 1)) return false;
  prepare_plain_store(f, node, 1);
  store_plain(f, TWILL_MEMBER(f.object(node.slot(0), {Type::Cell}, x86::rdx), Cell, value), node.source(1));
  return true;
}

}  // namespace twill::jit
