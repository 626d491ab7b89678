#pragma once

#include <utility>

#include "twill/kernels/elementwise_loops.hpp"
#include "twill/kernels/math_simd.hpp"

namespace twill::kernels {
namespace detail {

/// How many batches a loop takes at once: as many as leave room in the registers.
template <class Op>
inline constexpr std::size_t batches_at_once = Op::cost == 1 || Op::cost == ops::Elementary::cost ? 4
                                               : Op::cost < ops::Elementary::cost                 ? 2
                                                                                                  : 1;

/// The three ways to read an operand: in order, one element for all, and whichever of those a flag says.
template <class T>
struct InOrder {
  const T* data;

  template <class Lanes>
  TWILL_INLINE Lanes load(Index at) const {
    return Lanes::load_unaligned(data + at);
  }
};

template <class T>
struct Repeated {
  T element;

  template <class Lanes>
  TWILL_INLINE Lanes load(Index) const {
    return element;
  }
};

template <class T>
struct EitherWay {
  const T* data;
  Index mask;

  template <std::size_t size>
  EitherWay(const T* from, bool is_repeated, std::array<T, size>& spare)
      : data(is_repeated ? spare.data() : from), mask(is_repeated ? 0 : -1) {
    if (is_repeated) spare.fill(*from);
  }

  template <class Lanes>
  TWILL_INLINE Lanes load(Index at) const {
    return Lanes::load_unaligned(data + (at & mask));
  }
};

template <class Op, class... Lanes>
[[gnu::noinline]] auto called_value(Lanes... operands) {
  return Op::value(operands...);
}

/// An operation on the odd batches at the end of a loop. A long one is called, so that it is compiled once for them.
template <class Op, class... Lanes>
TWILL_INLINE auto odd_value(Lanes... operands) {
  if constexpr (is_cheap(Op::cost)) {
    return Op::value(operands...);
  } else {
    return called_value<Op>(operands...);
  }
}

/// The last batch overlaps the one before it, so there is no scalar tail. Where `out` may be an operand, that batch is
/// computed before anything is overwritten. Inlined, the loop would be optimised again in each caller.
template <class Op, class Batch, class T, class... Reader>
[[gnu::noinline]] void map_batches(T* out, Index count, Reader... from) {
  using Many = Several<batches_at_once<Op>, Batch>;
  using One = Several<1, Batch>;
  const Index last = count - lanes<One>;
  [[maybe_unused]] One ending;
  if constexpr (is_cheap(Op::cost)) ending = odd_value<Op>(from.template load<One>(last)...);
  Index at = 0;
  for (; at + lanes<Many> <= count; at += lanes<Many>) {
    Op::value(from.template load<Many>(at)...).store_unaligned(out + at);
  }
  for (; at < (is_cheap(Op::cost) ? last : count); at += lanes<One>) {
    at = std::min(at, last);
    odd_value<Op>(from.template load<One>(at)...).store_unaligned(out + at);
  }
  if constexpr (is_cheap(Op::cost)) ending.store_unaligned(out + last);
}

template <class Op, class Batch, class T, std::size_t... operand>
TWILL_INLINE void map_operands(T* out, Index count, std::array<const T*, 3> in, unsigned repeated,
                               std::index_sequence<operand...>) {
  using One = Several<1, Batch>;
  const auto element = [&](std::size_t which, Index at) { return in[which][repeated >> which & 1 ? 0 : at]; };
  if constexpr (!requires(One x) { Op::value((void(operand), x)...); }) {
    for (Index at = 0; at < count; ++at) out[at] = ops::of<Op>(element(operand, at)...);
  } else if (count < lanes<Batch>) {
    // As batches even so, since the scalar form of an elementary function may round otherwise.
    // Backward, since `out[0]` may be a repeated operand.
    for (Index at = count; at-- > 0;) out[at] = odd_value<Op>(One(element(operand, at))...).parts[0].data[0];
  } else if constexpr (Op::arity == 1) {
    map_batches<Op, Batch>(out, count, InOrder<T>{in[0]});
  } else if constexpr (Op::arity == 2 && Op::cost == 1 && !TWILL_HEADER_ONLY) {
    if (repeated == 0) return map_batches<Op, Batch>(out, count, InOrder<T>{in[0]}, InOrder<T>{in[1]});
    if (repeated == 1) return map_batches<Op, Batch>(out, count, Repeated<T>{*in[0]}, InOrder<T>{in[1]});
    map_batches<Op, Batch>(out, count, InOrder<T>{in[0]}, Repeated<T>{*in[1]});
  } else {
    std::array<std::array<T, batches_at_once<Op> * Batch::size>, Op::arity> spare;
    map_batches<Op, Batch>(out, count, EitherWay<T>(in[operand], repeated >> operand & 1, spare[operand])...);
  }
}

template <class Op, class Batch, class T = typename Batch::value_type>
void map_loop(void* out, Index count, const void* a, const void* b, const void* c, unsigned repeated) {
  map_operands<Op, Batch, T>(static_cast<T*>(out), count,
                             {static_cast<const T*>(a), static_cast<const T*>(b), static_cast<const T*>(c)}, repeated,
                             std::make_index_sequence<Op::arity>());
}

template <class Op, class Batch>
constexpr MapLoop derivative_loop() {
  if constexpr (has_derivative_loop<Op> && !TWILL_HEADER_ONLY) {
    return map_loop<DerivativeOf<Op>, Batch>;
  } else {
    return nullptr;
  }
}

}  // namespace detail

template <class T>
template <class Arch>
constexpr ElementwiseLoops<T> ElementwiseLoops<T>::build() {
  using Batch = xsimd::batch<T, Arch>;
  return {.value = ops::tabulate([]<class Op>(Op) -> MapLoop { return detail::map_loop<Op, Batch>; }),
          .derivative = ops::tabulate([]<class Op>(Op) { return detail::derivative_loop<Op, Batch>(); })};
}

}  // namespace twill::kernels
