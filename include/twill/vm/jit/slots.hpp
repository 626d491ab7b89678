// Reads and writes slots in native code, and keeps the facts about them true.
#pragma once

#include <bit>
#include <cstddef>
#include <vector>

#include "twill/vm/jit/cold_paths.hpp"

namespace twill::jit {

/// Everything but rax, rcx, rdx, xmm0 and xmm1 belongs to some slot. Each function says which of those it uses.
class Slots : public ColdPaths {
 public:
  using ColdPaths::ColdPaths;

  static x86::Mem memory(Slot slot) { return x86::qword_ptr(base_register, static_cast<std::int32_t>(8 * slot)); }

  bool has_home(Slot slot, Type type) const {
    if (type == Type::Number) return homes_.floating[slot] != no_home;
    return (type == Type::RawInt || is_object(type)) && homes_.general[slot] != no_home;
  }

  // Guards.

  // These set the flags for a value in memory. Each loads the whole word, since reading part of a recent store stalls.

  void compare_tag(const x86::Gp& scratch, const x86::Mem& value, Tag tag) {
    a.mov(scratch, value);
    a.shr(scratch, Value::payload_bits);
    a.cmp(scratch.r32(), static_cast<int>(tag));
  }

  void compare_immediate_kind(const x86::Gp& scratch, const x86::Mem& value, Kind kind) {
    a.mov(scratch, value);
    a.shr(scratch, 32);
    a.cmp(scratch.r32(), static_cast<std::int32_t>(Value::immediate(kind) >> 32));
  }

  /// "Below" means no object. The value stays in `scratch`.
  void compare_with_objects(const x86::Gp& scratch, const x86::Mem& value) {
    a.mov(scratch, value);
    a.cmp(scratch, TWILL_MEMBER(runtime_register, Runtime, first_object));
  }

  /// Stops unless the value in memory is of the type. Uses rcx.
  void guard_type(const x86::Mem& value, Type type) {
    if (type == Type::Number) {
      a.mov(x86::rcx, value);
      a.cmp(x86::rcx, TWILL_MEMBER(runtime_register, Runtime, first_tagged));
      a.jae(wrong_guess());
      return;
    }
    if (type == Type::Bool) {
      compare_immediate_kind(x86::rcx, value, Kind::Bool);
    } else {
      compare_tag(x86::rcx, value, type == Type::SmallInt ? Tag::SmallInt : tag_of(kind_of(type)));
    }
    a.jne(wrong_guess());
    if (is_object(type) && tag_of(kind_of(type)) == Tag::Object) {
      load_address(x86::rcx, value);
      a.cmp(TWILL_MEMBER(x86::rcx, Object, kind), static_cast<int>(kind_of(type)));
      a.jne(wrong_guess());
    }
  }

  /// Stops unless the slot is as guessed, which is a fact from then on. Uses rcx and rdx.
  void guard(Slot slot, Guess guess) {
    if (facts[slot].guess.implies(guess)) return;
    if (facts[slot].guess.type != guess.type) {
      to_memory(slot);
      guard_type(memory(slot), guess.type);
      facts[slot] =
          Fact::boxed(is_object(guess.type) ? std::max(facts[slot].hold, Hold::Borrowed) : Hold::Plain, {guess.type});
    }
    if (guess.detail != 0 && guess.detail != facts[slot].guess.detail) {
      guard_detail(address(slot, x86::rcx), guess);
      facts[slot].guess = {guess.type, guess.detail};
    }
    for (FieldSet left = guess.number_fields & ~facts[slot].guess.number_fields; left != 0; left &= left - 1) {
      guard_type(field(slot, static_cast<std::size_t>(std::countr_zero(left))), Type::Number);
    }
    facts[slot].guess.number_fields |= guess.number_fields;
  }

  // Reading. Each gives the slot's home if it has one, and otherwise loads `scratch`.

  x86::Gp integer(Slot slot, const x86::Gp& scratch) {
    if (facts[slot].hold == Hold::Vacant) fill(slot, Type::RawInt);
    if (!has_home(slot, Type::RawInt)) {
      a.mov(scratch, memory(slot));
      return scratch;
    }
    to_register(slot);
    return general_home(slot);
  }

