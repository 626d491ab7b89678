// The AVX instructions for each primitive.
#pragma once

#include <optional>

#include "twill/kernels/native/code_space.hpp"
#include "twill/kernels/native/symbols.hpp"

namespace twill::jit {

struct Encoding {
  asmjit::InstId floats;
  asmjit::InstId doubles;
  asmjit::InstId one_double = x86::Inst::kIdNone;  // A form that reads just one element from memory.
  std::optional<int> mode = {};
};

constexpr Encoding encoding_of(Primitive primitive) {
  using namespace x86::Inst;
  switch (primitive) {
    case Primitive::add: return {kIdVaddps, kIdVaddpd, kIdVaddsd};
    case Primitive::subtract: return {kIdVsubps, kIdVsubpd, kIdVsubsd};
    case Primitive::multiply: return {kIdVmulps, kIdVmulpd, kIdVmulsd};
    case Primitive::divide: return {kIdVdivps, kIdVdivpd, kIdVdivsd};
    case Primitive::equal: return {kIdVcmpps, kIdVcmppd, kIdVcmpsd, 0};
    case Primitive::less: return {kIdVcmpps, kIdVcmppd, kIdVcmpsd, 1};
    case Primitive::less_equal: return {kIdVcmpps, kIdVcmppd, kIdVcmpsd, 2};
    case Primitive::unequal: return {kIdVcmpps, kIdVcmppd, kIdVcmpsd, 4};
    case Primitive::bit_and: return {kIdVandps, kIdVandpd};
    case Primitive::bit_or: return {kIdVorps, kIdVorpd};
    case Primitive::bit_clear: return {kIdVandnps, kIdVandnpd};
    case Primitive::sqrt: return {kIdVsqrtps, kIdVsqrtpd};
    case Primitive::floor: return {kIdVroundps, kIdVroundpd, kIdNone, round_down};
    case Primitive::ceil: return {kIdVroundps, kIdVroundpd, kIdNone, round_up};
    case Primitive::trunc: return {kIdVroundps, kIdVroundpd, kIdNone, round_to_zero};
    default: return {kIdVblendvps, kIdVblendvpd};
  }
}

}  // namespace twill::jit
