// Fusion. Elementwise operations and reductions on large tensors only record what they are to compute. When elements
// are needed, the recorded graph runs as one pass, a tile at a time, and stores only what is still held.
#pragma once

#include "twill/tensor/operation.hpp"

namespace twill {

/// Computes whatever is pending in these tensors. Those over the same elements share a pass.
TWILL_DECL void evaluate(Inputs tensors);
inline void evaluate(const Tensor& tensor) { evaluate(Inputs(&tensor, 1)); }

/// Turns fusion on or off for this thread. With it off, every operation is computed at once.
TWILL_DECL void set_fusion(bool is_on);

}  // namespace twill
