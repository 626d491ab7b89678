#pragma once

#include <algorithm>

#include "twill/value/text.hpp"

namespace twill {

TWILL_DECL Bytes::~Bytes() {
  if (data != nullptr) memory::release(data, capacity);
}

TWILL_DECL Ref<Bytes> Bytes::make(std::string_view text) {
  Ref<Bytes> result = make_object<Bytes>(0);
  result->append(text);
  return result;
}

TWILL_DECL void Bytes::reserve(std::size_t count) {
  if (count <= capacity) return;
  const std::size_t larger = std::max({count, 2 * capacity, std::size_t{32}});
  auto* moved = static_cast<char*>(memory::allocate(larger));
  std::copy_n(data, size, moved);
  if (data != nullptr) memory::release(data, capacity);
  data = moved;
  capacity = larger;
}

TWILL_DECL void Bytes::append(std::string_view text) {
  if (size + text.size() > capacity) {
    const bool own = std::less_equal<>()(data, text.data()) && std::less<>()(text.data(), data + size);
    const std::ptrdiff_t offset = own ? text.data() - data : 0;
    reserve(size + text.size());
    if (own) text = {data + offset, text.size()};
  }
  std::copy(text.begin(), text.end(), data + size);
  size += text.size();
}

TWILL_DECL void Bytes::resize(std::size_t count) {
  reserve(count);
  if (count > size) std::fill(data + size, data + count, '\0');
  size = count;
}

TWILL_DECL Ref<Str> Str::join(const Str& left, std::string_view right) {
  constexpr std::size_t longest_inline = 192;
  const std::size_t total = left.size + right.size();
  if (total <= longest_inline) {
    Ref<Str> result = uninitialised(total);
    std::copy(right.begin(), right.end(), std::copy_n(left.data, left.size, trailing<char>(result.get())));
    return result;
  }

  // The longest string in a buffer grows into the room behind it, which no other string can see.
  Ref<Bytes> buffer = left.buffer;
  const bool is_longest = buffer && buffer->size == left.size;
  if (!is_longest || total > buffer->capacity) {
    buffer = Bytes::make();
    buffer->reserve(is_longest ? std::max(total, 2 * left.size) : total);
    buffer->append(left.view());
  }
  buffer->append(right);
  return from_buffer(std::move(buffer));
}

}  // namespace twill
