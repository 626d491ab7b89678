// The table of all builtins.
#pragma once

#include <span>
#include <string_view>

#include "twill/support/config.hpp"
#include "twill/value/callable.hpp"

namespace twill {

/// Every builtin, in the order of their names.
TWILL_DECL std::span<const Builtin* const> all_builtins();

/// The builtin of a name, or null.
TWILL_DECL const Builtin* find_builtin(std::string_view name);

}  // namespace twill
