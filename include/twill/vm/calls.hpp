// Calls that the interpreter does not make inline: of builtins, and those that convert, default or name arguments.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "twill/value/arr.hpp"
#include "twill/vm/linked_code.hpp"

namespace twill::vm {

/// A call may write this far past its frame.
inline constexpr std::size_t slots_cleared_at_once = 8;

/// Makes `callee` the running frame. Its slots from `filled` on that hold references become the number 0.
TWILL_INLINE void push_frame(Stack& stack, Function& callee, Value* base, std::size_t filled) {
  // The hidden index stops the compiler from calling memset for a handful of words.
  for (std::size_t slot = filled, end = callee.counted_slots; slot < end; ++slot) {
    asm("" : "+r"(slot));
    new (base + slot) Value(Value::computed(0));
  }
  Frame* frame = ++stack.top;
  frame->base = base;
  frame->function = &callee;
}

/// Whether the argument is of the type already, as nearly all are.
inline bool needs_no_conversion(const Value& argument, Conversion type) {
  switch (type) {
    case Conversion::Any: return true;
    case Conversion::Int: return argument.is_small_int();
    case Conversion::Float:
    case Conversion::ListToTensor: return argument.is_number();
    case Conversion::Str: return argument.is<Str>();
    case Conversion::Arr: return argument.is<Arr>();
    case Conversion::Record: return argument.is<Record>();
    default: return false;
  }
}

TWILL_DECL void place_converted(Value* base, const Function& function, Args arguments);

/// Counts and converts the arguments of a dynamic call, and moves them into the slots of a frame that is not yet
/// pushed.
TWILL_INLINE void place_arguments(Value* base, const Function& function, const Value& closure, Args arguments) {
  if (arguments.size() == function.plain_arity) {
    std::uninitialized_move(arguments.begin(), arguments.end(), base + (function.capture_count > 0 ? 1 : 0));
  } else {
    place_converted(base, function, arguments);
  }
  if (function.capture_count > 0) new (base) Value(closure);
}

/// Pushes a frame for a dynamic call of `closure`, with the arguments counted, converted and moved in.
TWILL_DECL void enter(Stack& stack, Function& function, const Value& closure, Args arguments);

TWILL_DECL Value invoke(Machine& machine, const Builtin& builtin, Args arguments);
TWILL_DECL Value invoke(Machine& machine, const Native& native, Args arguments);

TWILL_DECL void invoke_into(Value& out, Machine& machine, const Builtin& builtin, Values arguments);

/// Calls a builtin and stores its result, or else pushes the frame of a closure and gives true.
/// `labels`, unless null, names the last arguments.
TWILL_DECL bool begin_call(Value& out, Machine& machine, const Value& callee, const Layout* labels, Values arguments);

[[noreturn]] TWILL_DECL void fail_not_callable(const Value& callee);

/// Calls `use` with the values of a list of registers.
template <class Use>
TWILL_INLINE auto with_values(Values registers, Use use) {
  constexpr std::size_t few = 4;
  const std::size_t count = registers.size();
  if (count <= few) [[likely]] {
    std::array<Value, few> values;
    for (std::size_t index = 0; index < count; ++index) new (&values[index]) Value(registers.take(index));
    return use(Args(values.data(), count));
  }
  std::vector<Value> values(count);
  for (std::size_t index = 0; index < count; ++index) values[index] = registers.take(index);
  return use(Args(values));
}

}  // namespace twill::vm
