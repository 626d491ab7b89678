// The elementwise builtins, one for each entry of the table whose name is an identifier.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"

namespace twill {
namespace detail::elementwise_family {

template <class Op>
inline constexpr std::string_view parameters = Op::arity == 1 ? "x: Tensor" : "a: Tensor, b: Tensor";
template <>
inline constexpr std::string_view parameters<ops::Clip> = "x: Tensor, lo: Tensor, hi: Tensor";
template <>
inline constexpr std::string_view parameters<ops::Where> = "condition: Any, a: Tensor, b: Tensor";

/// `fn exp(x: Tensor) -> Tensor`, ending in a zero byte.
template <class Op>
inline constexpr auto signature = [] {
  std::array<char, 80> text{};
  char* end = text.data();
  for (const std::string_view part : {{"fn "}, Op::name, {"("}, parameters<Op>, std::string_view(") -> Tensor")}) {
    end = std::copy(part.begin(), part.end(), end);
  }
  return text;
}();

inline Tensor operand(Machine& machine, const Builtin& row, Args arguments, std::size_t index) {
  return argument_as<Tensor>(machine, row, arguments, index);
}

/// Not a template, so that the rows share it.
inline Value call_entry(ops::Id id, Machine& machine, const Builtin& row, Args arguments) {
  if (id == ops::id<ops::Where> && arguments[0].is_bool()) arguments[0] = Value::number(arguments[0].as_bool());
  if (id == ops::id<ops::Abs> && arguments[0].is_int() && machine.mode() == Mode::Systems) {
    const auto n = static_cast<std::uint64_t>(arguments[0].as_int());
    return Value::integer(static_cast<std::int64_t>(arguments[0].as_int() < 0 ? -n : n));
  }
  const Tensor a = operand(machine, row, arguments, 0);
  if (arguments.size() == 1) return value_of(elementwise(id, a));
  const Tensor b = operand(machine, row, arguments, 1);
  return value_of(arguments.size() == 2 ? elementwise(id, a, b)
                                        : elementwise(id, a, b, operand(machine, row, arguments, 2)));
}

template <class Op>
constexpr Builtin row_for() {
  Builtin row{Op::name, signature<Op>.data(), Op::arity, Op::arity,
              [](Machine& machine, const Builtin& self, Args arguments) {
                return call_entry(ops::id<Op>, machine, self, arguments);
              }};
  if constexpr (Op::arity == 1) row.on_number = [](double x) { return Op::value(x); };
  return row;
}

inline constexpr auto entry_rows = ops::tabulate([]<class Op>(Op) { return row_for<Op>(); });

constexpr bool is_named(const Builtin& row) {
  return std::ranges::all_of(row.name,
                             [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_'; });
}

/// A Bool for a scalar, as a comparison gives.
inline Value is_nan(const Tensor& x) {
  return truth_value(is_integer(x.dtype()) && !x.is_traced() ? zeros(x.shape(), DType::boolean) : isnan(x));
}

/// What the checkers know of a builtin: whether it is an entry's, and if so whether its result is never an integer.
inline std::optional<bool> gives_reals(std::string_view name) {
  static constexpr auto results = ops::tabulate([]<class Op>(Op) { return Op::result; });
  const auto* found = std::ranges::find(entry_rows, name, &Builtin::name);
  if (found == entry_rows.end()) return std::nullopt;
  return results[static_cast<std::size_t>(found - entry_rows.begin())] == ops::Result::real;
}

}  // namespace detail::elementwise_family

TWILL_DECL Family elementwise_builtins() {
  using namespace detail::elementwise_family;
  static constexpr auto rows = [] {
    std::array<Builtin, 2 + std::ranges::count_if(entry_rows, is_named)> named{
        builtin<is_nan>("fn isnan(x: Tensor) -> Any"),
        builtin<gives_reals>("fn __elementwise_gives_reals(name: Str) -> Opt[Bool]"),
    };
    std::ranges::copy_if(entry_rows, named.begin() + 2, is_named);
    return named;
  }();
  return all_pure<rows>;
}

}  // namespace twill
