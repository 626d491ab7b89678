#pragma once

#include <cstdlib>
#include <string_view>

#include "twill/vm/machine.hpp"

// Native code reads objects by the offsets of their members, which these compilers give for any class.
#ifdef TWILL_NATIVE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
#include "twill/vm/jit/tier.hpp"
#pragma GCC diagnostic pop
#endif

namespace twill {

TWILL_DECL std::unique_ptr<NativeTier> make_native_tier([[maybe_unused]] Machine& machine) {
#ifdef TWILL_NATIVE
  const char* variable = std::getenv("TWILL_JIT");
  const std::string_view setting = variable != nullptr ? variable : "";
  if (setting != "0" && !machine.host.step_budget && !machine.host.traps_nan) {
    return std::make_unique<jit::Tier>(machine, setting == "always" ? jit::eager_thresholds : jit::usual_thresholds);
  }
#endif
  return nullptr;
}

}  // namespace twill
