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

/// A borrowed callable. Through it, the body of a loop is compiled once.
template <class... Arguments>
struct BodyRef {
  template <class Body>
  static BodyRef to(const Body& body) {
    return {[](const void* erased, Arguments... each) { (*static_cast<const Body*>(erased))(each...); }, &body};
  }

  void operator()(Arguments... each) const { call(body, each...); }

  void (*call)(const void* body, Arguments... each) = nullptr;
  const void* body = nullptr;
};

using TaskRef = BodyRef<std::int64_t>;
using ChunkRef = BodyRef<std::int64_t, std::int64_t>;

TWILL_DECL void run_tasks(std::int64_t count, TaskRef task);
TWILL_DECL void run_chunks(std::int64_t size, std::int64_t grain, ChunkRef chunk);

}  // namespace detail

/// Calls `body(index)` for each index below `count`, on any threads and in any order, and rethrows what one throws.
///
/// Sharing a loop costs a microsecond or two. The pool serves one loop at a time: a loop inside another, or one
/// that meets another thread's, runs on its caller.
template <class Body>
void parallel_for(std::int64_t count, const Body& body) {
  detail::run_tasks(count, detail::TaskRef::to(body));
}

/// Calls `body(begin, end)` for consecutive pieces of `[0, size)`, each but the last `grain` long.
template <class Body>
void parallel_chunks(std::int64_t size, std::int64_t grain, const Body& body) {
  detail::run_chunks(size, grain, detail::ChunkRef::to(body));
}

}  // namespace twill
