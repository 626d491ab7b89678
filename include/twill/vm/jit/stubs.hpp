// The pieces of native code that all compiled functions share.
#pragma once

#include <cstddef>

#include "twill/kernels/native/code_space.hpp"
#include "twill/vm/jit/homes.hpp"
#include "twill/vm/jit/runtime.hpp"

/// A member of the object at an address.
#define TWILL_MEMBER(address, Class, member) \
  x86::ptr(address, static_cast<std::int32_t>(offsetof(Class, member)), sizeof(Class::member))

namespace twill::jit {

inline constexpr x86::Gpq runtime_register = x86::r15;
inline constexpr x86::Gpq base_register = x86::rbx;
inline constexpr x86::Gpq frame_register = x86::r13;

/// The word that aligns the stack is free for one instruction's own use.
inline constexpr x86::Mem spare_word = x86::qword_ptr(x86::rsp);

template <class Function>
void call_address(x86::Assembler& a, Function* function) {
  a.mov(x86::rax, reinterpret_cast<std::uintptr_t>(function));
  a.call(x86::rax);
}

/// Runtime::enter.
inline void assemble_enter(x86::Assembler& a) {
  static constexpr std::array preserved = {x86::rbx, x86::rbp, x86::r12, x86::r13, x86::r14, x86::r15, x86::rcx};
  for (const x86::Gpq& each : preserved) a.push(each);  // The last only aligns the stack.
  a.mov(runtime_register, x86::rdi);
  a.mov(base_register, x86::rsi);
  a.mov(frame_register, x86::rdx);
  a.mov(x86::rax, x86::r8);
  a.call(x86::rcx);
  a.setc(x86::dl);
  a.movzx(x86::edx, x86::dl);
  for (auto each = preserved.rbegin(); each != preserved.rend(); ++each) a.pop(*each);
  a.ret();
}

/// Calls a function that takes the Runtime, the base and the Frame, and returns its Outcome as a native function does.
template <class Function>
void return_outcome_of(x86::Assembler& a, Function* function, std::int32_t stack_bytes) {
  a.mov(x86::rdi, runtime_register);
  a.mov(x86::rsi, base_register);
  a.mov(x86::rdx, frame_register);
  call_address(a, function);
  a.add(x86::rsp, stack_bytes);
  a.neg(x86::rdx);
  a.ret();
}

inline void assemble_interpret_stub(x86::Assembler& a) {
  a.push(x86::rcx);
  a.mov(x86::rcx, x86::rax);
  return_outcome_of(a, interpret_function, 8);
}

/// Jumped to from inside a function, with the SideExit in rax.
inline void assemble_exit_stub(x86::Assembler& a) {
  constexpr auto floats = static_cast<std::int32_t>(offsetof(Registers, floating));
  a.sub(x86::rsp, sizeof(Registers));
  for (const std::uint8_t home : general_homes) a.mov(x86::qword_ptr(x86::rsp, 8 * home), x86::gpq(home));
  for (const std::uint8_t home : float_homes) a.movsd(x86::qword_ptr(x86::rsp, floats + 8 * home), x86::xmm(home));
  a.mov(x86::rcx, x86::rsp);
  a.mov(x86::r8, x86::rax);
  return_outcome_of(a, leave_native, sizeof(Registers) + 8);
}

// Each of these leaves in edx the size of the object at rcx, or jumps if it holds another object. They use rax.

inline void measure_plain_case(x86::Assembler& a, const asmjit::Label& holds_more) {
  a.mov(x86::rax, TWILL_MEMBER(x86::rcx, Case, payload));
  a.cmp(x86::rax, TWILL_MEMBER(runtime_register, Runtime, first_object));
  a.jae(holds_more);
  a.cmp(TWILL_MEMBER(x86::rcx, Object, detail), static_cast<std::int16_t>(Case::first_large_id));
  a.je(holds_more);
  a.mov(x86::edx, sizeof(Case));
}

inline void measure_plain_text(x86::Assembler& a, const asmjit::Label& holds_more) {
  a.cmp(TWILL_MEMBER(x86::rcx, Str, buffer), 0);
  a.jne(holds_more);
  a.mov(x86::rdx, TWILL_MEMBER(x86::rcx, Str, size));
  a.add(x86::rdx, sizeof(Str));
  a.cmp(x86::rdx, memory::largest_pooled);
  a.ja(holds_more);
}

/// It also gives up the record's layout, unless that would free it.
inline void measure_plain_record(x86::Assembler& a, const asmjit::Label& holds_more) {
  constexpr std::uint32_t most_fields = 16;
  constexpr std::int32_t fewest_fields = sizeof(Record::Overflow) / sizeof(Value);
  a.cmp(TWILL_MEMBER(x86::rcx, Object, detail), 0);
  a.jne(holds_more);
  a.mov(x86::rdx, TWILL_MEMBER(x86::rcx, Record, layout));
  a.mov(x86::rdx, TWILL_MEMBER(x86::rdx, Layout, field_count));
  a.lea(x86::eax, x86::ptr(x86::rdx, -fewest_fields));
  a.cmp(x86::eax, most_fields);
  a.jae(holds_more);
  const asmjit::Label next_field = a.newLabel();
  a.bind(next_field);
  a.mov(x86::rax, x86::qword_ptr(x86::rcx, x86::rdx, 3, sizeof(Record) - sizeof(Value)));
  a.cmp(x86::rax, TWILL_MEMBER(runtime_register, Runtime, first_object));
  a.jae(holds_more);
  a.dec(x86::edx);
  a.jnz(next_field);

  a.mov(x86::rax, TWILL_MEMBER(x86::rcx, Record, layout));
  a.cmp(TWILL_MEMBER(x86::rax, Object, references), 1);
  a.je(holds_more);
  a.dec(TWILL_MEMBER(x86::rax, Object, references));
  a.mov(x86::rdx, TWILL_MEMBER(x86::rax, Layout, field_count));
  a.lea(x86::edx, x86::ptr(sizeof(Record), x86::rdx, 3));
}

/// As `memory::release` does, for the block at rcx whose size is in edx. Uses rax.
inline void release_block(x86::Assembler& a) {
  static_assert(memory::granule == 16);
  a.mov(x86::rax, TWILL_MEMBER(runtime_register, Runtime, pool));
  a.add(TWILL_MEMBER(x86::rax, memory::Pool, bytes_released), x86::rdx);
  a.add(x86::edx, memory::granule - 1);
  a.shr(x86::edx, 4);
  a.lea(x86::rdx, x86::ptr(x86::rax, x86::rdx, 3, offsetof(memory::Pool, free_lists)));
  a.mov(x86::rax, x86::qword_ptr(x86::rdx));
  a.mov(TWILL_MEMBER(x86::rcx, memory::FreeBlock, next), x86::rax);
  a.mov(x86::qword_ptr(x86::rdx), x86::rcx);
}

/// Frees the object at rcx and returns with the carry flag clear, if it is one of the commonest kinds and holds no
/// other. It changes only rdx, so that no home has to be saved. Otherwise it goes on, with rax pushed.
inline void free_if_plain(x86::Assembler& a) {
  const asmjit::Label is_left = a.newLabel();
  a.push(x86::rax);
  using Measure = void (*)(x86::Assembler&, const asmjit::Label&);
  const std::array<std::pair<Kind, Measure>, 3> kinds{
      {{Kind::Case, measure_plain_case}, {Kind::Record, measure_plain_record}, {Kind::Str, measure_plain_text}}};
  for (const auto& [kind, measure] : std::span(kinds).first(memory::pooling ? kinds.size() : 0)) {
    // The flags follow the kind. A record that the collector suspects has one set.
    const asmjit::Label is_another = a.newLabel();
    a.movzx(x86::eax, x86::word_ptr(x86::rcx, offsetof(Object, kind)));
    a.cmp(x86::eax, static_cast<int>(kind));
    a.jne(is_another);
    measure(a, is_left);
    release_block(a);
    a.pop(x86::rax);
    a.clc();
    a.ret();
    a.bind(is_another);
  }
  a.bind(is_left);
}

/// Sets the carry flag for an object that it leaves.
inline void assemble_free_plain_stub(x86::Assembler& a) {
  free_if_plain(a);
  a.pop(x86::rax);
  a.stc();
  a.ret();
}

/// Frees any object at rcx, and keeps rax and the general homes.
inline void assemble_free_stub(x86::Assembler& a) {
  static constexpr std::array clobbered = {x86::rsi, x86::rdi, x86::r8, x86::r9, x86::r10, x86::r11};
  free_if_plain(a);
  for (const x86::Gpq& each : clobbered) a.push(each);
  a.mov(x86::rdi, runtime_register);
  a.mov(x86::rsi, x86::rcx);
  call_address(a, destroy_object);
  for (auto each = clobbered.rbegin(); each != clobbered.rend(); ++each) a.pop(*each);
  a.pop(x86::rax);
  a.ret();
}

inline void install_stubs(Runtime& runtime, CodeSpace& space) {
  Assembly assembly;
  assemble_enter(assembly.a);
  const std::size_t interpret_offset = assembly.a.offset();
  assemble_interpret_stub(assembly.a);
  const std::size_t exit_offset = assembly.a.offset();
  assemble_exit_stub(assembly.a);
  assembly.a.align(asmjit::AlignMode::kCode, 64);
  const std::size_t free_plain_offset = assembly.a.offset();
  assemble_free_plain_stub(assembly.a);
  assembly.a.align(asmjit::AlignMode::kCode, 64);
  const std::size_t free_offset = assembly.a.offset();
  assemble_free_stub(assembly.a);

  const std::byte* code = space.install(assembly.holder);
  runtime.enter = reinterpret_cast<decltype(runtime.enter)>(const_cast<std::byte*>(code));
  runtime.interpret_stub = code + interpret_offset;
  runtime.exit_stub = code + exit_offset;
  runtime.free_plain_stub = code + free_plain_offset;
  runtime.free_stub = code + free_offset;
}

}  // namespace twill::jit
