#pragma once

#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill {
namespace detail {

inline int usable_processors() {
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

inline int default_thread_count() {
  const char* setting = std::getenv("TWILL_THREADS");
  if (setting == nullptr || *setting == '\0') return std::clamp(usable_processors(), 1, limits::threads);

  const std::string_view text = setting;
  int count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end != text.data() + text.size() || count < 1 || count > limits::threads) {
    fail("TWILL_THREADS must be a whole number from 1 to ", limits::threads, ", not '", text, "'");
  }
  return count;
}

inline void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// The processor that this thread is on, or -1 if the system does not say.
inline int current_processor() {
#ifdef __linux__
  return sched_getcpu();
#else
  return -1;
#endif
}

/// Waits until `word` is no longer `old`. Waking a sleeper takes longer than most gaps between loops, so it spins
/// first. It never yields: on a busy machine that costs a whole time slice, where a sleeper is run as soon as it is
/// woken.
inline void await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old, bool may_spin) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  while (may_spin && std::chrono::steady_clock::now() < deadline) {
    for (int spin = 0; spin < 256; ++spin) {
      if (word.load(std::memory_order_acquire) != old) return;
      relax_processor();
    }
  }
  word.wait(old);
}

/// The tasks dealt to one thread. It takes them from the front, and so meets the same data in loop after loop;
/// threads that have run out take them from the back.
class alignas(64) TaskQueue {
 public:
  void deal(std::uint32_t begin, std::uint32_t end) { left_.store({begin, end}, std::memory_order_release); }

  std::optional<std::uint32_t> take(bool from_front) {
    Bounds left = left_.load(std::memory_order_relaxed);
    while (left.begin < left.end) {
      const Bounds rest = from_front ? Bounds{left.begin + 1, left.end} : Bounds{left.begin, left.end - 1};
      if (left_.compare_exchange_weak(left, rest, std::memory_order_acquire)) return from_front ? left.begin : rest.end;
    }
    return std::nullopt;
  }

 private:
  struct alignas(8) Bounds {
    std::uint32_t begin;
    std::uint32_t end;
  };

  std::atomic<Bounds> left_;
};

/// A loop ends when its tasks have, so a worker that the system has not scheduled delays nobody. A worker looks at the
/// loop only while it holds one of its tasks.
class ThreadPool {
 public:
  /// Never destroyed, since its workers are never joined.
  static ThreadPool& instance() {
    static ThreadPool* const pool = [] {
      pthread_atfork(nullptr, nullptr, [] { new (&instance()) ThreadPool; });  // A child has none of the workers.
      return new ThreadPool;
    }();
    return *pool;
  }

  /// False, with nothing done, if the pool is serving another loop.
  bool try_run(std::uint32_t count, TaskRef task, int threads) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    hire(threads - 1);
    publish(count, task, threads);
    help(0);
    while (const std::uint32_t left = unfinished_.load(std::memory_order_acquire)) {
      await_change(unfinished_, left, has_room());
    }

    const std::exception_ptr error = std::exchange(error_, nullptr);
    failed_.store(false, std::memory_order_relaxed);
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  /// Whether a thread can spin without keeping another of ours from its work.
  bool has_room() const { return thread_count() <= processors_; }

  void hire(int workers) noexcept {
    try {
      for (; workers_ < workers; ++workers_) std::thread(&ThreadPool::serve, this, workers_ + 1).detach();
    } catch (const std::exception&) {
      // The threads that we have will take the missing ones' tasks.
    }
  }

  void publish(std::uint32_t count, TaskRef task, int threads) {
    task_ = task;
    caller_processor_.store(current_processor(), std::memory_order_relaxed);
    unfinished_.store(count, std::memory_order_relaxed);
    threads_.store(threads, std::memory_order_relaxed);
    const auto boundary = [&](int thread) {
      return static_cast<std::uint32_t>(std::int64_t{count} * thread / threads);
    };
    for (int thread = 0; thread < threads; ++thread) queues_[thread].deal(boundary(thread), boundary(thread + 1));
    loops_.fetch_add(1);
    loops_.notify_all();
  }

  [[noreturn]] void serve(int thread) {
    while (true) {
      const std::uint32_t seen = loops_.load(std::memory_order_acquire);
      help(thread);
      const int caller = caller_processor_.load(std::memory_order_relaxed);
      await_change(loops_, seen, has_room() && (caller < 0 || caller != current_processor()));
    }
  }

  void help(int thread) {
    const int threads = threads_.load(std::memory_order_relaxed);
    if (thread >= threads) return;
    std::uint32_t done = 0;
    for (int step = 0; step < threads; ++step) {
      TaskQueue& queue = queues_[(thread + step) % threads];
      for (; const auto index = queue.take(step == 0); ++done) run_one(*index);
    }
    if (done > 0 && unfinished_.fetch_sub(done) == done && thread != 0) unfinished_.notify_one();
  }

  void run_one(std::uint32_t index) noexcept {
    try {
      if (!failed_.load(std::memory_order_relaxed)) task_(index);
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  alignas(64) std::atomic<bool> busy_;
  int workers_ = 0;
  std::exception_ptr error_;

  alignas(64) std::atomic<std::uint32_t> loops_;
  std::atomic<int> threads_;
  std::atomic<int> caller_processor_;
  int processors_ = usable_processors();
  std::atomic<bool> failed_;
  TaskRef task_;

  alignas(64) std::atomic<std::uint32_t> unfinished_;
  std::array<TaskQueue, limits::threads> queues_;
};

inline constinit std::atomic<int> chosen_thread_count = 0;

/// The threads that may share a loop of this one's, itself included.
inline int unclaimed_threads() {
  return std::max(1, thread_count() - claimed_threads.load(std::memory_order_relaxed) + (has_claim ? 1 : 0));
}

TWILL_DECL void run_tasks(std::int64_t count, TaskRef task) {
  if (count > 1 && std::in_range<std::uint32_t>(count) && unclaimed_threads() > 1) {
    const auto threads = static_cast<int>(std::min<std::int64_t>(count, unclaimed_threads()));
    if (ThreadPool::instance().try_run(static_cast<std::uint32_t>(count), task, threads)) return;
  }
  for (std::int64_t index = 0; index < count; ++index) task(index);
}

TWILL_DECL void run_chunks(std::int64_t size, std::int64_t grain, ChunkRef chunk) {
  if (size <= 0) return;
  if (size <= grain) return chunk(0, size);
  parallel_for((size + grain - 1) / grain,
               [&](std::int64_t index) { chunk(index * grain, std::min(size, (index + 1) * grain)); });
}

}  // namespace detail

TWILL_DECL int thread_count() {
  if (detail::chosen_thread_count.load(std::memory_order_relaxed) == 0)
    set_thread_count(detail::default_thread_count());
  return detail::chosen_thread_count.load(std::memory_order_relaxed);
}

TWILL_DECL void set_thread_count(int count) {
  detail::chosen_thread_count.store(std::clamp(count, 1, limits::threads), std::memory_order_relaxed);
}

}  // namespace twill
