// Builtins that turn numbers into text and back.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "twill/builtins/bind.hpp"
#include "twill/formats/float_text.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::numerals {

inline std::string num_to_text(const Value& x) {
  if (x.is_int()) return std::to_string(x.as_int());
  if (!scalar_of(x)) fail("num_to_text: expected a number, found ", kind_name(x));
  return number_text(*scalar_of(x));
}

inline std::string f64_to_str(double x) {
  std::string text;
  append_shortest(text, x, {1e-4, 1e6});
  return text;
}

inline std::optional<std::int64_t> i64_of_str(std::string_view text) {
  constexpr std::string_view white_space = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
  text = text.substr(0, text.find_last_not_of(white_space) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);

  std::int64_t n = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), n);
  return fault == std::errc() && stop == text.data() + text.size() ? std::optional(n) : std::nullopt;
}

inline std::optional<double> str_to_f64(std::string_view written) {
  std::string text;
  for (const char next : written) {
    if (next != '_') text += next >= 'A' && next <= 'Z' ? static_cast<char>(next | 0x20) : next;
  }
  if (text == "nan") return std::numeric_limits<double>::quiet_NaN();

  const auto has = [&](char letter) { return text.find(letter) != std::string::npos; };
  const std::optional<double> x = parse_float(text);
  const bool overflows = x && std::isinf(*x) && !has('i');
  return overflows || (has('x') && !has('p')) ? std::nullopt : x;
}

}  // namespace detail::numerals

TWILL_DECL Family number_text_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<numerals::num_to_text>("fn num_to_text(x: Number) -> Str"),
      builtin<numerals::f64_to_str>("fn f64_to_str(x: F64) -> Str"),
      builtin<hex_text>("fn f64_hex(x: F64) -> Str"),
      builtin<numerals::i64_of_str>("fn i64_of_str(text: Str) -> Opt[I64]"),
      builtin<numerals::str_to_f64>("fn str_to_f64(text: Str) -> Opt[F64]"),
  };
  return rows;
}

}  // namespace twill