  /// Guards that it is a number.
  x86::Xmm number(Slot slot, const x86::Xmm& scratch) {
    guard(slot, {Type::Number});
    if (!has_home(slot, Type::Number)) {
      a.movsd(scratch, memory(slot));
      return scratch;
    }
    to_register(slot);
    return float_home(slot);
  }

  /// Requires that the slot is known to hold an object.
  x86::Gp address(Slot slot, const x86::Gp& scratch) {
    if (!has_home(slot, facts[slot].guess.type)) {
      load_address(scratch, memory(slot));
      return scratch;
    }
    to_register(slot);
    return general_home(slot);
  }

  x86::Gp object(Slot slot, Guess guess, const x86::Gp& scratch) {
    guard(slot, guess);
    return address(slot, scratch);
  }

  /// Requires that the slot holds a closure, or a record of known layout. Uses rdx.
  x86::Mem field(Slot slot, std::size_t position) {
    const x86::Gp record = address(slot, x86::rdx);
    const auto offset = static_cast<std::int32_t>(sizeof(Value) * position);

    if (facts[slot].guess.type == Type::Closure) return x86::qword_ptr(record, offset + std::int32_t{sizeof(Closure)});
    if (!facts[slot].guess.layout()->is_extension()) {
      return x86::qword_ptr(record, offset + std::int32_t{sizeof(Record)});
    }

    // As `Record::slots` does.
    static_assert(offsetof(Record::Overflow, slots) == 0);
    a.cmp(TWILL_MEMBER(record, Object, detail), 0);
    a.lea(x86::rdx, x86::ptr(record, sizeof(Record)));
    a.cmovne(x86::rdx, x86::qword_ptr(x86::rdx));
    return x86::qword_ptr(x86::rdx, offset);
  }

  /// The slot's memory, brought up to date.
  x86::Mem stored(Slot slot) {
    to_memory(slot);
    return memory(slot);
  }

  /// The word that the slot's memory would hold.
  void load_bits(const x86::Gp& into, Slot slot) {
    const Fact& fact = facts[slot];
    if (fact.in_register && fact.guess.type == Type::Number) {
      a.movq(into, float_home(slot));
    } else if (fact.in_register && fact.guess.type == Type::RawInt) {
      a.mov(into, general_home(slot));
    } else if (fact.in_register && !fact.in_memory) {
      a.mov(into, tag_bits(fact.guess.type));
      a.or_(into, general_home(slot));
    } else {
      a.mov(into, stored(slot));
    }
  }

  /// Requires that the slot is known to hold an object.
  void load_address(const x86::Gp& into, Slot slot) {
    facts[slot].in_register ? void(a.mov(into, general_home(slot))) : load_address(into, memory(slot));
  }

  void load_address(const x86::Gp& into, const x86::Mem& value) {
    a.mov(into, value);
    a.and_(into, TWILL_MEMBER(runtime_register, Runtime, payload_mask));
  }

  // Writing. Compute in `..._for(slot)`, and then `set_...`.

  x86::Gp general_for(Slot slot) const { return has_home(slot, Type::RawInt) ? general_home(slot) : x86::Gp(x86::rax); }
  x86::Xmm float_for(Slot slot) const { return has_home(slot, Type::Number) ? float_home(slot) : x86::xmm0; }

  void set_integer(Slot slot, const x86::Gp& result) {
    const bool is_at_home = has_home(slot, Type::RawInt);
    if (!is_at_home) a.mov(memory(slot), result);
    if (is_at_home && result != general_home(slot)) a.mov(general_home(slot), result);
    facts[slot] = Fact::unboxed(Type::RawInt, is_at_home);
    guard_exit_.reset();
  }

  void set_number(Slot slot, const x86::Xmm& result) {
    const bool is_at_home = has_home(slot, Type::Number);
    overwrite(slot, Fact::unboxed(Type::Number, is_at_home), [&] {
      if (!is_at_home) a.movsd(memory(slot), result);
      if (is_at_home && result != float_home(slot)) a.movaps(float_home(slot), result);
    });
  }

  /// The value is in rax.
  void set_value(Slot slot, Hold hold, Guess guess = {}) {
    Fact after = Fact::boxed(hold, guess);
    after.in_register = is_object(guess.type) && has_home(slot, guess.type) && live[slot];
    after.in_memory = !after.in_register || hold != Hold::Borrowed;
    overwrite(slot, after, [&] {
      if (after.in_memory) a.mov(memory(slot), x86::rax);
      if (!after.in_register) return;
      a.mov(general_home(slot), x86::rax);
      a.and_(general_home(slot), TWILL_MEMBER(runtime_register, Runtime, payload_mask));
    });
  }

