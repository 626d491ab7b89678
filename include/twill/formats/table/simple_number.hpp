// The fast path of reading a table: numbers without exponent or thousands marks, eight digits at a time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "twill/support/config.hpp"

namespace twill::detail::table {

/// An optional minus, digits, and perhaps one `.` or `,` among them. Nearly every number in a large file is one.
class SimpleNumber {
 public:
  /// Reads as much of one as starts at `at`, and gives where that ends. `end` is the end of the whole text.
  TWILL_INLINE const char* scan(const char* at, const char* end, char separator) {
    const char* const first = at + (*at == '-' ? 1 : 0);
    const char* const point = after_digits(first, end);
    const bool has_mark = (*point == '.' || *point == ',') && *point != separator;
    const char* const last = has_mark ? after_digits(point + 1, end) : point;

    first_ = first;
    whole_digits_ = point - first;
    decimals_ = has_mark ? last - point - 1 : 0;
    mark_ = has_mark ? *point : '\0';
    is_negative_ = first != at;
    return last;
  }

  void clear() { whole_digits_ = 0; }
  explicit operator bool() const { return whole_digits_ > 0; }

  /// 0 if it has none.
  char mark() const { return mark_; }

  /// Whether its mark could stand between thousands, as in `1,234`. It has no branches to mispredict.
  bool may_be_grouped() const { return (int{decimals_ == 3} & int{whole_digits_ <= 3} & int{*first_ != '0'}) != 0; }

  /// Whether `value` can divide two exact numbers, and so round correctly.
  bool is_short() const { return whole_digits_ <= 8 && decimals_ <= 7; }

  /// With its mark as the decimal one. Requires `is_short`.
  double value() const {
    static constexpr std::array powers_of_ten{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    const double scale = powers_of_ten[decimals_];
    const double fraction = decimals_ == 0 ? 0 : number_at(first_ + whole_digits_ + 1, decimals_);
    const double magnitude = (number_at(first_, whole_digits_) * scale + fraction) / scale;
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) | std::uint64_t{is_negative_} << 63);
  }

 private:
  static constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;

  /// Eight bytes, in which each digit has become its value.
  static std::uint64_t word_at(const char* at) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    return word ^ '0' * each_byte;
  }

  /// Takes a word at a time, since a loop over bytes is mispredicted whenever the number of digits changes.
  /// It stops short of the last few bytes of the text, whose cells then take the general path.
  TWILL_INLINE static const char* after_digits(const char* at, const char* end) {
    for (; end - at > 8; at += 8) {
      const std::uint64_t word = word_at(at);
      const std::uint64_t above_nine = (word | (word + 0x76 * each_byte)) & 0x80 * each_byte;
      if (above_nine != 0) return at + static_cast<unsigned>(std::countr_zero(above_nine)) / 8;
    }
    return at;
  }

  /// The value of one to eight digits. Neighbours are joined in three rounds.
  static std::int32_t number_at(const char* at, std::ptrdiff_t digits) {
    std::uint64_t word = word_at(at) << (64 - 8 * digits);
    word = (word * (1 + (10 << 8)) >> 8) & 0x00ff'00ff'00ff'00ff;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000'ffff'0000'ffff;
    return static_cast<std::int32_t>(word * (1 + (std::uint64_t{10000} << 32)) >> 32);
  }

  const char* first_ = nullptr;
  std::ptrdiff_t whole_digits_ = 0;
  std::ptrdiff_t decimals_ = 0;
  char mark_ = 0;
  bool is_negative_ = false;
};

}  // namespace twill::detail::table
