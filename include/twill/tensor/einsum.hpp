// Contractions in Einstein's notation.
#pragma once

#include <string_view>

#include "twill/tensor/operation.hpp"

namespace twill {

/// `spec` has a subscript for each operand, and then perhaps `->` and the result's: `"ij,jk->ik"`. Labels that the
/// result lacks are summed over, and `...` stands for axes that broadcast.
TWILL_DECL Tensor einsum(std::string_view spec, Inputs operands);

}  // namespace twill
