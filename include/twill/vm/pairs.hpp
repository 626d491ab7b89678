// Pairs of opcodes that the interpreter runs with one dispatch, which costs more than most handlers do.
//
// The linker gives the first instruction of such a pair the pair's handler, and changes nothing else: the second can
// still be jumped to. Any of the commonest instructions of a kind pairs with any other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "twill/module/opcodes.hpp"

namespace twill::vm {

// clang-format off
#define TWILL_AFTER_INT(PAIR, first) \
  PAIR(first, AddInt) PAIR(first, AddIntK) PAIR(first, MulIntK) PAIR(first, RemIntK) PAIR(first, AndIntK) \
  PAIR(first, XorInt) PAIR(first, GetItemInt) PAIR(first, GetByte) PAIR(first, SetItemInt) PAIR(first, Jump) \
  PAIR(first, IfLessInt) PAIR(first, IfLessEqInt) PAIR(first, IfLessIntK) PAIR(first, IfKLessInt) \
  PAIR(first, IfUnequalInt) PAIR(first, IfUnequalIntK) PAIR(first, IfBelowLength) PAIR(first, NextInt) \
  PAIR(first, Call) PAIR(first, ReturnInt)

#define TWILL_AFTER_FLOAT(PAIR, first) \
  PAIR(first, AddFloat) PAIR(first, AddFloatK) PAIR(first, SubFloat) PAIR(first, MulFloat) PAIR(first, MulAddFloat) \
  PAIR(first, DivFloat) PAIR(first, SqrtFloat) PAIR(first, GetFieldFloat) PAIR(first, SetFieldFloat) \
  PAIR(first, GetItemFloat) PAIR(first, SetItemFloat)

#define TWILL_AFTER_VALUE(PAIR, first) \
  PAIR(first, Add) PAIR(first, KAdd) PAIR(first, Sub) PAIR(first, Mul) PAIR(first, Div) PAIR(first, KDiv) \
  PAIR(first, GetField) PAIR(first, Index) PAIR(first, NextFloat) PAIR(first, CallValue) PAIR(first, Return)

// GCC takes time quadratic in the handlers, and the more so in a large unit. Header-only, pairs would add a tenth to the
// time for compiling, for a twentieth of the interpreter's speed.
#ifndef TWILL_COMPILED
#define TWILL_PAIRS(PAIR)
#else
#define TWILL_PAIRS(PAIR) \
  TWILL_AFTER_INT(PAIR, AddInt) TWILL_AFTER_INT(PAIR, AddIntK) TWILL_AFTER_INT(PAIR, MulInt) \
  TWILL_AFTER_INT(PAIR, MulIntK) TWILL_AFTER_INT(PAIR, RemIntK) TWILL_AFTER_INT(PAIR, ShrIntK) \
  TWILL_AFTER_INT(PAIR, MoveInt) TWILL_AFTER_INT(PAIR, LoadInt) TWILL_AFTER_INT(PAIR, GetItemInt) \
  TWILL_AFTER_INT(PAIR, GetByte) TWILL_AFTER_INT(PAIR, GetFieldInt) TWILL_AFTER_INT(PAIR, SetItemInt) \
  TWILL_AFTER_FLOAT(PAIR, AddFloat) TWILL_AFTER_FLOAT(PAIR, SubFloat) TWILL_AFTER_FLOAT(PAIR, MulFloat) \
  TWILL_AFTER_FLOAT(PAIR, MulAddFloat) TWILL_AFTER_FLOAT(PAIR, DivFloat) TWILL_AFTER_FLOAT(PAIR, GetFieldFloat) \
  TWILL_AFTER_FLOAT(PAIR, GetItemFloat) \
  TWILL_AFTER_VALUE(PAIR, Add) TWILL_AFTER_VALUE(PAIR, Mul) TWILL_AFTER_VALUE(PAIR, GetField) \
  TWILL_AFTER_VALUE(PAIR, GetCapture) \
  PAIR(LoadBool, PushBool) PAIR(LoadBool, SetItemBool) PAIR(LoadBool, Jump) PAIR(GetItemBool, IfTrue) \
  PAIR(GetFieldBool, IfTrue) PAIR(Length, IfLessEqInt) PAIR(Payload, GetField) PAIR(GetField, Call) \
  PAIR(GetField, GetItemInt) PAIR(GetField, IfEqualK) PAIR(GetField, Switch) PAIR(Load, Return) \
  PAIR(AddFloatK, NextInt)
#endif
// clang-format on

/// For each two opcodes, the position of their handler among the addresses, or 0.
inline constexpr auto pair_handlers = [] {
  std::array<std::array<std::uint16_t, opcode_table.size()>, opcode_table.size()> table{};
  [[maybe_unused]] std::uint16_t next = opcode_table.size();
#define TWILL_ENTER(first, second) table[static_cast<Word>(Op::first)][static_cast<Word>(Op::second)] = next++;
  TWILL_PAIRS(TWILL_ENTER)
#undef TWILL_ENTER
  return table;
}();

}  // namespace twill::vm
