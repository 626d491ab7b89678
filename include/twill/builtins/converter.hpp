// One converter for each C++ type that a builtin may take or give.
//
// A Converter<T> has `from(Value&)` if T can be a parameter, and `to(T, Mode)` if it can be a result. `from` may move
// from the value or refer into it, and throws an Error that says what it expected.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "twill/support/error.hpp"
#include "twill/value/access.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/case.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/record.hpp"

namespace twill {

template <class T>
struct Converter;

/// A result that is an I64 in a systems file and a plain number in a numeric one, as that of `len` is.
struct Whole {
  std::int64_t value;
};

/// The `Err` of a Res.
struct Failure {
  std::string message;
};

/// A result that twill sees as `Res[T, Str]`.
template <class T = Value>
using Res = std::variant<T, Failure>;

template <class T>
Value to_value(T&& result, Mode mode) {
  return Converter<std::remove_cvref_t<T>>::to(std::forward<T>(result), mode);
}

[[noreturn]] inline void fail_expected(std::string_view expected, const Value& found) {
  fail("expected ", expected, ", found ", kind_name(found));
}

template <>
struct Converter<Value> {
  static Value&& from(Value& value) { return std::move(value); }
  static Value to(Value value, Mode /*mode*/) { return value; }
};

template <>
struct Converter<double> {
  static double from(const Value& value) { return value.is_number() ? value.as_number() : to_float(value); }
  static Value to(double x, Mode /*mode*/) { return Value::number(x); }
};

template <>
struct Converter<std::int64_t> {
  static std::int64_t from(const Value& value) { return value.is_small_int() ? value.as_small_int() : to_int(value); }
  static Value to(std::int64_t n, Mode /*mode*/) { return Value::integer(n); }
};

template <>
struct Converter<Whole> {
  static Value to(Whole n, Mode mode) { return whole_value(n.value, mode); }
};

template <>
struct Converter<bool> {
  static bool from(const Value& value) { return to_bool(value); }
  static Value to(bool b, Mode /*mode*/) { return Value::boolean(b); }
};

/// Takes a Str or Bytes.
template <>
struct Converter<std::string_view> {
  static std::string_view from(const Value& value) {
    const auto text = text_of(value);
    if (!text) fail_expected("a Str", value);
    return *text;
  }
  static Value to(std::string_view text, Mode /*mode*/) { return make_str(text); }
};

template <>
struct Converter<std::string> : Converter<std::string_view> {
  static std::string from(const Value& value) { return std::string(Converter<std::string_view>::from(value)); }
};

/// A parameter that refers to the object itself: `Arr&`, `const Record&`.
template <std::derived_from<Object> T>
struct Converter<T> {
  static T& from(const Value& value) {
    if (!value.is<T>()) fail_expected(expected(), value);
    return value.as<T>();
  }

 private:
  static constexpr std::string_view expected() {
    switch (T::own_kind) {
      case Kind::Arr: return "a list";
      case Kind::Dict: return "a Dict";
      case Kind::Record: return "a record";
      case Kind::Bytes: return "Bytes";
      default: return "another kind of value";
    }
  }
};

template <class T>
struct Converter<Ref<T>> {
  static Value to(Ref<T> object, Mode /*mode*/) { return object; }
};

/// As a result, an Opt. As a builtin's parameter, one that may be left out.
template <class T>
struct Converter<std::optional<T>> {
  static std::optional<T> from(const Value& value) {
    if (case_of(value) == CaseId::None) return std::nullopt;
    if (!value.is<Case>() || value.as<Case>().id() != CaseId::Some) fail_expected("an Opt", value);
    Value payload = value.as<Case>().payload;
    return Converter<T>::from(payload);
  }

  static Value to(std::optional<T> result, Mode mode) {
    return result ? some(to_value(std::move(*result), mode)) : none();
  }
};

template <class T>
struct Converter<Res<T>> {
  static Value to(Res<T>&& result, Mode mode) {
    if (const Failure* failure = std::get_if<Failure>(&result)) return err(make_str(failure->message));
    return ok(to_value(std::get<T>(std::move(result)), mode));
  }
};

template <class T>
struct Converter<std::vector<T>> {
  static std::vector<T> from(const Value& value) {
    const Value list = convert(value, Conversion::Arr);
    std::vector<T> items;
    for (std::size_t index = 0; index < list.as<Arr>().size; ++index) {
      Value item = list.as<Arr>().get(index);
      items.push_back(Converter<T>::from(item));
    }
    return items;
  }

  static Value to(std::vector<T> items, Mode mode) {
    Ref<Arr> list = Arr::make();
    for (auto&& item : items) list->push(Converter<T>::to(std::move(item), mode));
    return list;
  }
};

}  // namespace twill
