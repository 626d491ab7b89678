// Builtins for values of any kind.
#pragma once

#include <array>
#include <charconv>
#include <string>

#include "twill/builtins/bind.hpp"
#include "twill/value/equality.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::general {

inline void print(Machine& machine, Args values) {
  std::string line;
  for (const Value& value : values) {
    if (&value != values.data()) line += ' ';
    append_text(line, value);
  }
  machine.console().write_out(line += '\n');
}

inline Value str(Value value) {
  if (value.is<Str>()) return value;
  if (!value.is_int()) return make_str(value.is_number() ? number_text(value.as_number()) : to_text(value));
  std::array<char, 20> digits;
  return make_str({digits.data(), std::to_chars(digits.begin(), digits.end(), value.as_int()).ptr});
}

inline Whole len(const Value& value) { return {length_of(value)}; }

inline void abort(const Value& reason) { fail(to_text(reason)); }

}  // namespace detail::general

TWILL_DECL Family general_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<general::print>("fn print(...values: Any) -> Unit"),
      builtin<general::str>("fn str(value: Any) -> Str"),
      builtin<general::len>("fn len(value: Any) -> I64").pure(),
      builtin<is_same>("fn is_same(a: Any, b: Any) -> Bool"),
      builtin<general::abort>("fn abort(reason: Any) -> Never"),
  };
  return rows;
}

}  // namespace twill