  /// The slot gets the object that another is known to hold, and takes no reference. Gives whether it could.
  bool borrow_in_register(Slot slot, Slot from) {
    const Guess guess = facts[from].guess;
    if (!is_object(guess.type) || !has_home(slot, guess.type) || !live[slot]) return false;
    load_address(general_home(slot), from);
    overwrite(slot, {guess, Hold::Borrowed, true, false}, [] {});
    return true;
  }

  /// The slot has given its reference away, or is dead and has none.
  void vacate(Slot slot) {
    facts[slot] = {};
    guard_exit_.reset();
  }

  void forget_dead(const SlotSet& still_live) {
    drop_dead(facts, still_live);
    guard_exit_.reset();
  }

  // References. These use rcx and rdx.

  void own(Slot slot) {
    if (facts[slot].hold != Hold::Borrowed) return;
    to_memory(slot);
    if (is_object(facts[slot].guess.type)) {
      a.inc(references_of(address(slot, x86::rdx)));
    } else {
      const Label done = a.newLabel();
      compare_with_objects(x86::rdx, memory(slot));
      a.jb(done);
      a.and_(x86::rdx, TWILL_MEMBER(runtime_register, Runtime, payload_mask));
      a.inc(references_of(x86::rdx));
      a.bind(done);
    }
    facts[slot].hold = Hold::Owned;
    guard_exit_.reset();
  }

  /// Before anything may be released. It leaves rcx alone.
  void own_all(const SlotSet& needed) {
    for (Slot slot = 0; slot < facts.size(); ++slot) {
      if (facts[slot].hold == Hold::Borrowed) needed[slot] ? own(slot) : vacate(slot);
    }
  }

  /// Gives up the slot's reference to an object that something else is known to hold.
  void disown(Slot slot) {
    a.dec(references_of(address(slot, x86::rdx)));
    facts[slot].hold = Hold::Borrowed;
  }

  /// Requires that no slot is borrowed.
  void release(Slot slot) {
    const Fact before = std::exchange(facts[slot], {});
    guard_exit_.reset();
    if (before.hold != Hold::Owned) return;
    a.mov(x86::rcx, memory(slot));
    release_rcx(is_object(before.guess.type));
  }

  /// Requires that no slot is borrowed. It leaves rax alone.
  void release_rcx(bool is_known_object) {
    const Label done = a.newLabel();
    if (!is_known_object) {
      a.cmp(x86::rcx, TWILL_MEMBER(runtime_register, Runtime, first_object));
      a.jb(done);
    }
    a.and_(x86::rcx, TWILL_MEMBER(runtime_register, Runtime, payload_mask));
    a.dec(references_of(x86::rcx));
    a.jz(freeing_rcx(done));
    a.bind(done);
  }

  // Calls.

  /// Calls `helper(runtime, rcx, rdx)` and leaves every home as it was. It must not run twill code.
  template <class Helper>
  void call_preserving(Helper* helper, bool keeps_rax = false) {
    std::vector<x86::Reg> saved;
    if (keeps_rax) saved.push_back(x86::rax);
    for (Slot slot = 0; slot < facts.size(); ++slot) {
      if (!facts[slot].in_register) continue;
      saved.push_back(facts[slot].guess.type == Type::Number ? x86::Reg(float_home(slot)) : general_home(slot));
    }
    const auto bytes = static_cast<std::int32_t>((saved.size() + 1) / 2 * 16);
    a.sub(x86::rsp, bytes);
    for_each_saved(
        saved, [&](asmjit::InstId move, const x86::Reg& each, const x86::Mem& place) { a.emit(move, place, each); });
    a.mov(x86::rdi, runtime_register);
    a.mov(x86::rsi, x86::rcx);
    call_address(a, helper);
    for_each_saved(
        saved, [&](asmjit::InstId move, const x86::Reg& each, const x86::Mem& place) { a.emit(move, each, place); });
    a.add(x86::rsp, bytes);
  }

