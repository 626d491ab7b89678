// Fails the Nth allocation, for every N, in each program of allocation/ and in the compiler.

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <new>
#include <twill/twill.hpp>

#include "../fuzz/confined.hpp"
#include "catch.hpp"
#include "scratch.hpp"

#ifdef TWILL_SYSTEM_ALLOCATOR
#include <sanitizer/lsan_interface.h>
#endif

namespace {

enum class Fault { OneValue, OneNew, EveryLaterNew };

/// Calls of this thread's `operator new` until one fails. It is negative if none is to.
thread_local std::int64_t news_left = -1;
thread_local bool new_stays_broken = false;
thread_local bool new_has_failed = false;

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  if (news_left != 0) {
    news_left -= news_left > 0 ? 1 : 0;
    return std::malloc(bytes);
  }
  news_left = new_stays_broken ? 0 : -1;
  new_has_failed = true;
  return nullptr;
}

void* operator new(std::size_t bytes) {
  void* block = operator new(bytes, std::nothrow);
  return block != nullptr ? block : throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }

namespace {

using namespace twill;

/// Makes the allocation that is `n` from now fail, for as long as it lasts.
class Sabotage {
 public:
  Sabotage(Fault fault, std::int64_t n, bool& has_struck) : fault_(fault), has_struck_(has_struck) {
    new_stays_broken = fault == Fault::EveryLaterNew;
    new_has_failed = false;
    memory::pool.doomed_allocation = fault == Fault::OneValue ? memory::pool.allocations + n : -1;
    news_left = fault == Fault::OneValue ? -1 : n;
  }
  Sabotage(const Sabotage&) = delete;
  Sabotage& operator=(const Sabotage&) = delete;
  ~Sabotage() {
    has_struck_ = fault_ == Fault::OneValue ? memory::pool.doomed_allocation < 0 : new_has_failed;
    memory::pool.doomed_allocation = news_left = -1;
  }

 private:
  Fault fault_;
  bool& has_struck_;
};

bool blames_memory(std::string_view text) { return text.find("out of memory") != std::string_view::npos; }

/// Calls `work` with each allocation failing in turn. It must give its usual text, or blame memory, and leak nothing.
void fail_each_allocation(const std::function<std::string()>& work, const std::function<void()>& check_after) {
  const std::string usual = work();
  REQUIRE(!blames_memory(usual));
  for (const Fault fault : {Fault::OneValue, Fault::OneNew, Fault::EveryLaterNew}) {
    std::int64_t n = 0;
    for (bool has_struck = true; has_struck; ++n) {
      CAPTURE(fault, n);
#ifdef TWILL_SYSTEM_ALLOCATOR
      std::optional<__lsan::ScopedDisabler> leaks_are_judged_below;
      if (fault != Fault::OneValue) leaks_are_judged_below.emplace();
#endif
      const std::int64_t bytes_before = memory::pool.live_bytes();
      bool may_leave_cycles = fault != Fault::OneValue;  // The last collection may be what found no memory.
      try {
        const Sabotage sabotage(fault, n, has_struck);
        const std::string text = work();
        news_left = -1;
        if (!blames_memory(text)) REQUIRE(text == usual);
      } catch (const Error& error) {
        REQUIRE_THAT(error.what(), ContainsSubstring("out of memory"));
        may_leave_cycles = fault == Fault::EveryLaterNew;
      } catch (const std::bad_alloc&) {
        REQUIRE(fault != Fault::OneValue);
      }
      if (!may_leave_cycles) REQUIRE(memory::pool.live_bytes() == bytes_before);
      check_after();
    }
    CHECK(n > 1);
  }
}

struct Transcript : Console {
  void write_out(std::string_view part) override { text += part; }

  std::string text;
};

std::string output_of(const Module& module, const Scratch& folder) {
  Transcript transcript;
  Host host = testing::confined_host();
  host.console = &transcript;
  host.root = folder.path("");
  host.allows_files = host.allows_process = true;
  Machine machine(std::move(host));
  machine.run(machine.load(module));
  return std::move(transcript.text);
}

}  // namespace

TEST_CASE("a program survives the failure of each allocation, and so do the files that it writes") {
  int programs = 0;
  const std::filesystem::path sources = std::filesystem::path(__FILE__).parent_path() / "allocation";
  for (const auto& entry : std::filesystem::directory_iterator(sources)) {
    CAPTURE(entry.path());
    ++programs;
    const Module module = testing::compile(read_whole(entry.path())).value();
    const Scratch folder;
    output_of(module, folder);
    const auto files = folder.contents();
    fail_each_allocation([&] { return output_of(module, folder); }, [&] { REQUIRE(folder.contents() == files); });
  }
  CHECK(programs > 0);
}

TEST_CASE("compiling and explaining a script survive the failure of each allocation", "[.slow]") {
  const auto explain = [] {
    try {
      return Vm().run("[1, 2][len(\"ab\" + args()[0])]").as<std::string>();
    } catch (const ScriptError& error) {
      return std::string(error.what());
    }
  };
  fail_each_allocation(explain, [] {});
}
