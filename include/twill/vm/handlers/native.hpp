// The handler through which the interpreter hands over to native code.
#pragma once

#include <cstdint>

#include "twill/vm/linked_code.hpp"

namespace twill::vm {

TWILL_INLINE void warm(Context& c, std::int64_t point) {
  if (--c.frame().function->coldness > 0) return;
  c.save_position();
  if (!c.machine.native_tier->reach(static_cast<std::size_t>(point))) [[unlikely]] {
    c.pc = c.frame().pc - 1;  // The top frame is now the one that failed, and keeps its position.
    c.machine.native_tier->rethrow();
  }
  c.base = c.frame().base;
  c.go_to(c.frame().pc);
}

}  // namespace twill::vm
