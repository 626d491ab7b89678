// The twill type that a C++ type converts to, so that the checker knows the signatures of the host's functions.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "twill/embed/converters.hpp"
#include "twill/tensor/tensor.hpp"

namespace twill {

/// Specialise this beside a Converter of your own. The checker takes `Any` on trust.
template <class T>
struct TypeName {
  static std::string text() {
    if constexpr (std::is_void_v<T>) return "Unit";
    if constexpr (std::is_same_v<T, bool>) return "Bool";
    if constexpr (std::is_integral_v<T>) return "I64";
    if constexpr (std::is_floating_point_v<T>) return "F64";
    if constexpr (std::is_same_v<T, Tensor>) return "Tensor";
    return std::is_convertible_v<T, std::string_view> ? "Str" : "Any";
  }
};

template <class T>
std::string type_name() {
  return TypeName<std::decay_t<T>>::text();
}

namespace detail {

inline std::string with_commas(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text;
}

}  // namespace detail

template <class T>
struct TypeName<std::vector<T>> {
  static std::string text() { return "Arr[" + type_name<T>() + "]"; }
};

template <class T>
struct TypeName<std::optional<T>> {
  static std::string text() { return "Opt[" + type_name<T>() + "]"; }
};

template <class T>
struct TypeName<Res<T>> {
  static std::string text() { return "Res[" + type_name<T>() + ", Str]"; }
};

template <detail::Map T>
struct TypeName<T> {
  static std::string text() {
    return "Dict[" + type_name<typename T::key_type>() + ", " + type_name<typename T::mapped_type>() + "]";
  }
};

template <class Result, class... Parameters>
struct TypeName<std::function<Result(Parameters...)>> {
  static std::string text() {
    return "fn(" + detail::with_commas({type_name<Parameters>()...}) + ") -> " + type_name<Result>();
  }
};

}  // namespace twill
