// Holds memory that does not come from `memory::allocate` to the budget too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "twill/support/error.hpp"
#include "twill/support/memory.hpp"

namespace twill::memory {

/// Fails unless this thread's budget has room for so many more bytes. For work whose size a small input can set.
inline void require_room(std::size_t bytes) {
  if (std::cmp_greater(bytes, pool.budget - std::max<std::int64_t>(pool.live_bytes(), 0))) {
    fail("out of memory: ", bytes, " more bytes would pass the budget");
  }
}

}  // namespace twill::memory
