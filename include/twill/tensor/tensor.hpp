// The tensor: an immutable value behind a handle of one word.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "twill/support/config.hpp"
#include "twill/tensor/dtype.hpp"
#include "twill/tensor/shape.hpp"

namespace twill {

namespace detail {
struct Node;
}

/// Where a tensor's elements lie: element `[i, j, ...]` is `data[i * strides[0] + j * strides[1] + ...]`.
template <class T>
struct Strided {
  const T* data;
  Strides strides;
};

/// A shape, a dtype and elements. Copies share them, and none ever sees another change.
///
/// The word holds a number (a rank-0 `f64` tensor) itself, and otherwise a counted reference. Elements may be computed
/// only when first read. A tensor, its copies and what is computed from them belong to one thread at a time.
class Tensor {
 public:
  /// No tensor: false as a condition, and good for nothing else. Derivative rules take it for zero.
  constexpr Tensor() = default;

  Tensor(double number) : bits_(number == number ? std::bit_cast<std::uint64_t>(number) : quiet_nan) {}

  /// An `f64` tensor with a copy of row-major elements.
  TWILL_DECL Tensor(const Shape& shape, std::span<const double> elements);
  Tensor(const Shape& shape, std::initializer_list<double> elements)
      : Tensor(shape, std::span(elements.begin(), elements.size())) {}

  /// A tensor to be filled in through `mutable_data`. Fails if it is too large for memory.
  TWILL_DECL static Tensor uninitialized(const Shape& shape, DType dtype = DType::f64);

  /// A tensor over the caller's row-major elements, without a copy. They are never written, and must stay as they are
  /// while this tensor or any computed from it lives. `owner` is held for that long.
  template <class T>
  static Tensor borrow(const Shape& shape, const T* elements, std::shared_ptr<const void> owner = nullptr) {
    return borrow(shape, dtype_of<T>, elements, std::move(owner));
  }
  TWILL_DECL static Tensor borrow(const Shape& shape, DType dtype, const void* elements,
                                  std::shared_ptr<const void> owner);

  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept : bits_(std::exchange(other.bits_, absent)) {}
  ~Tensor();

  TWILL_INLINE Tensor& operator=(Tensor other) noexcept {
    std::swap(bits_, other.bits_);
    return *this;
  }

  explicit operator bool() const { return bits_ != absent; }

  const Shape& shape() const;
  Index rank() const { return shape().size(); }
  Index size() const;
  DType dtype() const;

  /// Whether the word holds the number itself, which `number` then gives. `item` reads any single element.
  bool is_number() const { return bits_ < absent; }
  double number() const { return std::bit_cast<double>(bits_); }

  /// Whether a transform has wrapped this tensor. It may have ended since: see `is_tracked`.
  bool is_traced() const;

  /// Whether it depends on the input of a transform that is still running.
  TWILL_DECL bool is_tracked() const;

  /// The row-major elements, computed and gathered if need be, valid while this handle is. `T` is the dtype's type.
  template <class T>
  const T* data() const {
    return static_cast<const T*>(bytes(dtype_of<T>));
  }
  const void* bytes() const { return bytes(dtype()); }

  /// The elements where they lie, so that a transposed or broadcast tensor is not copied.
  template <class T>
  Strided<T> strided() const {
    auto [data, strides] = strided_bytes(dtype_of<T>);
    return {static_cast<const T*>(data), std::move(strides)};
  }
  TWILL_DECL Strided<void> strided_bytes(DType expected) const;

  /// The row-major elements, for writing. If anything else can see them, this handle first moves to a copy.
  template <class T>
  T* mutable_data() {
    return static_cast<T*>(mutable_bytes(dtype_of<T>));
  }
  void* mutable_bytes() { return mutable_bytes(dtype()); }

  /// The only element. Fails if there is not exactly one.
  double item() const { return is_number() ? number() : only_element(); }

  /// The element at a row-major position, and all of them, whatever the dtype.
  TWILL_DECL double at(Index position) const;
  TWILL_DECL std::vector<double> to_vector() const;

