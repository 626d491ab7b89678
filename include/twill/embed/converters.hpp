// Converters for the types that hosts use, beyond those that builtins do. Specialise Converter to add your own.
#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/second.hpp>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include "twill/builtins/converter.hpp"
#include "twill/value/dict.hpp"

namespace twill {

namespace detail {

template <class T>
concept Map = requires {
  typename T::key_type;
  typename T::mapped_type;
};

template <class T>
concept TupleLike = requires {
  std::tuple_size<T>::value;
};

template <class T>
concept HanaStruct = boost::hana::Struct<T>::value;

/// A converter may move from its value, so it gets a copy.
template <class T>
T from_copy(Value value) {
  return Converter<T>::from(value);
}

}  // namespace detail

/// Every integer is an I64.
template <std::integral T>
struct Converter<T> {
  static T from(const Value& value) { return checked<T>(Converter<std::int64_t>::from(value)); }
  static Value to(T n, Mode /*mode*/) { return Value::integer(checked<std::int64_t>(n)); }

 private:
  template <class Wanted>
  static Wanted checked(auto n) {
    if (!std::in_range<Wanted>(n)) fail(n, " is out of range");
    return static_cast<Wanted>(n);
  }
};

template <>
struct Converter<float> : Converter<double> {
  static float from(const Value& value) { return static_cast<float>(Converter<double>::from(value)); }
};

template <>
struct Converter<const char*> {
  static Value to(const char* text, Mode /*mode*/) {
    if (text == nullptr) fail("a null pointer is no string");
    return make_str(text);
  }
};

template <>
struct Converter<char*> : Converter<const char*> {};

template <>
struct Converter<std::monostate> {
  static std::monostate from(const Value& value) {
    if (!value.is_unit()) fail_expected("unit", value);
    return {};
  }
  static Value to(std::monostate /*nothing*/, Mode /*mode*/) { return {}; }
};

/// A pair, a tuple or an array is a list of just so many items.
template <detail::TupleLike T>
struct Converter<T> {
  static constexpr std::size_t size = std::tuple_size_v<T>;

  static T from(const Value& value) {
    const Value list = convert(value, Conversion::Arr);
    if (list.as<Arr>().size != size) fail("expected ", size, " items, found ", list.as<Arr>().size);
    return from_items(list.as<Arr>(), std::make_index_sequence<size>());
  }

  static Value to(const T& tuple, Mode mode) {
    Ref<Arr> list = Arr::make();
    std::apply([&](const auto&... item) { (list->push(to_value(item, mode)), ...); }, tuple);
    return list;
  }

 private:
  template <std::size_t... index>
  static T from_items([[maybe_unused]] const Arr& list, std::index_sequence<index...> /*indexes*/) {
    return {detail::from_copy<std::tuple_element_t<index, T>>(list.get(index))...};
  }
};

/// A Dict. A record converts too, by the names of its fields.
template <detail::Map T>
struct Converter<T> {
  static T from(const Value& value) {
    T map;
    const auto add = [&](const Value& key, const Value& item) {
      map.emplace(detail::from_copy<typename T::key_type>(key), detail::from_copy<typename T::mapped_type>(item));
    };
    if (const Record* record = value.get_if<Record>()) {
      for (std::size_t slot = 0; slot < record->size(); ++slot)
        add(record->layout->names()[slot], record->slots()[slot]);
    } else {
      Converter<Dict>::from(value).for_each(add);
    }
    return map;
  }

  static Value to(const T& map, Mode mode) {
    Ref<Dict> dict = Dict::make();
    for (const auto& [key, item] : map) dict->set(to_value(key, mode), to_value(item, mode));
    return dict;
  }
};

/// The value of the alternative that is held. Coming back, the first alternative that keeps the value's kind wins, so
/// that 2.5 is never taken for an integer; failing that, the first to which it converts.
template <class... Alternatives>
struct Converter<std::variant<Alternatives...>> {
  using Variant = std::variant<Alternatives...>;

  static Variant from(const Value& value) {
    std::optional<Variant> result;
    for (const bool keeps_kind : {true, false}) {
      if ((attempt<Alternatives>(value, keeps_kind, result) || ...)) return std::move(*result);
    }
    fail_expected("one of the variant's types", value);
  }

  static Value to(const Variant& variant, Mode mode) {
    return std::visit([mode](const auto& held) { return to_value(held, mode); }, variant);
  }

 private:
  template <class T>
  static bool attempt(const Value& value, bool keeps_kind, std::optional<Variant>& result) {
    try {
      const T& held = std::get<T>(result.emplace(std::in_place_type<T>, detail::from_copy<T>(value)));
      return !keeps_kind || to_value(held, Mode::Numeric).kind() == value.kind();
    } catch (const Error&) {
      return false;
    }
  }
};

/// A record, for a struct that BOOST_HANA_DEFINE_STRUCT or BOOST_HANA_ADAPT_STRUCT describes.
template <detail::HanaStruct T>
struct Converter<T> {
  static T from(const Value& value) {
    const Record& record = Converter<Record>::from(value);
    T result{};
    for_each_member(result, [&]<class Member>(std::string_view name, Member& member) {
      const Value* field = record.find(name);
      if (field == nullptr) fail("the record has no field '", name, "'");
      member = detail::from_copy<Member>(*field);
    });
    return result;
  }

  static Value to(const T& source, Mode mode) {
    Ref<Record> record = Record::of();
    for_each_member(source,
                    [&](std::string_view name, const auto& member) { record->set(name, to_value(member, mode)); });
    return record;
  }

 private:
  static void for_each_member(auto& object, auto visit) {
    namespace hana = boost::hana;
    hana::for_each(hana::accessors<T>(),
                   [&](auto each) { visit(hana::first(each).c_str(), hana::second(each)(object)); });
  }
};

}  // namespace twill
