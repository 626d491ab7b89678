// Calls and returns, and the call of a handler for whatever has no native form.
#pragma once

#include "twill/vm/jit/lower_values.hpp"

namespace twill::jit {

inline std::int32_t bytes_of_slots(Slot count) { return static_cast<std::int32_t>(sizeof(Value) * count); }
inline std::int32_t bytes_of_frames(std::uint32_t count) { return static_cast<std::int32_t>(sizeof(Frame) * count); }

/// What the instruction has left in memory for a register that it writes.
inline Fact written_fact(const Node& node, Operand kind) {
  if (kind == Operand::Result && (*node.words(0) & vm::counted_flag) == 0) {
    constexpr std::array kinds = {Operand::ValueOut, Operand::IntOut, Operand::FloatOut, Operand::BoolOut};
    kind = kinds[static_cast<std::size_t>(node.callee->view.result_class())];
  }
  switch (kind) {
    case Operand::IntOut:
    case Operand::IntBoth: return Fact::unboxed(Type::RawInt, false);
    case Operand::FloatOut:
    case Operand::FloatBoth: return Fact::unboxed(Type::Number, false);
    case Operand::BoolOut: return Fact::boxed(Hold::Plain, {Type::Bool});
    default: return Fact::boxed(Hold::Owned);
  }
}

/// Whether the handler leaves every list's storage and every record's layout as they are.
constexpr bool changes_no_object(Op op) {
  const bool stores = (op >= Op::SetField && op <= Op::SetFieldFloat) || (op >= Op::Store && op <= Op::PushBool);
  return !stores && op < Op::Import;
}

inline void lower_by_handler(Flow& f, const Node& node) {
  const Instance& instance = *node.instance;
  f.own_all(node.live_in);
  for_each_register(node, [&](Slot slot, Operand kind) {
    const bool is_counted = slot < instance.counted_end();
    if (!only_writes(kind) || is_counted || !node.targets.empty()) f.to_memory(slot);
    if (is_counted && writes(kind)) f.facts[slot] = Fact::boxed(Hold::Owned);
  });
  for (const Source& source : node.list) f.to_memory(source.slot);
  f.leave_registers(node.live_in);

  f.a.mov(x86::rdi, runtime_register);
  f.a.lea(x86::rsi, x86::ptr(base_register, bytes_of_slots(instance.first)));
  f.a.lea(x86::rdx, x86::ptr(frame_register, bytes_of_frames(instance.depth)));
  f.a.mov(x86::rcx, reinterpret_cast<std::uintptr_t>(node.site->pc));
  f.a.mov(x86::r8, reinterpret_cast<std::uintptr_t>(instance.function));
  call_address(f.a, handler_functions[static_cast<std::size_t>(node.op())]);
  f.a.test(x86::rax, x86::rax);
  f.a.jz(f.exit_for(Flow::Reason::CalleeError));

  for (std::size_t index = 0; index < info(node.op()).operand_count; ++index) {
    if (node.kind(index) == Operand::Taken && node.source(index).is_taken) f.vacate(node.slot(index));
  }
  for (const Source& source : node.list) {
    if (source.is_taken) f.vacate(source.slot);
  }
  for_each_register(node, [&](Slot slot, Operand kind) {
    if (writes(kind)) f.facts[slot] = written_fact(node, kind);
  });
  if (!changes_no_object(node.op())) f.forget_details();
  if (node.targets.empty()) return;
  f.a.mov(x86::rcx, reinterpret_cast<std::uintptr_t>(node.next_pc));
  f.a.cmp(x86::rax, x86::rcx);
  f.a.jne(f.edge_to(node.targets[0]));
}

/// Guards that a dynamic call reaches its callee, and that no argument needs converting.
inline void guard_dynamic_call(Flow& f, const Node& node) {
  f.guard(node.slot(1), node.site->is_polymorphic ? Guess{Type::Closure} : node.seen(1));
  for (std::size_t index = 0; index < node.list.size(); ++index) {
    if (!node.list[index].is_raw_int)
      guard_unconverted(f, node.list[index].slot, node.callee->view.parameter_type(index));
  }
  if (!node.site->is_polymorphic) return;
  f.a.mov(x86::rax, TWILL_MEMBER(f.address(node.slot(1), x86::rdx), Closure, prototype));
  f.a.mov(x86::rcx, node.callee->signature);
  f.a.cmp(x86::rcx, TWILL_MEMBER(x86::rax, Function, signature));
  f.a.jne(f.wrong_guess());
  f.a.mov(spare_word, x86::rax);
}

inline bool is_int_parameter(const Function& callee, std::size_t index) {
  return callee.view.register_class(index) == RegisterClass::Int;
}

inline void enter_inlined(Flow& f, const Node& node) {
  const Instance& callee = *node.inlined;
  if (callee.function->capture_count > 0) move_slot(f, callee.first, {node.slot(1), false, false});
  for (std::size_t index = 0; index < node.list.size(); ++index) {
    const Slot parameter = callee.first + callee.function->slots[index];
    const Source argument = node.list[index];
    if (!is_int_parameter(*callee.function, index)) {
      move_boxed(f, parameter, argument);
    } else if (argument.is_raw_int) {
      move_slot(f, parameter, argument);
    } else {
      unbox_integer(f, x86::rax, f.stored(argument.slot));
      f.set_integer(parameter, x86::rax);
    }
  }
}

/// Puts in rax what a parameter's slot is to hold. Uses rcx and rdx.
inline void load_argument(Flow& f, const Node& node, std::size_t index) {
  const Source argument = node.list[index];
  if (!is_int_parameter(*node.callee, index)) return take_value(f, argument);
  argument.is_raw_int ? f.load_bits(x86::rax, argument.slot) : unbox_integer(f, x86::rax, f.stored(argument.slot));
}

inline void pass_arguments(Flow& f, const Node& node) {
  const Function& callee = *node.callee;
  const Slot first = node.instance->end();
  if (callee.capture_count > 0) {
    take_value(f, {node.slot(1), false, false});
    f.a.mov(Flow::memory(first), x86::rax);
  }
  for (std::size_t index = 0; index < node.list.size(); ++index) {
    load_argument(f, node, index);
    f.a.mov(Flow::memory(first + callee.slots[index]), x86::rax);
  }
}

/// The callee is in `spare_word`. Its counted parameters follow any closure, and the others all its counted slots.
inline void pass_arguments_to_any(Flow& f, const Node& node) {
  const Slot first = node.instance->end();
  const auto test_captures = [&] { f.a.cmp(TWILL_MEMBER(x86::rcx, Function, capture_count), 1); };
  f.load_bits(x86::rax, node.slot(1));
  f.a.mov(Flow::memory(first), x86::rax);
  const x86::Gp closure = f.address(node.slot(1), x86::rdx);
  f.a.mov(x86::rcx, spare_word);
  test_captures();
  f.a.sbb(TWILL_MEMBER(closure, Object, references), -1);  // Adds 1 if there are any.

  Slot counted = first + 1;
  Slot raw = first;
  for (std::size_t index = 0; index < node.list.size(); ++index) {
    const bool is_counted = node.callee->view.register_class(index) == RegisterClass::Value;
    load_argument(f, node, index);
    f.a.mov(x86::rcx, spare_word);
    if (is_counted) {
      test_captures();
      f.a.sbb(x86::rdx, x86::rdx);  // Gives -1 if there are none.
    } else {
      f.a.mov(x86::edx, TWILL_MEMBER(x86::rcx, Function, counted_slots));
    }
    f.a.mov(x86::qword_ptr(base_register, x86::rdx, 3, bytes_of_slots(is_counted ? counted++ : raw++)), x86::rax);
  }
}

/// Leaves the callee in rax, and the address of its code in rcx.
inline void load_callee(Flow& f, const Node& node) {
  node.site->is_polymorphic ? f.a.mov(x86::rax, spare_word)
                            : f.a.mov(x86::rax, reinterpret_cast<std::uintptr_t>(node.callee));
  f.a.mov(x86::rcx, TWILL_MEMBER(x86::rax, Function, native_entry));
  if (!node.site->is_polymorphic && node.callee->native_entry != nullptr) return;
  f.a.test(x86::rcx, x86::rcx);
  f.a.cmovz(x86::rcx, TWILL_MEMBER(runtime_register, Runtime, interpret_stub));
}

/// The callee's result is in rax.
inline void receive_result(Flow& f, Slot out, RegisterClass result_class, bool is_counted) {
  switch (result_class) {
    case RegisterClass::Int:
      if (!is_counted) return f.set_integer(out, x86::rax);
      box_integer(f);
      [[fallthrough]];
    case RegisterClass::Value: return f.set_value(out, Hold::Owned);
    case RegisterClass::Float: f.a.movq(f.float_for(out), x86::rax); return f.set_number(out, f.float_for(out));
    case RegisterClass::Bool: return f.set_value(out, Hold::Plain, {Type::Bool});
  }
}

inline bool lower_call(Flow& f, const Node& node) {
  Function* callee = node.callee;
  if (callee == nullptr || callee->frame_slots > limits::native_register_bytes / sizeof(Value)) return false;
  if (node.op() == Op::CallValue) guard_dynamic_call(f, node);
  if (node.inlined != nullptr) {
    enter_inlined(f, node);
    return true;
  }
  const SlotSet needed_later = node.live_out & ~node.writes;
  node.site->is_polymorphic ? pass_arguments_to_any(f, node) : pass_arguments(f, node);
  f.own_all(needed_later);
  f.leave_registers(needed_later);

  // The callee's frame is never empty, so that its base alone bounds the depth of native calls.
  const std::int32_t slot_bytes = bytes_of_slots(node.instance->end());
  const std::int32_t frame_bytes = bytes_of_frames(node.instance->depth + 1);
  load_callee(f, node);
  f.a.add(base_register, slot_bytes);
  f.a.add(frame_register, frame_bytes);
  f.a.call(x86::rcx);
  f.a.lea(base_register, x86::ptr(base_register, -slot_bytes));
  f.a.lea(frame_register, x86::ptr(frame_register, -frame_bytes));
  f.a.jc(f.exit_for(Flow::Reason::CalleeError));

  f.forget_details();
  receive_result(f, node.slot(0), callee->view.result_class(), node.slot(0) < node.instance->counted_end());
  return true;
}

/// Releases what a frame holds. The slots in `kept` stay whole.
inline void release_frame(Flow& f, const Instance& instance, const SlotSet& kept) {
  const auto frame = std::span(f.facts).subspan(instance.first, instance.function->frame_slots);
  if (std::ranges::any_of(frame, [](const Fact& fact) { return fact.hold == Hold::Owned; })) f.own_all(kept);
  for (Slot slot = instance.first; slot < instance.end(); ++slot) f.release(slot);
}

inline void lower_return(Flow& f, const Node& node) {
  const Instance& instance = *node.instance;
  Source result = node.source(0);
  if (instance.caller == nullptr) {
    node.op() == Op::Return ? take_value(f, result) : f.load_bits(x86::rax, result.slot);
    f.forget_dead({});
    release_frame(f, instance, {});
    f.a.pop(x86::rcx);
    f.a.clc();
    f.a.ret();
    f.is_reachable = false;
    return;
  }
  const Slot out = instance.result_slot();
  (instance.result & vm::counted_flag) != 0 ? move_boxed(f, out, result) : move_slot(f, out, result);
  f.forget_dead(node.live_out);
  release_frame(f, instance, node.live_out);
  f.jump_to(node.targets[0]);
}

}  // namespace twill::jit
