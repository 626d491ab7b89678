// Gives an error its position and its chain of calls.
#pragma once

#include <string>

#include "twill/vm/machine.hpp"

namespace twill::vm {

/// Throws `message` as a RuntimeError at the running instruction, or as a plain Error if no twill code is running.
[[noreturn]] TWILL_DECL void throw_located(const Stack& stack, const std::string& message);

}  // namespace twill::vm
