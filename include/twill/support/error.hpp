// The exception that every layer throws for a fault in the user's program or data.
#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace twill {

/// A fault with its cause. The VM adds the position and the chain of calls.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

inline void append_part(std::string& text, std::string_view part) { text += part; }
inline void append_part(std::string& text, char part) { text += part; }

template <std::integral T>
void append_part(std::string& text, T part) {
  text += std::to_string(part);
}
// clang-format off
template <class T>
  requires std::is_class_v<T> && requires(const T& part) { to_string(part); }
void append_part(std::string& text, const T& part) {
  text += to_string(part);
}
// clang-format on
}  // namespace detail

/// Joins strings, characters, integers, and whatever has a `to_string`.
template <class... Parts>
std::string join_text(const Parts&... parts) {
  std::string text;
  (detail::append_part(text, parts), ...);
  return text;
}

/// Throws an Error whose message is the parts joined. A message starts with the operation's name, if it has one.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(join_text(parts...));
}

}  // namespace twill
