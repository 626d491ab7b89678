// A stream of random numbers that equals one of Go's math/rand, bit for bit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <variant>

#include "twill/builtins/random_tables.hpp"
#include "twill/support/config.hpp"

namespace twill {

/// The additive generator y[n] = y[n - 607] + y[n - 273], which makes 607 words at a time.
class RandomStream {
 public:
  explicit RandomStream(double seed = 1) : origin_(seed) {}

  /// The stream of a task, from a draw of its parent's. Unlike a seed, which keeps only 31 bits, it uses them all.
  static RandomStream split_off(std::int64_t draw) {
    RandomStream stream;
    stream.origin_ = draw;
    return stream;
  }

  /// 63 bits.
  TWILL_INLINE std::int64_t next() {
    if (used_ == long_lag) [[unlikely]] {
      refill();
    }
    return static_cast<std::int64_t>(words_[used_++] << 1 >> 1);
  }

  /// From 0, and below 1.
  TWILL_INLINE double uniform() {
    double x = 1;
    while (x == 1) x = static_cast<double>(next()) * 0x1p-63;
    return x;
  }

  TWILL_INLINE double normal() {
    for (;;) {
      const auto draw = static_cast<std::int32_t>(next() >> 31);
      const auto layer = static_cast<std::size_t>(draw & 127);
      const double x = draw * double{detail::random::layer_scales[layer]};
      if (std::abs(std::int64_t{draw}) < detail::random::layer_cores[layer]) [[likely]] {
        return x;
      }
      if (layer == 0) return draw > 0 ? tail() : -tail();
      if (is_under_curve(x, layer)) return x;
    }
  }

  /// From 0, and below `limit`, which is from 1 to 2^31 - 1.
  std::uint32_t below(std::uint32_t limit) {
    for (;;) {
      const auto draw = static_cast<std::uint32_t>(next() >> 32);
      const std::uint32_t rest = draw % limit;
      if (draw - rest <= 0x8000'0000 - limit) return rest;  // The last, incomplete round would favour low results.
    }
  }

 private:
  static constexpr std::uint32_t long_lag = 607;
  static constexpr std::uint32_t short_lag = 273;

  TWILL_DECL void spread(double seed);
  TWILL_DECL void refill();
  TWILL_DECL double tail();
  TWILL_DECL bool is_under_curve(double x, std::size_t layer);

  /// A seed or a parent's draw, until the first draw spreads it over the words. Most tasks make none.
  std::variant<std::monostate, double, std::int64_t> origin_;
  std::array<std::uint64_t, long_lag> words_{};  ///< in the order in which they are given out
  std::uint32_t used_ = long_lag;
};

}  // namespace twill
