// Handlers of calls and returns. A call between twill functions does not use the C++ stack.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>

#include "twill/vm/calls.hpp"
#include "twill/vm/handlers/registers.hpp"
#include "twill/vm/linker.hpp"

namespace twill::vm {

/// Notes where the running function goes on after a call.
TWILL_INLINE void suspend(Context& c, Word result) {
  c.save_position();
  c.frame().result = result;
}

TWILL_INLINE void suspend(Context& c, Value& out) {
  suspend(c, static_cast<Word>((&out - c.base) * sizeof(Value)) | counted_flag);
}

TWILL_INLINE void start(Context& c, Function& callee, Value* base, std::size_t filled) {
  push_frame(c.machine.stack, callee, base, filled);
  c.base = base;
  c.go_to(callee.entry);
}

/// Most frames take one turn, so that the end of the loop is predicted.
TWILL_INLINE void clear_slots(Value* first, const Value* end) {
  do {
    asm("" : "+r"(first));  // Or the loop would become a call of memset.
    std::memset(static_cast<void*>(first), 0, slots_cleared_at_once * sizeof(Value));
    first += slots_cleared_at_once;
  } while (first < end);
}

/// The frames come first, since the compiler must take a store to a slot for one that may change them.
TWILL_INLINE void call_function(Context& c, ResultSlot result, Function& callee, Arguments arguments) {
  Value* const caller_base = c.base;
  Value* const base = caller_base + result.frame_slots;
  Value* const raw = base + callee.counted_slots;
  const Word* operand = arguments.operands();
  const Word* const first_raw = operand + arguments.counted();
  const Word* const end = c.next();
  c.machine.stack.check_room(callee, base);
  suspend(c, result.operand);
  start(c, callee, base, SIZE_MAX);

  Value* parameter = base;
  while (operand != first_raw) new (parameter++) Value(Taken{caller_base, *operand++}.take());
  clear_slots(parameter, raw);
  for (parameter = raw; operand != end; ++parameter) {
    new (parameter) std::uint64_t(slot_at<std::uint64_t>(caller_base, *operand++));
  }
}

TWILL_INLINE void call_any(Context& c, Value& out, const Value& callee, const Layout* labels, Values arguments) {
  suspend(c, out);
  if (!begin_call(out, c.machine, callee, labels, arguments)) return;
  c.base = c.frame().base;
  c.go_to(c.frame().function->entry);
}

/// Whether the arguments are values that the function's parameters all take as they are.
[[gnu::noinline]] inline bool are_ready(const Function& function, Values arguments) {
  const std::size_t count = arguments.size();
  const bool are_all_counted = function.counted_arguments == count + (function.capture_count > 0 ? 1 : 0);
  if (!are_all_counted || function.view.parameter_count() != count) return false;
  for (std::size_t index = 0; index < count; ++index) {
    const Taken argument{arguments.base, arguments.words[1 + index]};
    if ((argument.operand & box_flag) != 0) return false;
    if (!needs_no_conversion(argument.get(), function.view.parameter_type(index))) return false;
  }
  return true;
}

TWILL_INLINE void call_value(Context& c, Value& out, const Value& callee, Values arguments) {
  if (!callee.is<Closure>()) return call_any(c, out, callee, nullptr, arguments);
  auto& function = static_cast<Function&>(*callee.as<Closure>().prototype);
  const std::size_t count = arguments.size();
  if (function.plain_arity != count && !are_ready(function, arguments)) {
    return call_any(c, out, callee, nullptr, arguments);
  }

  Value* base = c.machine.stack.room_for(function);
  std::size_t filled = 0;
  if (function.capture_count > 0) new (base + filled++) Value(Ref<Closure>(callee.as<Closure>()));
  for (std::size_t index = 0; index < count; ++index) new (base + filled++) Value(arguments.take(index));
  suspend(c, out);
  start(c, function, base, filled);
}

TWILL_INLINE void call_named(Context& c, Value& out, const Value& callee, const Layout& labels, Values arguments) {
  call_any(c, out, callee, &labels, arguments);
}

TWILL_INLINE void call_builtin(Context& c, Value& out, const Builtin& builtin, Values arguments) {
  c.save_position();
  invoke_into(out, c.machine, builtin, arguments);
}

/// Ends the running call, and gives the caller's `result`.
TWILL_INLINE Word leave(Context& c) {
  Frame* frame = c.machine.stack.top;
  for (std::size_t slot = frame->function->counted_slots; slot-- > 0;) std::destroy_at(c.base + slot);
  c.machine.stack.top = --frame;
  c.base = frame->base;
  c.go_to(frame->pc);
  return frame->result;
}

TWILL_INLINE void return_value(Context& c, Taken operand) {
  const std::uint64_t bits = operand.take().leak();
  const Word result = leave(c);
  slot_at<Value>(c.base, result - counted_flag) = Value::adopt(bits);
}

template <class In>
TWILL_INLINE void return_raw(Context& c, In operand) {
  const Word result = leave(c);
  if ((result & counted_flag) != 0) {
    overwrite(slot_at<Value>(c.base, result - counted_flag), operand);
  } else {
    slot_at<std::conditional_t<std::is_same_v<In, bool>, BoolSlot, In>>(c.base, result) = operand;
  }
}

TWILL_INLINE void prepare_function(Context& c) {
  Function& function = *c.frame().function;
  link(function);
  c.go_to(function.entry);
}

}  // namespace twill::vm
