// What native code relies on while it runs, and how it hands back to the interpreter.
//
//   r15  the Runtime        rbx  the base of the frame        r13  its Frame, which is filled in only when needed
//
// A native function is called with its Function in rax and its arguments in its slots. It gives its result in rax,
// with the carry flag clear. A set flag means that it did not finish, and has left ordinary frames on the stack.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <vector>

#include "twill/vm/interpreter.hpp"
#include "twill/vm/jit/graph.hpp"
#include "twill/vm/step.hpp"

namespace twill::jit {

/// What native code returns to C++: rax and the carry flag.
struct Outcome {
  std::uint64_t bits;
  std::uint64_t is_unfinished;
};

/// The machine registers when native code stops, by their numbers.
struct Registers {
  std::array<std::uint64_t, 16> general;
  std::array<std::uint64_t, 16> floating;
};

/// One place where native code may stop, and what it then takes to make its frames ordinary.
struct SideExit {
  enum class Reason : std::uint8_t {
    Guard,   ///< a guess was wrong. The interpreter runs the instruction
    Unseen,  ///< the instruction had never run when this was compiled, or needs the interpreter
    Interrupt,
    Error,        ///< the instruction failed here
    CalleeError,  ///< or in a frame that is still above this one
  };

  struct Repair {
    enum class Action : std::uint8_t { Clear, Retain, FromAddress, FromGeneral, FromFloat };
    std::uint16_t slot;
    Action action;
    std::uint8_t source;
  };

  Reason reason;
  const Instance* instance;
  const Word* pc;
  Site* site;  ///< what a failed guard is blamed on
  bool has_looked_ahead;
  Profile* root;
  std::vector<Repair> repairs;
};

/// One compilation. It lasts as long as the machine, since it may still be running when a better one replaces it.
struct NativeCode {
  std::deque<Instance> instances;
  std::deque<SideExit> exits;

  /// For each of the profile's points, or null.
  std::vector<const void*> entries;
};

struct Runtime {
  /// Native code runs only in frames below this. That bounds its use of the C++ stack, and an interrupt makes it 0.
  std::atomic<std::uintptr_t> limit = 0;
  std::uint64_t payload_mask = Value::payload_mask;
  std::uint64_t first_tagged = Value::encode(Tag::SmallInt, 0);
  std::uint64_t first_object = Value::encode(Tag::Object, 0);

  // Code that all functions share; see stubs.hpp.
  const void* exit_stub = nullptr;
  const void* interpret_stub = nullptr;
  const void* free_plain_stub = nullptr;
  const void* free_stub = nullptr;
  Outcome (*enter)(Runtime*, Value* base, Frame* frame, const void* address, Function*) = nullptr;

  Machine* machine = nullptr;
  memory::Pool* pool = nullptr;  ///< the running thread's

  /// The frame in which the interpreter last entered native code. When that stops, the same interpreter goes on.
  Frame* entry_frame = nullptr;

  /// How many interpreters native code has started, one inside another.
  std::size_t nesting = 0;

  /// The strings of one byte, each made when a slice first needs it.
  std::array<Value, 256> single_bytes;

