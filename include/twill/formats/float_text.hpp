// Floats as text that reads back exactly.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "twill/support/config.hpp"

namespace twill {

/// The magnitudes that are written without an exponent: from `least`, up to but not including `limit`.
struct PlainRange {
  double least;
  double limit;
};

/// Appends the fewest digits that read back as `x`, or `NaN`, `+Inf` or `-Inf`.
TWILL_DECL void append_shortest(std::string& text, double x, PlainRange plain);

/// As in `-0x1.8p+01`, with subnormals normalised.
TWILL_DECL std::string hex_text(double x);

/// All of `text` as a decimal or hexadecimal float, `inf` or `infinity`, with an optional sign, in any case.
/// It is rounded correctly, to an infinity or zero if need be.
TWILL_DECL std::optional<double> parse_float(std::string_view text);

}  // namespace twill
