// Every limit of the implementation. docs/limits.md lists them for users, and a test holds it to this file.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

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

/// Containers one inside another, in a tree given to a transform or a list given to `tensor`.
inline constexpr int tree_depth = 2'000;

/// Containers inside one another in a save file.
inline constexpr std::size_t saved_depth = 10'000;

/// Containers inside one another that `save_safetensors`, `assert_close` and `format` go through.
inline constexpr std::size_t named_depth = 100;

/// A width or a precision in `format`.
inline constexpr int format_width = 1'000'000;

/// Keys in one dictionary.
inline constexpr std::size_t dict_keys = std::size_t{1} << 30;

/// Items that are sorted, permuted or fitted together, since their positions are `i32`s.
inline constexpr std::int64_t positions = 2'147'483'647;

/// The stride or padding of a window, so that sums of them cannot overflow.
inline constexpr std::int64_t window_step = std::int64_t{1} << 30;

/// Threads that share one loop.
inline constexpr int threads = 256;

// The rest of the core's limits change speed, and never a result.

/// Native code runs in the calls whose registers lie within this much of the stack, since it also uses the C++ stack.
inline constexpr std::size_t native_register_bytes = std::size_t{512} << 10;

/// Turns between native code and the interpreter, one inside another. Deeper calls are interpreted.
inline constexpr std::size_t native_nesting = 200;

/// Registers of a function that is compiled to native code, with those of what it inlines.
inline constexpr std::size_t native_slots = 256;

/// What native code records of a stretch of tensor code: the elements of one tensor, the values that it reads from
/// outside, its steps, and the elements in all. Beyond them the engine runs the code.
inline constexpr std::int64_t recorded_tensor_size = 4'096;
inline constexpr std::size_t recorded_values = 1'024;
inline constexpr std::size_t recorded_steps = 200'000;
inline constexpr std::size_t recorded_elements = 2'000'000;

/// Freed large blocks that one thread keeps for reuse.
inline constexpr std::size_t spare_block_bytes = std::size_t{512} << 20;

/// Operations that may wait to be fused into one pass. A large operand that only they hold counts as several.
inline constexpr int pending_weight = 64;

/// Loops that one thread compiles for chains of elementwise operations. Further chains run an operation at a time.
inline constexpr std::size_t chain_loops = 4'096;

/// Reductions that may wait to share a pass, and the elements that they may keep alive meanwhile.
inline constexpr std::int64_t deferred_reductions = 16;
inline constexpr std::int64_t deferred_elements = std::int64_t{1} << 25;

struct Named {
  std::string_view name;
  std::int64_t value;
};

/// The limits of what is written in twill. They are the constants of the generated module std/internal/limits.
inline constexpr auto of_library = std::to_array<Named>({
    // Brackets, blocks and the like, one inside another.
    {"SOURCE_DEPTH", 4'000},

    // Calls and turns of loops, and bytes, for all the computed types of a program together.
    {"COMPILE_TIME_STEPS", 20'000'000},
    {"COMPILE_TIME_BYTES", 256 << 20},

    // The types that one type value refers to. A generic type can refer to ever larger instances of itself.
    {"REFLECTED_TYPES", 20'000},

    // Arrays and objects, one inside another.
    {"JSON_DEPTH", 1'000},

    // The bytes of a package's name, and how often the choice of its version may change.
    {"PACKAGE_NAME_BYTES", 64},
    {"PACKAGE_CHOICES", 100},

    // Beyond these the type checker infers `Any`.
    {"TYPED_FIELDS", 500},
    {"TYPE_DEPTH", 64},
    {"TYPE_PARTS", 10'000},

    // The shape checker's effort, with one step more for each byte of source, and the calls that it follows at once.
    {"SHAPE_STEPS", 20'000},
    {"SHAPE_CALL_DEPTH", 10'000},
});

}  // namespace twill::limits
