// `==` and `is_same`.
#pragma once

#include "twill/value/value.hpp"

namespace twill {

/// Deep equality. It ends on values that contain themselves.
TWILL_DECL bool equals(const Value& left, const Value& right);

/// Identity for what is mutable, for functions and for cases with a payload; equality within a kind for the rest.
TWILL_DECL bool is_same(const Value& left, const Value& right);

}  // namespace twill
