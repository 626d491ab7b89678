// SHA-256, as FIPS 180-4 defines it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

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

inline void absorb_block(Sha256& state, const char* block) {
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

inline void absorb_portably(Sha256& state, std::string_view blocks) {
  for (std::size_t start = 0; start < blocks.size(); start += block_size) absorb_block(state, blocks.data() + start);
}

#if defined(__x86_64__)

inline bool has_sha_instructions() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_SHA) != 0;
}

/// The instructions take four rounds' words at a time, and keep the state as (a, b, e, f) and (c, d, g, h).
[[gnu::target("sha,sse4.1")]] inline void absorb_in_hardware(Sha256& state, std::string_view blocks) {
  const __m128i byte_order = _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203);
  auto abef = std::bit_cast<__m128i>(std::array{state[5], state[4], state[1], state[0]});
  auto cdgh = std::bit_cast<__m128i>(std::array{state[7], state[6], state[3], state[2]});
  for (std::size_t start = 0; start < blocks.size(); start += block_size) {
    const __m128i old_abef = abef, old_cdgh = cdgh;
    __m128i words[4];
#pragma GCC unroll 16
    for (std::size_t group = 0; group < 16; ++group) {
      __m128i& next = words[group % 4];
      if (group < 4) {
        next = _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&blocks[start]) + group), byte_order);
      } else {
        const __m128i latest = words[(group + 3) % 4];
        const __m128i early = _mm_sha256msg1_epu32(next, words[(group + 1) % 4]);
        next = _mm_sha256msg2_epu32(_mm_add_epi32(early, _mm_alignr_epi8(latest, words[(group + 2) % 4], 4)), latest);
      }
      const __m128i constants = _mm_loadu_si128(reinterpret_cast<const __m128i*>(round_constants.data()) + group);
      const __m128i inputs = _mm_add_epi32(next, constants);
      cdgh = _mm_sha256rnds2_epu32(cdgh, abef, inputs);
      abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_shuffle_epi32(inputs, 0x0e));
    }
    abef = _mm_add_epi32(abef, old_abef);
    cdgh = _mm_add_epi32(cdgh, old_cdgh);
  }
  const auto [f, e, b, a] = std::bit_cast<std::array<std::uint32_t, 4>>(abef);
  const auto [h, g, d, c] = std::bit_cast<std::array<std::uint32_t, 4>>(cdgh);
  state = {a, b, c, d, e, f, g, h};
}

#endif

inline void absorb(Sha256& state, std::string_view blocks) {
#if defined(__x86_64__)
  static const bool is_in_hardware = has_sha_instructions();
  if (is_in_hardware) return absorb_in_hardware(state, blocks);
#endif
  absorb_portably(state, blocks);
}

}  // namespace detail::sha

inline Sha256 sha256(std::string_view message) {
  using namespace detail::sha;
  const std::uint64_t bits = std::uint64_t{message.size()} * 8;
  Sha256 state = initial_state;
  const std::size_t whole_blocks = message.size() / block_size * block_size;
  absorb(state, message.substr(0, whole_blocks));
  message.remove_prefix(whole_blocks);

  // What is left, a 1 bit, zeros, and the length fill one or two more blocks.
  std::array<char, 2 * block_size> tail{};
  *std::ranges::copy(message, tail.begin()).out = '\x80';
  const std::size_t end = message.size() + 1 + sizeof bits <= block_size ? block_size : tail.size();
  for (std::size_t index = 0; index < sizeof bits; ++index)
    tail[end - 1 - index] = static_cast<char>(bits >> 8 * index);
  absorb(state, {tail.data(), end});
  return state;
}

}  // namespace twill
