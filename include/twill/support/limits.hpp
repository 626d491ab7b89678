// Every limit of the implementation. docs/limits.md lists them for users.
#pragma once

#include <cstddef>
#include <cstdint>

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

/// Native code runs in the calls whose registers lie within this much of the stack, since it also uses the C++ stack.
inline constexpr std::size_t native_register_bytes = std::size_t{512} << 10;

/// Turns between native code and the interpreter, one inside another. Deeper calls are interpreted.
inline constexpr std::size_t native_nesting = 200;

/// Freed large blocks that one thread keeps for reuse.
inline constexpr std::size_t spare_block_bytes = std::size_t{512} << 20;

/// Containers inside one another in a save file.
inline constexpr std::size_t saved_depth = 10'000;

/// Containers inside one another that `save_safetensors`, `assert_close` and `format` go through.
inline constexpr std::size_t named_depth = 100;

/// A width or a precision in `format`.
inline constexpr int format_width = 1'000'000;

/// Threads that share one loop.
inline constexpr int threads = 256;

/// Operations that may wait to be fused into one pass. A large operand that only they hold counts as several.
inline constexpr int pending_weight = 64;

/// Reductions that may wait to share a pass, and the elements that they may keep alive meanwhile.
inline constexpr std::int64_t deferred_reductions = 16;
inline constexpr std::int64_t deferred_elements = std::int64_t{1} << 25;

/// Containers one inside another, in a tree given to a transform or a list given to `tensor`.
inline constexpr int tree_depth = 2'000;

}  // namespace twill::limits
