#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "twill/builtins/format_spec.hpp"
#include "twill/formats/utf8.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::formatting {

inline constexpr std::size_t nowhere = std::string_view::npos;

inline bool is_among(char letter, std::string_view choices) { return choices.find(letter) != nowhere; }

/// Takes the first character if it is one of the choices. Otherwise 0.
inline char take_one(std::string_view& rest, std::string_view choices) {
  if (rest.empty() || !is_among(rest.front(), choices)) return 0;
  return std::exchange(rest, rest.substr(1)).front();
}

inline std::optional<int> take_count(std::string_view& rest) {
  std::optional<int> count;
  while (const char digit = take_one(rest, "0123456789")) {
    count = 10 * count.value_or(0) + (digit - '0');
    if (count > limits::format_width) fail("a width or precision cannot be above ", limits::format_width);
  }
  return count;
}

inline std::size_t characters_in(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_code_point));
}

inline std::string_view first_characters(std::string_view text, int count) {
  const auto end = std::ranges::find_if(text, [&](char byte) { return !continues_code_point(byte) && count-- == 0; });
  return {text.begin(), end};
}

inline std::string_view fill_of(const FormatSpec& spec) {
  if (!spec.fill.empty()) return spec.fill;
  return spec.pads_with_zeros ? "0" : " ";
}

/// `=` puts the padding between the prefix and the body.
inline std::string padded(const FormatSpec& spec, char align, std::string_view prefix, std::string_view body) {
  const std::size_t room = spec.width - std::min(spec.width, prefix.size() + characters_in(body));
  const std::size_t before = align == '^' ? room / 2 : room * (align == '<' ? 0 : 1);
  std::string text(align == '=' ? prefix : "");
  for (std::size_t count = 0; count < before; ++count) text += fill_of(spec);
  text.append(align == '=' ? "" : prefix).append(body);
  for (std::size_t count = before; count < room; ++count) text += fill_of(spec);
  return text;
}

/// Leading zeros, which are grouped too, bring it to `least_size`.
inline std::string grouped(std::string_view digits, char mark, std::size_t group, std::size_t least_size) {
  std::string text;
  for (std::size_t done = 0; done < digits.size() || text.size() < least_size; ++done) {
    if (done > 0 && done % group == 0) text += mark;
    text += done < digits.size() ? digits[digits.size() - 1 - done] : '0';
  }
  return {text.rbegin(), text.rend()};
}

/// Adds the sign, grouping and padding to a magnitude, whose first `whole` characters are the digits to group.
inline std::string signed_text(const FormatSpec& spec, bool is_negative, std::string body, std::size_t whole) {
  const bool has_radix = is_among(spec.type, "boxX");
  std::string prefix = is_negative ? "-" : std::string(is_among(spec.sign, "+ ") ? 1 : 0, spec.sign);
  if (has_radix && spec.is_alternate) prefix.append({'0', spec.type});
  if (is_among(spec.type, "EFGX")) {
    std::ranges::transform(body, body.begin(), [](char next) { return next >= 'a' ? char(next - 'a' + 'A') : next; });
  }

  const char align = spec.align != 0 ? spec.align : ">="[spec.pads_with_zeros ? 1 : 0];
  if (spec.grouping != 0 && whole > 0) {
    const std::size_t others = std::min(spec.width, prefix.size() + body.size() - whole);
    const std::size_t least_size = align == '=' && fill_of(spec) == "0" ? spec.width - others : 0;
    body.replace(0, whole, grouped({body.data(), whole}, spec.grouping, has_radix ? 4 : 3, least_size));
  }
  return padded(spec, align, prefix, body);
}

inline std::string digits_of(double magnitude, std::chars_format format, int precision) {
  constexpr std::size_t longest_whole_part = 320;
  std::array<char, 2 * longest_whole_part> near;
  std::string far(static_cast<std::size_t>(precision) < longest_whole_part ? 0 : longest_whole_part + precision, '\0');
  char* const begin = far.empty() ? near.data() : far.data();
  return {begin, std::to_chars(begin, begin + longest_whole_part + precision, magnitude, format, precision).ptr};
}

/// `g`, or a precision without a type, which differs in keeping one digit after the point.
inline std::string general_text(const FormatSpec& spec, double magnitude) {
  const int digits = std::max(spec.precision.value_or(6), 1);
  std::string text = digits_of(magnitude, std::chars_format::scientific, digits - 1);
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  if (exponent >= -4 && exponent < (spec.type == 0 ? digits - 1 : digits)) {
    text = digits_of(magnitude, std::chars_format::fixed, digits - 1 - exponent);
  }
  if (spec.is_alternate || text.find('.') == nowhere) return text;

  const std::size_t end = std::min(text.find('e'), text.size());
  std::size_t last = text.find_last_not_of('0', end - 1);
  if (text[last] == '.') last = spec.type == 0 && end == text.size() ? last + 1 : last - 1;
  return text.erase(last + 1, end - last - 1);
}

