// The header that every heap value starts with.
#pragma once

#include <cstdint>
#include <new>
#include <utility>

#include "twill/support/config.hpp"
#include "twill/support/memory.hpp"

namespace twill {

/// What a value is. The kinds from `Arr` on can hold other values, and so be part of a cycle.
enum class Kind : std::uint8_t {
  Number,
  Int,
  Bool,
  Unit,
  Absent,  ///< a variable that does not exist yet, or an argument that was left out
  Str,
  Bytes,
  Tensor,
  Opaque,
  Layout,
  Dead,  ///< freed, but still on the cycle collector's list
  Arr,
  Dict,
  Record,
  Case,
  Closure,
  Native,
  Cell,
};

struct Object {
  static constexpr std::uint8_t suspect = 1;  ///< on the cycle collector's list
  static constexpr std::uint8_t visited = 2;  ///< used during a collection
  static constexpr std::uint8_t alive = 4;    ///< likewise

  explicit Object(Kind kind) : kind(kind) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  std::uint32_t references = 1;
  Kind kind;
  std::uint8_t flags = 0;
  std::uint16_t detail = 0;  ///< for the kind's own use
};

/// Frees an object whose last reference has gone, and what only it held, without deep recursion.
TWILL_DECL void destroy(Object* object) noexcept;

TWILL_INLINE void release(Object* object) noexcept {
  if (--object->references == 0) destroy(object);
}

/// A counted reference to an object of a known type.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(T& object) : object_(&object) { ++object.references; }  // NOLINT(google-explicit-constructor)
  Ref(const Ref& other) : object_(other.object_) {
    if (object_ != nullptr) ++object_->references;
  }
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  ~Ref() {
    if (object_ != nullptr) release(object_);
  }

  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  /// Takes over a reference that has already been counted.
  static Ref adopt(T* object) {
    Ref result;
    result.object_ = object;
    return result;
  }

  /// Gives up the reference without releasing it.
  T* leak() { return std::exchange(object_, nullptr); }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

/// Collects cycles if TWILL_COLLECT=always asks for that. Only a build for a sanitizer calls it.
TWILL_DECL void collect_under_stress();

/// Makes an object followed by `extra` bytes of its own.
template <class T, class... Arguments>
TWILL_INLINE Ref<T> make_object(std::size_t extra, Arguments&&... arguments) {
  if constexpr (!memory::pooling) collect_under_stress();
  return Ref<T>::adopt(new (memory::allocate(sizeof(T) + extra)) T(std::forward<Arguments>(arguments)...));
}

/// The bytes that follow an object in its block.
template <class Element, class T>
Element* trailing(const T* object) {
  return reinterpret_cast<Element*>(const_cast<T*>(object) + 1);
}

}  // namespace twill
