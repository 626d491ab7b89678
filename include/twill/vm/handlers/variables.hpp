// Handlers of globals, captured variables and imports.
#pragma once

#include <string_view>

#include "twill/vm/handlers/registers.hpp"

namespace twill::vm {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_undefined(GlobalRef global, const Machine& machine) {
  fail("undefined name '", machine.stack.top->function->unit->string(global.name()), "': it does not exist yet");
}

template <class Out>
TWILL_INLINE void get_global(Context& c, Out& out, GlobalRef global) {
  if (global.variable().is_absent()) [[unlikely]] {
    fail_undefined(global, c.machine);
  }
  assign(out, global.variable());
}

TWILL_INLINE void find_global(Context& /*c*/, Value& out, GlobalRef global) { out = global.variable(); }

template <class In>
TWILL_INLINE void set_global(Context& /*c*/, GlobalRef global, In operand) {
  overwrite(global.variable(), operand);
}

TWILL_INLINE Cell& cell_in(const Value& value) {
  if (!value.is<Cell>()) [[unlikely]] {
    fail("the module takes ", kind_name(value), " for a captured variable");
  }
  return value.as<Cell>();
}

TWILL_INLINE void new_cell(Context& /*c*/, Value& out, Taken initial) { out = make_object<Cell>(0, initial.take()); }
TWILL_INLINE void get_cell(Context& /*c*/, Value& out, const Value& cell) { out = cell_in(cell).value; }

TWILL_INLINE void set_cell(Context& /*c*/, const Value& cell, Taken stored) {
  Cell& target = cell_in(cell);
  target.set(stored.take());
}

[[gnu::noinline]] inline void make_closure(Value& out, Function& function, Values captures) {
  out = Closure::make(function, captures.size(), [captures](std::size_t index) { return captures.take(index); });
}

TWILL_INLINE void new_closure(Context& /*c*/, Value& out, Function& function, Values captures) {
  make_closure(out, function, captures);
}

TWILL_INLINE void import_unit(Context& c, std::string_view name) {
  c.save_position();
  c.machine.run(c.machine.unit(name));
}

TWILL_INLINE void unit_record(Context& c, Value& out, std::string_view name) { out = c.machine.unit(name).as_record(); }

}  // namespace twill::vm
