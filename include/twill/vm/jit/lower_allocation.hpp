// Makes records, cases and empty lists inline, from the thread's free lists.
#pragma once

#include "twill/vm/jit/lower_values.hpp"

namespace twill::jit {

inline constexpr x86::Mem new_object = spare_word;

/// As `memory::allocate` and Object's constructor do. Leaves the object's address in rax and in `new_object`.
inline void allocate_object(Flow& f, Kind kind, std::size_t bytes, std::uint32_t detail = 0) {
  const std::size_t list = offsetof(memory::Pool, free_lists) + sizeof(void*) * memory::detail::size_class(bytes);
  const x86::Mem head = x86::qword_ptr(x86::rdx, static_cast<std::int32_t>(list));
  const Label has_block = f.a.newLabel();
  f.a.mov(x86::rdx, TWILL_MEMBER(runtime_register, Runtime, pool));
  f.a.mov(x86::rax, head);
  f.a.test(x86::rax, x86::rax);
  f.a.jz(f.out_of_line([&f, bytes, has_block] {
    f.a.mov(x86::ecx, bytes);
    call_fallible(f, allocate_block);
    f.a.jmp(has_block);
  }));
  f.a.mov(x86::rcx, TWILL_MEMBER(x86::rax, memory::FreeBlock, next));
  f.a.mov(head, x86::rcx);
  f.a.inc(TWILL_MEMBER(x86::rdx, memory::Pool, allocations));
  f.a.add(TWILL_MEMBER(x86::rdx, memory::Pool, bytes_allocated), bytes);
  f.a.bind(has_block);

  static_assert(offsetof(Object, kind) == 4 && offsetof(Object, detail) == 6);
  f.a.mov(TWILL_MEMBER(x86::rax, Object, references), 1);
  f.a.mov(x86::dword_ptr(x86::rax, 4), static_cast<std::uint32_t>(kind) | detail << 16);
  f.a.mov(new_object, x86::rax);
}

inline void initialise_part(Flow& f, std::size_t offset, Source source) {
  const x86::Mem part = x86::qword_ptr(x86::rcx, static_cast<std::int32_t>(offset));
  const bool is_number = f.facts[source.slot].guess.type == Type::Number;
  if (!is_number) take_value(f, source);
  f.a.mov(x86::rcx, new_object);
  is_number ? f.a.movsd(part, f.number(source.slot, x86::xmm0)) : f.a.mov(part, x86::rax);
}

inline void finish_object(Flow& f, Slot out, Guess guess) {
  f.a.mov(x86::rax, tag_bits(guess.type));
  f.a.or_(x86::rax, new_object);
  f.set_value(out, Hold::Owned, guess);
}

inline bool lower_new_case(Flow& f, const Node& node) {
  if (node.read<CaseId>(1) >= Case::first_large_id) return false;
  allocate_object(f, Kind::Case, sizeof(Case), *node.words(1));
  initialise_part(f, offsetof(Case, payload), node.source(2));
  finish_object(f, node.slot(0), {Type::Case});
  return true;
}

inline bool lower_new_list(Flow& f, const Node& node) {
  if (!node.list.empty()) return false;
  allocate_object(f, Kind::Arr, sizeof(Arr));
  f.a.mov(TWILL_MEMBER(x86::rax, Arr, size), 0);
  f.a.mov(TWILL_MEMBER(x86::rax, Arr, data), 0);
  f.a.mov(TWILL_MEMBER(x86::rax, Arr, capacity), 0);
  finish_object(f, node.slot(0), {Type::Arr});
  return true;
}

inline bool lower_new_record(Flow& f, const Node& node) {
  const std::size_t bytes = Record::block_size_for(node.list.size());
  if (bytes > memory::largest_pooled) return false;
  const auto layout = node.read<std::uintptr_t>(1);
  allocate_object(f, Kind::Record, bytes);
  f.a.mov(x86::rcx, layout);
  f.a.inc(TWILL_MEMBER(x86::rcx, Object, references));
  f.a.mov(TWILL_MEMBER(x86::rax, Record, layout), x86::rcx);
  Guess made{Type::Record, layout};
  for (std::size_t index = 0; index < node.list.size(); ++index) {
    if (f.facts[node.list[index].slot].guess.type == Type::Number) made.number_fields |= field_bit(index);
    initialise_part(f, sizeof(Record) + sizeof(Value) * index, node.list[index]);
  }
  finish_object(f, node.slot(0), made);
  return true;
}

}  // namespace twill::jit
