// Values as `print` shows them.
#pragma once

#include <string>

#include "twill/support/number_text.hpp"
#include "twill/value/value.hpp"

namespace twill {

TWILL_DECL void append_text(std::string& text, const Value& value);
TWILL_DECL std::string to_text(const Value& value);

/// The text clipped to a length that suits a message.
TWILL_DECL std::string brief_text(const Value& value);

}  // namespace twill
