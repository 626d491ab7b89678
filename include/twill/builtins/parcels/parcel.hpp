// Values on their way from one machine to another, which may be on another thread or in a forked process.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "twill/tensor/tensor.hpp"
#include "twill/value/opaque.hpp"
#include "twill/vm/machine.hpp"

namespace twill {

/// Opaque data that does its own locking, so that machines on different threads may hold it.
struct ThreadSafeData : OpaqueData {};

/// A deep copy that belongs to no heap. It keeps sharing and cycles. With a function come its captured variables, and
/// every global that its code, or code that it may call, refers to.
struct Parcel {
  struct UnitNote {
    Module module;
    std::string_view name;
    bool has_started;
  };

  /// Objects are made empty from `shells`, and numbered in that order. They are then filled from `fixed_parts` and
  /// lastly from `mutable_parts`, so that a cycle is closed by a store that the collector hears of.
  enum Stream : std::size_t { shells, fixed_parts, mutable_parts, variables, root, stream_count };

  std::array<std::string, stream_count> streams;
  std::vector<std::shared_ptr<const void>> attachments;  ///< the elements of large tensors, and opaque data
  std::vector<UnitNote> units;
};

enum class Route {
  ToTask,     ///< may hold ThreadSafeData
  ToIsolate,  ///< may not
  OverPipe,   ///< likewise, and has no attachments
};

/// What cannot travel is an error. A large tensor is not copied: its cell now shares the elements with the parcel.
TWILL_DECL Parcel pack(const Value& value, Route route);

enum class Arrival {
  First,  ///< in a new machine, which takes all the globals, and does not run the top levels that made them
  Later,  ///< the machine keeps the globals that it has
};

TWILL_DECL Value unpack(const Parcel& parcel, Machine& machine, Arrival arrival);

namespace detail::parcels {

/// What a shell starts with.
enum class Shell : std::uint8_t {
  Int,
  Str,
  Bytes,
  SharedTensor,
  CopiedTensor,
  SharedOpaque,
  SavedOpaque,
  CaseName,
  Layout,
  RawList,
  List,
  Dict,
  Record,
  Case,
  Closure,
  NamedBuiltin,
  Native,
  Cell,
};

/// A value that is no object stands for itself. This stands for the object of a number.
constexpr std::uint64_t reference_to(std::uint64_t number) { return Value::encode(Tag::Object, number); }

/// One machine's hold on shared elements. While it lasts they count as that thread's memory, which is how the cycle
/// collector and the budgets come to know of them.
class Lease {
 public:
  static Tensor tensor(const Shape& shape, DType dtype, std::shared_ptr<const void> elements) {
    const void* data = elements.get();
    const auto bytes = shape.count() * static_cast<std::int64_t>(width(dtype));
    memory::pool.bytes_released -= bytes;
    return Tensor::borrow(shape, dtype, data, {data, Lease(std::move(elements), bytes)});
  }

  void operator()(const void* /*data*/) const { memory::pool.bytes_released += bytes_; }
  const std::shared_ptr<const void>& elements() const { return elements_; }

 private:
  Lease(std::shared_ptr<const void> elements, std::int64_t bytes) : elements_(std::move(elements)), bytes_(bytes) {}

  std::shared_ptr<const void> elements_;
  std::int64_t bytes_;
};

class StreamWriter {
 public:
  explicit StreamWriter(std::string& bytes) : bytes_(bytes) {}

  template <class... Items>
  void put(const Items&... items) {
    (put_one(items), ...);
  }

 private:
  template <class T>
  requires std::is_scalar_v<T>
  void put_one(T item) { bytes_.append(std::bit_cast<std::array<char, sizeof(T)>>(item).data(), sizeof(T)); }

  void put_one(std::string_view text) {
    put_one(text.size());
    bytes_ += text;
  }

  std::string& bytes_;
};

/// Trusts its bytes, which only this program writes.
class StreamReader {
 public:
  explicit StreamReader(std::string_view bytes) : rest_(bytes) {}

  bool has_more() const { return !rest_.empty(); }

  template <class T = std::size_t>
  T take() {
    std::array<char, sizeof(T)> bytes;
    std::memcpy(bytes.data(), skip(sizeof(T)).data(), sizeof(T));
    return std::bit_cast<T>(bytes);
  }

  std::string_view text() { return skip(take()); }

 private:
  std::string_view skip(std::size_t count) { return std::exchange(rest_, rest_.substr(count)).substr(0, count); }

  std::string_view rest_;
};

}  // namespace detail::parcels

}  // namespace twill
