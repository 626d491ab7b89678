// The storage of a tape.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "twill/support/memory.hpp"

namespace twill::detail {

/// A vector whose `push` is a few instructions, which is most of the time that recording takes. Items move as bytes.
template <class T>
class Trail {
 public:
  Trail() = default;
  Trail(const Trail&) = delete;
  ~Trail() { clear(); }

  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t at) const { return items_[at]; }

  template <class... Arguments>
  TWILL_INLINE T& push(Arguments&&... arguments) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    return *new (items_ + size_++) T(std::forward<Arguments>(arguments)...);
  }

  void truncate(std::size_t size) {
    std::destroy(begin() + size, end());
    size_ = size;
  }

  /// Gives up the memory too.
  void clear() {
    truncate(0);
    if (items_ != nullptr) memory::release(std::exchange(items_, nullptr), std::exchange(capacity_, 0) * sizeof(T));
  }

 private:
  [[gnu::noinline]] void grow() {
    const std::size_t capacity = std::max(2 * capacity_, memory::largest_pooled / sizeof(T));
    void* larger = memory::allocate(capacity * sizeof(T));
    if (items_ != nullptr) {
      std::memcpy(larger, static_cast<void*>(items_), size_ * sizeof(T));
      memory::release(items_, capacity_ * sizeof(T));
    }
    items_ = static_cast<T*>(larger);
    capacity_ = capacity;
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace twill::detail
