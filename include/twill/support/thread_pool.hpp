// The process's worker threads, and loops that are shared among them.
//
// A loop is cut into tasks by its size alone, never by the number of threads, and so gives the same bits on any number.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "twill/support/config.hpp"

namespace twill {

/// How many threads share a loop, the caller included: TWILL_THREADS, or else the processors that we may run on.
TWILL_DECL int thread_count();

/// Overrides `thread_count` for the whole process.
TWILL_DECL void set_thread_count(int count);

/// Threads that run programs of their own keep the pool off their processors. These say how many are at work now, and
/// whether this is one.
inline constinit std::atomic<int> claimed_threads = 0;
inline constinit thread_local bool has_claim = false;

namespace detail {

/// A borrowed callable that takes a task's number.
struct TaskRef {
  void (*call)(const void* body, std::int64_t index) = nullptr;
  const void* body = nullptr;

  void operator()(std::int64_t index) const { call(body, index); }
};

TWILL_DECL void run_tasks(std::int64_t count, TaskRef task);

}  // namespace detail

/// Calls `body(index)` for each index below `count`, on any threads and in any order, and rethrows what one throws.
///
/// Sharing a loop costs a microsecond or two. The pool serves one loop at a time: a loop inside another, or one
/// that meets another thread's, runs on its caller.
template <class Body>
void parallel_for(std::int64_t count, const Body& body) {
  const auto call = [](const void* erased, std::int64_t index) { (*static_cast<const Body*>(erased))(index); };
  detail::run_tasks(count, {call, &body});
}

/// Calls `body(begin, end)` for consecutive pieces of `[0, size)`, each but the last `grain` long.
template <class Body>
void parallel_chunks(std::int64_t size, std::int64_t grain, const Body& body) {
  if (size <= 0) return;
  const auto piece = [&](std::int64_t index) { body(index * grain, std::min(size, (index + 1) * grain)); };
  size <= grain ? piece(0) : parallel_for((size + grain - 1) / grain, piece);
}

}  // namespace twill
