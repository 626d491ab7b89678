// SHA-256, as FIPS 180-4 defines it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace twill {

/// A digest as eight words, the most significant first.
using Sha256 = std::array<std::uint32_t, 8>;

namespace detail::sha {

inline constexpr std::size_t block_size = 64;

inline constexpr Sha256 initial_state{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                      0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

/// The fractions of the cube roots of the first 64 primes.
inline constexpr std::array<std::uint32_t, 64> round_constants{
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

inline std::uint32_t big_endian_word(const char* bytes) {
  const auto byte = [&](int index) { return std::uint32_t{static_cast<unsigned char>(bytes[index])}; };
  return byte(0) << 24 | byte(1) << 16 | byte(2) << 8 | byte(3);
}

/// Word `round` of the message schedule, of which only the last 16 are kept.
inline std::uint32_t next_word(const std::array<std::uint32_t, 16>& recent, std::size_t round) {
  const std::uint32_t early = recent[(round - 15) % 16];
  const std::uint32_t late = recent[(round - 2) % 16];
  return recent[round % 16] + (std::rotr(early, 7) ^ std::rotr(early, 18) ^ early >> 3) + recent[(round - 7) % 16] +
         (std::rotr(late, 17) ^ std::rotr(late, 19) ^ late >> 10);
}

inline void absorb(Sha256& state, const char* block) {
  std::array<std::uint32_t, 16> words;
  Sha256 working = state;
#pragma GCC unroll 64
  for (std::size_t round = 0; round < round_constants.size(); ++round) {
    words[round % 16] = round < 16 ? big_endian_word(block + 4 * round) : next_word(words, round);
    const auto [a, b, c, d, e, f, g, h] = working;
    const std::uint32_t first = h + round_constants[round] + words[round % 16] + (g ^ (e & (f ^ g))) +
                                (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25));
    const std::uint32_t second = (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + (b ^ ((a ^ b) & (b ^ c)));
    working = {first + second, a, b, c, d + first, e, f, g};
  }
  for (std::size_t index = 0; index < state.size(); ++index) state[index] += working[index];
}

}  // namespace detail::sha

inline Sha256 sha256(std::string_view message) {
  using namespace detail::sha;
  const std::uint64_t bits = std::uint64_t{message.size()} * 8;
  Sha256 state = initial_state;
  for (; message.size() >= block_size; message.remove_prefix(block_size)) absorb(state, message.data());

  // What is left, a 1 bit, zeros, and the length fill one or two more blocks.
  std::array<char, 2 * block_size> tail{};
  *std::ranges::copy(message, tail.begin()).out = '\x80';
  const std::size_t end = message.size() + 1 + sizeof bits <= block_size ? block_size : tail.size();
  for (std::size_t index = 0; index < sizeof bits; ++index)
    tail[end - 1 - index] = static_cast<char>(bits >> 8 * index);
  for (std::size_t start = 0; start < end; start += block_size) absorb(state, tail.data() + start);
  return state;
}

}  // namespace twill
