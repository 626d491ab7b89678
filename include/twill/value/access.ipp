#pragma once

#include <algorithm>
#include <cmath>

#include "twill/support/error.hpp"
#include "twill/value/access.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/dict.hpp"
#include "twill/value/print.hpp"
#include "twill/value/tensor_value.hpp"
#include "twill/value/text.hpp"

namespace twill {

namespace detail {

/// An index or a bound, toward zero. One beyond any length is still out of range afterwards.
inline std::int64_t index_value(const Value& index) {
  if (index.is_int()) return index.as_int();
  const auto x = scalar_of(index);
  if (!x) fail("an index must be a number, not ", kind_name(index));
  if (std::isnan(*x)) fail("an index cannot be NaN");
  return static_cast<std::int64_t>(std::clamp(*x, -0x1p62, 0x1p62));
}

inline std::size_t position_in(std::size_t size, const Value& index, bool counts_from_end = false) {
  std::int64_t position = index_value(index);
  if (position < 0 && counts_from_end) position += static_cast<std::int64_t>(size);
  if (static_cast<std::size_t>(position) >= size) fail("index ", to_text(index), " is out of range for length ", size);
  return static_cast<std::size_t>(position);
}

inline Value byte_value(char byte, Mode mode) { return whole_value(static_cast<unsigned char>(byte), mode); }

inline void store_one(const Value& container, const Value& index, Value stored, Mode mode) {
  if (Arr* arr = container.get_if<Arr>()) {
    arr->set(position_in(arr->size, index, mode == Mode::Numeric), std::move(stored));
  } else if (Dict* dict = container.get_if<Dict>()) {
    dict->set(index, std::move(stored));
  } else if (Bytes* bytes = container.get_if<Bytes>()) {
    bytes->data[position_in(bytes->size, index)] = static_cast<char>(to_byte(to_int(stored)));
  } else {
    fail("cannot assign to an element of ", kind_name(container));
  }
}

inline bool has_axis(const Value& value) { return is_tensor(value) && tensor_rank(value) > 0; }

}  // namespace detail

TWILL_DECL std::int64_t length_of(const Value& value) {
  switch (value.kind()) {
    case Kind::Arr: return static_cast<std::int64_t>(value.as<Arr>().size);
    case Kind::Str: return static_cast<std::int64_t>(value.as<Str>().size);
    case Kind::Bytes: return static_cast<std::int64_t>(value.as<Bytes>().size);
    case Kind::Dict: return static_cast<std::int64_t>(value.as<Dict>().size);
    case Kind::Tensor: return tensor_length(value);
    case Kind::Number:
    case Kind::Int: return 1;
    default: fail("len: ", kind_name(value), " has no length");
  }
}

TWILL_DECL Value item_at(const Value& container, const Value& index, Mode mode) {
  if (const Arr* arr = container.get_if<Arr>()) {
    return arr->get(detail::position_in(arr->size, index, mode == Mode::Numeric));
  }
  if (is_tensor(container)) return tensor_index(container, index);
  if (const auto text = text_of(container)) {
    return detail::byte_value((*text)[detail::position_in(text->size(), index)], mode);
  }
  if (!container.is<Dict>()) fail("cannot index ", kind_name(container));
  const Value* found = container.as<Dict>().find(index);
  if (found == nullptr) fail("the dictionary has no key '", brief_text(index), "'");
  return *found;
}

TWILL_DECL Value slice_of(const Value& container, const Value& begin, const Value& end) {
  const auto text = text_of(container);
  if (!text && !container.is<Arr>() && !detail::has_axis(container)) fail("cannot slice ", kind_name(container));

  const std::int64_t length = text ? static_cast<std::int64_t>(text->size()) : length_of(container);
  const std::int64_t written_from = begin.is_absent() ? 0 : detail::index_value(begin);
  const std::int64_t written_to = end.is_absent() ? length : detail::index_value(end);
  const std::int64_t from = written_from < 0 ? written_from + length : written_from;
  const std::int64_t to = written_to < 0 ? written_to + length : written_to;
  if (from < 0 || from > to || to > length) {
    fail("slice [", written_from, ":", written_to, "] is out of range for length ", length);
  }

  if (text) {
    const std::string_view part(text->data() + from, static_cast<std::size_t>(to - from));
    return container.is<Str>() ? make_str(part) : Bytes::make(part);
  }
  if (is_tensor(container)) return tensor_slice(container, from, to);
  return container.as<Arr>().slice(static_cast<std::size_t>(from), static_cast<std::size_t>(to));
}

TWILL_DECL void store_at(const Value& container, std::span<const Value> indices, Value stored, Mode mode) {
  Value inner;
  const Value* target = &container;
  for (; indices.size() > 1 && !is_tensor(*target); indices = indices.subspan(1)) {
    inner = item_at(*target, indices.front(), mode);
    target = &inner;
  }
  if (is_tensor(*target)) return tensor_store(*target, indices, std::move(stored));
  detail::store_one(*target, indices.front(), std::move(stored), mode);
}

TWILL_DECL void push_onto(const Value& container, Value item) {
  if (container.is<Arr>()) return container.as<Arr>().push(std::move(item));
  if (!container.is<Bytes>()) fail("push: expected a list or Bytes, found ", kind_name(container));
  container.as<Bytes>().push(static_cast<char>(to_byte(to_int(item))));
}

TWILL_DECL Value pop_from(const Value& container, Mode mode) {
  Bytes* bytes = container.get_if<Bytes>();
  if (bytes == nullptr && !container.is<Arr>()) fail("pop: expected a list or Bytes, found ", kind_name(container));
  if (length_of(container) == 0) fail("pop: ", bytes == nullptr ? "the list" : "the buffer", " is empty");
  return bytes == nullptr ? container.as<Arr>().pop() : detail::byte_value(bytes->data[--bytes->size], mode);
}

TWILL_DECL Value begin_iteration(Value value) {
  if (value.is<Arr>() || text_of(value)) return value;
  if (detail::has_axis(value)) return tensor_copy(value);
  if (!value.is<Dict>()) fail("cannot iterate over ", is_tensor(value) ? "a scalar" : kind_name(value));
  Ref<Arr> keys = Arr::make();
  value.as<Dict>().for_each([&](const Value& key, const Value&) { keys->push(key); });
  return keys;
}

TWILL_DECL Value iteration_item(const Value& sequence, std::int64_t position, Mode mode) {
  const auto index = static_cast<std::size_t>(position);
  if (const Arr* arr = sequence.get_if<Arr>()) return index < arr->size ? arr->get(index) : Value::absent();
  if (const auto text = text_of(sequence)) {
    return index < text->size() ? detail::byte_value((*text)[index], mode) : Value::absent();
  }
  const bool has_item = detail::has_axis(sequence) && position >= 0 && position < tensor_length(sequence);
  return has_item ? tensor_item(sequence, position) : Value::absent();
}

}  // namespace twill
