// The passes over bytes that std/text, std/hash and std/float leave to the core. Only library modules can name these.
#pragma once

#include <locale.h>
#include <stdlib.h>

#include <array>
#include <bit>
#include <cfenv>
#include <cstdint>
#include <string>
#include <string_view>

#include "twill/builtins/bind.hpp"
#include "twill/support/sha256.hpp"

namespace twill {

namespace detail::byte_scans {

inline std::int64_t find_last(std::string_view text, std::string_view needle) {
  return static_cast<std::int64_t>(text.rfind(needle));
}

/// Changes the case of the 26 letters from `first` on.
inline std::string flip_case(std::string text, std::int64_t first) {
  for (char& byte : text) byte ^= static_cast<unsigned char>(byte - first) < 26 ? 'a' - 'A' : 0;
  return text;
}

inline std::string sha256_bytes(std::string_view message) {
  std::string bytes;
  for (const std::uint32_t word : sha256(message)) {
    for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<char>(word >> shift));
  }
  return bytes;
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
      builtin<byte_scans::flip_case>("fn __flip_case(text: Str, first: I64) -> Str"),
      builtin<byte_scans::sha256_bytes>("fn __sha256(message: Str) -> Str"),
      builtin<byte_scans::round_to_odd>("fn __round_to_odd(number: Str) -> F64"),
  };
  return rows;
}

}  // namespace twill
