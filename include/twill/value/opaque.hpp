// Immutable values that twill code can hold but not look into, such as models and quantised weights.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "twill/value/value.hpp"

namespace twill {

/// Derive from this to add such a kind of value.
struct OpaqueData {
  virtual ~OpaqueData() = default;

  /// What `print` shows.
  virtual std::string text() const = 0;

  /// What a canonical dump shows.
  virtual std::string_view label() const = 0;

  /// What `nbytes` gives.
  virtual std::size_t stored_bytes() const { return 0; }
};

struct Opaque : Object {
  static constexpr Kind own_kind = Kind::Opaque;

  explicit Opaque(std::shared_ptr<const OpaqueData> data) : Object(own_kind), data(std::move(data)) {}

  std::shared_ptr<const OpaqueData> data;
};

inline Value make_opaque(std::shared_ptr<const OpaqueData> data) { return make_object<Opaque>(0, std::move(data)); }

/// The value's data if it is a T, or null.
template <class T>
const T* opaque_as(const Value& value) {
  return value.is<Opaque>() ? dynamic_cast<const T*>(value.as<Opaque>().data.get()) : nullptr;
}

}  // namespace twill
