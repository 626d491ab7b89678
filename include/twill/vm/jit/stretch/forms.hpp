// The table of elementwise operations, as a recording uses it.
#pragma once

#include "twill/kernels/elementwise_loops.hpp"
#include "twill/vm/jit/stretch/program.hpp"

namespace twill::jit {

using Symbol = SymbolOf<Program, Row>;

/// The ways to record one elementwise operation.
struct ElementwiseForms {
  /// Null if it takes more than a few instructions.
  Row (*on_symbols)(Program& program, std::span<const Row> operands);
  std::string_view name;
  int cost;
};

template <class Op, std::size_t... position>
constexpr ElementwiseForms forms_of(std::index_sequence<position...> /*positions*/) {
  ElementwiseForms forms{nullptr, Op::name, Op::cost};
  if constexpr (kernels::is_cheap(Op::cost)) {
    forms.on_symbols = [](Program& program, std::span<const Row> operands) {
      return Op::value(Symbol(program, operands[position])...).result_in(program);
    };
  }
  return forms;
}

inline constexpr auto elementwise_forms =
    kernels::ops::tabulate([]<class Op>(Op) { return forms_of<Op>(std::make_index_sequence<Op::arity>()); });

}  // namespace twill::jit
