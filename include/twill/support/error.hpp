// The exception that every layer throws for a fault in the user's program or data.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace twill {

/// A fault with its cause. The VM adds the position and the chain of calls.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// A part of a message, of any type. Hundreds of lists of types are joined, and this way they share one loop.
class TextPart {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  TextPart(const char* part) : part_(part), append_(append_literal) {}

  template <class T>
  requires(!std::is_array_v<T> && !std::is_pointer_v<T>) TextPart(const T& part) : part_(&part), append_(append<T>) {}
  // NOLINTEND(google-explicit-constructor)

  void append_to(std::string& text) const { append_(text, part_); }

 private:
  static void append_literal(std::string& text, const void* part) { text += static_cast<const char*>(part); }

  template <class T>
  static void append(std::string& text, const void* erased) {
    const T& part = *static_cast<const T*>(erased);
    if constexpr (std::is_same_v<T, char> || std::is_convertible_v<const T&, std::string_view>) {
      text += part;
    } else if constexpr (std::is_integral_v<T>) {
      text += std::to_string(part);
    } else {
      static_assert(std::is_class_v<T>, "a float or an enum must be made text by the caller");
      text += to_string(part);
    }
  }

  const void* part_;
  void (*append_)(std::string&, const void*);
};

[[gnu::noinline]] inline std::string joined(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) part.append_to(text);
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_joined(std::initializer_list<TextPart> parts) {
  throw Error(joined(parts));
}

}  // namespace detail

/// Joins strings, characters, integers, and whatever has a `to_string`.
template <class... Parts>
std::string join_text(const Parts&... parts) {
  return detail::joined({parts...});
}

/// Throws an Error whose message is the parts joined. A message starts with the operation's name, if it has one.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  detail::throw_joined({parts...});
}

}  // namespace twill
