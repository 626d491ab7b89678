// The twill command. All that it does is written in twill, in std/tools/main.tw.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cstdint>
#include <cstdlib>
#include <optional>

#include "process.hpp"
#include "twill/builtins/library.hpp"
#include "twill/builtins/standard_library.hpp"

namespace {

/// A short program spends more time in the faults of its heap's first pages than in running. This moves the end of
/// glibc's heap to the start of a run of huge pages, which take one fault each. With another allocator it does no harm.
void start_heap_on_huge_pages() {
  constexpr int megabyte = 1 << 20;
  constexpr std::size_t huge_page = 2 * megabyte;
  constexpr int run = 64 * megabyte;

  // Under a cap the run might take the address space that the stacks need.
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) != 0 || address_space.rlim_cur != RLIM_INFINITY) return;

  // Setting any of these stops glibc from raising the first by itself, which it would do as far as this.
  mallopt(M_MMAP_THRESHOLD, 32 * megabyte);
  mallopt(M_TRIM_THRESHOLD, 2 * run);
  mallopt(M_TOP_PAD, run);

  constexpr std::size_t more_than_is_left = megabyte / 4;
  static void* volatile block = nullptr;  // Or the compiler would drop the calls.
  block = std::malloc(more_than_is_left);
  mallopt(M_TOP_PAD, megabyte / 8);
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  if (start == 0) return;
  const std::size_t gap = more_than_is_left + huge_page - (start + more_than_is_left) % huge_page;
  madvise(static_cast<char*>(block) + gap, run - huge_page, MADV_HUGEPAGE);
  block = std::realloc(block, gap);
}

}  // namespace

int main(int count, char** words) {
  start_heap_on_huge_pages();
  twill::StdioConsole console;
  twill::Host host = twill::process_host(console, {words + 1, words + count});
  host.library = twill::standard_library();
  std::optional<twill::Machine> machine;
  const int status = twill::exit_status(console, [&] {
    machine.emplace(std::move(host));
    return twill::run_main(*machine, machine->unit(twill::command_unit));
  });

  // Leaving the machine for the system to reclaim is faster, but a sanitizer must see what freeing it leaves behind.
  if (twill::memory::pooling) std::exit(status);
  return status;
}
