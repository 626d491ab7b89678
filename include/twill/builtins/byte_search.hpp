// Finding one string in another.
#pragma once

#include <string.h>

#include <string_view>

namespace twill::detail {

/// As `text.find(part, from)`, but in linear time on any input.
inline std::size_t find_bytes(std::string_view text, std::string_view part, std::size_t from = 0) {
  if (part.size() <= 1) return text.find(part, from);

  // Looking for the first byte is fastest while that is seldom wrong. memmem is steady, but slow to start.
  for (int misses = 0; misses < 3; ++misses, ++from) {
    from = text.find(part.front(), from);
    if (from == text.npos || text.substr(from).starts_with(part)) return from;
  }
  const void* found = ::memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? text.npos : static_cast<const char*>(found) - text.data();
}

}  // namespace twill::detail
