// Turns a function's instructions into the code that the interpreter runs.
#pragma once

#include "twill/vm/function.hpp"

namespace twill::vm {

/// Fills in `code`, `starts` and `entry`. What the function refers to in other units is checked here, since the
/// verifier sees one unit at a time.
TWILL_DECL void link(Function& function);

}  // namespace twill::vm