  /// Before a call that may change any machine register.
  void leave_registers(const SlotSet& needed) {
    for (Slot slot = 0; slot < facts.size(); ++slot) {
      Fact& fact = facts[slot];
      if (!fact.in_register) continue;
      if (needed[slot]) to_memory(slot);
      fact.in_register = false;
      if (!fact.in_memory) fact = {};
    }
    guard_exit_.reset();
  }

  /// After a call that may change any object: a list's storage, or a record's layout.
  void forget_details() {
    for (Fact& fact : facts) {
      if (fact.guess.type != Type::Closure) fact.guess = {fact.guess.type};
    }
  }

  // Making a slot serve as another fact, which has the same type or none.

  void to_memory(Slot slot) {
    Fact& fact = facts[slot];
    if (fact.hold == Hold::Vacant) fill(slot, Type::Number);
    if (fact.in_memory) return;
    if (fact.guess.type == Type::Number) {
      a.movsd(memory(slot), float_home(slot));
    } else {
      if (is_object(fact.guess.type)) a.or_(general_home(slot), constant(tag_bits(fact.guess.type)));
      a.mov(memory(slot), general_home(slot));
      if (is_object(fact.guess.type)) a.and_(general_home(slot), TWILL_MEMBER(runtime_register, Runtime, payload_mask));
    }
    fact.in_memory = true;
  }

  void to_register(Slot slot) {
    Fact& fact = facts[slot];
    if (std::exchange(fact.in_register, true)) return;
    if (fact.guess.type == Type::Number) {
      a.movsd(float_home(slot), memory(slot));
    } else if (fact.guess.type == Type::RawInt) {
      a.mov(general_home(slot), memory(slot));
    } else {
      load_address(general_home(slot), memory(slot));
    }
  }

  /// A slot that is read before it is written is 0, as in the interpreter.
  void fill(Slot slot, Type type) {
    a.mov(memory(slot), 0);
    facts[slot] = Fact::unboxed(type, false);
  }

  /// The slots that are read after the instruction being lowered.
  SlotSet live;

 private:
  x86::Gp general_home(Slot slot) const { return x86::gpq(homes_.general[slot]); }
  x86::Xmm float_home(Slot slot) const { return x86::xmm(homes_.floating[slot]); }
  static x86::Mem references_of(const x86::Gp& object) { return TWILL_MEMBER(object, Object, references); }

  /// Where to jump to free the object at rcx and go on at `done`. The stub that all code shares saves no numbers.
  Label freeing_rcx(const Label& done) {
    const auto is_number_at_home = [](const Fact& fact) { return fact.in_register && fact.guess.type == Type::Number; };
    if (std::ranges::none_of(facts, is_number_at_home)) return shared_free(done);
    return out_of_line([this, done] {
      a.call(TWILL_MEMBER(runtime_register, Runtime, free_plain_stub));
      a.jnc(done);
      call_preserving(destroy_object, /*keeps_rax=*/true);
      a.jmp(done);
    });
  }

  void guard_detail(const x86::Gp& object, Guess guess) {
    if (const auto elements = guess.elements()) {
      a.movzx(x86::edx, TWILL_MEMBER(object, Object, detail));
      a.cmp(x86::edx, static_cast<int>(*elements));
    } else {
      a.mov(x86::rdx, guess.detail);
      a.cmp(x86::rdx, guess.type == Type::Record ? TWILL_MEMBER(object, Record, layout)
                                                 : TWILL_MEMBER(object, Closure, prototype));
    }
    a.jne(wrong_guess());
  }

  /// The old value is released last, since the new one may be borrowed from it.
  template <class Write>
  void overwrite(Slot slot, const Fact& after, Write write) {
    const Fact before = facts[slot];
    if (before.hold == Hold::Owned) a.mov(x86::rcx, memory(slot));
    write();
    facts[slot] = after;
    guard_exit_.reset();
    if (before.hold != Hold::Owned) return;
    own_all(SlotSet(live).set(slot));
    release_rcx(is_object(before.guess.type));
  }

  template <class Visit>
  static void for_each_saved(const std::vector<x86::Reg>& saved, Visit visit) {
    for (std::size_t index = 0; index < saved.size(); ++index) {
      const asmjit::InstId move = saved[index].isXmm() ? x86::Inst::kIdMovsd : x86::Inst::kIdMov;
      visit(move, saved[index], x86::qword_ptr(x86::rsp, static_cast<std::int32_t>(8 * index)));
    }
  }
};

}  // namespace twill::jit
