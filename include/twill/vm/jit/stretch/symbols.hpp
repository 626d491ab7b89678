// Runs the definitions in the table of elementwise operations on symbols, which add steps to a program.
//
// So a recording does just the arithmetic that the kernels do, and gives the same bits.
#pragma once

#include <limits>

#include "twill/kernels/elementwise_loops.hpp"
#include "twill/vm/jit/stretch/program.hpp"

namespace twill::jit {

/// A row of a program, or a literal from a definition, which belongs to no program yet.
class Symbol {
 public:
  explicit Symbol(double literal) : literal_(literal) {}
  Symbol(Program& program, Row row) : program_(&program), row_(row), literal_(program.value_of(row)) {}

  Row row_in(Program& program) const { return program_ != nullptr ? row_ : program.constant(*literal_); }

  /// Some operand must be of a program.
  template <class... Operands>
  static Symbol of(Primitive primitive, const Operands&... operands) {
    Program* program = nullptr;
    ((program = operands.program_ != nullptr ? operands.program_ : program), ...);
    return {*program, program->primitive(primitive, {operands.row_in(*program)...})};
  }

  static Symbol select(const Symbol& mask, const Symbol& yes, const Symbol& no) {
    if (mask.literal_) return {*mask.program_, (*mask.literal_ == 0 ? no : yes).row_in(*mask.program_)};
    if (yes.has_no_bits()) return of(Primitive::bit_clear, mask, no);
    return no.has_no_bits() ? of(Primitive::bit_and, mask, yes) : of(Primitive::select, no, yes, mask);
  }

  friend Symbol operator+(const Symbol& a, const Symbol& b) { return of(Primitive::add, a, b); }
  friend Symbol operator-(const Symbol& a, const Symbol& b) { return of(Primitive::subtract, a, b); }
  friend Symbol operator/(const Symbol& a, const Symbol& b) { return of(Primitive::divide, a, b); }
  friend Symbol operator<(const Symbol& a, const Symbol& b) { return of(Primitive::less, a, b); }
  friend Symbol operator<=(const Symbol& a, const Symbol& b) { return of(Primitive::less_equal, a, b); }
  friend Symbol operator>(const Symbol& a, const Symbol& b) { return b < a; }
  friend Symbol operator>=(const Symbol& a, const Symbol& b) { return b <= a; }
  friend Symbol operator||(const Symbol& a, const Symbol& b) { return of(Primitive::bit_or, a, b); }

  // A backward pass starts from a constant, so these two often have nothing to do.

  friend Symbol operator*(const Symbol& a, const Symbol& b) {
    if (a.literal_ == 1.0 && b.program_ != nullptr) return b;
    return b.literal_ == 1.0 && a.program_ != nullptr ? a : of(Primitive::multiply, a, b);
  }

  friend Symbol operator==(const Symbol& a, const Symbol& b) {
    if (a.program_ == nullptr || !a.literal_ || !b.literal_) return of(Primitive::equal, a, b);
    return {*a.program_, a.program_->constant(std::bit_cast<double>(*a.literal_ == *b.literal_ ? ~0ULL : 0ULL))};
  }

 private:
  bool has_no_bits() const { return literal_ && std::bit_cast<std::uint64_t>(*literal_) == 0; }

  Program* program_ = nullptr;
  Row row_;
  std::optional<double> literal_;
};

}  // namespace twill::jit

template <>
struct twill::kernels::Math<twill::jit::Symbol> {
  using Symbol = jit::Symbol;

  static Symbol select(const Symbol& mask, const Symbol& yes, const Symbol& no) {
    return Symbol::select(mask, yes, no);
  }
  static Symbol is_nan(const Symbol& x) { return Symbol::of(jit::Primitive::unequal, x, x); }
  static Symbol sqrt(const Symbol& x) { return Symbol::of(jit::Primitive::sqrt, x); }
  static Symbol floor(const Symbol& x) { return Symbol::of(jit::Primitive::floor, x); }
  static Symbol ceil(const Symbol& x) { return Symbol::of(jit::Primitive::ceil, x); }
  static Symbol trunc(const Symbol& x) { return Symbol::of(jit::Primitive::trunc, x); }

  static Symbol abs(const Symbol& x) {
    return Symbol::of(jit::Primitive::bit_and, x, Symbol(std::bit_cast<double>(INT64_MAX)));
  }

  /// `size` is not negative.
  static Symbol copysign(const Symbol& size, const Symbol& sign) {
    return size || Symbol::of(jit::Primitive::bit_and, sign, Symbol(-0.0));
  }

  template <class Op, class... Operands>
  static Symbol of(const Operands&... operands) {
    return Op::value(operands...);
  }
};

namespace twill::jit {

/// The ways to record one elementwise operation.
struct ElementwiseForms {
  /// Null if it takes more than a few instructions.
  Row (*on_symbols)(Program& program, std::span<const Row> operands);
  double (*on_numbers)(double a, double b, double c);
  int cost;
};

template <class Op, std::size_t... position>
constexpr ElementwiseForms forms_of(std::index_sequence<position...> /*positions*/) {
  ElementwiseForms forms{nullptr,
                         [](double a, double b, double c) -> double {
                           return Op::value(std::array{a, b, c}[position]...);
                         },
                         Op::cost};
  if constexpr (Op::cost < kernels::ops::Elementary::cost) {
    forms.on_symbols = [](Program& program, std::span<const Row> operands) {
      return Op::value(Symbol(program, operands[position])...).row_in(program);
    };
  }
  return forms;
}

inline constexpr auto elementwise_forms =
    kernels::ops::tabulate([]<class Op>(Op) { return forms_of<Op>(std::make_index_sequence<Op::arity>()); });

}  // namespace twill::jit
