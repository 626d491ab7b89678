// Which instructions have run. A fuzzer of twill code would learn nothing from the coverage of the interpreter's own.
#pragma once

#include <array>
#include <cstdint>

#include "twill/module/opcodes.hpp"
#include "twill/support/config.hpp"

namespace twill::vm {

using Coverage = std::array<std::uint8_t, std::size_t{1} << 18>;

/// Where this thread counts instructions, by their addresses, in a build with TWILL_COVERAGE.
inline constinit thread_local Coverage* coverage = nullptr;

TWILL_INLINE void note_coverage([[maybe_unused]] const Word* instruction) {
#ifdef TWILL_COVERAGE
  if (coverage != nullptr) ++(*coverage)[reinterpret_cast<std::uintptr_t>(instruction) / 8 % coverage->size()];
#endif
}

}  // namespace twill::vm
