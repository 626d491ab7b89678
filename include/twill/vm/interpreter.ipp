// The dispatch loop: a label for each opcode, with its handler inlined and a computed goto to the next.
#pragma once

#include "twill/vm/interpreter.hpp"
#include "twill/vm/pairs.hpp"
#include "twill/vm/step.hpp"

namespace twill::vm {

#ifdef __clang__
#define TWILL_ONE_COPY [[gnu::noinline]]
#else
#define TWILL_ONE_COPY [[gnu::noinline, gnu::noclone]]
#endif

/// GCC would otherwise spill one of the two, for the sake of rare paths.
TWILL_INLINE void keep_in_registers([[maybe_unused]] Context& c) {
#if defined(__x86_64__) && !defined(__clang__)
  register Value* base asm("r15") = c.base;
  register const Word* pc asm("r14") = c.pc;
  asm volatile("" : "+r"(base), "+r"(pc));
  c.base = base;
  c.pc = pc;
#endif
}

TWILL_INLINE const void* observe(Context& c) {
  const auto [pc, handler] = c.machine.native_tier->observe(c.base, c.pc);
  c.pc = pc;
  return handler;
}

/// Labels are visible only in their own function, so without a machine this gives their addresses instead.
TWILL_ONE_COPY inline const void* const* dispatch(Machine* machine, const Word* pc) {
#define TWILL_ADDRESS(name, ...) &&on_##name,
#define TWILL_PAIR_ADDRESS(first, second) &&on_##first##_##second,
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  static const void* const addresses[] = {TWILL_OPCODES(TWILL_ADDRESS) TWILL_PAIRS(TWILL_PAIR_ADDRESS)};
#undef TWILL_PAIR_ADDRESS
#undef TWILL_ADDRESS
  if (machine == nullptr) return addresses;

  Context c{*machine, machine->stack.top->base, pc};
  try {
    goto* read<const void*>(c.pc);

#define TWILL_NEXT      \
  keep_in_registers(c); \
  goto* read<const void*>(c.pc);

#define TWILL_LABEL(name, ...)                                    \
  on_##name : if constexpr (Op::name == Op::Halt) return nullptr; \
  if constexpr (Op::name == Op::Observe) goto* observe(c);        \
  step<Op::name>(c);                                              \
  TWILL_NEXT

#define TWILL_PAIR_LABEL(first, second)       \
  on_##first##_##second : step<Op::first>(c); \
  step<Op::second>(c);                        \
  TWILL_NEXT

    TWILL_OPCODES(TWILL_LABEL)
    TWILL_PAIRS(TWILL_PAIR_LABEL)
#undef TWILL_PAIR_LABEL
#undef TWILL_LABEL
#undef TWILL_NEXT

  } catch (...) {
    machine->stack.top->pc = c.pc + 1;
    throw;
  }
}

#undef TWILL_ONE_COPY

TWILL_DECL const void* const* handler_addresses() { return dispatch(nullptr, nullptr); }
TWILL_DECL void interpret(Machine& machine, const Word* pc) { dispatch(&machine, pc); }

}  // namespace twill::vm
