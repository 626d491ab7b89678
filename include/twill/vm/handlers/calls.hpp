// Handlers of calls and returns. A call between twill functions does not use the C++ stack.
#pragma once

#include <cstdint>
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

TWILL_INLINE void call_function(Context& c, ResultSlot result, Function& callee, Arguments arguments) {
  Value* base = c.base + result.frame_slots;
  c.machine.stack.check_room(callee, base);
  const std::size_t counted = arguments.counted();
  const Word* operand = arguments.operands();
  for (std::size_t index = 0; index < counted; ++index) new (base + index) Value(Taken{c.base, *operand++}.take());
  for (Value* raw = base + callee.counted_slots; operand != c.next(); ++raw) {
    new (raw) std::uint64_t(slot_at<std::uint64_t>(c.base, *operand++));
  }
  suspend(c, result.operand);
  start(c, callee, base, counted);
}

TWILL_INLINE void call_any(Context& c, Value& out, const Value& callee, const Layout* labels, Values arguments) {
  suspend(c, out);
  if (!begin_call(out, c.machine, callee, labels, arguments)) return;
  c.base = c.frame().base;
  c.go_to(c.frame().function->entry);
}

TWILL_INLINE void call_value(Context& c, Value& out, const Value& callee, Values arguments) {
  if (!callee.is<Closure>()) return call_any(c, out, callee, nullptr, arguments);
  auto& function = static_cast<Function&>(*callee.as<Closure>().prototype);
  const std::size_t count = arguments.size();
  if (function.plain_arity != count) return call_any(c, out, callee, nullptr, arguments);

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
