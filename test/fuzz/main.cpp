// The entry points for libFuzzer. TWILL_FUZZ_TARGET names the target.

#include <sanitizer/lsan_interface.h>

#include <cstdint>
#include <cstdlib>

#include "mutator.hpp"
#include "targets.hpp"

using twill::testing::Input;

namespace {

// libFuzzer treats whatever is in this section as counters of coverage.
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] twill::vm::Coverage bytecode_coverage;

twill::testing::Target target{};
bool is_front_end_alive = false;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  target = twill::testing::targets.at(std::getenv("TWILL_FUZZ_TARGET"));
  if (target.input == Input::Source) twill::testing::front_end_coverage = &bytecode_coverage;
  is_front_end_alive = target.input == Input::Source || target.input == Input::Seed;
  std::atexit([] { is_front_end_alive = false; });
  setenv("TWILL_JIT", "always", 0);
  setenv("TWILL_THREADS", "1", 0);
  return 0;
}

/// LeakSanitizer cannot follow the pointer in a NaN box, so it must wait until the front end's machine has ended.
extern "C" int __lsan_is_turned_off() { return is_front_end_alive; }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  static twill::testing::TextMutator mutator;
  const bool is_text = target.input == Input::Source || target.input == Input::Text;
  if (!is_text || size == 0 || seed % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  auto* text = reinterpret_cast<char*>(data);
  return mutator.mutated({text, size}, seed).copy(text, most);
}
