// How threads that run programs of their own keep the thread pool off their processors.
#pragma once

#include <algorithm>
#include <atomic>

#include "twill/support/thread_pool.hpp"

namespace twill {

/// How many such threads are at work now, and whether this is one.
inline constinit std::atomic<int> claimed_threads = 0;
inline constinit thread_local bool has_claim = false;

/// The threads that may share a loop of this one's, itself included.
inline int unclaimed_threads() {
  return std::max(1, thread_count() - claimed_threads.load(std::memory_order_relaxed) + (has_claim ? 1 : 0));
}

}  // namespace twill
