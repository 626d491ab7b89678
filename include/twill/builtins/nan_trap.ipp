// What `twill run --trap-nan` puts in place of operations on plain numbers; see std/tools/trap_nan.tw.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/value/arithmetic.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::nan_trap {

/// `operation` is an operator's symbol or a builtin's name.
inline Value perform(Machine& machine, std::string_view operation, std::vector<Value> operands) {
  const auto* symbol = std::ranges::find(operator_symbols, operation);
  if (symbol == operator_symbols.end()) return machine.call(machine.builtin_value(operation), operands);
  const auto op = static_cast<Operator>(symbol - operator_symbols.begin());
  return twill::apply(op, std::move(operands.at(0)), std::move(operands.at(1)), machine.mode());
}

inline bool is_proper_number(const Value& value) {
  return value.is_int() || (value.is_number() && !std::isnan(value.as_number()));
}

inline Value trapping_nan(Machine& machine, std::string_view operation, Args operands) {
  Value result = perform(machine, operation, {operands.begin(), operands.end()});
  if (result.is_number() && std::isnan(result.as_number()) && std::ranges::all_of(operands, is_proper_number)) {
    fail(operation, ": made a NaN from ", to_text(Arr::from(operands)));
  }
  return result;
}

inline void trap_in_tensors() { set_trap_nan(true); }

}  // namespace detail::nan_trap

TWILL_DECL Family nan_trap_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<nan_trap::trapping_nan>("fn __trapping_nan(operation: Str, ...operands: Any) -> Any"),
      builtin<nan_trap::trap_in_tensors>("fn __trap_nan_in_tensors() -> Unit"),
  };
  return rows;
}

}  // namespace twill
