// UTF-8, one code point at a time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace twill {

struct CodePoint {
  char32_t code;
  std::size_t bytes;
};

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
  if (code < least[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return std::nullopt;
  return CodePoint{code, bytes};
}

}  // namespace twill