inline std::string magnitude_text(const FormatSpec& spec, double magnitude) {
  if (spec.type == 0 && !spec.precision) return number_text(magnitude);
  if (!std::isfinite(magnitude)) return std::isnan(magnitude) ? "nan" : "inf";
  const auto format = is_among(spec.type, "eE") ? std::chars_format::scientific : std::chars_format::fixed;
  std::string text = is_among(spec.type, "eEfF%") ? digits_of(magnitude, format, spec.precision.value_or(6))
                                                  : general_text(spec, magnitude);
  if (spec.is_alternate && text.find('.') == nowhere) text.insert(std::ranges::find(text, 'e'), '.');
  return text;
}

inline int radix_of(char type) {
  switch (type) {
    case 'b': return 2;
    case 'o': return 8;
    case 'x':
    case 'X': return 16;
    default: return 10;
  }
}

}  // namespace detail::formatting

TWILL_DECL FormatSpec FormatSpec::parse(std::string_view text) {
  using namespace detail::formatting;
  FormatSpec spec;
  std::string_view rest = text;
  if (const auto first = first_characters(rest, 1);
      first.size() < rest.size() && is_among(rest[first.size()], "<>=^")) {
    spec.fill = first;
    rest.remove_prefix(first.size());
  }
  spec.align = take_one(rest, "<>=^");
  spec.sign = take_one(rest, "+- ");
  spec.drops_negative_zero = take_one(rest, "z") != 0;
  spec.is_alternate = take_one(rest, "#") != 0;
  spec.pads_with_zeros = take_one(rest, "0") != 0;
  spec.width = static_cast<std::size_t>(take_count(rest).value_or(0));
  spec.grouping = take_one(rest, ",_");
  const bool has_point = take_one(rest, ".") != 0;
  if (has_point) spec.precision = take_count(rest);
  spec.type = take_one(rest, "bcdeEfFgGnosxX%");
  if (!rest.empty() || (has_point && !spec.precision)) fail("'", text, "' is not a format specification");
  return spec;
}

TWILL_DECL std::string FormatSpec::integer(std::int64_t n) const {
  using namespace detail::formatting;
  if (is_among(type, "eEfFgG%") || (precision && is_among(type, {"n\0", 2}))) return number(static_cast<double>(n));
  if (type == 's') return text(std::to_string(n));
  if (precision) fail("'", type, "' takes no precision");
  if (type == 'c') {
    const auto encoded = encode_code_point(n);
    if (!encoded) fail(n, " is not a code point");
    return padded(*this, align != 0 ? align : '>', "", *encoded);
  }
  std::array<char, 64> digits;
  const std::uint64_t magnitude = n < 0 ? -static_cast<std::uint64_t>(n) : static_cast<std::uint64_t>(n);
  const std::string body(digits.data(), std::to_chars(digits.begin(), digits.end(), magnitude, radix_of(type)).ptr);
  return signed_text(*this, n < 0, body, body.size());
}

TWILL_DECL std::string FormatSpec::number(double x) const {
  using namespace detail::formatting;
  if (type == 's' || (type == 0 && !precision && !std::isfinite(x))) {
    return padded(*this, align != 0 ? align : '>', "", number_text(x));
  }
  if (is_among(type, "bcdoxX")) {
    if (x != std::trunc(x) || std::abs(x) >= 0x1p63) fail("'", type, "' needs a whole number, not ", number_text(x));
    return integer(static_cast<std::int64_t>(x));
  }
  const std::string body = magnitude_text(*this, std::abs(type == '%' ? x * 100 : x));
  const bool shows_zero = body.find_first_not_of("0.") >= body.find('e');
  const bool is_negative = type == 0 && !precision ? x < 0 : std::signbit(x) && !std::isnan(x);
  const std::size_t whole = std::min(body.find_first_not_of("0123456789"), body.size());
  return signed_text(*this, is_negative && !(shows_zero && drops_negative_zero), type == '%' ? body + '%' : body,
                     whole);
}

TWILL_DECL std::string FormatSpec::text(std::string_view content) const {
  using namespace detail::formatting;
  if (type != 0 && type != 's') fail("'", type, "' needs a number, not '", first_characters(content, 40), "'");
  if (sign != 0 || grouping != 0 || align == '=') fail("a sign, grouping and '=' are only for numbers");
  return padded(*this, align != 0 ? align : '<', "", precision ? first_characters(content, *precision) : content);
}

}  // namespace twill
