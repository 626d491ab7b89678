#pragma once

#include "twill/vm/machine.hpp"

namespace twill::vm {

/// Runs the top frame from `pc`, until it returns to a frame that stands at a Halt.
/// After an error the frames are still on the stack, each with its position.
TWILL_DECL void interpret(Machine& machine, const Word* pc);

}  // namespace twill::vm
