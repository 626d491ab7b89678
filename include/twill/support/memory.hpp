// Allocation for values and tensors: free lists for small blocks, and reuse of large ones.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "twill/support/config.hpp"

namespace twill::memory {

inline constexpr std::size_t granule = 16;
inline constexpr std::size_t largest_pooled = 1024;

/// Blocks above `largest_pooled` start on a cache line.
inline constexpr std::size_t large_alignment = 64;

/// Sanitizers see a block only if it comes from the system's allocator. A compiled library and its users must agree.
#if defined(TWILL_SYSTEM_ALLOCATOR) || (defined(__SANITIZE_ADDRESS__) && !defined(TWILL_COMPILED))
inline constexpr bool pooling = false;
#else
inline constexpr bool pooling = true;
#endif

struct FreeBlock {
  FreeBlock* next;
};

/// One thread's allocator. A block may be released on another thread, which then owns it.
struct Pool {
  std::array<FreeBlock*, largest_pooled / granule + 1> free_lists{};
  std::int64_t allocations = 0;
  std::int64_t bytes_allocated = 0;
  std::int64_t bytes_released = 0;

  /// An allocation that needs fresh memory fails if it would bring `live_bytes` above this.
  std::int64_t budget = std::numeric_limits<std::int64_t>::max();

  /// The allocation that finds this count in `allocations` fails, once. Tests of recovery set it to each in turn.
  std::int64_t doomed_allocation = -1;

  /// Turn it off while freeing another thread's large blocks: a thread that only receives would pile them up.
  bool keeps_spares = true;

  std::int64_t live_bytes() const { return bytes_allocated - bytes_released; }
};

inline constinit thread_local Pool pool;

/// Lowers this thread's budget for as long as it lasts, for code that runs on another program's behalf.
class Allowance {
 public:
  explicit Allowance(std::int64_t bytes) : outer_(pool.budget) {
    const std::int64_t live = std::max<std::int64_t>(pool.live_bytes(), 0);
    pool.budget = live + std::min(outer_ - live, bytes);
  }
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance() { pool.budget = outer_; }

 private:
  std::int64_t outer_;
};

/// The most that one block can hold: the machine's memory.
TWILL_DECL std::size_t largest_block();

namespace detail {

constexpr std::size_t size_class(std::size_t bytes) { return (bytes + granule - 1) / granule; }

TWILL_DECL void* allocate_fresh(std::size_t bytes);
TWILL_DECL void release_unpooled(void* block, std::size_t bytes) noexcept;

}  // namespace detail

/// Uninitialised memory. Throws Error if there is none, or if the budget is spent.
TWILL_INLINE void* allocate(std::size_t bytes) {
  void* block = nullptr;
  if (pooling && bytes <= largest_pooled && pool.free_lists[detail::size_class(bytes)] != nullptr &&
      pool.allocations != pool.doomed_allocation) [[likely]] {
    FreeBlock*& head = pool.free_lists[detail::size_class(bytes)];
    block = head;
    head = head->next;
  } else {
    block = detail::allocate_fresh(bytes);
  }
  pool.allocations += 1;
  pool.bytes_allocated += static_cast<std::int64_t>(bytes);
  return block;
}

/// `bytes` is the size that was asked for.
TWILL_INLINE void release(void* block, std::size_t bytes) noexcept {
  pool.bytes_released += static_cast<std::int64_t>(bytes);
  if (pooling && bytes <= largest_pooled) [[likely]] {
    FreeBlock*& head = pool.free_lists[detail::size_class(bytes)];
    static_cast<FreeBlock*>(block)->next = head;
    head = static_cast<FreeBlock*>(block);
  } else {
    detail::release_unpooled(block, bytes);
  }
}

}  // namespace twill::memory
