// The entry point for libFuzzer. TWILL_FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>

#include "targets.hpp"
#include "twill/vm/coverage.hpp"

// libFuzzer treats whatever is in this section as counters of coverage.
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] static twill::vm::Coverage bytecode_coverage;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const twill::testing::Target& target = twill::testing::targets.at(std::getenv("TWILL_FUZZ_TARGET"));
  twill::vm::coverage = target.is_front_end ? &bytecode_coverage : nullptr;
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
