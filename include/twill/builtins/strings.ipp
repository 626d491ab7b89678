// Builtins for Str and Bytes.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/byte_search.hpp"
#include "twill/formats/utf8.hpp"

namespace twill {

namespace detail::strings {

inline Value chr(std::int64_t code) {
  const auto byte = static_cast<char>(code);
  return make_str({&byte, 1});
}

/// Controls, spaces other than U+0020, format characters, and private or unassigned code points.
inline bool is_invisible(char32_t code) {
  constexpr std::array<std::pair<char32_t, char32_t>, 16> ranges{{
      {0x0000, 0x001f},
      {0x007f, 0x00a0},
      {0x00ad, 0x00ad},
      {0x0600, 0x0605},
      {0x061c, 0x061c},
      {0x1680, 0x1680},
      {0x180e, 0x180e},
      {0x2000, 0x200f},
      {0x2028, 0x202f},
      {0x205f, 0x206f},
      {0x3000, 0x3000},
      {0xe000, 0xf8ff},
      {0xfeff, 0xfeff},
      {0xfff0, 0xfffb},
      {0xfffe, 0xffff},
      {0xe0000, 0xe00ff},
  }};
  const auto range = std::ranges::find_if(ranges, [&](const auto& known) { return code <= known.second; });
  return range == ranges.end() ? code >= 0xf0000 : code >= range->first;
}

inline void append_escape(std::string& text, char letter, char32_t code, int digits) {
  text.append({'\\', letter});
  while (digits-- > 0) text += "0123456789abcdef"[code >> 4 * digits & 15];
}

/// Appends the quoted form of the code point, or else the byte, that `rest` starts with. Gives its length.
inline std::size_t append_quoted(std::string& text, std::string_view rest) {
  constexpr std::string_view specials = "\"\\\a\b\t\n\v\f\r";
  const auto point = first_code_point(rest);
  if (const std::size_t special = specials.find(rest.front()); special != std::string_view::npos) {
    text.append({'\\', "\"\\abtnvfr"[special]});
  } else if (point && !is_invisible(point->code)) {
    text += rest.substr(0, point->bytes);
  } else if (!point || point->bytes == 1) {
    append_escape(text, 'x', static_cast<unsigned char>(rest.front()), 2);
  } else {
    point->bytes < 4 ? append_escape(text, 'u', point->code, 4) : append_escape(text, 'U', point->code, 8);
  }
  return point ? point->bytes : 1;
}

inline std::string quote(std::string_view rest) {
  std::string text = "\"";
  const auto is_plain = [](char next) { return next >= ' ' && next <= '~' && next != '"' && next != '\\'; };
  while (!rest.empty()) {
    const std::string_view plain(rest.begin(), std::ranges::find_if_not(rest, is_plain));
    text += plain;
    rest.remove_prefix(plain.empty() ? append_quoted(text, rest) : plain.size());
  }
  text += '"';
  return text;
}

inline Value bytes_to_str(Value text) {
  if (!text_of(text)) fail("bytes_to_str: expected Bytes, found ", kind_name(text));
  return text.is<Str>() ? std::move(text) : make_str(*text_of(text));
}

inline Ref<Bytes> bytes_new() { return Bytes::make(); }
inline void bytes_push(Bytes& bytes, std::int64_t byte) { bytes.push(static_cast<char>(byte)); }

inline Ref<Bytes> buf_new(std::int64_t size) {
  if (size < 0) fail("buf_new: the size ", size, " is negative");
  Ref<Bytes> bytes = Bytes::make();
  bytes->resize(static_cast<std::size_t>(size));
  return bytes;
}

inline std::size_t checked_index(std::string_view operation, std::int64_t index, std::size_t size) {
  const auto position = static_cast<std::size_t>(index);
  if (position >= size) fail(operation, ": index ", index, " is out of range for length ", size);
  return position;
}

inline Whole buf_len(std::string_view bytes) { return {static_cast<std::int64_t>(bytes.size())}; }

inline Whole buf_get8(std::string_view bytes, std::int64_t index) {
  return {static_cast<unsigned char>(bytes[checked_index("buf_get8", index, bytes.size())])};
}

inline void buf_set8(Bytes& bytes, std::int64_t index, std::int64_t byte) {
  bytes.data[checked_index("buf_set8", index, bytes.size)] = static_cast<char>(byte);
}

inline void append_bytes(Bytes& bytes, std::string_view text) { bytes.append(text); }

inline std::int64_t find(std::string_view text, std::string_view part, std::int64_t from) {
  return static_cast<std::int64_t>(find_bytes(text, part, std::max<std::int64_t>(from, 0)));
}

}  // namespace detail::strings

TWILL_DECL Family strings_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<strings::chr>("fn chr(code: I64) -> Str"),
      builtin<strings::quote>("fn str_quote(text: Str) -> Str"),
      builtin<strings::bytes_new>("fn bytes_new() -> Bytes"),
      builtin<strings::bytes_to_str>("fn bytes_to_str(bytes: Str) -> Str"),
      builtin<strings::bytes_push>("fn bytes_push(bytes: Bytes, byte: I64) -> Unit"),
      builtin<strings::buf_new>("fn buf_new(size: I64) -> Bytes"),
      builtin<strings::buf_len>("fn buf_len(bytes: Bytes) -> I64"),
      builtin<strings::buf_get8>("fn buf_get8(bytes: Bytes, index: I64) -> I64"),
      builtin<strings::buf_set8>("fn buf_set8(bytes: Bytes, index: I64, byte: I64) -> Unit"),
      builtin<strings::append_bytes>("fn __append_bytes(bytes: Bytes, text: Str) -> Unit"),
      builtin<strings::find>("fn __find(text: Str, part: Str, from: I64) -> I64"),
  };
  return rows;
}

}  // namespace twill
