#pragma once

#include <string>
#include <unordered_map>

#include "twill/kernels/chain.hpp"
#include "twill/support/limits.hpp"

#ifdef TWILL_NATIVE
#include "twill/kernels/native/chain_compiler.hpp"
#endif

namespace twill::kernels {

#ifdef TWILL_NATIVE

TWILL_DECL bool has_chains() {
  static const bool is_wanted = jit::setting() != "0";
  return is_wanted && current_isa() != Isa::sse2;
}

TWILL_DECL ChainLoop chain_loop(std::span<const Link> links, DType lane) {
  thread_local jit::CodeSpace space;
  thread_local std::unordered_map<std::string, ChainLoop> loops;

  std::string key(reinterpret_cast<const char*>(links.data()), links.size_bytes());
  key += static_cast<char>(lane);
  if (const auto known = loops.find(key); known != loops.end()) return known->second;
  if (loops.size() == limits::chain_loops) return nullptr;

  ChainLoop& loop = loops[std::move(key)];
  try {
    return loop = jit::ChainCompiler(links, lane).compile(space);
  } catch (const Error&) {
    return nullptr;  // The system may forbid native code.
  }
}

#else

TWILL_DECL bool has_chains() { return false; }
TWILL_DECL ChainLoop chain_loop(std::span<const Link> /*links*/, DType /*lane*/) { return nullptr; }

#endif

}  // namespace twill::kernels
