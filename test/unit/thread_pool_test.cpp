#include "twill/support/thread_pool.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "catch.hpp"
#include "twill/support/error.hpp"

using namespace twill;

namespace {

bool runs_each_once(std::int64_t count) {
  std::vector<int> runs(static_cast<std::size_t>(count));
  parallel_for(count, [&](std::int64_t index) { runs[static_cast<std::size_t>(index)] += 1; });
  return std::count(runs.begin(), runs.end(), 1) == count;
}

/// Neither task can end until both have started.
void meet_on_two_threads() {
  std::atomic<int> started = 0;
  parallel_for(2, [&](std::int64_t) {
    for (started += 1; started < 2;) std::this_thread::yield();
  });
}

}  // namespace

TEST_CASE("every task runs once") {
  set_thread_count(GENERATE(1, 2, 7, 40));
  for (std::int64_t count = 0; count < 300; ++count) REQUIRE(runs_each_once(count));
}

TEST_CASE("chunks cover a range in fixed pieces") {
  std::vector<std::int64_t> ends(4);
  parallel_chunks(10, 3,
                  [&](std::int64_t begin, std::int64_t end) { ends.at(static_cast<std::size_t>(begin / 3)) = end; });
  REQUIRE(ends == std::vector<std::int64_t>{3, 6, 9, 10});
}

TEST_CASE("a task's exception reaches the caller, and the pool goes on") {
  set_thread_count(3);
  for (std::int64_t failing = 0; failing < 20; ++failing) {
    const auto body = [&](std::int64_t index) { index == failing ? fail("task ", index) : void(); };
    REQUIRE_THROWS_WITH(parallel_for(20, body), join_text("task ", failing));
  }
  REQUIRE(runs_each_once(50));
}

TEST_CASE("loops may nest, and come from several threads at once") {
  set_thread_count(3);
  std::atomic<int> good = 0;
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int round = 0; round < 200; ++round) parallel_for(5, [&](std::int64_t) { good += runs_each_once(9); });
    });
  }
  for (std::thread& caller : callers) caller.join();
  REQUIRE(good == 4 * 200 * 5);
}

TEST_CASE("sleeping workers wake, and a forked child gets its own") {
  set_thread_count(2);
  meet_on_two_threads();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  meet_on_two_threads();

  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    meet_on_two_threads();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  REQUIRE(status == 0);
}
