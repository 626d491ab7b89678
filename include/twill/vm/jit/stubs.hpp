// The three pieces of native code that stand between C++ and compiled functions.
#pragma once

#include <cstddef>

#include "twill/vm/jit/code_space.hpp"
#include "twill/vm/jit/homes.hpp"
#include "twill/vm/jit/runtime.hpp"

namespace twill::jit {

inline constexpr x86::Gpq runtime_register = x86::r15;
inline constexpr x86::Gpq base_register = x86::rbx;
inline constexpr x86::Gpq frame_register = x86::r13;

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

inline void install_stubs(Runtime& runtime, CodeSpace& space) {
  Assembly assembly;
  assemble_enter(assembly.a);
  const std::size_t interpret_offset = assembly.a.offset();
  assemble_interpret_stub(assembly.a);
  const std::size_t exit_offset = assembly.a.offset();
  assemble_exit_stub(assembly.a);

  const std::byte* code = space.install(assembly.holder);
  runtime.enter = reinterpret_cast<decltype(runtime.enter)>(const_cast<std::byte*>(code));
  runtime.interpret_stub = code + interpret_offset;
  runtime.exit_stub = code + exit_offset;
}

}  // namespace twill::jit
