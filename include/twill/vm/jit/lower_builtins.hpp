// Calls of builtins. Those that take a few instructions are inline, for the kinds of argument that they have met.
#pragma once

#include "twill/tensor/number_forms.hpp"
#include "twill/vm/jit/lower_calls.hpp"
#include "twill/vm/jit/lower_dicts.hpp"
#include "twill/vm/jit/lower_tensors.hpp"

namespace twill::jit {

/// Gives a V register the integer in rax.
inline void set_boxed_integer(Flow& f, Slot out) {
  box_integer(f);
  f.set_value(out, Hold::Owned);
}

inline void set_unit(Flow& f, Slot out) {
  f.a.mov(x86::rax, Value().bits());
  f.set_value(out, Hold::Plain);
}

/// A NaN is left to the builtin, and a tie gives the first.
template <asmjit::InstId operation>
bool lower_extreme(Flow& f, const Node& node) {
  if (!lists_numbers(node)) return false;
  const x86::Xmm first = f.number(node.list[0].slot, x86::xmm1);
  const x86::Xmm second = f.number(node.list[1].slot, x86::xmm0);
  f.a.ucomisd(first, second);
  f.a.jp(f.wrong_guess());
  f.a.movaps(x86::xmm0, second);
  f.a.emit(operation, x86::xmm0, first);
  f.set_number(node.slot(0), x86::xmm0);
  return true;
}

inline bool lower_assertion(Flow& f, const Node& node) {
  if (node.seen_in_list(0).type != Type::Bool) return false;
  f.guard(node.list[0].slot, {Type::Bool});
  f.a.test(Flow::memory(node.list[0].slot), 1);
  f.a.jz(f.wrong_guess());
  set_unit(f, node.slot(0));
  return true;
}

inline bool lower_bits(Flow& f, const Node& node) {
  if (!lists_numbers(node)) return false;
  const x86::Xmm number = f.number(node.list[0].slot, x86::xmm0);
  f.a.ucomisd(number, number);
  f.a.jp(f.wrong_guess());
  f.a.movq(x86::rax, number);
  set_boxed_integer(f, node.slot(0));
  return true;
}

inline bool lower_from_bits(Flow& f, const Node& node) {
  if (!node.list[0].is_raw_int) return false;
  f.a.movq(x86::xmm0, f.integer(node.list[0].slot, x86::rax));
  set_outside_number(f, node.slot(0), x86::xmm0);
  return true;
}

inline bool lower_required_key(Flow& f, const Node& node) {
  if (node.seen_in_list(0).type != Type::Dict || !is_key(node.seen_in_list(1).type)) return false;
  read_key(f, node.slot(0), node.list[0].slot, node.list[1].slot, node.seen_in_list(1).type, IfMissing::Stop);
  return true;
}

/// The test before a `map`, `filter` or `fold`.
inline bool lower_loop_choice(Flow& f, const Node& node) {
  if (node.seen_in_list(0).type != Type::Closure || node.seen_in_list(1).type != Type::Arr) return false;
  f.guard(node.list[0].slot, {Type::Closure});
  f.guard(node.list[1].slot, {Type::Arr});
  f.a.mov(x86::rax, Value::boolean(true).bits());
  f.set_value(node.slot(0), Hold::Plain, {Type::Bool});
  return true;
}

/// `m[i, j]`.
inline bool lower_subscript(Flow& f, const Node& node) {
  if (node.seen_in_list(0).type != Type::Tensor || !lists_numbers(node, 1)) return false;
  load_element(f, node.slot(0), node.list[0].slot, std::span(node.list).subspan(1));
  return true;
}

inline bool lower_subscript_store(Flow& f, const Node& node) {
  if (node.seen_in_list(0).type != Type::Tensor || !lists_numbers(node, 1)) return false;
  f.guard(node.list[1].slot, {Type::Number});
  const x86::Mem element = element_place(f, node.list[0].slot, std::span(node.list).subspan(2), Access::Write);
  f.a.movsd(element, f.number(node.list[1].slot, x86::xmm0));
  set_unit(f, node.slot(0));
  return true;
}

struct InlineBuiltin {
  std::string_view name;
  std::size_t argument_count;
  bool (*lower)(Flow&, const Node&);
};

inline constexpr auto inline_builtins = std::to_array<InlineBuiltin>({
    {"maximum", 2, lower_extreme<Inst::kIdMaxsd>},
    {"minimum", 2, lower_extreme<Inst::kIdMinsd>},
    {"assert", 1, lower_assertion},
    {"assert", 2, lower_assertion},
    {"f64_bits", 1, lower_bits},
    {"f64_from_bits", 1, lower_from_bits},
    {"dict_must", 2, lower_required_key},
    {"__suits_loop", 2, lower_loop_choice},
    {"__subscript", 3, lower_subscript},
    {"__store_subscript", 4, lower_subscript_store},
});

/// Such as `pow(x, y)` and `rand()`, which need no boxes.
inline bool lower_number_call(Flow& f, const Node& node, const Builtin& builtin) {
  const auto with_numbers =
      builtin.is_pure && !node.list.empty() && lists_numbers(node) ? number_form(builtin.name) : nullptr;
  if (with_numbers == nullptr && (builtin.on_nothing == nullptr || !node.list.empty())) return false;
  for (const Source& argument : node.list) f.guard(argument.slot, {Type::Number});
  f.leave_registers(node.live_in);
  std::uint32_t count = 0;
  for (const Source& argument : node.list) f.a.movsd(x86::xmm(count++), Flow::memory(argument.slot));
  f.a.mov(x86::rdi, TWILL_MEMBER(runtime_register, Runtime, machine));
  with_numbers != nullptr ? call_address(f.a, with_numbers) : call_address(f.a, builtin.on_nothing);
  set_outside_number(f, node.slot(0), x86::xmm0);
  return true;
}

/// The arguments go above the frame, and the result comes back in rax.
inline bool lower_general_call(Flow& f, const Node& node, const Builtin& builtin) {
  if (node.list.size() >= builtin_callers.size()) return false;
  const Instance& instance = *node.instance;
  Slot next = instance.end();
  for (const Source& argument : node.list) {
    take_value(f, argument);
    f.a.mov(Flow::memory(next++), x86::rax);
  }
  const SlotSet needed_later = node.live_out & ~node.writes;
  f.own_all(needed_later);
  f.leave_registers(needed_later);
  f.a.mov(x86::rdi, runtime_register);
  f.a.lea(x86::rsi, x86::ptr(base_register, bytes_of_slots(instance.end())));
  f.a.lea(x86::rdx, x86::ptr(frame_register, bytes_of_frames(instance.depth)));
  f.a.mov(x86::rcx, reinterpret_cast<std::uintptr_t>(node.next_pc));
  f.a.mov(x86::r8, reinterpret_cast<std::uintptr_t>(instance.function));
  f.a.mov(x86::r9, reinterpret_cast<std::uintptr_t>(&builtin));
  call_address(f.a, builtin_callers[node.list.size()]);
  f.a.test(x86::edx, x86::edx);
  f.a.jnz(f.exit_for(Flow::Reason::CalleeError));
  f.forget_details();
  f.set_value(node.slot(0), Hold::Owned);
  return true;
}

inline bool lower_builtin_call(Flow& f, const Node& node) {
  const Builtin& builtin = *node.read<const Builtin*>(1);
  const std::size_t count = node.list.size();
  if (node.site->runs == 0 || count < builtin.least_arguments || count > builtin.most_arguments) return false;
  for (const InlineBuiltin& each : inline_builtins) {
    const bool is_it = builtin.is_pure && each.name == builtin.name && each.argument_count == count;
    if (is_it && may_guess(node) && each.lower(f, node)) return true;
  }
  return lower_number_call(f, node, builtin) || lower_general_call(f, node, builtin);
}

}  // namespace twill::jit
