#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "twill/builtins/random_stream.hpp"
#include "twill/support/portable_math.hpp"

namespace twill {

namespace detail::random {

/// The generator of Park and Miller, which spreads a seed over the state.
class Seeder {
 public:
  explicit Seeder(double seed) {
    const std::int64_t whole = std::abs(seed) < 0x1p63 ? static_cast<std::int64_t>(seed) : INT64_MIN;
    const std::int64_t reduced = (whole % modulus + modulus) % modulus;
    state_ = reduced == 0 ? 89482311 : static_cast<std::uint64_t>(reduced);
    for (int skipped = 0; skipped < 20; ++skipped) next();
  }

  std::uint64_t word() {
    std::uint64_t mixed = 0;
    for (const int shift : {40, 20, 0}) mixed ^= next() << shift;
    return mixed;
  }

 private:
  static constexpr std::int64_t modulus = 0x7fff'ffff;

  std::uint64_t next() { return state_ = state_ * 48271 % modulus; }

  std::uint64_t state_;
};

}  // namespace detail::random

TWILL_DECL void RandomStream::spread(double seed) {
  detail::random::Seeder seeder(seed);
  // Go walks down its state from position 333, and round the end.
  constexpr std::uint32_t first = long_lag - short_lag - 1;
  for (std::uint32_t position = 0; position < long_lag; ++position) {
    words_[(first + long_lag - position) % long_lag] = seeder.word() ^ detail::random::warmed_state[position];
  }
}

TWILL_DECL void RandomStream::refill() {
  if (const auto* seed = std::get_if<double>(&origin_)) spread(*seed);
  if (const auto* draw = std::get_if<std::int64_t>(&origin_)) {
    std::ranges::generate(words_, std::mt19937_64(static_cast<std::uint64_t>(*draw)));
  }
  origin_ = {};
  for (std::size_t n = 0; n < short_lag; ++n) words_[n] += words_[n + long_lag - short_lag];
  for (std::size_t n = short_lag; n < long_lag; ++n) words_[n] += words_[n - short_lag];
  used_ = 0;
}

TWILL_DECL double RandomStream::tail() {
  constexpr double start = 3.442619855899;
  for (;;) {
    const double beyond = -portable::log(uniform()) * (1 / start);
    const double depth = -portable::log(uniform());
    if (depth + depth >= beyond * beyond) return start + beyond;
  }
}

TWILL_DECL bool RandomStream::is_under_curve(double x, std::size_t layer) {
  const auto& heights = detail::random::layer_heights;
  const float height = heights[layer] + static_cast<float>(uniform()) * (heights[layer - 1] - heights[layer]);

  // The system's exponential is much faster, and its last bit matters only in a near tie.
  const double estimate = std::exp(-0.5 * x * x);
  if (std::abs(height - estimate) > 1e-6) return height < estimate;
  return height < static_cast<float>(portable::exp(-0.5 * x * x));
}

}  // namespace twill
