// Several batches that act as one, so that their instructions alternate.
//
// A polynomial is a chain of steps that each wait for the last. The processor does not look far enough ahead to start
// the next batch meanwhile, so one batch at a time leaves half its arithmetic idle.
#pragma once

#include <array>
#include <type_traits>

#include "twill/kernels/lanes.hpp"

namespace twill::kernels::detail {

/// `Part` is a batch or a mask.
template <class Part, std::size_t count>
struct Interleaved {
  using value_type = typename Part::value_type;
  static constexpr std::size_t size = count * Part::size;

  Interleaved() = default;
  TWILL_INLINE Interleaved(value_type element) {
    unroll<count>([&](Index at) TWILL_UNROLLED { parts[at] = Part(element); });
  }

  TWILL_INLINE static Interleaved load_unaligned(const value_type* from) {
    Interleaved loaded;
    unroll<count>([&](Index at) TWILL_UNROLLED { loaded.parts[at] = Part::load_unaligned(from + at * lanes<Part>); });
    return loaded;
  }

  TWILL_INLINE void store_unaligned(value_type* to) const {
    unroll<count>([&](Index at) TWILL_UNROLLED { parts[at].store_unaligned(to + at * lanes<Part>); });
  }

  std::array<Part, count> parts;
};

/// Applies a function to the corresponding parts of its operands.
template <class Function, std::size_t count, class... Part>
TWILL_INLINE auto partwise(const Function& function, const Interleaved<Part, count>&... operands) {
  Interleaved<decltype(function(operands.parts[0]...)), count> result;
  unroll<count>([&](Index at) TWILL_UNROLLED { result.parts[at] = function(operands.parts[at]...); });
  return result;
}

// clang-format off
#define TWILL_PARTWISE(name, expression) \
  template <std::size_t count, class... Part> \
  TWILL_INLINE auto name(const Interleaved<Part, count>&... operands) { \
    return partwise([](const auto&... x) TWILL_UNROLLED { return expression; }, operands...); \
  }
#define TWILL_PARTWISE_OPERATOR(op) \
  template <class Part, std::size_t count> \
  TWILL_INLINE auto operator op(const Interleaved<Part, count>& a, const Interleaved<Part, count>& b) { \
    return partwise([](const Part& x, const Part& y) TWILL_UNROLLED { return x op y; }, a, b); \
  }

TWILL_PARTWISE_OPERATOR(+)  TWILL_PARTWISE_OPERATOR(-)  TWILL_PARTWISE_OPERATOR(*)  TWILL_PARTWISE_OPERATOR(/)
TWILL_PARTWISE_OPERATOR(&)  TWILL_PARTWISE_OPERATOR(|)  TWILL_PARTWISE_OPERATOR(^)  TWILL_PARTWISE_OPERATOR(==)
TWILL_PARTWISE_OPERATOR(<)  TWILL_PARTWISE_OPERATOR(<=) TWILL_PARTWISE_OPERATOR(>)  TWILL_PARTWISE_OPERATOR(>=)
TWILL_PARTWISE_OPERATOR(&&) TWILL_PARTWISE_OPERATOR(||)

TWILL_PARTWISE(fused, batch_fma(x...))
TWILL_PARTWISE(chosen, xsimd::select(x...))
TWILL_PARTWISE(unordered, xsimd::isnan(x...))
TWILL_PARTWISE(magnitude, xsimd::abs(x...))
TWILL_PARTWISE(root, xsimd::sqrt(x...))
TWILL_PARTWISE(rounded_down, xsimd::floor(x...))
TWILL_PARTWISE(rounded_up, xsimd::ceil(x...))
TWILL_PARTWISE(rounded_inward, xsimd::trunc(x...))

#undef TWILL_PARTWISE
#undef TWILL_PARTWISE_OPERATOR
    // clang-format on

    template <class Part, std::size_t count>
    TWILL_INLINE auto operator-(const Interleaved<Part, count>& a) {
  return partwise([](const Part& x) TWILL_UNROLLED { return -x; }, a);
}

template <class Part, std::size_t count>
TWILL_INLINE auto operator<<(const Interleaved<Part, count>& a, int bits) {
  return partwise([bits](const Part& x) TWILL_UNROLLED { return x << bits; }, a);
}

template <class Part, std::size_t count>
TWILL_INLINE auto operator>>(const Interleaved<Part, count>& a, int bits) {
  return partwise([bits](const Part& x) TWILL_UNROLLED { return x >> bits; }, a);
}

/// The same bits as parts of another type.
template <class To, class Part, std::size_t count>
TWILL_INLINE auto reinterpreted(const Interleaved<Part, count>& a) {
  return partwise([](const Part& x) TWILL_UNROLLED { return std::bit_cast<To>(x); }, a);
}

template <class Part, std::size_t count>
TWILL_INLINE bool any_lane(const Interleaved<Part, count>& mask) {
  Part either = mask.parts[0];
  unroll<count>([&](Index at) TWILL_UNROLLED { either = either || mask.parts[at]; });
  return xsimd::any(either);
}

}  // namespace twill::kernels::detail
