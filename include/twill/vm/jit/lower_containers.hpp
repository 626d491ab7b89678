// Lists, strings, records and cases.
#pragma once

#include "twill/vm/jit/lower_arithmetic.hpp"

namespace twill::jit {

static_assert(offsetof(Arr, size) == offsetof(Str, size) && offsetof(Arr, size) == offsetof(Bytes, size));
static_assert(offsetof(Arr, data) == offsetof(Str, data) && offsetof(Arr, data) == offsetof(Bytes, data));

inline x86::Mem size_in(const x86::Gp& sequence) { return TWILL_MEMBER(sequence, Arr, size); }
inline x86::Mem data_in(const x86::Gp& sequence) { return TWILL_MEMBER(sequence, Arr, data); }

/// The size of an Arr, a Str, Bytes or a Dict, if the operand is expected to be one. Uses rcx and rdx.
inline std::optional<x86::Mem> sequence_size(Flow& f, const Node& node, std::size_t index) {
  const Type type = expected(f, node, index).type;
  if (type == Type::Dict) return TWILL_MEMBER(f.object(node.slot(index), {type}, x86::rdx), Dict, size);
  if (type != Type::Arr && type != Type::Str && type != Type::Bytes) return std::nullopt;
  return size_in(f.object(node.slot(index), {type}, x86::rdx));
}

inline bool lower_length(Flow& f, const Node& node) {
  const auto size = sequence_size(f, node, 1);
  if (!size) return false;
  f.a.mov(f.general_for(node.slot(0)), *size);
  f.set_integer(node.slot(0), f.general_for(node.slot(0)));
  return true;
}

// Fields.

/// Guards the layout of the record in an operand, if that can be guessed, and finds the field that the next one names.
inline std::optional<std::size_t> guard_field(Flow& f, const Node& node, std::size_t record) {
  const Guess guess = expected(f, node, record);
  const auto position = guess.layout() != nullptr ? node.field_in(*guess.layout(), record + 1) : std::nullopt;
  if (position) f.guard(node.slot(record), guess);
  return position;
}

inline bool lower_get_field(Flow& f, const Node& node) {
  const auto position = may_guess(node) ? guard_field(f, node, 1) : std::nullopt;
  if (!position) return false;
  Guess record = f.facts[node.slot(1)].guess;
  const bool gives_number = node.result_type == Type::Number || node.kind(0) == Operand::FloatOut;
  if (!gives_number || field_bit(*position) == 0) {
    load_result(f, node, f.field(node.slot(1), *position));
    return true;
  }
  record.number_fields |= field_bit(*position);
  f.guard(node.slot(1), record);
  f.a.movsd(f.float_for(node.slot(0)), f.field(node.slot(1), *position));
  f.set_number(node.slot(0), f.float_for(node.slot(0)));
  return true;
}

/// Tells the collector of a store of one slot's value into another's object. No slot may be borrowed.
inline void note_store(Flow& f, Slot holder, Slot stored) {
  const Fact fact = f.facts[stored];
  if (!fact.may_be_object() || fact.guess.type == Type::Str || fact.guess.type == Type::Bytes) return;
  const Label done = f.a.newLabel();
  const x86::Gp object = f.address(holder, x86::rdx);
  f.a.cmp(TWILL_MEMBER(object, Object, references), 1);
  f.a.je(done);
  f.a.test(TWILL_MEMBER(object, Object, flags), Object::suspect);
  f.a.jz(f.out_of_line([&f, object, stored, done] {
    f.a.mov(x86::rcx, object);
    f.a.lea(x86::rdx, Flow::memory(stored));
    call_fallible(f, note_store_in);
    f.a.jmp(done);
  }));
  f.a.bind(done);
}

/// Replaces the value in the place that `find_place` gives, which is not based on rax or rcx, with any other.
template <class FindPlace>
void store_reference(Flow& f, Source source, FindPlace find_place) {
  take_value(f, source);
  f.a.movq(x86::xmm0, x86::rax);
  const x86::Mem place = find_place();
  f.a.mov(x86::rcx, place);
  f.a.movq(place, x86::xmm0);
  f.release_rcx(false);
}

inline bool lower_set_field(Flow& f, const Node& node) {
  const bool is_plain = stores_plain_value(f, node, 2);
  is_plain ? prepare_plain_store(f, node, 2) : f.own_all(node.live_in);
  const Slot record = node.slot(0);
  const Slot stored = node.slot(2);
  const auto position = record == stored ? std::nullopt : guard_field(f, node, 0);
  if (!position) return false;
  const bool stores_number = f.facts[stored].guess.type == Type::Number;
  if (stores_number && (f.facts[record].guess.number_fields & field_bit(*position)) != 0) {
    f.a.movsd(f.field(record, *position), f.number(stored, x86::xmm0));
  } else if (is_plain) {
    store_plain(f, f.field(record, *position), node.source(2));
  } else {
    note_store(f, record, stored);
    store_reference(f, node.source(2), [&] { return f.field(record, *position); });
  }

  // Any slot may hold the same record.
  for (Fact& fact : f.facts) {
    if (fact.guess.type == Type::Record && !stores_number) fact.guess.number_fields &= ~field_bit(*position);
  }
  return true;
}

// Items.

/// How the list in an operand has to store its items, if that can be guessed, for an item in operand `item`.
inline std::optional<Elements> wanted_elements(const Flow& f, const Node& node, std::size_t list, std::size_t item) {
  if (!may_guess(node) || expected(f, node, list).type != Type::Arr) return std::nullopt;
  switch (node.kind(item)) {
    case Operand::IntIn:
    case Operand::IntOut: return Elements::Int;
    case Operand::FloatIn:
    case Operand::FloatOut: return Elements::Float;
    case Operand::BoolIn:
    case Operand::BoolOut: return Elements::Bool;
    default: return expected(f, node, list).elements();
  }
}

/// The position that operand `index` gives, with the shift that may follow it. Uses rax.
inline x86::Gp position_in(Flow& f, const Node& node, std::size_t index) {
  if (node.kind(index) == Operand::ValueIn) {
    f.a.cvttsd2si(x86::rax, f.number(node.slot(index), x86::xmm0));
    return x86::rax;
  }
  const x86::Gp position = f.integer(node.slot(index), x86::rax);
  const std::int32_t shift = node.kind(index + 1) == Operand::Small ? node.read<std::int32_t>(index + 1) : 0;
  if (shift == 0) return position;
  f.a.lea(x86::rax, x86::ptr(position, shift));
  return x86::rax;
}

inline x86::Mem item_at(Flow& f, const x86::Gp& sequence, const x86::Gp& position, bool is_byte) {
  f.a.mov(x86::rdx, data_in(sequence));
  return is_byte ? x86::byte_ptr(x86::rdx, position) : x86::qword_ptr(x86::rdx, position, 3);
}

inline x86::Mem checked_item(Flow& f, const x86::Gp& sequence, const x86::Gp& position, bool is_byte) {
  f.a.cmp(position, size_in(sequence));
  f.a.jae(f.wrong_guess());
  return item_at(f, sequence, position, is_byte);
}

/// The place of an item of the sequence in an operand, by the index in the next. Uses rax, rcx and rdx.
inline x86::Mem item_place(Flow& f, const Node& node, std::size_t operand, Guess guess) {
  f.guard(node.slot(operand), guess);
  const x86::Gp position = position_in(f, node, operand + 1);
  const bool is_byte = guess.type != Type::Arr || guess.elements() == Elements::Bool;
  return checked_item(f, f.address(node.slot(operand), x86::rdx), position, is_byte);
}

/// Reads an item of an Arr into the instruction's first operand.
inline void load_item(Flow& f, const Node& node, const x86::Mem& item, Elements elements) {
  const Slot out = node.slot(0);
  switch (elements) {
    case Elements::Boxed: return load_result(f, node, item);
    case Elements::Float: f.a.movsd(f.float_for(out), item); return f.set_number(out, f.float_for(out));
    case Elements::Bool:
      f.a.movzx(x86::eax, item);
      f.a.mov(x86::rcx, false_bits);
      f.a.or_(x86::rax, x86::rcx);
      return f.set_value(out, Hold::Plain, {Type::Bool});
    case Elements::Int:
      if (node.kind(0) == Operand::IntOut) {
        f.a.mov(f.general_for(out), item);
        return f.set_integer(out, f.general_for(out));
      }
      f.a.mov(x86::rax, item);
      box_integer(f);
      f.set_value(out, Hold::Owned);
  }
}

inline bool lower_get_item(Flow& f, const Node& node) {
  const auto elements = wanted_elements(f, node, 1, 0);
  if (!elements || !guard_numbers(f, node, 2, 2)) return false;
  load_item(f, node, item_place(f, node, 1, Guess::arr(*elements)), *elements);
  return true;
}

inline bool lower_get_byte(Flow& f, const Node& node) {
  const Type type = expected(f, node, 1).type;
  if (!may_guess(node) || (type != Type::Str && type != Type::Bytes)) return false;
  const x86::Mem byte = item_place(f, node, 1, {type});
  f.a.movzx(f.general_for(node.slot(0)).r32(), byte);
  f.set_integer(node.slot(0), f.general_for(node.slot(0)));
  return true;
}

/// The place of `rows[i][j]` in a list of lists of numbers: nearly every such use that is hot is of one.
inline x86::Mem inner_place(Flow& f, Slot rows, Slot i, Slot j) {
  f.guard(i, {Type::Number});
  f.guard(j, {Type::Number});
  const x86::Gp list = f.object(rows, Guess::arr(Elements::Boxed), x86::rdx);
  f.a.cvttsd2si(x86::rax, f.number(i, x86::xmm0));
  const x86::Mem row = checked_item(f, list, x86::rax, false);
  f.guard_type(row, Type::Arr);
  f.load_address(x86::rdx, row);
  f.a.movzx(x86::ecx, TWILL_MEMBER(x86::rdx, Object, detail));
  f.a.cmp(x86::ecx, static_cast<int>(Elements::Float));
  f.a.jne(f.wrong_guess());
  f.a.cvttsd2si(x86::rax, f.number(j, x86::xmm0));
  return checked_item(f, x86::rdx, x86::rax, false);
}

inline bool lower_index_twice(Flow& f, const Node& node) {
  if (wanted_elements(f, node, 1, 0) != Elements::Boxed || !guard_numbers(f, node, 2, 3)) return false;
  load_item(f, node, inner_place(f, node.slot(1), node.slot(2), node.slot(3)), Elements::Float);
  return true;
}

inline bool lower_store_twice(Flow& f, const Node& node) {
  const bool has_two_numbers = node.list.size() == 2 && lists_numbers(node);
  if (!has_two_numbers || wanted_elements(f, node, 0, 1) != Elements::Boxed || !guard_numbers(f, node, 1, 1))
    return false;
  const x86::Mem place = inner_place(f, node.slot(0), node.list[0].slot, node.list[1].slot);
  f.a.movsd(place, f.number(node.slot(1), x86::xmm0));
  return true;
}

/// Whether the item in an operand suits the storage. If that is only expected, it is guarded.
inline bool guard_item(Flow& f, const Node& node, std::size_t item, Elements elements) {
  if (node.kind(item) != Operand::Taken || elements == Elements::Boxed) return true;
  const Type type = elements == Elements::Float ? Type::Number : Type::Bool;
  if (elements == Elements::Int || expected(f, node, item).type != type) return false;
  f.guard(node.slot(item), {type});
  return true;
}

/// Stores an integer, a number or a Bool in the storage of its kind. Uses rcx and xmm0.
inline void store_unboxed(Flow& f, const x86::Mem& item, Slot slot, Elements elements) {
  if (elements == Elements::Float) {
    f.a.movsd(item, f.number(slot, x86::xmm0));
  } else if (elements == Elements::Int) {
    f.a.mov(item, f.integer(slot, x86::rcx));
  } else {
    f.load_bits(x86::rcx, slot);
    f.a.and_(x86::ecx, 1);
    f.a.mov(item, x86::cl);
  }
}

inline bool lower_set_item(Flow& f, const Node& node) {
  const std::size_t item = info(node.op()).operand_count - 1U;
  const auto elements = wanted_elements(f, node, 0, item);
  const bool is_distinct =
      node.slot(item) != node.slot(0) && (elements != Elements::Boxed || node.slot(item) != node.slot(1));
  if (!elements || !is_distinct || !guard_item(f, node, item, *elements) || !guard_numbers(f, node, 1, 1)) return false;
  if (elements != Elements::Boxed) {
    store_unboxed(f, item_place(f, node, 0, Guess::arr(*elements)), node.slot(item), *elements);
    return true;
  }
  f.own_all(node.live_in);
  item_place(f, node, 0, Guess::arr(*elements));
  note_store(f, node.slot(0), node.slot(item));
  store_reference(f, node.source(item), [&] {
    f.a.movaps(x86::xmm1, x86::xmm0);
    const x86::Gp position = position_in(f, node, 1);
    f.a.movaps(x86::xmm0, x86::xmm1);
    return item_at(f, f.address(node.slot(0), x86::rdx), position, false);
  });
  return true;
}

inline void guard_byte(Flow& f, Slot slot) {
  f.a.cmp(f.integer(slot, x86::rax), 255);
  f.a.ja(f.wrong_guess());
}

inline bool lower_byte_check(Flow& f, const Node& node) {
  if (may_guess(node)) guard_byte(f, node.slot(0));
  return may_guess(node);
}

inline bool lower_set_byte(Flow& f, const Node& node) {
  if (!may_guess(node)) return false;
  guard_byte(f, node.slot(3));
  const x86::Mem byte = item_place(f, node, 0, {Type::Bytes});
  f.a.mov(byte, f.integer(node.slot(3), x86::rcx).r8());
  return true;
}

/// Adds a place at the end of the sequence that `capacity` is a member of, and gives it.
inline x86::Mem append_place(Flow& f, const x86::Mem& capacity, const Label& no_room, bool is_byte) {
  const x86::Gp sequence = capacity.baseReg().as<x86::Gp>();
  f.a.mov(x86::rax, size_in(sequence));
  f.a.cmp(x86::rax, capacity);
  f.a.jae(no_room);
  f.a.inc(size_in(sequence));
  return item_at(f, sequence, x86::rax, is_byte);
}

inline bool lower_push(Flow& f, const Node& node) {
  const Slot list = node.slot(0);
  const Slot item = node.slot(1);
  const Type item_type = node.kind(1) == Operand::Taken ? expected(f, node, 1).type : Type::Unknown;
  auto elements = wanted_elements(f, node, 0, 1);
  if (node.kind(1) == Operand::Taken && expected(f, node, 0).type == Type::Arr && may_guess(node)) {
    // A list that was empty when it was seen says nothing of its items.
    if (item_type == Type::Number) elements = Elements::Float;
    if (is_object(item_type)) elements = Elements::Boxed;
  }
  if (!elements || list == item || !guard_item(f, node, 1, *elements)) return false;
  if (elements == Elements::Boxed && item_type == Type::Unknown && node.seen(0).elements() != elements) return false;

  f.guard(list, {Type::Arr});
  if (elements == Elements::Boxed) {
    f.own_all(node.live_in);
    note_store(f, list, item);
  }
  f.address(list, x86::rdx);
  const Label retry = f.a.newLabel();
  const Label no_room = f.out_of_line([&f, list, elements, retry] {
    f.a.mov(x86::rcx, f.address(list, x86::rcx));
    f.a.mov(x86::edx, static_cast<int>(*elements));
    call_fallible(f, make_room);
    f.a.cmp(x86::eax, 1);
    f.a.je(f.wrong_guess());
    f.a.jmp(retry);
  });
  f.a.bind(retry);
  const x86::Gp address = f.address(list, x86::rdx);
  if (f.facts[list].guess.elements() != elements) {
    f.a.movzx(x86::ecx, TWILL_MEMBER(address, Object, detail));
    f.a.cmp(x86::ecx, static_cast<int>(*elements));
    f.a.jne(no_room);

    // An empty list may have changed its storage, and any slot may hold the same list.
    for (Fact& fact : f.facts) {
      if (fact.guess.type == Type::Arr && fact.guess.elements() != elements) fact.guess.detail = 0;
    }
    f.facts[list].guess = Guess::arr(*elements);
  }
  const x86::Mem place = append_place(f, TWILL_MEMBER(address, Arr, capacity), no_room, elements == Elements::Bool);
  if (elements != Elements::Boxed) {
    store_unboxed(f, place, item, *elements);
    return true;
  }
  f.a.lea(x86::rcx, place);
  f.a.movq(x86::xmm0, x86::rcx);
  take_value(f, node.source(1));
  f.a.movq(x86::rcx, x86::xmm0);
  f.a.mov(x86::qword_ptr(x86::rcx), x86::rax);
  return true;
}

inline bool lower_push_byte(Flow& f, const Node& node) {
  if (!may_guess(node)) return false;
  const Slot bytes = node.slot(0);
  f.object(bytes, {Type::Bytes}, x86::rdx);
  const Label retry = f.a.newLabel();
  const Label no_room = f.out_of_line([&f, bytes, retry] {
    f.a.mov(x86::rcx, f.address(bytes, x86::rcx));
    call_fallible(f, grow_bytes);
    f.a.jmp(retry);
  });
  f.a.bind(retry);
  const x86::Mem place = append_place(f, TWILL_MEMBER(f.address(bytes, x86::rdx), Bytes, capacity), no_room, true);
  f.a.mov(place, f.integer(node.slot(1), x86::rcx).r8());
  return true;
}

inline bool lower_pop(Flow& f, const Node& node) {
  const auto elements = wanted_elements(f, node, 1, 0);
  if (!elements || (node.kind(0) == Operand::ValueOut && elements == Elements::Int)) return false;
  const x86::Gp list = f.object(node.slot(1), Guess::arr(*elements), x86::rdx);
  f.a.mov(x86::rax, size_in(list));
  f.a.sub(x86::rax, 1);
  f.a.jb(f.wrong_guess());
  f.a.mov(size_in(list), x86::rax);
  const x86::Mem item = item_at(f, list, x86::rax, elements == Elements::Bool);
  if (elements == Elements::Boxed) {
    f.a.mov(x86::rax, item);
    f.set_value(node.slot(0), Hold::Owned);
  } else {
    load_item(f, node, item, *elements);
  }
  return true;
}

inline bool lower_payload(Flow& f, const Node& node) {
  if (!may_guess(node)) return false;
  load_result(f, node, TWILL_MEMBER(f.object(node.slot(1), {Type::Case}, x86::rdx), Case, payload));
  return true;
}

}  // namespace twill::jit
