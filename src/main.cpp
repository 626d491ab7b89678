// The twill command. All that it does is written in twill, in std/tools/main.tw.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "process.hpp"
#include "twill/builtins/library.hpp"
#include "twill/builtins/standard_library.hpp"

namespace {

/// A short program spends more time in the faults of its heap's first pages than in running. This moves the end of
/// glibc's heap to the start of a run of huge pages, which take one fault each. With another allocator it does no harm.
void start_heap_on_huge_pages() {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  constexpr std::size_t run = 13 * huge_page;  // With the margins below, just under glibc's limit of 32 MB.
  static void* volatile block = nullptr;  // Or the compiler would drop the calls.

  // Freeing a mapped block makes glibc take blocks up to that size from its heap, and keep them when they are freed.
  block = std::malloc(run + 2 * huge_page);
  std::free(block);
  block = std::malloc(run + huge_page);
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  if (start == 0) return;
  const std::size_t gap = huge_page - start % huge_page;
  madvise(static_cast<char*>(block) + gap, run, MADV_HUGEPAGE);
  block = std::realloc(block, gap);
}

}  // namespace

int main(int count, char** words) {
  start_heap_on_huge_pages();
  twill::StdioConsole console;
  twill::Host host = twill::process_host(console, {words + 1, words + count});
  host.library = twill::standard_library();
  twill::Machine machine(std::move(host));
  const int status =
      twill::exit_status(console, [&] { return twill::run_main(machine, machine.unit(twill::command_unit)); });

  // Leaving the machine for the system to reclaim is faster, but a sanitizer must see what freeing it leaves behind.
  if (twill::memory::pooling) std::exit(status);
  return status;
}
