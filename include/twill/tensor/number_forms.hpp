// The elementwise operations on plain numbers, for callers that need no tensor.
#pragma once

#include <string_view>

#include "twill/support/config.hpp"

namespace twill {

/// Arguments beyond the operation's own are ignored.
using NumberForm = double (*)(double a, double b, double c);

/// Null if the table has no entry of that name.
TWILL_DECL NumberForm number_form(std::string_view name);

}  // namespace twill
