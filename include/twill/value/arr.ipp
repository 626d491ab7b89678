#pragma once

#include <algorithm>
#include <cstring>
#include <memory>

#include "twill/support/error.hpp"
#include "twill/value/arr.hpp"

namespace twill {

namespace detail {

inline Elements elements_for(const Value& item) {
  if (item.is_number()) return Elements::Float;
  if (item.is_int()) return Elements::Int;
  return item.is_bool() ? Elements::Bool : Elements::Boxed;
}

}  // namespace detail

TWILL_DECL Arr::~Arr() {
  clear();
  replace_storage(nullptr, 0);
}

TWILL_DECL Ref<Arr> Arr::from(Args items) {
  Ref<Arr> result = make();
  if (items.empty()) return result;
  const Elements first = detail::elements_for(items.front());
  const auto is_alike = [&](const Value& item) { return detail::elements_for(item) == first; };
  const Elements storage = std::ranges::all_of(items, is_alike) ? first : Elements::Boxed;
  result->detail = static_cast<std::uint16_t>(storage);
  result->data = memory::allocate(items.size() * result->item_bytes());
  result->size = result->capacity = items.size();
  if (storage <= Elements::Float) {
    std::uninitialized_move(items.begin(), items.end(), result->values());
  } else {
    for (std::size_t index = 0; index < items.size(); ++index) result->initialise(index, std::move(items[index]));
  }
  return result;
}

TWILL_DECL Ref<Arr> Arr::of(std::initializer_list<Value> items) {
  Ref<Arr> result = make();
  for (const Value& item : items) result->push(item);
  return result;
}

TWILL_DECL void Arr::set(std::size_t index, Value item) {
  suit(item);
  if (elements() == Elements::Boxed) {
    values()[index] = std::move(item);
  } else {
    initialise(index, std::move(item));
  }
}

TWILL_DECL void Arr::push(Value item) {
  suit(item);
  make_room_for(elements());
  initialise(size, std::move(item));
  ++size;
}

TWILL_DECL Value Arr::pop() {
  Value last = holds_values() ? std::move(values()[size - 1]) : get(size - 1);
  --size;
  return last;
}

TWILL_DECL void Arr::clear() {
  const std::size_t count = std::exchange(size, 0);
  if (elements() == Elements::Boxed) std::destroy_n(values(), count);
}

TWILL_DECL void Arr::reserve(std::size_t count) {
  if (count <= capacity) return;
  if (count > std::size_t{1} << 48) fail("out of memory: a list cannot have ", count, " items");
  void* storage = memory::allocate(count * item_bytes());
  if (size > 0) std::memcpy(storage, data, size * item_bytes());
  replace_storage(storage, count);
}

TWILL_DECL Ref<Arr> Arr::slice(std::size_t begin, std::size_t end) const {
  Ref<Arr> result = make();
  if (begin >= end) return result;
  result->detail = detail;
  result->reserve(end - begin);
  if (elements() == Elements::Boxed) {
    std::uninitialized_copy(values() + begin, values() + end, result->values());
  } else {
    std::memcpy(result->data, static_cast<char*>(data) + begin * item_bytes(), (end - begin) * item_bytes());
  }
  result->size = end - begin;
  return result;
}

/// Brings the storage into a form that can hold `item`.
TWILL_DECL void Arr::suit(const Value& item) {
  Collector::note_store(*this, item);
  const Elements wanted = detail::elements_for(item);
  if (wanted == elements()) return;
  size > 0 ? generalise() : choose(wanted);
}

/// Requires that it is empty.
TWILL_DECL void Arr::choose(Elements storage) {
  if (storage == Elements::Bool || elements() == Elements::Bool) replace_storage(nullptr, 0);
  detail = static_cast<std::uint16_t>(storage);
}

TWILL_DECL void Arr::make_room_for(Elements storage) {
  if (storage != elements()) choose(storage);
  if (size == capacity) reserve(std::max<std::size_t>(2 * size, 4));
}

TWILL_DECL void Arr::generalise() {
  if (!holds_values()) {
    // Boxing may run out of memory, so the old storage stays whole until the new one is.
    Arr boxed;
    boxed.reserve(capacity);
    for (; boxed.size < size; ++boxed.size) boxed.initialise(boxed.size, get(boxed.size));
    replace_storage(std::exchange(boxed.data, nullptr), capacity);
    boxed.size = 0;
  }
  detail = static_cast<std::uint16_t>(Elements::Boxed);
}

TWILL_DECL void Arr::initialise(std::size_t index, Value item) {
  switch (elements()) {
    case Elements::Int: ints()[index] = item.as_int(); break;
    case Elements::Bool: bools()[index] = item.as_bool(); break;
    default: new (values() + index) Value(std::move(item));
  }
}

TWILL_DECL void Arr::replace_storage(void* storage, std::size_t count) {
  if (data != nullptr) memory::release(data, capacity * item_bytes());
  data = storage;
  capacity = count;
}

}  // namespace twill
