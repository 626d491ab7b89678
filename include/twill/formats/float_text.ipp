#pragma once

#include <array>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>

#include "twill/formats/float_text.hpp"
#include "twill/support/error.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail {

inline std::string_view float_chars(std::array<char, 48>& buffer, double x, std::chars_format format) {
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), x, format).ptr};
}

/// `to_chars` gives a large whole number all its digits, where the shortest ones are followed by zeros.
inline void append_padded(std::string& text, std::string_view scientific) {
  const std::size_t mark = scientific.find('e');
  const std::size_t end =
      text.size() + (scientific[0] == '-' ? 2 : 1) + std::stoul(std::string(scientific, mark + 2, 3));
  for (const char digit : scientific.substr(0, mark)) {
    if (digit != '.') text += digit;
  }
  text.resize(end, '0');
}

/// For what `from_chars` leaves out: the `0x` prefix, and results that are out of range.
inline std::optional<double> parse_as_c_does(const std::string& text) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  const double x = strtod_l(text.c_str(), &end, plain);
  return end == text.c_str() + text.size() ? std::optional(x) : std::nullopt;
}

}  // namespace detail

TWILL_DECL void append_shortest(std::string& text, double x, PlainRange plain) {
  std::array<char, 48> buffer;
  const double magnitude = std::abs(x);
  if (!std::isfinite(x)) {
    text += number_text(x);
  } else if (x != 0 && (magnitude < plain.least || magnitude >= plain.limit)) {
    text += detail::float_chars(buffer, x, std::chars_format::scientific);
  } else if (magnitude < 0x1p53) {
    text += detail::float_chars(buffer, x, std::chars_format::fixed);
  } else {
    detail::append_padded(text, detail::float_chars(buffer, x, std::chars_format::scientific));
  }
}

TWILL_DECL std::string hex_text(double x) {
  if (!std::isfinite(x)) return number_text(x);
  const int exponent = x == 0 ? 0 : std::ilogb(x);
  std::array<char, 48> buffer;
  const auto digits = detail::float_chars(buffer, std::scalbn(std::abs(x), -exponent), std::chars_format::hex);
  return join_text(std::signbit(x) ? "-0x" : "0x", digits.substr(0, digits.find('p')), exponent < 0 ? "p-" : "p+",
                   std::abs(exponent) < 10 ? "0" : "", std::abs(exponent));
}

TWILL_DECL std::optional<double> parse_float(std::string_view text) {
  const std::string_view rest = text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  const char* const end = rest.data() + rest.size();
  double x = 0;
  const auto [stop, fault] = std::from_chars(rest.data(), end, x);
  if (fault == std::errc::invalid_argument || std::isnan(x)) return std::nullopt;
  if (fault == std::errc() && stop == end) return x;
  return stop == end || *stop == 'x' || *stop == 'X' ? detail::parse_as_c_does(std::string(text)) : std::nullopt;
}

}  // namespace twill
