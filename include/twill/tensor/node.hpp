// The kinds of node behind a tensor, for the engine's own use.
//
// A node's value never changes, but its representation may: a pending node gets elements when it is evaluated, and a
// view gets row-major ones when they are asked for.
#pragma once

#include <array>
#include <cstring>
#include <new>

#include "twill/kernels/layout.hpp"
#include "twill/support/memory.hpp"
#include "twill/tensor/operation.hpp"

namespace twill::detail {

/// Row-major elements that follow the node in one allocation. In a large one they start on a cache line.
struct Block : Node {
  using Node::Node;

  static constexpr std::size_t header_bytes(std::size_t data_bytes) {
    constexpr std::size_t small = kernels::round_up(sizeof(Node), memory::granule);
    return small + data_bytes <= memory::largest_pooled ? small : 2 * memory::large_alignment;
  }
};

/// Row-major elements in the caller's memory.
struct Borrowed : Node, Pooled {
  using Node::Node;
  std::shared_ptr<const void> owner;
};

/// Another node's elements, or one element of its own that stands for all.
struct View : Node, Pooled {
  using Node::Node;
  Strides strides;       // If the spacing is `strided`.
  Tensor former_source;  // Kept when the elements are gathered, since a caller may still be reading there.
  double element = 0;
};

/// An uninitialised tensor whose size is known to fit.
TWILL_INLINE_IF_COMPILED Tensor make_block(const Shape& shape, Index size, DType dtype) {
  const std::size_t bytes = static_cast<std::size_t>(size) * width(dtype);
  auto* memory = static_cast<std::byte*>(memory::allocate(Block::header_bytes(bytes) + bytes));
  auto* block = new (memory) Block(Form::block, Spacing::dense, dtype, shape, size);
  block->data = memory + Block::header_bytes(bytes);
  return Tensor::adopt(block);
}

/// A tensor that repeats one element, and a stand-in that has only another's shape and dtype.
TWILL_DECL Tensor make_uniform(const Shape& shape, DType dtype, const void* element);
TWILL_DECL Tensor make_hollow(const Tensor& tensor);

/// A view of an evaluated tensor's memory. `offset` counts elements from its first.
TWILL_DECL Tensor make_view(const Tensor& base, const Shape& shape, const Strides& strides, Index offset = 0);

/// The same for row-major elements from the first on.
TWILL_DECL Tensor make_dense_view(const Tensor& base, const Shape& shape);

/// The spacing, first element and strides of an evaluated tensor, numbers included.
inline Spacing spacing_of(const Tensor& tensor) {
  return tensor.has_node() ? tensor.node()->spacing : Spacing::uniform;
}
inline const std::byte* first_element(const Tensor& tensor) {
  return tensor.has_node() ? tensor.node()->data : reinterpret_cast<const std::byte*>(&tensor);
}
TWILL_DECL Strides strides_of(const Tensor& tensor);

/// The strides with which an evaluated tensor is read when broadcast to a shape.
TWILL_DECL Strides broadcast_strides(const Tensor& tensor, const Shape& shape);

/// Whether an evaluated tensor has one element for all its positions.
inline bool is_repeated(const Tensor& tensor) { return spacing_of(tensor) == Spacing::uniform || tensor.size() == 1; }

/// The tensor whose node keeps an evaluated one's elements alive.
inline const Tensor& owner_of(const Tensor& tensor) { return tensor.node()->source ? tensor.node()->source : tensor; }

/// Copies one element.
inline void copy_element(void* to, const void* from, std::size_t bytes) {
  bytes == 8 ? std::memcpy(to, from, 8) : bytes == 4 ? std::memcpy(to, from, 4) : std::memcpy(to, from, bytes);
}

/// Copies a block between two layouts that do not overlap.
TWILL_DECL void copy_elements(std::size_t width, const Shape& shape, const std::byte* from, const Strides& from_strides,
                              std::byte* to, const Strides& to_strides);

/// The value under all traces, evaluated. Fails for a value that `vmap` maps, which has no single one.
TWILL_DECL const Tensor& evaluated_value(const Tensor& tensor);

/// While it lives, an operation on a tensor that nothing else can see may overwrite it, even under transforms.
class Donation {
 public:
  explicit Donation(Tensor& tensor) : tensor_(tensor) { offer(tensor); }
  Donation(const Donation&) = delete;
  ~Donation() { withdraw(tensor_); }

  TWILL_DECL static void withdraw(const Tensor& tensor) noexcept;

  /// For the operation: its first input if that was donated, and otherwise a copy.
  TWILL_DECL static Tensor accept(const Tensor& input);

 private:
  TWILL_DECL static void offer(Tensor& tensor);

  Tensor& tensor_;
};

/// Replaces a tensor with the result of an operation that accepts its first input as a donation.
template <class Op, class... Rest>
void update_in_place(Tensor& tensor, const Op& op, const Rest&... rest) {
  const Donation donation(tensor);
  tensor = apply(op, tensor, rest...);
}

/// A value to be stored in a selection: checked, rounded, and evaluated, so that it no longer holds what it is made of.
TWILL_DECL Tensor prepare_store(const Tensor& value, const Shape& selection, DType dtype);

}  // namespace twill::detail
