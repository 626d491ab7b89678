#pragma once

#include <string_view>

#include "twill/vm/machine.hpp"

// Native code reads objects by the offsets of their members, which these compilers give for any class.
#ifdef TWILL_NATIVE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
#include "twill/vm/jit/tier.hpp"
#pragma GCC diagnostic pop
#ifndef TWILL_COMPILED
#include "twill/vm/jit/stretch/stretch.ipp"
#endif
#endif

namespace twill {

TWILL_DECL std::unique_ptr<NativeTier> make_native_tier([[maybe_unused]] Machine& machine) {
#ifdef TWILL_NATIVE
  const std::string_view setting = jit::setting();
  if (setting != "0" && !machine.host.step_budget && !machine.host.traps_nan) {
    jit::Thresholds thresholds = setting.starts_with("always") ? jit::eager_thresholds : jit::usual_thresholds;
    thresholds.for_stretches.explains = setting.ends_with("explain");
    return std::make_unique<jit::Tier>(machine, thresholds);
  }
#endif
  return nullptr;
}

}  // namespace twill
