// Code as the interpreter runs it.
//
// An instruction is the address of its handler and then its operands, with everything looked up in advance: registers
// are byte offsets in the frame, labels are distances, and names are pointers. Decoding gives each handler plain C++
// arguments, so that one handler serves every row that differs only in the kinds of its operands.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "twill/module/opcodes.hpp"
#include "twill/value/record.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/unit.hpp"

namespace twill::vm {

inline constexpr std::size_t handler_words = 2;

// The low bits of a register's offset are free.
inline constexpr Word take_flag = 1;     ///< its reference moves
inline constexpr Word counted_flag = 1;  ///< of a Result: it is a V register
inline constexpr Word box_flag = 2;      ///< in a list of Values: it is an I register

/// The address of each opcode's handler.
TWILL_DECL const void* const* handler_addresses();

template <class T>
TWILL_INLINE T read(const Word* words) {
  T result;
  std::memcpy(&result, words, sizeof result);
  return result;
}

/// The words of an operand, not counting the items of a list, which always comes last.
constexpr std::size_t linked_words(Operand kind) {
  switch (kind) {
    case Operand::Field: return 4;
    case Operand::Global: return 3;
    case Operand::Result:
    case Operand::IntK:
    case Operand::FloatK:
    case Operand::Constant:
    case Operand::Builtin:
    case Operand::Callee:
    case Operand::Code:
    case Operand::Layout:
    case Operand::Arguments:
    case Operand::Cases: return 2;
    default: return 1;
  }
}

/// How far from the start of an instruction its operand `index` is. With `operand_count`, its length less any list.
constexpr std::size_t linked_offset(Op op, std::size_t index) {
  std::size_t offset = handler_words;
  for (std::size_t earlier = 0; earlier < index; ++earlier) offset += linked_words(info(op).operands[earlier]);
  return offset;
}

template <class T>
TWILL_INLINE T& slot_at(Value* base, Word offset) {
  return *reinterpret_cast<T*>(reinterpret_cast<char*>(base) + offset);
}

/// The interpreter's own variables. Handlers are inlined, so these live in machine registers.
struct Context {
  Machine& machine;
  Value* base;
  const Word* pc;               ///< the running instruction
  std::ptrdiff_t distance = 0;  ///< from there to the next one to run

  TWILL_INLINE const Word* next() const { return pc + distance; }
  TWILL_INLINE void go_to(const Word* instruction) {
    pc = instruction;
    distance = 0;
  }

  TWILL_INLINE Frame& frame() const { return *machine.stack.top; }
  TWILL_INLINE Mode mode() const { return machine.mode(); }

  /// Needed before anything that may run twill code, whose errors show this call.
  TWILL_INLINE void save_position() const { frame().pc = next(); }
};

/// A B register.
struct BoolSlot {
  BoolSlot& operator=(bool b) {
    bits = Value::immediate(Kind::Bool) | static_cast<std::uint64_t>(b);
    return *this;
  }
  std::uint64_t bits;
};

/// A register whose reference the handler may keep.
struct Taken {
  TWILL_INLINE const Value& get() const { return slot_at<Value>(base, operand & ~take_flag); }

  TWILL_INLINE Value take() const {
    if ((operand & take_flag) != 0) return std::move(slot_at<Value>(base, operand - take_flag));
    return slot_at<Value>(base, operand);
  }

  Value* base;
  Word operand;
};

struct Values {
  std::size_t size() const { return words[0]; }

  TWILL_INLINE Value take(std::size_t index) const {
    const Word operand = words[1 + index];
    if ((operand & box_flag) != 0) return Value::integer(slot_at<std::int64_t>(base, operand - box_flag));
    return Taken{base, operand}.take();
  }

  Value* base;
  const Word* words;
};

/// Sorted as the callee's frame is: those for V parameters, then the raw ones.
struct Arguments {
  std::size_t counted() const { return words[0]; }
  std::size_t raw() const { return words[1]; }
  const Word* operands() const { return words + 2; }

  const Word* words;
};

/// A target for each case id from the lowest on; 0 where there is none.
struct Cases {
  std::size_t size() const { return words[0]; }
  Word lowest() const { return words[1]; }
  std::int32_t distance(std::size_t index) const { return static_cast<std::int32_t>(words[2 + index]); }

