// Several batches that act as one, so that their instructions alternate.
//
// A polynomial is a chain of steps that each wait for the last. The processor does not look far enough ahead to start
// the next batch meanwhile, so one batch at a time leaves half its arithmetic idle.
//
// Each operation expands a pack of positions and calls no helper. The elementary functions inline thousands of these,
// and every further layer of calls in them costs the compiler seconds.
#pragma once

#include <bit>
#include <utility>

#include "twill/kernels/lanes.hpp"

namespace twill::kernels::detail {

/// `Part` is a batch or a mask, and `at` counts from 0.
template <class Part, std::size_t... at>
struct Interleaved {
  using value_type = typename Part::value_type;
  static constexpr std::size_t size = sizeof...(at) * Part::size;

  template <std::size_t>
  using PartAt = Part;

  Interleaved() = default;
  TWILL_INLINE Interleaved(value_type element) : parts{PartAt<at>(element)...} {}
  TWILL_INLINE Interleaved(PartAt<at>... each) : parts{each...} {}

  TWILL_INLINE static Interleaved load_unaligned(const value_type* from) {
    return {Part::load_unaligned(from + at * Part::size)...};
  }

  TWILL_INLINE void store_unaligned(value_type* to) const { (parts[at].store_unaligned(to + at * Part::size), ...); }

  Part parts[sizeof...(at)];  // NOLINT(modernize-avoid-c-arrays)
};

template <class Part, std::size_t... at>
Interleaved<Part, at...> interleaved_at(std::index_sequence<at...>);

template <std::size_t count, class Part>
using Several = decltype(interleaved_at<Part>(std::make_index_sequence<count>()));

// clang-format off

/// Defines a function of operands `x`, `y` and `z` by its value for the parts at one position.
#define TWILL_PARTWISE(name, operands, part) \
  template <class Part, std::size_t... at> \
  TWILL_INLINE auto name operands { return Interleaved<std::common_type_t<decltype(part)...>, at...>(part...); }
#define TWILL_PARTS Interleaved<Part, at...>
#define TWILL_UNARY(name, function) TWILL_PARTWISE(name, (TWILL_PARTS x), function(x.parts[at]))
#define TWILL_BINARY(op) TWILL_PARTWISE(operator op, (TWILL_PARTS x, TWILL_PARTS y), (x.parts[at] op y.parts[at]))

TWILL_BINARY(+) TWILL_BINARY(-)  TWILL_BINARY(*) TWILL_BINARY(/)  TWILL_BINARY(&)  TWILL_BINARY(|)  TWILL_BINARY(^)
TWILL_BINARY(<) TWILL_BINARY(<=) TWILL_BINARY(>) TWILL_BINARY(>=) TWILL_BINARY(==) TWILL_BINARY(&&) TWILL_BINARY(||)

TWILL_UNARY(operator-, -)
TWILL_UNARY(unordered, xsimd::isnan)
TWILL_UNARY(magnitude, xsimd::abs)
TWILL_UNARY(root, xsimd::sqrt)
TWILL_UNARY(rounded_down, xsimd::floor)
TWILL_UNARY(rounded_up, xsimd::ceil)
TWILL_UNARY(rounded_inward, xsimd::trunc)
TWILL_UNARY(arc_sine, xsimd::asin)
TWILL_UNARY(arc_cosine, xsimd::acos)
TWILL_UNARY(arc_tangent, xsimd::atan)

TWILL_PARTWISE(operator<<, (TWILL_PARTS x, int bits), (x.parts[at] << bits))
TWILL_PARTWISE(operator>>, (TWILL_PARTS x, int bits), (x.parts[at] >> bits))
TWILL_PARTWISE(fused, (TWILL_PARTS x, TWILL_PARTS y, TWILL_PARTS z), batch_fma(x.parts[at], y.parts[at], z.parts[at]))

#undef TWILL_BINARY
#undef TWILL_UNARY
#undef TWILL_PARTS
#undef TWILL_PARTWISE

template <class Mask, class Part, std::size_t... at>
TWILL_INLINE Interleaved<Part, at...> chosen(Interleaved<Mask, at...> mask, Interleaved<Part, at...> yes,
                                             Interleaved<Part, at...> no) {
  return {xsimd::select(mask.parts[at], yes.parts[at], no.parts[at])...};
}

// clang-format on

/// The same bits as parts of another type.
template <class To, class Part, std::size_t... at>
TWILL_INLINE Interleaved<To, at...> reinterpreted(Interleaved<Part, at...> x) {
  return {std::bit_cast<To>(x.parts[at])...};
}

template <class Part, std::size_t... at>
TWILL_INLINE bool any_lane(Interleaved<Part, at...> mask) {
  return xsimd::any((mask.parts[at] || ...));
}

}  // namespace twill::kernels::detail
