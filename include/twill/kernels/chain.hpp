// Cheap elementwise operations, compiled into one loop that keeps their results in registers.
//
// A loop for each operation stores every result and loads it again, and waits for memory with nothing else to do.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "twill/kernels/elements.hpp"
#include "twill/kernels/elementwise_loops.hpp"

namespace twill::kernels {

/// One value of a chain: an input, or an operation on earlier links.
struct Link {
  enum class Kind : std::uint8_t {
    elements,     ///< An input with an element for each position.
    integers,     ///< An input with an `i32` for each position, in a chain of `f64`.
    per_row,      ///< An input with one for each row.
    scalar,       ///< An input with one for all.
    value,        ///< What `ElementwiseLoops::value` computes for `id`.
    derivative,   ///< Likewise `ElementwiseLoops::derivative`.
    to_integers,  ///< An output of `i32`s, from its first operand.
  };

  Kind kind;
  ops::Id id{};
  std::array<std::uint8_t, 3> operands{};
  bool is_output = false;
  bool is_spaced = false;  ///< The input has a gap after each row. A second port has its size in bytes.
};

/// `ports` has the address of each input and then of each output, in the order of their links. No output overlaps
/// anything else, and there is at least one element. The loop may change the ports.
using ChainLoop = void (*)(std::intptr_t* ports, Index rows, Index columns);

/// Whether this build and processor have chains, and TWILL_JIT is not 0.
TWILL_DECL bool has_chains();

/// The loop for operations that are `is_cheap`, in `f32` or `f64`. It gives the bits that their own loops give, and
/// lasts as long as the calling thread. Null if there is no room for it.
TWILL_DECL ChainLoop chain_loop(std::span<const Link> links, DType lane);

}  // namespace twill::kernels