  /// The elements rounded to another dtype.
  TWILL_DECL Tensor to(DType dtype) const;

  /// For the engine: the node behind a handle that is not a number, and a handle that takes over one reference.
  bool has_node() const { return bits_ > absent; }
  detail::Node* node() const { return std::bit_cast<detail::Node*>(bits_ - absent); }
  static Tensor adopt(detail::Node* node) {
    Tensor tensor;
    tensor.bits_ += std::bit_cast<std::uint64_t>(node);
    return tensor;
  }

 private:
  static constexpr std::uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
  static constexpr std::uint64_t absent = 0xfffc'0000'0000'0000;  // A NaN. Those above it carry an address.

  const void* bytes(DType expected) const;
  void* mutable_bytes(DType expected);
  TWILL_DECL const void* gathered_bytes(DType expected) const;
  TWILL_DECL void* private_bytes(DType expected);
  TWILL_DECL double only_element() const;

  std::uint64_t bits_ = absent;
};

/// Elementwise arithmetic, with broadcasting. `%` takes the sign of the divisor.
TWILL_DECL Tensor operator+(const Tensor& a, const Tensor& b);
TWILL_DECL Tensor operator-(const Tensor& a, const Tensor& b);
TWILL_DECL Tensor operator*(const Tensor& a, const Tensor& b);
TWILL_DECL Tensor operator/(const Tensor& a, const Tensor& b);
TWILL_DECL Tensor operator%(const Tensor& a, const Tensor& b);
TWILL_DECL Tensor operator-(const Tensor& a);

/// Whether the shapes and all elements are equal, whatever the dtypes.
TWILL_DECL bool operator==(const Tensor& a, const Tensor& b);

/// The text that twill prints.
TWILL_DECL std::string to_string(const Tensor& tensor);

namespace detail {

/// Which kind of node this is. node.hpp has the kinds.
enum class Form : std::uint8_t { block, borrowed, view, pending, traced };

/// How its elements lie: in row-major order, all at one address, at strides, or nowhere yet.
enum class Spacing : std::uint8_t { dense, uniform, strided, none };

struct Node {
  std::uint32_t references = 1;
  Form form;
  Spacing spacing;
  DType dtype;
  bool is_donated = false;  // Its only holder lets the operation in progress overwrite it.
  Index size;
  Shape shape;
  std::byte* data = nullptr;
  Tensor source;  // The owner of `data` if that is another node, or the value under a trace.

  TWILL_INLINE Node(Form form, Spacing spacing, DType dtype, const Shape& shape, Index size)
      : form(form), spacing(spacing), dtype(dtype), size(size), shape(shape) {}
};

TWILL_DECL void destroy_node(Node* node) noexcept;

inline constinit const Shape scalar_shape;

}  // namespace detail

TWILL_INLINE Tensor::Tensor(const Tensor& other) : bits_(other.bits_) {
  if (has_node()) node()->references += 1;
}

inline Tensor::~Tensor() {
  if (has_node() && --node()->references == 0) detail::destroy_node(node());
}

inline const Shape& Tensor::shape() const { return has_node() ? node()->shape : detail::scalar_shape; }
inline Index Tensor::size() const { return has_node() ? node()->size : 1; }
inline DType Tensor::dtype() const { return has_node() ? node()->dtype : DType::f64; }
inline bool Tensor::is_traced() const { return has_node() && node()->form == detail::Form::traced; }

inline const void* Tensor::bytes(DType expected) const {
  const bool is_ready = has_node() && node()->spacing == detail::Spacing::dense && node()->dtype == expected;
  return is_ready ? node()->data : gathered_bytes(expected);
}

inline void* Tensor::mutable_bytes(DType expected) {
  const bool is_private = has_node() && node()->form == detail::Form::block && node()->references == 1;
  return is_private && node()->dtype == expected ? node()->data : private_bytes(expected);
}

}  // namespace twill
