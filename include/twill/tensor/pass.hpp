// A pass: a straight list of steps, each a vector loop over one tile, that is run for every tile of a shape.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "twill/tensor/pending.hpp"
#include "twill/tensor/reader.hpp"
#include "twill/tensor/tiling.hpp"

namespace twill::detail {

enum class Action : std::uint8_t {
  constant,     ///< `element`.
  read,         ///< From `readers[reader]`.
  cycle,        ///< From `table`, which repeats a short broadcast operand to beyond the length of a tile.
  count,        ///< The positions themselves.
  map,          ///< `map` of the operands.
  convert,      ///< `convert` of the operand.
  reduce_rows,  ///< `reduce` of each row of the operand, within the tile.
  spread_rows,  ///< Each element of the operand, along its row.
  reduce,       ///< `reduce` of the operand into the partial results at `out`.
};

using StepIndex = std::uint32_t;

struct Step {
  Action action;
  DType dtype;
  bool is_per_row;         // Its result has an element for each row of the tile, rather than for each position.
  bool is_scalar = false;  // Its result is one element for all of each tile.
  bool is_spaced = false;  // A `read` of rows that lie apart.
  bool has_gaps = false;   // It leaves them so, since only chains use it.
  bool is_cheap = false;   // This and the next two describe a `map`.
  bool is_derivative = false;
  kernels::ops::Id id{};
  std::uint8_t arity = 0;
  std::array<StepIndex, 3> operands{};  // Earlier steps.
  std::uint32_t buffer = 0;             // Where its result goes, unless that is stored.
  std::byte* out = nullptr;
  Index period = 0;
  union {
    double element = 0;
    std::size_t reader;
    const std::byte* table;
    void (*count)(void* out, Index first, Index count);
    kernels::MapLoop map;
    kernels::ConvertLoop convert;
    kernels::ReduceLoop reduce;
  };

  Step(Action action, DType dtype, bool is_per_row) : action(action), dtype(dtype), is_per_row(is_per_row) {}

  std::span<const StepIndex> inputs() const { return std::span(operands).first(arity); }
};

struct Pass {
  Tiling tiling;
  PoolVector<Step> steps{};
  PoolVector<Reader> readers{};

  /// The time for one element, in additions.
  Index cost = 0;
};

/// Runs a pass over `size` elements, on all threads if it is long enough.
TWILL_DECL void run_pass(Pass& pass, Index size);

}  // namespace twill::detail
