// Reading and writing the keys of a Dict, which call its own code with no handler in between.
#pragma once

#include "twill/vm/jit/lower_containers.hpp"

namespace twill::jit {

constexpr bool is_key(Type type) { return type == Type::Str || type == Type::SmallInt; }

enum class IfMissing : bool { GiveAbsent, Stop };

inline void read_key(Flow& f, Slot out, Slot dict, Slot key, Type key_type, IfMissing if_missing) {
  f.guard(dict, {Type::Dict});
  f.guard(key, {key_type});
  f.load_address(x86::rcx, dict);
  f.a.lea(x86::rdx, f.stored(key));
  f.call_preserving(look_up);
  if (if_missing == IfMissing::Stop) {
    f.a.mov(x86::rcx, Value::absent().bits());
    f.a.cmp(x86::rax, x86::rcx);
    f.a.je(f.wrong_guess());
  }
  f.set_value(out, Hold::Borrowed);
}

/// `FindKey` or `Index`.
inline bool lower_find_key(Flow& f, const Node& node) {
  const Type key = expected(f, node, 2).type;
  const IfMissing if_missing = node.op() == Op::Index ? IfMissing::Stop : IfMissing::GiveAbsent;
  if (expected(f, node, 1).type != Type::Dict || !is_key(key)) return false;
  if (if_missing == IfMissing::Stop && !may_guess(node)) return false;
  read_key(f, node.slot(0), node.slot(1), node.slot(2), key, if_missing);
  return true;
}

/// `SetKey` or `Store`. The value that it replaces may be freed.
inline bool lower_set_key(Flow& f, const Node& node) {
  const Type key = expected(f, node, 1).type;
  if (expected(f, node, 0).type != Type::Dict || !is_key(key)) return false;
  f.guard(node.slot(0), {Type::Dict});
  f.guard(node.slot(1), {key});
  f.own_all(node.live_in);
  const Slot above = node.instance->end();
  for (const Slot operand : {1U, 2U}) {
    f.load_bits(x86::rax, node.slot(operand));
    f.a.mov(Flow::memory(above + operand - 1), x86::rax);
  }
  f.load_address(x86::rcx, node.slot(0));
  f.a.lea(x86::rdx, Flow::memory(above));
  call_fallible(f, store_entry);
  if (node.source(2).is_taken) {
    f.own_all(node.live_out);
    f.release(node.slot(2));
  }
  return true;
}

}  // namespace twill::jit
