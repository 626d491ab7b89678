// Working memory for a kernel's call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "twill/kernels/layout.hpp"
#include "twill/support/memory.hpp"

namespace twill::kernels {

/// Uninitialised elements, from the thread's pool.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count) : bytes_(bytes_for(count)), data_(static_cast<T*>(memory::allocate(bytes_))) {}
  ~Scratch() { memory::release(data_, bytes_); }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  T* data() const { return data_; }
  T& operator[](Index index) const { return data_[index]; }

 private:
  /// A size that overflows becomes one that no allocation can meet.
  static std::size_t bytes_for(Index count) {
    std::ptrdiff_t bytes = 0;
    const bool overflows = __builtin_mul_overflow(std::max<Index>(count, 1), sizeof(T), &bytes);
    return static_cast<std::size_t>(overflows ? std::numeric_limits<std::ptrdiff_t>::max() : bytes);
  }

  std::size_t bytes_;
  T* data_;
};

}  // namespace twill::kernels
