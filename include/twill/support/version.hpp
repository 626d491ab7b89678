#pragma once

#include <string_view>

namespace twill {

/// The version of the language and the library.
inline constexpr std::string_view version = "2.0.0";

}  // namespace twill
