// These loops change the width of their elements, which xsimd 8 does one lane at a time. Blocks of a fixed length leave
// it to the compiler.
#pragma once

#include <algorithm>

#include "twill/kernels/quantized_loops.hpp"
#include "twill/kernels/simd.hpp"

namespace twill::kernels {
namespace detail {

template <class From, class To, class Function>
TWILL_INLINE void convert_in_blocks(const From* __restrict from, To* __restrict to, Index count,
                                    const Function& function) {
  constexpr Index block = 32;
  for (; count >= block; count -= block, from += block, to += block) {
    for (Index at = 0; at < block; ++at) to[at] = function(from[at]);
  }
  std::transform(from, from + count, to, function);
}

inline void unpack_codes(const std::int8_t* bytes, std::int8_t* codes, Index count) {
  const Index low = divide_up(count, 2);
  convert_in_blocks(bytes, codes, low,
                    [](std::int8_t byte) { return static_cast<std::int8_t>(((byte & 15) ^ 8) - 8); });
  convert_in_blocks(bytes, codes + low, count - low,
                    [](std::int8_t byte) { return static_cast<std::int8_t>(byte >> 4); });
}

template <class T>
void scale_codes(const std::int8_t* codes, const double* scales, Index group, T* elements, Index count) {
  for (Index at = 0; at < count; at += group) {
    const auto scale = static_cast<T>(*scales++);
    convert_in_blocks(codes + at, elements + at, std::min(group, count - at),
                      [=](std::int8_t code) { return code * scale; });
  }
}

}  // namespace detail

template <class T>
template <class Arch>
constexpr QuantizedLoops<T> QuantizedLoops<T>::build() {
  return {.unpack = detail::unpack_codes, .scale = detail::scale_codes<T>};
}

}  // namespace twill::kernels
