// A chain as a straight list of vector instructions, each of which is computed once.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "twill/kernels/chain.hpp"
#include "twill/kernels/native/symbols.hpp"

namespace twill::jit {

class ChainProgram {
 public:
  enum class Kind : std::uint8_t { literal, load, store, primitive };

  /// How often a value changes.
  enum class Pace : std::uint8_t { never, per_row, per_element };

  struct Instruction {
    bool operator==(const Instruction&) const = default;

    Kind kind;
    Pace pace;
    std::uint64_t detail;                 // A literal's bits, a port, or a primitive.
    std::vector<std::size_t> operands{};  // Earlier instructions.
    bool moves_integers = false;
    bool is_never_nan = false;
  };

  explicit ChainProgram(std::span<const kernels::Link> links) {
    std::uint64_t next_output = 0;
    for (const Link& link : links) next_output += is_input(link) + link.is_spaced;
    std::vector<Symbol> symbols;
    for (const Link& link : links) {
      symbols.push_back(is_input(link) ? load(link) : follow(link, symbols));
      if (!link.is_output) continue;
      add({Kind::store,
           Pace::per_element,
           next_output++,
           {symbols.back().result_in(*this)},
           link.kind == Link::Kind::to_integers});
    }
  }

  /// The ports of the inputs that have gaps.
  std::span<const std::uint64_t> spaced_ports() const { return spaced_ports_; }
  std::span<const Instruction> instructions() const { return instructions_; }

  std::size_t constant(double number) {
    return add({Kind::literal, Pace::never, std::bit_cast<std::uint64_t>(number)});
  }
  static std::optional<double> value_of(std::size_t /*instruction*/) { return std::nullopt; }

  std::size_t primitive(Primitive which, std::vector<std::size_t> operands) {
    // Tests for NaN are a large part of the work on integers, and can never succeed.
    if (which == Primitive::unequal && operands[0] == operands[1] && instructions_[operands[0]].is_never_nan)
      return constant(0);
    if (which == Primitive::bit_or && is_zero(operands[1])) return operands[0];
    if (which == Primitive::bit_clear && is_zero(operands[0])) return operands[1];

    Pace pace = Pace::never;
    for (const std::size_t operand : operands) pace = std::max(pace, instructions_[operand].pace);
    return add({Kind::primitive, pace, static_cast<std::uint64_t>(which), std::move(operands)});
  }

 private:
  using Link = kernels::Link;
  using Symbol = SymbolOf<ChainProgram, std::size_t>;
  using Rule = Symbol (*)(const std::array<Symbol, 3>& operands);

  template <class Op>
  static constexpr Rule rule_of() {
    if constexpr (!kernels::is_cheap(Op::cost)) {
      return nullptr;
    } else {
      return [](const std::array<Symbol, 3>& x) {
        if constexpr (Op::arity == 1) return Op::value(x[0]);
        if constexpr (Op::arity == 2) return Op::value(x[0], x[1]);
        if constexpr (Op::arity == 3) return Op::value(x[0], x[1], x[2]);
      };
    }
  }

  static bool is_input(const Link& link) { return link.kind <= Link::Kind::scalar; }

  bool is_zero(std::size_t value) const {
    return instructions_[value].kind == Kind::literal && instructions_[value].detail == 0;
  }

  bool gives_no_nan(const Instruction& made) const {
    if (made.kind == Kind::literal) return !std::isnan(std::bit_cast<double>(made.detail));
    if (made.kind != Kind::primitive) return made.moves_integers;
    const auto operand = [&](std::size_t index) -> const Instruction& { return instructions_[made.operands[index]]; };
    switch (static_cast<Primitive>(made.detail)) {
      case Primitive::add:
      case Primitive::subtract:
      case Primitive::multiply: return operand(0).moves_integers && operand(1).moves_integers;
      case Primitive::bit_and:
      case Primitive::bit_clear: return operand(1).is_never_nan;
      case Primitive::select: return operand(0).is_never_nan && operand(1).is_never_nan;
      default: return false;
    }
  }

  Symbol load(const Link& link) {
    const std::uint64_t port = input_ports_;
    input_ports_ += link.is_spaced ? 2 : 1;
    if (link.is_spaced) spaced_ports_.push_back(port);
    const Pace pace = link.kind == Link::Kind::scalar    ? Pace::never
                      : link.kind == Link::Kind::per_row ? Pace::per_row
                                                         : Pace::per_element;
    return {*this, add({Kind::load, pace, port, {}, link.kind == Link::Kind::integers})};
  }

  /// The instruction that converts gives the least `i32` for whatever is out of range, which suits only what is below.
  static Symbol saturated(const Symbol& x) {
    using Math = kernels::Math<Symbol>;
    const Symbol greatest(std::numeric_limits<std::int32_t>::max());
    return Math::select(Math::is_nan(x), Symbol(0), Math::select(x > greatest, greatest, x));
  }

  static Symbol follow(const Link& link, const std::vector<Symbol>& earlier) {
    static constexpr auto values = kernels::ops::tabulate([]<class Op>(Op) { return rule_of<Op>(); });
    static constexpr auto derivatives = kernels::ops::tabulate([]<class Op>(Op) -> Rule {
      if constexpr (kernels::has_derivative_loop<Op>) return rule_of<kernels::DerivativeOf<Op>>();
      return nullptr;
    });
    const auto [a, b, c] = link.operands;
    if (link.kind == Link::Kind::to_integers) return saturated(earlier[a]);
    const auto& rules = link.kind == Link::Kind::value ? values : derivatives;
    return rules[static_cast<std::size_t>(link.id)]({earlier[a], earlier[b], earlier[c]});
  }

  std::size_t add(Instruction instruction) {
    instruction.is_never_nan = gives_no_nan(instruction);
    const auto at = static_cast<std::size_t>(std::ranges::find(instructions_, instruction) - instructions_.begin());
    if (at == instructions_.size()) instructions_.push_back(std::move(instruction));
    return at;
  }

  std::vector<Instruction> instructions_;
  std::vector<std::uint64_t> spaced_ports_;
  std::uint64_t input_ports_ = 0;
};

}  // namespace twill::jit
