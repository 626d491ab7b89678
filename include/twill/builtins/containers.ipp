// Builtins that make and change an Arr or a Dict.
#pragma once

#include <algorithm>
#include <array>

#include "twill/builtins/bind.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::containers {

inline Value slice(const Value& whole, std::int64_t from, std::int64_t to) {
  const auto text = text_of(whole);
  if (!text && !whole.is<Arr>()) fail("slice: expected a Str, Bytes or a list, found ", kind_name(whole));
  const auto size = static_cast<std::int64_t>(text ? text->size() : whole.as<Arr>().size);
  const auto begin = std::clamp<std::int64_t>(from, 0, size);
  const auto end = std::clamp(to, begin, size);
  if (!text) return whole.as<Arr>().slice(begin, end);
  const std::string_view part(text->data() + begin, text->data() + end);
  return whole.is<Str>() ? make_str(part) : Bytes::make(part);
}

inline Ref<Arr> arr_push(Arr& items, Value item) {
  items.push(std::move(item));
  return items;
}

/// Calls `append` or `with_field` for a place that is about to get the result. `held` is what that holds now.
inline Value extend_for_place(Machine& machine, std::string_view name, const Value& held, Args arguments) {
  constexpr std::uint32_t two_arguments_and_the_place = 3;
  if (held.is_object() && held.object()->references == two_arguments_and_the_place && arguments.size() >= 2 &&
      arguments[0].bits() == held.bits()) {
    if (name == "append" && held.is<Arr>()) return arr_push(held.as<Arr>(), std::move(arguments[1]));
    if (name == "with_field" && held.is<Record>() && !held.as<Record>().layout->is_struct() && arguments[1].is<Str>()) {
      held.as<Record>().set(arguments[1].as<Str>().view(), std::move(arguments.back()));
      return held;
    }
  }
  const Builtin& copying = machine.builtin(name);
  return copying.call(machine, copying, arguments);
}

inline void arr_clear(Arr& items) { items.clear(); }

inline Value pop(Machine& machine, const Value& container) { return pop_from(container, machine.mode()); }

inline void dict_set(Dict& dict, const Value& key, Value value) { dict.set(key, std::move(value)); }
inline void dict_del(Dict& dict, const Value& key) { dict.erase(key); }
inline bool dict_has(const Dict& dict, const Value& key) { return dict.find(key) != nullptr; }

inline Value dict_get(const Dict& dict, const Value& key) {
  const Value* found = dict.find(key);
  return found == nullptr ? none() : some(*found);
}

inline Value dict_must(const Dict& dict, const Value& key) {
  const Value* found = dict.find(key);
  if (found == nullptr) fail("dict_must: the dictionary has no key '", brief_text(key), "'");
  return *found;
}

inline Value dict_or(const Dict& dict, const Value& key, const Value& fallback) {
  const Value* found = dict.find(key);
  return found == nullptr ? fallback : *found;
}

inline Value dict_keys(Dict& dict) { return begin_iteration(Ref<Dict>(dict)); }

}  // namespace detail::containers

TWILL_DECL Family containers_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<containers::slice>("fn slice(whole: Any, from: I64, to: I64) -> Any"),
      builtin<Arr::make>("fn arr_new[T]() -> Arr[T]"),
      builtin<Arr::from>("fn arr[T](...items: T) -> Arr[T]"),
      builtin<push_onto>("fn push(items: Any, item: Any) -> Unit"),
      builtin<containers::pop>("fn pop(items: Any) -> Any"),
      builtin<containers::arr_push>("fn arr_push[T](items: Arr[T], item: T) -> Arr[T]"),
      builtin<containers::extend_for_place>("fn __extend_for_place(name: Str, held: Any, ...arguments: Any) -> Any"),
      builtin<containers::arr_clear>("fn arr_clear[T](items: Arr[T]) -> Unit"),

      builtin<Dict::make>("fn dict_new[K, V]() -> Dict[K, V]"),
      builtin<containers::dict_set>("fn dict_set[K, V](d: Dict[K, V], key: K, value: V) -> Unit"),
      builtin<containers::dict_get>("fn dict_get[K, V](d: Dict[K, V], key: K) -> Opt[V]"),
      builtin<containers::dict_has>("fn dict_has[K, V](d: Dict[K, V], key: K) -> Bool"),
      builtin<containers::dict_must>("fn dict_must[K, V](d: Dict[K, V], key: K) -> V"),
      builtin<containers::dict_or>("fn dict_or[K, V](d: Dict[K, V], key: K, fallback: V) -> V"),
      builtin<containers::dict_del>("fn dict_del[K, V](d: Dict[K, V], key: K) -> Unit"),
      builtin<containers::dict_keys>("fn dict_keys[K, V](d: Dict[K, V]) -> Arr[K]"),
  };
  return all_pure<rows>;
}

}  // namespace twill
