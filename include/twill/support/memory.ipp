#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "twill/support/budget.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/support/memory.hpp"
#include "twill/support/shared_instance.hpp"

namespace twill::memory {

TWILL_DECL std::size_t largest_block() {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return bytes;
}

namespace detail {

inline constexpr std::size_t page = 4096;
inline constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Large blocks come in eight sizes for each power of two, so that a freed one suits a similar request.
constexpr std::size_t large_step(std::size_t bytes) { return std::bit_floor(bytes - 1) / 8; }
constexpr std::size_t large_capacity(std::size_t bytes) { return ((bytes - 1) | (large_step(bytes) - 1)) + 1; }

constexpr std::size_t large_class(std::size_t bytes) {
  return 8 * static_cast<std::size_t>(std::bit_width(bytes - 1)) + (bytes - 1) / large_step(bytes) % 8;
}

/// The small blocks of threads that have ended. Their chunks may still hold live values, so they are never freed.
struct Orphans {
  std::mutex mutex;
  std::array<std::vector<FreeBlock*>, largest_pooled / granule + 1> lists;
};

/// Large blocks kept after their release, since a fresh megabyte costs more in page faults than a pass over it.
struct Spares {
  std::array<FreeBlock*, 8 * 65> lists{};
  std::size_t bytes = 0;

  void drop_all() noexcept {
    for (FreeBlock*& head : lists) {
      while (head != nullptr) std::free(std::exchange(head, head->next));
    }
    bytes = 0;
  }
};

inline constinit thread_local Spares spares;

struct ThreadExit {
  ~ThreadExit() {
    spares.drop_all();
    pool.keeps_spares = false;
    Orphans& orphans = shared_instance<Orphans>();
    const std::lock_guard lock(orphans.mutex);
    for (std::size_t index = 0; index < pool.free_lists.size(); ++index) {
      if (FreeBlock* head = std::exchange(pool.free_lists[index], nullptr)) orphans.lists[index].push_back(head);
    }
  }
};

inline void clean_up_at_thread_exit() { thread_local const ThreadExit at_exit; }

inline void* from_system(std::size_t bytes, std::size_t alignment) {
  void* block = nullptr;
  if (bytes > largest_block() || posix_memalign(&block, alignment, bytes) != 0) {
    fail("out of memory: cannot allocate ", bytes, " bytes");
  }
  return block;
}

inline FreeBlock* adopt_orphans(std::size_t index) {
  Orphans& orphans = shared_instance<Orphans>();
  const std::lock_guard lock(orphans.mutex);
  if (orphans.lists[index].empty()) return nullptr;
  FreeBlock* head = orphans.lists[index].back();
  orphans.lists[index].pop_back();
  return head;
}

inline void* huge_block(std::size_t bytes) {
  void* block = from_system(bytes, huge_page);
#ifdef MADV_HUGEPAGE
  madvise(block, std::max(bytes, huge_page), MADV_HUGEPAGE);
#endif
  return block;
}

/// What is left of the huge page that this thread cuts its chunks from.
inline constinit thread_local std::span<std::byte> uncut;

/// A short program touches few pages. Any other takes one fault for a huge page, where it would take 512.
inline std::byte* new_chunk() {
  if (uncut.empty() && pool.live_bytes() < std::int64_t{1} << 20) {
    return static_cast<std::byte*>(from_system(page, granule));
  }

  // The system's allocator needs room for its next header, or it would leave every other huge page empty.
  constexpr std::size_t bytes = huge_page - page;
  if (uncut.empty()) uncut = {static_cast<std::byte*>(huge_block(bytes)), bytes};
  return std::exchange(uncut, uncut.subspan(page)).data();
}

inline FreeBlock* carve_chunk(std::size_t block_bytes) {
  std::byte* chunk = new_chunk();
  FreeBlock* head = nullptr;
  for (std::size_t index = page / block_bytes; index-- > 0;) {
    head = new (chunk + index * block_bytes) FreeBlock{head};
  }
  return head;
}

inline void* allocate_small(std::size_t bytes) {
  const std::size_t index = size_class(bytes);
  FreeBlock* head = adopt_orphans(index);
  if (head == nullptr) head = carve_chunk(std::max<std::size_t>(index, 1) * granule);
  pool.free_lists[index] = head->next;
  return head;
}

inline void* allocate_large(std::size_t bytes) {
  const std::size_t capacity = bytes > largest_block() ? bytes : large_capacity(bytes);
  if (FreeBlock*& head = spares.lists[large_class(bytes)]; head != nullptr) {
    spares.bytes -= capacity;
    return std::exchange(head, head->next);
  }
  if (capacity < huge_page) return from_system(capacity, large_alignment);

  // Spares of other sizes would add to the peak of a program whose blocks keep growing.
  if (capacity > spares.bytes / 2 && capacity > 16 * huge_page) spares.drop_all();
  return huge_block(capacity);
}

TWILL_DECL void* allocate_fresh(std::size_t bytes) {
  if (pool.allocations == pool.doomed_allocation) {
    pool.doomed_allocation = -1;
    fail("out of memory: cannot allocate ", bytes, " bytes");
  }
  require_room(bytes);
  if (!pooling) return from_system(bytes, bytes > largest_pooled ? large_alignment : granule);
  clean_up_at_thread_exit();
  return bytes <= largest_pooled ? allocate_small(bytes) : allocate_large(bytes);
}

TWILL_DECL void release_unpooled(void* block, std::size_t bytes) noexcept {
  if (!pooling || !pool.keeps_spares || large_capacity(bytes) > limits::spare_block_bytes) return std::free(block);
  if (spares.bytes + large_capacity(bytes) > limits::spare_block_bytes) spares.drop_all();
  FreeBlock*& head = spares.lists[large_class(bytes)];
  head = new (block) FreeBlock{head};
  spares.bytes += large_capacity(bytes);
}

}  // namespace detail
}  // namespace twill::memory
