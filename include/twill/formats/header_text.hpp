// Reads the headers of .npy and safetensors files: a Python dictionary and a JSON object, of names, strings and shapes.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "twill/formats/binary.hpp"
#include "twill/formats/utf8.hpp"

namespace twill::detail::exchange {

class HeaderText {
 public:
  /// Takes the next `size` bytes of the file.
  HeaderText(BinaryReader& in, std::size_t size) : in_(in), text_(in.bytes(size)) {}

  /// Takes the word if it comes next.
  bool take(std::string_view word) {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    if (text_.compare(at_, word.size(), word) != 0) return false;
    at_ += word.size();
    return true;
  }

  /// Calls `read_value(name)` for each entry between braces.
  template <class ReadValue>
  void entries(ReadValue read_value) {
    expect("{");
    items_until("}", [&] {
      const std::string name = string();
      expect(":");
      read_value(name);
    });
  }

  /// Whole numbers in brackets or parentheses.
  Shape integers() {
    const bool is_tuple = take("(");
    if (!is_tuple) expect("[");
    Shape numbers;
    items_until(is_tuple ? ")" : "]", [&] { numbers.push_back(integer(10, text_.size())); });
    return numbers;
  }

  std::string string() {
    const char quote = take("'") ? '\'' : '"';
    if (quote == '"') expect("\"");
    std::string content;
    for (char next = character(); next != quote; next = character())
      next == '\\' ? content += escape() : content += next;
    return content;
  }

  [[noreturn]] void refuse() const { in_.refuse("its header cannot be read at byte ", at_); }

 private:
  void expect(std::string_view word) {
    if (!take(word)) refuse();
  }

  template <class ReadItem>
  void items_until(std::string_view closing, ReadItem read_item) {
    while (!take(closing)) {
      read_item();
      if (!take(",")) return expect(closing);
    }
  }

  char character() {
    if (at_ == text_.size()) refuse();
    return text_[at_++];
  }

  Index integer(int base, std::size_t most_digits) {
    const std::string_view digits = std::string_view(text_).substr(at_, most_digits);
    Index value = 0;
    const auto [stop, fault] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (fault != std::errc()) refuse();
    at_ += static_cast<std::size_t>(stop - digits.begin());
    return value;
  }

  std::string escape() {
    const char letter = character();
    if (letter != 'u') {
      const std::size_t control = std::string_view("bfnrt").find(letter);
      return {control == std::string_view::npos ? letter : "\b\f\n\r\t"[control]};
    }
    Index code = integer(16, 4);
    if (code >> 10 == 0xd800 >> 10 && take("\\u")) code = 0x10000 + ((code & 0x3ff) << 10 | (integer(16, 4) & 0x3ff));
    const auto encoded = encode_code_point(code);
    if (!encoded) refuse();
    return *encoded;
  }

  const BinaryReader& in_;
  std::string text_;
  std::size_t at_ = 0;
};

/// As in `2, 3`.
inline std::string listed(const Shape& numbers) {
  const std::string bracketed = to_string(numbers);
  return bracketed.substr(1, bracketed.size() - 2);
}

/// `value` as the file has it.
template <class T>
std::string little_endian(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace twill::detail::exchange