  /// C++ exceptions cannot pass through native code, so one waits here while that returns.
  std::exception_ptr error;
};

/// Runs `work`, and gives false if it threw.
template <class Work>
TWILL_INLINE bool guarded(Runtime& runtime, Work work) noexcept {
  try {
    work();
    return true;
  } catch (...) {
    runtime.error = std::current_exception();
    return false;
  }
}

/// Interprets the top frame until it returns to the one below, which must stand at a Halt.
inline bool interpret_callee(Runtime& runtime, const Word* pc) noexcept {
  ++runtime.nesting;
  const bool has_finished = guarded(runtime, [&] { vm::interpret(*runtime.machine, pc); });
  --runtime.nesting;
  return has_finished;
}

/// Interprets the rest of a call that native code made, whose innermost frame is on top.
inline Outcome finish_call(Runtime& runtime, Frame* frame) noexcept {
  std::uint64_t result = 0;
  const bool is_counted = frame->function->view.result_class() == RegisterClass::Value;
  frame[-1] = {runtime.machine->halt_stub(), reinterpret_cast<Value*>(&result), nullptr,
               is_counted ? vm::counted_flag : 0};
  const bool has_finished = interpret_callee(runtime, runtime.machine->stack.top->pc);
  return {result, has_finished ? 0U : 1U};
}

/// Stands in for a function that has no native code, or no room to run it. Its arguments are in place.
inline Outcome interpret_function(Runtime* runtime, Value* base, Frame* frame, Function* function) noexcept {
  Stack& stack = runtime->machine->stack;
  stack.top = frame - 1;
  vm::push_frame(stack, *function, base, function->counted_arguments);
  frame->pc = function->entry;
  return finish_call(*runtime, frame);
}

inline Value held_again(Object* object) {
  ++object->references;
  return Value::adopt(Value::encode(tag_of(object->kind), std::bit_cast<std::uint64_t>(object)));
}

inline void repair_slots(const SideExit& exit, const Registers& registers, Value* base) {
  using enum SideExit::Repair::Action;
  for (const auto [slot, action, source] : exit.repairs) {
    switch (action) {
      case Clear: new (base + slot) std::uint64_t(0); break;
      case Retain: Value(base[slot]).leak(); break;
      case FromAddress: new (base + slot) Value(held_again(std::bit_cast<Object*>(registers.general[source]))); break;
      case FromGeneral: new (base + slot) std::uint64_t(registers.general[source]); break;
      case FromFloat: new (base + slot) std::uint64_t(registers.floating[source]); break;
    }
  }
}

inline void repair_frames(const SideExit& exit, Value* base, Frame* frame) {
  const Word* pc = exit.pc;
  Word result = 0;
  for (const Instance* each = exit.instance; each != nullptr; each = each->caller) {
    frame[each->depth] = {pc, base + each->first, each->function, result};
    pc = each->return_pc;
    result = each->result;
  }
}

/// Makes sure that the next compilation does better.
inline void learn_from(const Runtime& runtime, const SideExit& exit, const Value* base) {
  if (exit.site != nullptr && exit.site->needs_interpreter()) return;

  // Only the interpreter has a function compiled, so it gets the next call.
  if (--exit.root->patience <= 0) exit.root->function.native_entry = runtime.interpret_stub;
  if (exit.reason != SideExit::Reason::Guard) return;
  if (exit.site->op == Op::Warm) {
    exit.root->observe_point(*exit.site, base);
  } else if (exit.has_looked_ahead) {
    exit.site->looks_ahead = false;
  } else if (exit.site->op == Op::CallValue && !exit.site->is_polymorphic) {
    exit.site->is_polymorphic = true;
  } else {
    exit.site->has_failed = true;
  }
}

inline Outcome leave_native(Runtime* runtime, Value* base, Frame* frame, const Registers* registers,
                            const SideExit* exit) noexcept {
  using enum SideExit::Reason;
  repair_slots(*exit, *registers, base);
  repair_frames(*exit, base, frame);
  if (exit->reason != CalleeError) runtime->machine->stack.top = frame + exit->instance->depth;
  if (exit->reason == Error || exit->reason == CalleeError) return {0, 1};
  learn_from(*runtime, *exit, base);
  return frame == runtime->entry_frame ? Outcome{0, 1} : finish_call(*runtime, frame);
}

/// Runs an instruction by the interpreter's handler. Gives the next one to run, or null after an error.
template <Op op>
const Word* run_handler(Runtime* runtime, Value* base, Frame* frame, const Word* pc, Function* function) noexcept {
  Machine& machine = *runtime->machine;
  frame->base = base;
  frame->function = function;
  machine.stack.top = frame;
  vm::Context c{machine, base, pc};
  if (!guarded(*runtime, [&] { vm::step<op>(c); })) return nullptr;
  if constexpr (op == Op::Call || op == Op::CallValue || op == Op::CallNamed) {
    if (machine.stack.top != frame) {
      const Word* next = std::exchange(frame->pc, machine.halt_stub());
      return interpret_callee(*runtime, c.pc) ? next : nullptr;
    }
  }
  return c.pc;
}

using HandlerFunction = const Word* (*)(Runtime*, Value*, Frame*, const Word*, Function*) noexcept;

/// Null for the opcodes that are always lowered.
template <Op op>
constexpr HandlerFunction handler_function() {
  constexpr bool is_lowered = is_marker(op) || op >= Op::Return || (op >= Op::IfEqualFloat && op <= Op::IfLessEqInt);
  if constexpr (is_lowered) {
    return nullptr;
  } else {
    return run_handler<op>;
  }
}

#define TWILL_HANDLER_FUNCTION(name, ...) handler_function<Op::name>(),
inline constexpr std::array handler_functions = {TWILL_OPCODES(TWILL_HANDLER_FUNCTION)};
#undef TWILL_HANDLER_FUNCTION

/// Calls a builtin with arguments that lie just above a frame, where any call that it makes would overwrite them.
template <std::size_t count>
Outcome call_builtin(Runtime* runtime, Value* above, Frame* frame, const Word* next_pc, Function* function,
                     const Builtin* builtin) noexcept {
  std::array<Value, count> arguments;
  for (std::size_t index = 0; index < count; ++index) new (&arguments[index]) Value(std::move(above[index]));
  frame->pc = next_pc;
  frame->base = above - function->frame_slots;
  frame->function = function;
  runtime->machine->stack.top = frame;
  std::uint64_t bits = 0;
  const bool has_finished =
      guarded(*runtime, [&] { bits = builtin->call(*runtime->machine, *builtin, arguments).leak(); });
  return {bits, has_finished ? 0U : 1U};
}

inline constexpr std::array builtin_callers = {call_builtin<0>, call_builtin<1>, call_builtin<2>, call_builtin<3>,
                                               call_builtin<4>};

// The rare halves of instructions that are otherwise inline. Each that can fail gives 0 when it does.

inline std::uint64_t box_wide(Runtime* runtime, std::int64_t n) noexcept {
  std::uint64_t bits = 0;
  guarded(*runtime, [&] { bits = Value::integer(n).leak(); });
  return bits;
}

inline std::uint64_t store_wide(Runtime* runtime, std::int64_t n, Value* place) noexcept {
  return guarded(*runtime, [&] { vm::overwrite_wide(*place, n); });
}

inline void* allocate_block(Runtime* runtime, std::size_t bytes) noexcept {
  void* block = nullptr;
  guarded(*runtime, [&] { block = memory::allocate(bytes); });
  return block;
}

/// The key is a Str or a small I64, so this cannot fail.
inline std::uint64_t look_up(Runtime* /*runtime*/, const Dict* dict, const Value* key) noexcept {
  const Value* found = dict->find(*key);
  return found != nullptr ? found->bits() : Value::absent().bits();
}

inline std::uint64_t store_entry(Runtime* runtime, Dict* dict, const Dict::Entry* entry) noexcept {
  return guarded(*runtime, [&] { dict->set(entry->key, entry->value); });
}

/// Gives an Arr room for one more item of a kind, and that kind if it is empty. Gives 1 if it holds another kind.
inline std::uint64_t make_room(Runtime* runtime, Arr* list, Elements elements) noexcept {
  if (list->elements() != elements && list->size > 0) return 1;
  return guarded(*runtime, [&] { list->make_room_for(elements); }) ? 2 : 0;
}

inline std::uint64_t note_store_in(Runtime* runtime, Object* holder, const Value* stored) noexcept {
  return guarded(*runtime, [&] { Collector::note_store(*holder, *stored); });
}

inline std::uint64_t grow_bytes(Runtime* runtime, Bytes* bytes) noexcept {
  return guarded(*runtime, [&] { bytes->reserve(bytes->size + 1); });
}

inline constexpr std::uint64_t are_equal_values = 2;

inline std::uint64_t compare_values(Runtime* runtime, const Value* left, const Value* right) noexcept {
  std::uint64_t outcome = 0;
  guarded(*runtime, [&] { outcome = vm::are_equal(*left, *right) ? are_equal_values : 1; });
  return outcome;
}

inline std::uint64_t same_text(Runtime* /*runtime*/, const Str* left, const Str* right) noexcept {
  return left->view() == right->view();
}

inline std::int64_t text_order(Runtime* /*runtime*/, const Str* left, const Str* right) noexcept {
  return left->view().compare(right->view());
}

inline std::uint64_t make_text(Runtime* runtime, const char* bytes, std::size_t size) noexcept {
  Value text = Value::computed(0);
  guarded(*runtime, [&] {
    Value* known = size == 1 ? &runtime->single_bytes[static_cast<unsigned char>(*bytes)] : nullptr;
    if (known != nullptr && known->is_unit()) *known = make_str({bytes, size});
    text = known != nullptr ? *known : make_str({bytes, size});
  });
  return text.leak();
}

inline std::uint64_t join_texts(Runtime* runtime, Str* left, Str* right) noexcept {
  std::uint64_t bits = 0;
  guarded(*runtime, [&] { bits = Value(left->size == 0 ? Ref<Str>(*right) : Str::join(*left, right->view())).leak(); });
  return bits;
}

inline void destroy_object(Runtime* /*runtime*/, Object* object) noexcept { destroy(object); }

}  // namespace twill::jit