  const Word* words;
};

/// In words, from the start of the instruction.
struct Target {
  std::int32_t distance;
};

struct ResultSlot {
  Word operand;
  Word frame_slots;  ///< the caller's, which would otherwise take three loads in a row to find
};

/// The layout that this instruction last met, and the field's slot in it.
struct FieldCache {
  Layout* layout() const { return read<Layout*>(words); }
  std::size_t slot() const { return words[2]; }
  Word name() const { return words[3]; }

  const Word* words;
};

struct GlobalRef {
  Value& variable() const { return *read<Value*>(words); }
  Word name() const { return words[2]; }

  const Word* words;
};

template <Operand kind>
TWILL_INLINE decltype(auto) decode(const Context& c, const Word* words) {
  using enum Operand;
  if constexpr (kind == ValueOut || kind == ValueIn) {
    return slot_at<Value>(c.base, *words);
  } else if constexpr (kind == IntOut || kind == IntBoth) {
    return slot_at<std::int64_t>(c.base, *words);
  } else if constexpr (kind == IntIn) {
    return std::int64_t{slot_at<std::int64_t>(c.base, *words)};
  } else if constexpr (kind == FloatOut || kind == FloatBoth) {
    return slot_at<double>(c.base, *words);
  } else if constexpr (kind == FloatIn) {
    return double{slot_at<double>(c.base, *words)};
  } else if constexpr (kind == BoolOut) {
    return slot_at<BoolSlot>(c.base, *words);
  } else if constexpr (kind == BoolIn) {
    return slot_at<Value>(c.base, *words).as_bool();
  } else if constexpr (kind == Taken) {
    return vm::Taken{c.base, *words};
  } else if constexpr (kind == Result) {
    return ResultSlot{words[0], words[1]};
  } else if constexpr (kind == IntK) {
    return read<std::int64_t>(words);
  } else if constexpr (kind == FloatK) {
    return read<double>(words);
  } else if constexpr (kind == Small) {
    return std::int64_t{read<std::int32_t>(words)};
  } else if constexpr (kind == Sense) {
    return read<bool>(words);
  } else if constexpr (kind == Target) {
    return vm::Target{read<std::int32_t>(words)};
  } else if constexpr (kind == Constant) {
    return *read<const Value*>(words);
  } else if constexpr (kind == String) {
    return c.frame().function->unit->string(*words);
  } else if constexpr (kind == Field) {
    return FieldCache{words};
  } else if constexpr (kind == Case) {
    return static_cast<CaseId>(*words);
  } else if constexpr (kind == Builtin) {
    return *read<const twill::Builtin*>(words);
  } else if constexpr (kind == Global) {
    return GlobalRef{words};
  } else if constexpr (kind == Callee || kind == Code) {
    return *read<Function*>(words);
  } else if constexpr (kind == Layout) {
    return *read<twill::Layout*>(words);
  } else if constexpr (kind == Capture) {
    return c.base->as<Closure>().captures()[*words];
  } else if constexpr (kind == Conversion) {
    return static_cast<twill::Conversion>(*words);
  } else if constexpr (kind == Operator) {
    return static_cast<twill::Operator>(*words);
  } else if constexpr (kind == Values) {
    return vm::Values{c.base, words};
  } else if constexpr (kind == Arguments) {
    return vm::Arguments{words};
  } else {
    static_assert(kind == Cases);
    return vm::Cases{words};
  }
}

/// The length of the instruction at `pc`, in words.
template <Op op>
TWILL_INLINE std::size_t linked_length(const Word* pc) {
  constexpr std::size_t count = info(op).operand_count;
  constexpr std::size_t fixed = linked_offset(op, count);
  if constexpr (count > 0) {
    constexpr Operand last = info(op).operands[count - 1];
    constexpr std::size_t list = linked_offset(op, count - 1);
    if constexpr (last == Operand::Values || last == Operand::Cases) return fixed + pc[list];
    if constexpr (last == Operand::Arguments) return fixed + pc[list] + pc[list + 1];
  }
  return fixed;
}

}  // namespace twill::vm
