// What every `x_simd.hpp` starts from: xsimd, the target's architecture, and the definition of a family's table.
//
// All that such a file compiles becomes private to its object, so that the linker cannot hand one instruction set's
// copy of an inline function to another. That goes for inline variables too: vector loops keep no state, and so do not
// call `memory::allocate`.
#pragma once

#include <tuple>
#include <xsimd/xsimd.hpp>

#include "twill/kernels/dispatch.hpp"

namespace twill::kernels {

/// The xsimd architecture of an instruction set.
template <Isa isa>
using ArchOf = std::tuple_element_t<static_cast<std::size_t>(isa),
                                    std::tuple<xsimd::sse2, xsimd::fma3<xsimd::avx2>, xsimd::avx512bw, xsimd::neon64>>;

template <class Family, Isa isa>
constinit const Family Compiled<Family, isa>::table = Family::template build<ArchOf<isa>>();

}  // namespace twill::kernels
