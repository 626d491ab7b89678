// Python's format specifications, such as `>10,.2f`, for one number or one text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "twill/support/config.hpp"

namespace twill {

/// `[[fill]align][sign][z][#][0][width][grouping][.precision][type]`. A part that is left out is 0.
struct FormatSpec {
  /// A malformed one is an error.
  TWILL_DECL static FormatSpec parse(std::string_view text);

  // Each of these fails if the type does not suit it.
  TWILL_DECL std::string integer(std::int64_t n) const;
  TWILL_DECL std::string number(double x) const;
  TWILL_DECL std::string text(std::string_view content) const;

  std::string_view fill;
  char align = 0;
  char sign = 0;
  bool drops_negative_zero = false;
  bool is_alternate = false;
  bool pads_with_zeros = false;
  std::size_t width = 0;
  char grouping = 0;
  std::optional<int> precision;
  char type = 0;
};

}  // namespace twill
