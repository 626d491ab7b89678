#pragma once

#include <atomic>
#include <cstdlib>
#include <string>

#include "twill/kernels/dispatch.hpp"
#include "twill/support/error.hpp"

namespace twill::kernels {
namespace detail {

inline bool processor_has([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == Isa::avx512) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vl");
  }
#endif
  return true;
}

[[gnu::cold]] inline Isa default_isa() {
  const std::vector<Isa> usable = usable_isas();
  if (usable.empty()) fail("this build of twill needs a processor with ", name(compiled_isas.front()));
  const char* setting = std::getenv("TWILL_ISA");
  if (setting == nullptr || *setting == '\0') return usable.back();

  std::string choices;
  for (const Isa isa : usable) {
    if (name(isa) == setting) return isa;
    choices += join_text(choices.empty() ? "" : ", ", name(isa));
  }
  fail("TWILL_ISA is '", setting, "', but the choices on this machine are: ", choices);
}

TWILL_DECL Isa choose_isa() { return chosen_isa = default_isa(); }

}  // namespace detail

TWILL_DECL std::vector<Isa> usable_isas() {
  std::vector<Isa> usable(compiled_isas.begin(), compiled_isas.end());
  std::erase_if(usable, [](Isa isa) { return !detail::processor_has(isa); });
  return usable;
}

TWILL_DECL void use_isa(Isa isa) { detail::chosen_isa.store(isa, std::memory_order_relaxed); }

}  // namespace twill::kernels
