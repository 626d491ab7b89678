// The dispatch loop: a label for each opcode, with its handler inlined and a computed goto to the next.
#pragma once

#include "twill/vm/interpreter.hpp"
#include "twill/vm/step.hpp"

namespace twill::vm {

#ifdef __clang__
#define TWILL_ONE_COPY [[gnu::noinline]]
#else
#define TWILL_ONE_COPY [[gnu::noinline, gnu::noclone]]
#endif

/// Labels are visible only in their own function, so without a machine this gives their addresses instead.
TWILL_ONE_COPY inline const void* const* dispatch(Machine* machine) {
#define TWILL_ADDRESS(name, ...) &&on_##name,
  static const void* const addresses[] = {TWILL_OPCODES(TWILL_ADDRESS)};  // NOLINT(modernize-avoid-c-arrays)
#undef TWILL_ADDRESS
  if (machine == nullptr) return addresses;

  Context c{*machine, machine->stack.top->base, machine->stack.top->function->entry, nullptr};
  try {
    goto* read<const void*>(c.pc);

#define TWILL_LABEL(name, ...)                                    \
  on_##name : if constexpr (Op::name == Op::Halt) return nullptr; \
  step<Op::name>(c);                                              \
  goto* read<const void*>(c.pc);
    TWILL_OPCODES(TWILL_LABEL)
#undef TWILL_LABEL

  } catch (...) {
    machine->stack.top->pc = c.pc + 1;
    throw;
  }
}

#undef TWILL_ONE_COPY

TWILL_DECL const void* const* handler_addresses() { return dispatch(nullptr); }
TWILL_DECL void interpret(Machine& machine) { dispatch(&machine); }

}  // namespace twill::vm
