// Runs the definitions in the table of elementwise operations on symbols, which add instructions to a program.
//
// So native code does just the arithmetic that the kernels do, and gives the same bits.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "twill/kernels/scalar_math.hpp"

namespace twill::jit {

/// What one vector instruction does. A comparison gives a mask. `bit_clear` takes one first, and `select` last.
enum class Primitive : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  equal,
  unequal,
  less,
  less_equal,
  bit_and,
  bit_or,
  bit_clear,
  sqrt,
  floor,
  ceil,
  trunc,
  select,
};

/// A result of a program, or a literal from a definition, which belongs to no program yet.
///
/// A program makes a `Result` with `constant(number)` or `primitive(which, {operands})`, and may know its `value_of`.
template <class Program, class Result>
class SymbolOf {
 public:
  explicit SymbolOf(double literal) : literal_(literal) {}
  SymbolOf(Program& program, Result result) : program_(&program), result_(result), literal_(program.value_of(result)) {}

  Result result_in(Program& program) const { return program_ != nullptr ? result_ : program.constant(*literal_); }

  /// Some operand must be of a program.
  template <class... Operands>
  static SymbolOf of(Primitive primitive, const Operands&... operands) {
    Program* program = nullptr;
    ((program = operands.program_ != nullptr ? operands.program_ : program), ...);
    return {*program, program->primitive(primitive, {operands.result_in(*program)...})};
  }

  static SymbolOf select(const SymbolOf& mask, const SymbolOf& yes, const SymbolOf& no) {
    if (mask.literal_) return {*mask.program_, (*mask.literal_ == 0 ? no : yes).result_in(*mask.program_)};
    if (yes.has_no_bits()) return of(Primitive::bit_clear, mask, no);
    return no.has_no_bits() ? of(Primitive::bit_and, mask, yes) : of(Primitive::select, no, yes, mask);
  }

  friend SymbolOf operator+(const SymbolOf& a, const SymbolOf& b) { return of(Primitive::add, a, b); }
  friend SymbolOf operator-(const SymbolOf& a, const SymbolOf& b) { return of(Primitive::subtract, a, b); }
  friend SymbolOf operator-(const SymbolOf& a) { return a * SymbolOf(-1); }
  friend SymbolOf operator/(const SymbolOf& a, const SymbolOf& b) { return of(Primitive::divide, a, b); }
  friend SymbolOf operator<(const SymbolOf& a, const SymbolOf& b) { return of(Primitive::less, a, b); }
  friend SymbolOf operator<=(const SymbolOf& a, const SymbolOf& b) { return of(Primitive::less_equal, a, b); }
  friend SymbolOf operator>(const SymbolOf& a, const SymbolOf& b) { return b < a; }
  friend SymbolOf operator>=(const SymbolOf& a, const SymbolOf& b) { return b <= a; }
  friend SymbolOf operator||(const SymbolOf& a, const SymbolOf& b) { return of(Primitive::bit_or, a, b); }

  // A backward pass starts from a constant, so these two often have nothing to do.

  friend SymbolOf operator*(const SymbolOf& a, const SymbolOf& b) {
    if (a.literal_ == 1.0 && b.program_ != nullptr) return b;
    return b.literal_ == 1.0 && a.program_ != nullptr ? a : of(Primitive::multiply, a, b);
  }

  friend SymbolOf operator==(const SymbolOf& a, const SymbolOf& b) {
    if (a.program_ == nullptr || !a.literal_ || !b.literal_) return of(Primitive::equal, a, b);
    return {*a.program_, a.program_->constant(std::bit_cast<double>(*a.literal_ == *b.literal_ ? ~0ULL : 0ULL))};
  }

 private:
  bool has_no_bits() const { return literal_ && std::bit_cast<std::uint64_t>(*literal_) == 0; }

  Program* program_ = nullptr;
  Result result_{};
  std::optional<double> literal_;
};

}  // namespace twill::jit

template <class Program, class Result>
struct twill::kernels::Math<twill::jit::SymbolOf<Program, Result>> {
  using Symbol = jit::SymbolOf<Program, Result>;

  static Symbol select(const Symbol& mask, const Symbol& yes, const Symbol& no) {
    return Symbol::select(mask, yes, no);
  }
  static Symbol is_nan(const Symbol& x) { return Symbol::of(jit::Primitive::unequal, x, x); }
  static Symbol sqrt(const Symbol& x) { return Symbol::of(jit::Primitive::sqrt, x); }
  static Symbol floor(const Symbol& x) { return Symbol::of(jit::Primitive::floor, x); }
  static Symbol ceil(const Symbol& x) { return Symbol::of(jit::Primitive::ceil, x); }
  static Symbol trunc(const Symbol& x) { return Symbol::of(jit::Primitive::trunc, x); }
  static Symbol abs(const Symbol& x) { return Symbol::of(jit::Primitive::bit_clear, Symbol(-0.0), x); }

  /// `size` is not negative.
  static Symbol copysign(const Symbol& size, const Symbol& sign) {
    return size || Symbol::of(jit::Primitive::bit_and, sign, Symbol(-0.0));
  }

  template <class Op, class... Operands>
  static Symbol of(const Operands&... operands) {
    return Op::value(operands...);
  }
};
