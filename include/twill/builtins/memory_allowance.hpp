// A limit on the memory of code that runs on another program's behalf.
#pragma once

#include <algorithm>
#include <cstdint>

#include "twill/support/memory.hpp"

namespace twill {

/// Lowers this thread's memory budget for as long as it lasts.
class MemoryAllowance {
 public:
  explicit MemoryAllowance(std::int64_t bytes) : outer_(memory::pool.budget) {
    const std::int64_t live = std::max<std::int64_t>(memory::pool.live_bytes(), 0);
    memory::pool.budget = live + std::min(outer_ - live, bytes);
  }
  MemoryAllowance(const MemoryAllowance&) = delete;
  MemoryAllowance& operator=(const MemoryAllowance&) = delete;
  ~MemoryAllowance() { memory::pool.budget = outer_; }

 private:
  std::int64_t outer_;
};

}  // namespace twill
