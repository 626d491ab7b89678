// The names of an enum's enumerators, so that they are written nowhere but in the enum.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

namespace twill {

namespace detail {

/// GCC and Clang both end this function's name with "Enum::Name]", or with "(Enum)7]" if the value has no name.
template <auto value>
constexpr auto spelling() {
  const std::string_view function = __PRETTY_FUNCTION__;
  const std::size_t start = function.find_last_of(":) ") + 1;
  return function[start - 1] == ':' ? function.substr(start, function.size() - 1 - start) : std::string_view();
}

template <class Enum, std::size_t... known>
constexpr auto spellings() {
  if constexpr (spelling<static_cast<Enum>(sizeof...(known))>().empty()) {
    return std::array{spelling<static_cast<Enum>(known)>()...};
  } else {
    return spellings<Enum, known..., sizeof...(known)>();
  }
}

}  // namespace detail

/// For a scoped enum whose values count up from 0.
template <class Enum>
inline constexpr auto enumerator_names = detail::spellings<Enum>();

}  // namespace twill
