// UTF-8, one code point at a time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace twill {

struct CodePoint {
  char32_t code;
  std::size_t bytes;
};

constexpr bool is_code_point(std::int64_t code) { return code >= 0 && code <= 0x10ffff && code >> 11 != 0xd800 >> 11; }
constexpr bool continues_code_point(char byte) { return (byte & 0xc0) == 0x80; }

/// The code point that `text`, which is not empty, starts with. Surrogates and overlong forms are not valid.
constexpr std::optional<CodePoint> first_code_point(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return CodePoint{lead, 1};
  if (bytes < 2 || bytes > 4 || bytes > text.size()) return std::nullopt;

  char32_t code = lead & (0x7f >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if (!continues_code_point(next)) return std::nullopt;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  if (code < least[bytes] || !is_code_point(code)) return std::nullopt;
  return CodePoint{code, bytes};
}

inline std::optional<std::string> encode_code_point(std::int64_t code) {
  if (!is_code_point(code)) return std::nullopt;
  if (code < 0x80) return std::string(1, static_cast<char>(code));
  std::string text;
  for (; code >= 0x40 >> text.size(); code >>= 6) text.insert(text.begin(), static_cast<char>(0x80 | (code & 0x3f)));
  return static_cast<char>(0xff80 >> text.size() | code) + text;
}

/// The length of the longest start of `text` that is valid.
inline std::size_t valid_utf8_size(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size()) {
    std::uint64_t word = 0x80;
    if (text.size() - at >= sizeof word) std::memcpy(&word, text.data() + at, sizeof word);
    if ((word & 0x8080'8080'8080'8080) == 0) {
      at += sizeof word;
    } else if (const auto point = first_code_point(text.substr(at))) {
      at += point->bytes;
    } else {
      break;
    }
  }
  return at;
}

}  // namespace twill
