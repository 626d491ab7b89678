// What the text of one cell means.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "twill/formats/float_text.hpp"

namespace twill::detail::table {

inline constexpr std::size_t nowhere = std::string_view::npos;
inline constexpr std::string_view byte_order_mark = "\ufeff";

/// The decimal mark. The other of the two may stand between thousands.
enum class Style : char { Point = '.', Comma = ',' };

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
constexpr bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

/// Removes `prefix` if the text starts with it.
inline bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// `lower` is in lower case.
inline bool equals_in_any_case(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, [](char next) { return next >= 'A' && next <= 'Z' ? next | 0x20 : next; });
}

inline bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 7> markers{"", "-", "na", "n/a", "#n/a", "nan", "null"};
  return text.size() <= 4 &&
         std::ranges::any_of(markers, [&](std::string_view marker) { return equals_in_any_case(text, marker); });
}

/// Whether a spreadsheet would run the text, or would once the quotes that disarm it were taken off.
inline bool is_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != nowhere && std::string_view("=+-@\t\r").find(text[first]) != nowhere;
}

/// Reads numbers as a file with a given separator may spell them.
class Numerals {
 public:
  explicit Numerals(char separator) : separator_(separator) {}

  /// A number as C reads it, though its minus may be U+2212.
  static std::optional<double> plain(std::string_view text) {
    if (text.find(unicode_minus.front()) == nowhere) return parse_float(text);
    std::string ascii;
    while (!text.empty()) ascii += take(text, unicode_minus) ? '-' : std::exchange(text, text.substr(1)).front();
    return parse_float(ascii);
  }

  std::optional<double> read(std::string_view text, Style style) const {
    if (!may_start_number(text)) return std::nullopt;
    if (style == Style::Point || text.find('.') == nowhere) {
      if (const auto x = parse_float(text)) return x;
    }
    const auto spelling = plain_spelling(text, style);
    return spelling ? plain(*spelling) : std::nullopt;
  }

  bool is_number(std::string_view text) const { return read(text, Style::Point) || read(text, Style::Comma); }

  /// Whether it is no number only because of a currency sign, `%` or brackets.
  bool is_dressed_number(std::string_view text) const {
    constexpr std::array<std::string_view, 17> ornaments{"R$", "$", "€", "£", "¥", "₹", "₩",      "₽",   "¢",
                                                         "%",  "(", ")", "[", "]", " ", "\u00a0", "\u202f"};
    if (std::ranges::none_of(text, is_digit) || (is_digit(text.front()) && is_digit(text.back()))) return false;
    if (!take(text, "-")) take(text, unicode_minus);
    const std::size_t dressed = text.size();
    for (std::size_t before = 0; before != text.size();) {
      before = text.size();
      for (const std::string_view ornament : ornaments) {
        if (!take(text, ornament) && text.ends_with(ornament)) text.remove_suffix(ornament.size());
      }
    }
    return text.size() < dressed && is_number(text);
  }

 private:
  static constexpr std::string_view unicode_minus = "\u2212";

  /// Turns away words, dates and times at little cost.
  static bool may_start_number(std::string_view text) {
    if (const std::size_t digits = leading_digits(text); digits > 0) {
      return digits == text.size() || (text[digits] != '-' && text[digits] != '/' && text[digits] != ':');
    }
    return !text.empty() && std::string_view("+-.,iI\xe2").find(text.front()) != nowhere;
  }

  static std::size_t leading_digits(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  }

  /// The mark between thousands that `rest` starts with, if any.
  std::string_view group_mark(std::string_view rest, Style style) const {
    for (const std::string_view mark : {style == Style::Point ? "," : ".", " ", "\u00a0", "\u202f", "'"}) {
      if (rest.starts_with(mark) && (mark.front() != separator_ || separator_ == ',')) return mark;
    }
    return {};
  }

  /// The text with a decimal point and no thousands marks. Nothing if its groups are not proper.
  std::optional<std::string> plain_spelling(std::string_view rest, Style style) const {
    std::string spelling = take(rest, "-") || take(rest, unicode_minus) ? "-" : "";
    if (spelling.empty() && take(rest, "+")) spelling = "+";
    const auto move_digits = [&] {
      const std::size_t count = leading_digits(rest);
      spelling += std::exchange(rest, rest.substr(count)).substr(0, count);
      return count;
    };
    const bool may_group = !rest.starts_with('0');
    const std::size_t first_group = move_digits();
    const std::string_view mark = group_mark(rest, style);
    while (!mark.empty() && take(rest, mark)) {
      if (!may_group || first_group < 1 || first_group > 3 || move_digits() != 3) return std::nullopt;
    }
    if (take(rest, style == Style::Point ? "." : ",")) spelling += '.';
    if (style == Style::Comma && rest.find('.') != nowhere) return std::nullopt;
    return spelling += rest;
  }

  char separator_;
};

}  // namespace twill::detail::table
