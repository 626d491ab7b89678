// Reading and writing binary files of little-endian numbers and tensors.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "twill/formats/byte_source.hpp"
#include "twill/tensor/tensor.hpp"

namespace twill {

static_assert(std::endian::native == std::endian::little, "numbers are copied to and from files as they lie in memory");

/// The row-major elements, valid while the handle is.
inline std::string_view element_bytes(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.bytes()), static_cast<std::size_t>(tensor.size()) * width(tensor.dtype())};
}

/// Reads a file from its start. Every length is checked against what is left before anything is allocated for it.
class BinaryReader {
 public:
  BinaryReader(std::string_view operation, ByteSource source) : operation_(operation), source_(std::move(source)) {}

  std::size_t position() const { return position_; }
  std::size_t left() const { return source_.size() - position_; }

  /// Throws an Error that names the operation and the file.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(operation_, ": ", source_.path(), ": ", parts...);
  }

  /// Fails unless `count` items of `size` bytes each are left.
  TWILL_DECL void require(std::size_t count, std::size_t size = 1) const;

  /// The next bytes, valid until the next call.
  std::string_view bytes(std::size_t count) {
    if (count > ahead_.size()) look_ahead(count);
    const std::string_view taken = ahead_.substr(0, count);
    ahead_.remove_prefix(count);
    position_ += count;
    return taken;
  }

  template <class T>
  T number() {
    T result;
    std::memcpy(&result, bytes(sizeof(T)).data(), sizeof(T));
    return result;
  }

  template <class T>
  std::vector<T> numbers(std::size_t count) {
    require(count, sizeof(T));
    std::vector<T> result(count);
    read_into(result.data(), count * sizeof(T));
    return result;
  }

  TWILL_DECL void read_into(void* into, std::size_t count);

  /// The number of elements in a shape from the file. A negative length or an overflow is refused.
  TWILL_DECL Index checked_count(const Shape& shape) const;

  /// Row-major elements.
  TWILL_DECL Tensor tensor(const Shape& shape, DType dtype);

 private:
  static constexpr std::size_t window = 64 << 10;

  TWILL_DECL void look_ahead(std::size_t count);

  std::string_view operation_;
  ByteSource source_;
  std::size_t position_ = 0;
  std::string buffer_;
  std::string_view ahead_;  ///< the part of the buffer from `position_` on
};

/// Collects a file's contents, so that nothing is written unless all of it can be. Large tensors are not copied.
class BinaryWriter {
 public:
  void bytes(std::string_view text) { buffer_.append(text); }

  template <class T>
  void number(T value) {
    numbers<T>({&value, 1});
  }

  template <class T>
  void numbers(std::span<const T> values) {
    bytes({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  /// Row-major elements.
  TWILL_DECL void tensor(const Tensor& elements);

  /// Writes `header` and then the contents, atomically.
  TWILL_DECL void save(const std::string& path, std::string_view header) const;

  /// What `save` would write.
  TWILL_DECL std::string contents(std::string_view header) const;

 private:
  TWILL_DECL std::vector<std::string_view> pieces(std::string_view header) const;

  Bytes buffer_;
  std::vector<std::pair<std::size_t, Tensor>> large_;  ///< each with its place in the buffer
};

}  // namespace twill
