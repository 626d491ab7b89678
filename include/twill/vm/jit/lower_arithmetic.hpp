// Arithmetic and comparisons. A dynamic operator that has only met numbers is the float instruction behind guards.
#pragma once

#include <bit>
#include <cmath>

#include "twill/vm/jit/lower_values.hpp"

namespace twill::jit {

namespace Inst = x86::Inst;

constexpr bool fits_immediate(std::int64_t n) { return n == static_cast<std::int32_t>(n); }

/// An integer operand as a register or, if `allows_immediate`, a small constant.
inline asmjit::Operand int_operand(Flow& f, const Node& node, std::size_t index, const x86::Gp& scratch,
                                   bool allows_immediate = true) {
  if (node.kind(index) != Operand::IntK) return f.integer(node.slot(index), scratch);
  const auto n = node.read<std::int64_t>(index);
  if (allows_immediate && fits_immediate(n)) return asmjit::Imm(n);
  f.a.mov(scratch, n);
  return scratch;
}

inline void lower_int_operation(Flow& f, const Node& node, asmjit::InstId operation) {
  asmjit::Operand left = int_operand(f, node, 1, x86::rax);
  asmjit::Operand right = int_operand(f, node, 2, x86::rcx);
  x86::Gp out = f.general_for(node.slot(0));
  if (right == out && operation != Inst::kIdSub) std::swap(left, right);
  if (right == out) out = x86::rax;

  if (operation == Inst::kIdImul && right.isImm()) {
    f.a.emit(operation, out, left, right);
  } else if (operation == Inst::kIdAdd && right.isImm() && left != out) {
    f.a.lea(out, x86::ptr(left.as<x86::Gp>(), right.as<asmjit::Imm>().valueAs<std::int32_t>()));
  } else {
    if (left != out) f.a.emit(Inst::kIdMov, out, left);
    f.a.emit(operation, out, right);
  }
  f.set_integer(node.slot(0), out);
}

inline void lower_shift(Flow& f, const Node& node, asmjit::InstId operation) {
  asmjit::Operand count = x86::cl;
  if (node.kind(2) == Operand::IntK) {
    count = asmjit::Imm(node.read<std::int64_t>(2) & 63);
  } else {
    f.load_bits(x86::rcx, node.slot(2));
  }
  const x86::Gp value = f.integer(node.slot(1), x86::rax);
  const x86::Gp out = f.general_for(node.slot(0));
  if (value != out) f.a.mov(out, value);
  f.a.emit(operation, out, count);
  f.set_integer(node.slot(0), out);
}

/// Leaves the quotient or the remainder in rdx, by Granlund and Montgomery's multiplication. The divisor is above 1.
inline void divide_by_constant(Flow& f, const x86::Gp& dividend, std::int64_t divisor, bool wants_remainder) {
  __extension__ using Wide = unsigned __int128;
  const int bits = std::bit_width(static_cast<std::uint64_t>(divisor) - 1);
  f.a.mov(x86::rax, static_cast<std::uint64_t>((Wide{1} << (63 + bits)) / static_cast<Wide>(divisor) + 1));
  f.a.imul(x86::rdx, x86::rax, dividend);
  f.a.add(x86::rdx, dividend);
  f.a.sar(x86::rdx, bits - 1);
  f.a.mov(x86::rax, dividend);
  f.a.shr(x86::rax, 63);
  f.a.add(x86::rdx, x86::rax);
  if (!wants_remainder) return;
  f.a.mov(x86::rax, -divisor);
  f.a.imul(x86::rdx, x86::rax);
  f.a.add(x86::rdx, dividend);
}

/// Likewise. A shift rounds down, so a negative dividend is first moved up.
inline void divide_by_power_of_two(Flow& f, const x86::Gp& dividend, std::int64_t divisor, bool wants_remainder) {
  const int bits = std::countr_zero(static_cast<std::uint64_t>(divisor));
  f.a.mov(x86::rax, dividend);
  if (bits > 1) f.a.sar(x86::rax, 63);
  f.a.shr(x86::rax, 64 - bits);
  f.a.lea(x86::rdx, x86::ptr(dividend, x86::rax));
  if (wants_remainder) {
    f.a.and_(x86::rdx, divisor - 1);
    f.a.sub(x86::rdx, x86::rax);
  } else {
    f.a.sar(x86::rdx, bits);
  }
}

inline bool lower_constant_division(Flow& f, const Node& node, bool wants_remainder) {
  const auto divisor = node.read<std::int64_t>(2);
  if (divisor < 2) return false;
  const x86::Gp dividend = f.integer(node.slot(1), x86::rcx);
  if (std::has_single_bit(static_cast<std::uint64_t>(divisor)) && fits_immediate(divisor - 1)) {
    divide_by_power_of_two(f, dividend, divisor, wants_remainder);
  } else {
    divide_by_constant(f, dividend, divisor, wants_remainder);
  }
  f.set_integer(node.slot(0), x86::rdx);
  return true;
}

inline bool lower_division(Flow& f, const Node& node, bool wants_remainder) {
  if (!may_guess(node)) return false;
  const x86::Gp divisor = f.integer(node.slot(2), x86::rcx);
  f.a.lea(x86::rax, x86::ptr(divisor, 1));
  f.a.cmp(x86::rax, 1);
  f.a.jbe(f.wrong_guess());
  f.load_bits(x86::rax, node.slot(1));
  f.a.cqo();
  f.a.idiv(x86::rdx, x86::rax, divisor);
  f.set_integer(node.slot(0), wants_remainder ? x86::rdx : x86::rax);
  return true;
}

/// Whether the operands from `first` to `last` are numbers, or have only been seen to be. If so they are guarded.
inline bool guard_numbers(Flow& f, const Node& node, std::size_t first, std::size_t last) {
  const auto is_dynamic = [&](std::size_t index) {
    return node.kind(index) == Operand::Taken || node.kind(index) == Operand::ValueIn;
  };
  for (std::size_t index = first; index <= last; ++index) {
    if (is_dynamic(index) && expected(f, node, index).type != Type::Number) return false;
  }
  for (std::size_t index = first; index <= last; ++index) {
    if (is_dynamic(index)) f.guard(node.slot(index), {Type::Number});
  }
  return true;
}

/// Whether the registers of a list operand, from `first` on, have only been seen to hold numbers.
inline bool lists_numbers(const Node& node, std::size_t first = 0) {
  for (std::size_t index = first; index < node.list.size(); ++index) {
    if (node.seen_in_list(index).type != Type::Number) return false;
  }
  return may_guess(node);
}

inline x86::Xmm float_operand(Flow& f, const Node& node, std::size_t index, const x86::Xmm& scratch) {
  if (node.kind(index) != Operand::FloatK) return f.number(node.slot(index), scratch);
  load_double(f, scratch, node.read<std::uint64_t>(index));
  return scratch;
}

/// An operation on two numbers in SSE's form, which overwrites the left one, and in AVX's.
struct FloatOperation {
  asmjit::InstId two_operands;
  asmjit::InstId three_operands;
};

inline constexpr FloatOperation addition{Inst::kIdAddsd, Inst::kIdVaddsd};
inline constexpr FloatOperation subtraction{Inst::kIdSubsd, Inst::kIdVsubsd};
inline constexpr FloatOperation multiplication{Inst::kIdMulsd, Inst::kIdVmulsd};
inline constexpr FloatOperation division{Inst::kIdDivsd, Inst::kIdVdivsd};

/// Gives the register with the result: `out`, or xmm0 if the right operand is there. Only one of them may be xmm0.
inline x86::Xmm combine(Flow& f, FloatOperation operation, x86::Xmm out, x86::Xmm left, const asmjit::Operand& right) {
  if (processor().hasAVX()) {
    f.a.emit(operation.three_operands, out, left, right);
    return out;
  }
  if (right == out && left != out) out = x86::xmm0;
  if (left != out) f.a.movaps(out, left);
  f.a.emit(operation.two_operands, out, right);
  return out;
}

/// Dividing by such a number gives the same bits as multiplying by its inverse, which is four times as quick.
inline bool has_exact_inverse(double x) {
  int exponent = 0;
  return std::abs(std::frexp(x, &exponent)) == 0.5 && std::isnormal(x) && std::isnormal(1 / x);
}

inline bool lower_float_operation(Flow& f, const Node& node, FloatOperation operation) {
  if (!guard_numbers(f, node, 1, 2)) return false;

  // Only the right operand can be read from memory.
  const std::size_t second = node.op() == Op::KAdd || node.op() == Op::KMul ? 1 : 2;
  const x86::Xmm left = float_operand(f, node, 3 - second, x86::xmm0);
  asmjit::Operand right;
  if (node.kind(second) != Operand::FloatK) {
    right = f.number(node.slot(second), x86::xmm1);
  } else if (operation.two_operands == division.two_operands && has_exact_inverse(node.read<double>(second))) {
    operation = multiplication;
    right = f.constant(std::bit_cast<std::uint64_t>(1 / node.read<double>(second)));
  } else {
    right = f.constant(node.read<std::uint64_t>(second));
  }
  f.set_number(node.slot(0), combine(f, operation, f.float_for(node.slot(0)), left, right));
  return true;
}

inline void lower_multiply_add(Flow& f, const Node& node) {
  const x86::Xmm left = f.number(node.slot(1), x86::xmm0);
  combine(f, multiplication, x86::xmm0, left, f.number(node.slot(2), x86::xmm1));
  const x86::Xmm addend = f.number(node.slot(3), x86::xmm1);
  f.set_number(node.slot(0), combine(f, addition, f.float_for(node.slot(0)), x86::xmm0, addend));
}

inline bool can_round() { return processor().hasSSE4_1(); }

inline bool lower_float_remainder(Flow& f, const Node& node) {
  if (!can_round() || !guard_numbers(f, node, 1, 2)) return false;
  const x86::Xmm divisor = f.number(node.slot(2), x86::xmm1);
  combine(f, division, x86::xmm0, f.number(node.slot(1), x86::xmm0), divisor);
  f.a.roundsd(x86::xmm0, x86::xmm0, round_down);
  f.a.mulsd(x86::xmm0, divisor);
  f.set_number(node.slot(0), combine(f, subtraction, x86::xmm1, f.number(node.slot(1), x86::xmm1), x86::xmm0));
  return true;
}

/// Assembles `operation(register)` on a copy of the operand.
template <class Operation>
bool lower_in_place(Flow& f, const Node& node, std::size_t index, Operation operation) {
  if (!guard_numbers(f, node, index, index)) return false;
  const x86::Xmm operand = f.number(node.slot(index), x86::xmm0);
  const x86::Xmm out = f.float_for(node.slot(0));
  if (operand != out) f.a.movaps(out, operand);
  operation(out);
  f.set_number(node.slot(0), out);
  return true;
}

inline bool lower_sign_change(Flow& f, const Node& node, std::size_t index, asmjit::InstId operation,
                              std::uint64_t mask) {
  return lower_in_place(f, node, index, [&](const x86::Xmm& x) {
    load_double(f, x86::xmm1, mask);
    f.a.emit(operation, x, x86::xmm1);
  });
}

inline bool lower_square_root(Flow& f, const Node& node, std::size_t index) {
  return lower_in_place(f, node, index, [&](const x86::Xmm& x) { f.a.sqrtsd(x, x); });
}

/// A NaN from outside may have a payload, which could pass for a tag.
inline void set_outside_number(Flow& f, Slot out, const x86::Xmm& number) {
  const Label is_clean = f.a.newLabel();
  f.a.ucomisd(number, number);
  f.a.jp(f.out_of_line([&f, number, is_clean] {
    load_double(f, number, Value::number(NAN).bits());
    f.a.jmp(is_clean);
  }));
  f.a.bind(is_clean);
  f.set_number(out, number);
}

/// Calls a C++ function of the numbers from operand `first` on.
template <class Function>
bool lower_float_call(Flow& f, const Node& node, std::size_t first, Function* function) {
  const std::size_t last = info(node.op()).operand_count - 1U;
  if (!guard_numbers(f, node, first, last)) return false;
  for (std::size_t index = first; index <= last; ++index) {
    const x86::Xmm argument = x86::xmm(static_cast<std::uint32_t>(index - first));
    if (const x86::Xmm value = f.number(node.slot(index), argument); value != argument) f.a.movaps(argument, value);
  }
  f.leave_registers(f.live & ~node.writes);
  call_address(f.a, function);
  set_outside_number(f, node.slot(0), x86::xmm0);
  return true;
}

inline bool lower_math(Flow& f, const Node& node) {
  const Builtin& builtin = *node.read<const Builtin*>(1);
  const std::string_view name = builtin.name.substr(builtin.name.starts_with("f64_") ? 4 : 0);
  if (name == "sqrt") return lower_square_root(f, node, 2);
  if (name == "abs") return lower_sign_change(f, node, 2, Inst::kIdAndps, INT64_MAX);
  if (name == "square") return lower_in_place(f, node, 2, [&](const x86::Xmm& x) { f.a.mulsd(x, x); });
  const int rounding = name == "floor"                    ? round_down
                       : name == "ceil"                   ? round_up
                       : name == "int" || name == "trunc" ? round_to_zero
                                                          : 0;
  if (rounding != 0 && can_round()) {
    return lower_in_place(f, node, 2, [&](const x86::Xmm& x) { f.a.roundsd(x, x, rounding); });
  }
  return lower_float_call(f, node, 2, builtin.on_number);
}

inline bool lower_quotient(Flow& f, const Node& node, std::size_t first) {
  if (!may_guess(node) || !can_round() || !guard_numbers(f, node, first, first + 1)) return false;
  const x86::Xmm divisor = f.number(node.slot(first + 1), x86::xmm1);
  f.a.ucomisd(divisor, f.constant(0));
  f.a.je(f.wrong_guess());
  combine(f, division, x86::xmm0, f.number(node.slot(first), x86::xmm0), divisor);
  f.a.roundsd(x86::xmm0, x86::xmm0, round_to_zero);
  f.set_number(node.slot(0), x86::xmm0);
  return true;
}

inline bool lower_ordering(Flow& f, const Node& node, Operator op) {
  if (!guard_numbers(f, node, 2, 3)) return false;
  const std::size_t greater = op == Operator::Greater || op == Operator::GreaterEqual ? 2 : 3;
  const x86::Xmm left = f.number(node.slot(greater), x86::xmm0);
  f.a.ucomisd(left, f.number(node.slot(5 - greater), x86::xmm1));
  f.a.mov(x86::rax, false_bits);
  op == Operator::Less || op == Operator::Greater ? f.a.seta(x86::al) : f.a.setae(x86::al);
  f.set_value(node.slot(0), Hold::Plain, {Type::Bool});
  return true;
}

inline bool lower_operator(Flow& f, const Node& node) {
  const auto op = node.read<Operator>(1);
  if (op == Operator::Power) return lower_float_call(f, node, 2, float_math::power);
  if (op == Operator::Quotient) return lower_quotient(f, node, 2);
  return is_ordering(op) && lower_ordering(f, node, op);
}

/// Leaves the number toward zero in a register. NaN and what is out of range give the lowest integer, and a side exit.
inline void truncate_number(Flow& f, const x86::Gp& into, Slot slot) {
  f.a.cvttsd2si(x86::rax, f.number(slot, x86::xmm0));
  f.a.cmp(x86::rax, 1);
  f.a.jo(f.wrong_guess());
  if (into != x86::rax) f.a.mov(into, x86::rax);
}

inline bool lower_truncation(Flow& f, const Node& node) {
  if (!may_guess(node) || !guard_numbers(f, node, 1, 1)) return false;
  truncate_number(f, x86::rax, node.slot(1));
  f.set_integer(node.slot(0), x86::rax);
  return true;
}

inline void set_number_from(Flow& f, Slot out, const x86::Gp& integer) {
  f.a.xorps(f.float_for(out), f.float_for(out));
  f.a.cvtsi2sd(f.float_for(out), integer);
  f.set_number(out, f.float_for(out));
}

}  // namespace twill::jit
