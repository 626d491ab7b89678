// What every `x_simd.hpp` starts from: xsimd, the target's architecture, and the definition of a family's table.
//
// All that such a file compiles becomes private to its object, so that the linker cannot hand one instruction set's
// copy of an inline function to another. That goes for inline variables too: vector loops keep no state, and so do not
// call `memory::allocate`.
#pragma once

#include <tuple>
#include <xsimd/xsimd.hpp>

#include "twill/kernels/dispatch.hpp"

#ifdef __aarch64__
// For floats xsimd refines an estimate, as 32-bit Arm must. That is off in the last bit, and wrong at 0 and infinity.
namespace xsimd::kernel {

template <>
inline batch<float, neon64> div<neon64>(const batch<float, neon64>& a, const batch<float, neon64>& b,
                                        requires_arch<neon>) noexcept {
  return vdivq_f32(a, b);
}

template <>
inline batch<float, neon64> sqrt<neon64>(const batch<float, neon64>& x, requires_arch<neon>) noexcept {
  return vsqrtq_f32(x);
}

}  // namespace xsimd::kernel
#endif

namespace twill::kernels {

/// The xsimd architecture of an instruction set.
template <Isa isa>
using ArchOf = std::tuple_element_t<static_cast<std::size_t>(isa),
                                    std::tuple<xsimd::sse2, xsimd::fma3<xsimd::avx2>, xsimd::avx512bw, xsimd::neon64>>;

template <class Family, Isa isa>
constinit const Family Compiled<Family, isa>::table = Family::template build<ArchOf<isa>>();

}  // namespace twill::kernels
