// The whole lexical grammar. This is the oracle for std/compiler/lexer.tw: the two agree on every input.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "twill/support/error.hpp"

namespace twill::stage0 {

enum class TokenKind { Name, Keyword, Number, String, Symbol, End };

struct Position {
  std::size_t offset = 0;
  int line = 1;
  int column = 1;
};

struct Token {
  TokenKind kind = TokenKind::End;
  std::string_view text;  ///< as written
  std::string value;      ///< a string's bytes, or a number without its underscores
  Position at;
  bool starts_line = false;
};

/// A fault in the file that is being read. The loader adds the file's name.
struct Fault {
  Position at;
  std::string message;
};

template <class... Parts>
[[noreturn]] void reject(Position at, const Parts&... parts) {
  throw Fault{at, join_text(parts...)};
}

/// 16, 2 or 10, by the number's prefix.
inline int number_base(std::string_view number) {
  if (number.starts_with("0x")) return 16;
  return number.starts_with("0b") ? 2 : 10;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {
    if (source.starts_with("\xef\xbb\xbf")) here_.offset = 3;
  }

  std::vector<Token> tokens() {
    std::vector<Token> tokens;
    while (tokens.empty() || tokens.back().kind != TokenKind::End) tokens.push_back(next(tokens.empty()));
    return tokens;
  }

 private:
  static constexpr auto keywords =
      std::to_array<std::string_view>({"let", "fn", "if", "else", "while", "for", "in", "return", "import", "true",
                                       "false", "and", "or", "not", "band", "bor", "xor", "shl", "shr"});
  static constexpr auto long_symbols = std::to_array<std::string_view>(
      {"...", "==", "!=", "<=", ">=", "->", "=>", "&&", "||", "//", "+=", "-=", "*=", "/="});
  static constexpr std::string_view short_symbols = "+-*/%@^<>=!?()[]{},:;.";

  /// The value of a digit in any base up to 36, and 36 for any other character.
  static int digit_value(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    const int lower = c | 0x20;
    return lower >= 'a' && lower <= 'z' ? lower - 'a' + 10 : 36;
  }

  static bool is_digit(char c) { return digit_value(c) < 10; }
  static bool is_in_name(char c) { return digit_value(c) < 36 || c == '_'; }

  std::string_view rest() const { return source_.substr(here_.offset); }
  std::string_view since(Position start) const { return source_.substr(start.offset, here_.offset - start.offset); }
  char peek(std::size_t distance = 0) const { return distance < rest().size() ? rest()[distance] : '\0'; }

  char take() {
    const char c = source_[here_.offset++];
    if (c == '\n') {
      ++here_.line;
      here_.column = 1;
    } else if ((c & 0xc0) != 0x80) {
      ++here_.column;
    }
    return c;
  }

  void skip(std::size_t count) {
    for (; count > 0; --count) take();
  }

  Token next(bool is_first) {
    const int line = here_.line;
    skip_trivia();
    Token token{TokenKind::End, {}, {}, here_, is_first || here_.line != line};
    if (!rest().empty()) token.kind = read(token);
    token.text = since(token.at);
    return token;
  }

  void skip_trivia() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\r' || peek() == '\n' || peek() == '#') {
      peek() == '#' ? skip_comment() : skip(1);
    }
  }

  /// In a file whose lines end in CR alone, the first comment would take all the rest.
  void skip_comment() {
    const bool is_one_line = source_.find('\n') == std::string_view::npos;
    for (; !rest().empty() && peek() != '\n'; take()) {
      if (is_one_line && peek() == '\r' && rest().size() > 1) reject(here_, "lines must end in LF or CRLF");
    }
  }

  TokenKind read(Token& token) {
    if (peek() == '"') return read_string(token);
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return read_number(token);
    if (!is_in_name(peek())) return read_symbol();
    while (is_in_name(peek())) take();
    return std::ranges::count(keywords, since(token.at)) > 0 ? TokenKind::Keyword : TokenKind::Name;
  }

  TokenKind read_symbol() {
    const auto* found = std::ranges::find_if(long_symbols, [&](auto symbol) { return rest().starts_with(symbol); });
    if (found == long_symbols.end() && short_symbols.find(peek()) == std::string_view::npos) {
      reject(here_, "unexpected character");
    }
    skip(found == long_symbols.end() ? 1 : found->size());
    return TokenKind::Symbol;
  }

  TokenKind read_number(Token& token) {
    const int base = number_base(rest());
    if (base != 10) skip(2);
    skip_digits(base);
    if (base == 10) skip_fraction_and_exponent();
    token.value = since(token.at);
    std::erase(token.value, '_');
    if (is_in_name(peek()) || (base != 10 && token.value.size() == 2)) reject(token.at, "malformed number");
    if (!fits(token.value, base)) reject(token.at, "this number is too large");
    return TokenKind::Number;
  }

  void skip_digits(int base) {
    while (digit_value(peek()) < base) skip(peek(1) == '_' && digit_value(peek(2)) < base ? 2 : 1);
  }

  void skip_fraction_and_exponent() {
    if (peek() == '.') {
      take();
      skip_digits(10);
    }
    const std::size_t marker = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(marker))) {
      skip(marker);
      skip_digits(10);
    }
  }

  static bool fits(const std::string& number, int base) {
    if (base == 10) return std::isfinite(std::strtod(number.c_str(), nullptr));
    const std::size_t first = std::min(number.find_first_not_of('0', 2), number.size());
    return number.size() - first <= (base == 16 ? 16 : 64);
  }

  TokenKind read_string(Token& token) {
    for (take(); peek() != '"';) {
      if (rest().empty() || rest() == "\\") reject(token.at, "this string is never closed");
      if (rest().starts_with("\r\n")) take();
      token.value += peek() == '\\' ? read_escape() : std::string(1, take());
    }
    take();
    return TokenKind::String;
  }

  std::string read_escape() {
    const Position start = here_;
    take();
    switch (const char marker = take()) {
      case 'n': return "\n";
      case 't': return "\t";
      case 'r': return "\r";
      case '"':
      case '\'':
      case '\\': return {marker};
      case 'x': return {static_cast<char>(read_hex(start, 2))};
      case 'u': return utf8(start, read_hex(start, 4));
      default: reject(start, "unknown escape in a string");
    }
  }

  int read_hex(Position escape, int digits) {
    int value = 0;
    for (; digits > 0; --digits) {
      if (digit_value(peek()) >= 16) reject(escape, "this escape lacks a hexadecimal digit");
      value = value * 16 + digit_value(take());
    }
    return value;
  }

  static std::string utf8(Position escape, int code) {
    if (code >= 0xd800 && code <= 0xdfff) reject(escape, "a surrogate is not a character");
    const auto byte = [code](int marker, int shift) { return static_cast<char>(marker | (code >> shift & 0x3f)); };
    if (code < 0x80) return {static_cast<char>(code)};
    if (code < 0x800) return {byte(0xc0, 6), byte(0x80, 0)};
    return {byte(0xe0, 12), byte(0x80, 6), byte(0x80, 0)};
  }

  std::string_view source_;
  Position here_;
};

}  // namespace twill::stage0
