// Str and Bytes: immutable and mutable byte strings.
#pragma once

#include <cstring>
#include <optional>
#include <string_view>

#include "twill/value/value.hpp"

namespace twill {

/// A growable buffer.
class Bytes : public Object {
 public:
  static constexpr Kind own_kind = Kind::Bytes;

  Bytes() : Object(own_kind) {}
  TWILL_DECL ~Bytes();

  TWILL_DECL static Ref<Bytes> make(std::string_view text = {});

  std::string_view view() const { return {data, size}; }

  void push(char byte) {
    if (size == capacity) [[unlikely]] {
      reserve(size + 1);
    }
    data[size++] = byte;
  }

  /// `text` may be part of this buffer.
  TWILL_DECL void append(std::string_view text);

  /// New bytes are zero.
  TWILL_DECL void resize(std::size_t count);
  TWILL_DECL void reserve(std::size_t count);

  std::size_t size = 0;
  char* data = nullptr;
  std::size_t capacity = 0;
};

/// Its bytes follow it in its block, or else are the start of a buffer that it shares with longer strings.
class Str : public Object {
 public:
  static constexpr Kind own_kind = Kind::Str;

  Str(std::size_t size, const char* data, Ref<Bytes> buffer)
      : Object(own_kind), size(size), data(data), buffer(std::move(buffer)) {}

  static Ref<Str> make(std::string_view text) {
    Ref<Str> result = uninitialised(text.size());
    if (!text.empty()) std::memcpy(trailing<char>(result.get()), text.data(), text.size());
    return result;
  }

  /// Takes over a buffer that nothing else will change.
  static Ref<Str> from_buffer(Ref<Bytes> bytes) {
    const std::string_view text = bytes->view();
    return make_object<Str>(0, text.size(), text.data(), std::move(bytes));
  }

  /// Appending again and again takes amortised constant time a byte, whoever else holds `left`.
  TWILL_DECL static Ref<Str> join(const Str& left, std::string_view right);

  std::string_view view() const { return {data, size}; }
  std::size_t block_size() const { return sizeof(Str) + (buffer ? 0 : size); }

  std::size_t size;
  const char* data;
  Ref<Bytes> buffer;

 private:
  static Ref<Str> uninitialised(std::size_t size) {
    Ref<Str> result = make_object<Str>(size, size, nullptr, Ref<Bytes>());
    result->data = trailing<char>(result.get());
    return result;
  }
};

inline Value make_str(std::string_view text) { return Str::make(text); }

/// The bytes of a Str or a Bytes.
inline std::optional<std::string_view> text_of(const Value& value) {
  if (value.is<Str>()) return value.as<Str>().view();
  if (value.is<Bytes>()) return value.as<Bytes>().view();
  return std::nullopt;
}

}  // namespace twill
