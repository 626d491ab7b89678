// Instruction sets, and the choice among the kernels compiled for each.
//
// A *family* is a struct of pointers to vector loops, with a member `template <class Arch> static constexpr Family
// build()` that fills it for an xsimd architecture. `x.hpp` declares the struct, `x_simd.hpp` holds the loops and
// `build`, and src/kernels/x.cpp instantiates it, once for each instruction set. Callers reach it by `table<Family>()`.
#pragma once

#include <array>
#include <atomic>
#include <string_view>
#include <utility>
#include <vector>

#include "twill/support/config.hpp"

namespace twill::kernels {

/// `avx2` includes FMA and F16C; `avx512` is its F, CD, DQ, BW and VL parts.
enum class Isa { sse2, avx2, avx512, neon };

constexpr std::string_view name(Isa isa) {
  constexpr std::array<std::string_view, 4> names = {"sse2", "avx2", "avx512", "neon"};
  return names[static_cast<std::size_t>(isa)];
}

/// The instruction set that this translation unit is compiled for.
#if defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512CD__) && defined(__AVX512VL__)
#define TWILL_TARGET_ISA avx512
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define TWILL_TARGET_ISA avx2
#elif defined(__x86_64__)
#define TWILL_TARGET_ISA sse2
#elif defined(__aarch64__)
#define TWILL_TARGET_ISA neon
#else
#error "twill's kernels need x86-64 or AArch64"
#endif
constexpr Isa target_isa = Isa::TWILL_TARGET_ISA;

/// The instruction sets that have kernels, slowest first. The build lists them; the headers alone have only the target.
#ifndef TWILL_ISAS
#define TWILL_ISAS TWILL_TARGET_ISA
#endif
constexpr auto compiled_isas = [] {
  [[maybe_unused]] constexpr Isa sse2 = Isa::sse2, avx2 = Isa::avx2, avx512 = Isa::avx512, neon = Isa::neon;
  return std::array{TWILL_ISAS};
}();

/// The compiled instruction sets that this processor has, slowest first.
TWILL_DECL std::vector<Isa> usable_isas();

/// Makes the whole process use one of `usable_isas`, as tests and benchmarks do. No kernel may be running.
TWILL_DECL void use_isa(Isa isa);

namespace detail {

inline constexpr auto isa_not_chosen = static_cast<Isa>(-1);
inline constinit std::atomic<Isa> chosen_isa = isa_not_chosen;

TWILL_DECL Isa choose_isa();

}  // namespace detail

/// The instruction set in use: TWILL_ISA, or else the fastest. It is chosen when first asked for.
inline Isa current_isa() {
  const Isa isa = detail::chosen_isa.load(std::memory_order_relaxed);
  return isa != detail::isa_not_chosen ? isa : detail::choose_isa();
}

/// One family's loops for one instruction set: the only name that its object file exports. simd.hpp defines it.
template <class Family, Isa isa>
struct Compiled {
  static const Family table;
};

// The tables are defined in other objects on purpose, which Clang takes for an oversight.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wundefined-var-template"
#endif

/// A family's loops for the instruction set in use. The loops themselves must not call this.
template <class Family>
const Family& table() {
  static constexpr auto by_isa = []<std::size_t... index>(std::index_sequence<index...>) {
    std::array<const Family*, 4> tables{};
    ((tables[static_cast<std::size_t>(compiled_isas[index])] = &Compiled<Family, compiled_isas[index]>::table), ...);
    return tables;
  }
  (std::make_index_sequence<compiled_isas.size()>());
  return *by_isa[static_cast<std::size_t>(current_isa())];
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

}  // namespace twill::kernels
