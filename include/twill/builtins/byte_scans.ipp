// The passes over bytes that std/text, std/hash and std/float leave to the core. Only library modules can name these.
#pragma once

#include <locale.h>
#include <stdlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/byte_search.hpp"
#include "twill/builtins/lists.hpp"
#include "twill/formats/utf8.hpp"
#include "twill/support/sha256.hpp"

namespace twill {

namespace detail::byte_scans {

inline std::int64_t find_last(std::string_view text, std::string_view part) {
  if (part.empty() || part.size() > text.size()) return static_cast<std::int64_t>(text.rfind(part));

  // Searching forwards is many times faster, so whole blocks are ruled out that way, from the end.
  const std::size_t block = std::max<std::size_t>(4096, part.size());
  for (std::size_t end = text.size() - part.size() + 1; end > 0; end -= std::min(end, block)) {
    const std::size_t start = end - std::min(end, block);
    const std::string_view window = text.substr(start, end - start + part.size() - 1);
    if (find_bytes(window, part) != window.npos) return static_cast<std::int64_t>(start + window.rfind(part));
  }
  return -1;
}

inline bool holds_at(std::string_view text, std::int64_t at, std::string_view part) {
  return text.substr(at).starts_with(part);
}

/// `separator` is not empty.
template <class Visit>
void for_each_piece(std::string_view text, std::string_view separator, const Visit& visit) {
  for (std::size_t end = 0; (end = find_bytes(text, separator)) != text.npos;) {
    visit(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  visit(text);
}

inline Ref<Arr> split(std::string_view text, std::string_view separator) {
  Ref<Arr> pieces = Arr::make();
  for_each_piece(text, separator, [&](std::string_view piece) { pieces->push(make_str(piece)); });
  return pieces;
}

/// The longest runs of bytes that are in `set`, or of those that are not.
inline Ref<Arr> runs(std::string_view text, std::string_view set, bool inside) {
  std::array<bool, 256> is_member{};
  for (const unsigned char byte : set) is_member[byte] = true;
  const auto belongs = [&](unsigned char byte) { return is_member[byte] == inside; };

  Ref<Arr> found = Arr::make();
  for (auto start = std::ranges::find_if(text, belongs); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), belongs);
    found->push(make_str({start, end}));
    start = std::find_if(end, text.end(), belongs);
  }
  return found;
}

/// Characters are cut by their first byte alone. Those of one byte share their strings.
inline Ref<Arr> characters(std::string_view text) {
  std::array<Value, 128> ascii;
  Ref<Arr> found = unfilled_list(Elements::Boxed, 0);
  found->reserve(text.size());
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::string_view character = text.substr(0, byte < 0xc0 || byte > 0xf7 ? 1 : std::countl_one(byte));
    if (byte < 128 && ascii[byte].is_unit()) ascii[byte] = make_str(character);
    new (found->values() + found->size) Value(byte < 128 ? ascii[byte] : make_str(character));
    found->size += 1;
    text.remove_prefix(character.size());
  }
  return found;
}

inline Ref<Str> join(const Arr& parts, std::string_view separator) {
  Ref<Bytes> joined = Bytes::make();
  for (std::size_t index = 0; index < parts.size; ++index) {
    if (index > 0) joined->append(separator);
    joined->append(Converter<std::string_view>::from(parts.get(index)));
  }
  return Str::from_buffer(std::move(joined));
}

/// `old` is not empty.
inline Ref<Str> replace(std::string_view text, std::string_view old, std::string_view replacement) {
  Ref<Bytes> replaced = Bytes::make();
  for_each_piece(text, old, [&](std::string_view piece) {
    if (piece.data() != text.data()) replaced->append(replacement);
    replaced->append(piece);
  });
  return Str::from_buffer(std::move(replaced));
}

inline bool is_utf8(std::string_view text) { return valid_utf8_size(text) == text.size(); }

inline Ref<Str> repeat(std::string_view text, std::int64_t count) {
  if (count <= 0 || text.empty()) return Str::make({});
  std::int64_t size = 0;
  if (__builtin_mul_overflow(text.size(), count, &size)) fail(count, " copies are too long for a string");

  Ref<Bytes> copies = Bytes::make();
  copies->reserve(size);
  copies->append(text);
  if (text.size() == 1) {
    std::fill_n(copies->data, size, text.front());
    copies->size = size;
  }
  while (std::cmp_less(copies->size, size)) copies->append(copies->view().substr(0, size - copies->size));
  return Str::from_buffer(std::move(copies));
}

/// Changes the case of the 26 letters from `first` on.
inline Ref<Str> flip_case(std::string_view text, std::int64_t first) {
  Ref<Bytes> flipped = Bytes::make(text);
  const auto flip = [first = static_cast<char>(first)](auto bytes) {
    for (char& byte : bytes) byte ^= static_cast<unsigned char>(byte - first) < 26 ? 'a' - 'A' : 0;
  };
  // Loops of a fixed length are the ones that compilers vectorise at -O2.
  constexpr std::size_t width = 16;
  std::span<char> rest(flipped->data, flipped->size);
  for (; rest.size() >= width; rest = rest.subspan(width)) flip(rest.first<width>());
  flip(rest);
  return Str::from_buffer(std::move(flipped));
}

inline std::string sha256_hex(std::string_view message) {
  std::string digits;
  for (const std::uint32_t word : sha256(message)) {
    for (int shift = 28; shift >= 0; shift -= 4) digits.push_back("0123456789abcdef"[word >> shift & 15]);
  }
  return digits;
}

/// `from_chars` rounds only to nearest.
inline double read_rounding(const std::string& number, int direction) {
  static const ::locale_t c_locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
  const int usual = std::fegetround();
  std::fesetround(direction);
  const double value = ::strtod_l(number.c_str(), nullptr, c_locale);
  std::fesetround(usual);
  return value;
}

/// The number itself if a double holds it, and otherwise whichever of its two neighbours has an odd last bit.
inline double round_to_odd(const std::string& number) {
  const double below = read_rounding(number, FE_DOWNWARD);
  return std::bit_cast<std::uint64_t>(below) % 2 == 1 ? below : read_rounding(number, FE_UPWARD);
}

}  // namespace detail::byte_scans

TWILL_DECL Family byte_scans_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<byte_scans::find_last>("fn __find_last(text: Str, needle: Str) -> I64"),
      builtin<byte_scans::holds_at>("fn __holds_at(text: Str, at: I64, part: Str) -> Bool"),
      builtin<byte_scans::split>("fn __split(text: Str, separator: Str) -> Arr[Str]"),
      builtin<byte_scans::runs>("fn __runs(text: Str, set: Str, inside: Bool) -> Arr[Str]"),
      builtin<byte_scans::characters>("fn __characters(text: Str) -> Arr[Str]"),
      builtin<byte_scans::join>("fn __join(parts: Arr[Str], separator: Str) -> Str"),
      builtin<byte_scans::replace>("fn __replace(text: Str, old: Str, new: Str) -> Str"),
      builtin<byte_scans::is_utf8>("fn __is_utf8(text: Str) -> Bool"),
      builtin<byte_scans::repeat>("fn __repeat(text: Str, count: I64) -> Str"),
      builtin<byte_scans::flip_case>("fn __flip_case(text: Str, first: I64) -> Str"),
      builtin<byte_scans::sha256_hex>("fn __sha256(message: Str) -> Str"),
      builtin<byte_scans::round_to_odd>("fn __round_to_odd(number: Str) -> F64"),
  };
  return rows;
}

}  // namespace twill
