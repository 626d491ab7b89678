// Every limit of the implementation. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace twill::limits {

/// Calls in progress.
inline constexpr std::size_t call_depth = 250'000;

/// The same for the front end, which recurses along chains of operators that only memory should limit.
inline constexpr std::size_t compiler_call_depth = 16'000'000;

/// Calls made by builtins, and imports, one inside another. These use the C++ stack.
inline constexpr std::size_t callback_depth = 2'000;

/// Address space for the registers of all calls in progress. Only what is touched takes memory.
inline constexpr std::size_t register_bytes = std::size_t{256} << 20;

/// How far the number of a label in a module may exceed the words of its function. Linking takes memory for each.
inline constexpr std::size_t spare_labels = 65'536;

/// Freed large blocks that one thread keeps for reuse.
inline constexpr std::size_t spare_block_bytes = std::size_t{512} << 20;

/// Threads that share one loop.
inline constexpr int threads = 256;

}  // namespace twill::limits
