// The compiled standard library, which holds the front end.
#pragma once

#include "twill/module/format.hpp"
#include "twill/support/config.hpp"

namespace twill {

/// It lies in the program's read-only data, and is used in place.
TWILL_DECL Module standard_library();

}  // namespace twill
