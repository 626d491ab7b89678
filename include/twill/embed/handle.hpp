// A twill value in the hands of C++.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "twill/builtins/converter.hpp"
#include "twill/embed/session.hpp"

namespace twill {

namespace detail {

/// As `to_value`, where a string literal is a string and a function is its pointer.
template <class T>
TWILL_INLINE Value host_value(T&& given) {
  return Converter<std::decay_t<T>>::to(std::forward<T>(given), Mode::Numeric);
}

}  // namespace detail

/// Keeps a value alive. It belongs to the thread that is using its Vm, and throws if it is used after that Vm's end.
class Handle {
 public:
  Handle(std::shared_ptr<detail::Session> session, Value value)
      : session_(std::move(session)), value_(std::move(value)) {}

  /// The value as a C++ type. One that does not fit is an Error.
  template <class T>
  T as() const {
    return session_->enter([&](Machine& /*machine*/) { return converted<T>(value_); });
  }

  /// Calls a function. Naming a `Result` converts at once, which is faster than `as` on the Handle.
  template <class Result = Handle, class... Arguments>
  Result call(Arguments&&... arguments) const {
    static_assert(!std::is_same_v<Result, std::string_view>, "nothing would keep the text alive: ask for a string");
    return session_->enter([&](Machine& machine) {
      std::array<Value, sizeof...(Arguments)> values{detail::host_value(std::forward<Arguments>(arguments))...};
      return converted<Result>(machine.call(value_, values));
    });
  }

  template <class... Arguments>
  Handle operator()(Arguments&&... arguments) const {
    return call(std::forward<Arguments>(arguments)...);
  }

  /// A record's field, or a Dict's entry.
  TWILL_DECL Handle operator[](std::string_view name) const;

  /// What `value[index]` gives in twill.
  TWILL_DECL Handle operator[](std::int64_t index) const;

  /// What `print` shows.
  TWILL_DECL std::string text() const;

  Kind kind() const { return value_.kind(); }

 private:
  friend Converter<Handle>;

  template <class T>
  TWILL_INLINE T converted(Value value) const {
    if constexpr (std::is_same_v<T, Handle>) {
      return {session_, std::move(value)};
    } else if constexpr (!std::is_void_v<T>) {
      return Converter<T>::from(value);
    }
  }

  std::shared_ptr<detail::Session> session_;
  Value value_;
};

template <>
struct Converter<Handle> {
  static Handle from(const Value& value) { return {detail::Session::current().shared_from_this(), value}; }

  static Value to(const Handle& handle, Mode /*mode*/) {
    if (handle.session_.get() != &detail::Session::current()) fail("the value belongs to another Vm");
    return handle.value_;
  }
};

}  // namespace twill
