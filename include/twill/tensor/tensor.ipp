#pragma once

#include <algorithm>
#include <limits>

#include "twill/kernels/copy.hpp"
#include "twill/kernels/element_types.hpp"
#include "twill/support/error.hpp"
#include "twill/support/thread_pool.hpp"
#include "twill/tensor/fusion.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/node.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/reader.hpp"

namespace twill {
namespace detail {

TWILL_DECL void destroy_node(Node* node) noexcept {
  if (node->form == Form::traced) return delete static_cast<Traced*>(node);
  if (node->form == Form::block) [[likely]] {
    const std::size_t bytes = static_cast<std::size_t>(node->size) * width(node->dtype);
    node->shape.~Shape();
    return memory::release(node, Block::header_bytes(bytes) + bytes);
  }
  if (node->form == Form::view) return delete static_cast<View*>(node);
  if (node->form == Form::pending) return delete static_cast<Pending*>(node);
  delete static_cast<Borrowed*>(node);
}

TWILL_DECL Tensor make_uniform(const Shape& shape, DType dtype, const void* element) {
  const Index size = shape.count();
  auto* view = new View(Form::view, size > 1 ? Spacing::uniform : Spacing::dense, dtype, shape, size);
  view->data = reinterpret_cast<std::byte*>(&view->element);
  copy_element(view->data, element, width(dtype));
  return Tensor::adopt(view);
}

/// Its elements are NaN, so that a rule which reads what it said it would not gives itself away.
TWILL_DECL Tensor make_hollow(const Tensor& tensor) {
  const std::int64_t all_ones = -1;
  return make_uniform(tensor.shape(), tensor.dtype(), &all_ones);
}

inline Spacing spacing_with(const Shape& shape, const Strides& strides) {
  bool is_dense = true, is_uniform = true;
  Index step = 1;
  for (Index axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    is_dense &= shape[axis] == 1 || strides[axis] == step;
    is_uniform &= shape[axis] == 1 || strides[axis] == 0;
  }
  return is_dense || step == 0 ? Spacing::dense : is_uniform ? Spacing::uniform : Spacing::strided;
}

inline View* share_elements(const Tensor& base, Spacing spacing, const Shape& shape, const std::byte* first) {
  auto* view = new View(Form::view, spacing, base.dtype(), shape, shape.count());
  view->data = const_cast<std::byte*>(first);
  view->source = owner_of(base);
  return view;
}

TWILL_DECL Tensor make_view(const Tensor& base, const Shape& shape, const Strides& strides, Index offset) {
  if (is_repeated(base)) return make_uniform(shape, base.dtype(), first_element(base));
  if (shape.count() == 0) return make_block(shape, 0, base.dtype());
  const std::byte* first = first_element(base) + offset * static_cast<Index>(width(base.dtype()));
  const Spacing spacing = spacing_with(shape, strides);
  if (spacing == Spacing::uniform) return make_uniform(shape, base.dtype(), first);
  View* view = share_elements(base, spacing, shape, first);
  Tensor tensor = Tensor::adopt(view);
  view->strides = strides;
  return tensor;
}

TWILL_DECL Tensor make_dense_view(const Tensor& base, const Shape& shape) {
  if (is_repeated(base)) return make_uniform(shape, base.dtype(), first_element(base));
  return Tensor::adopt(share_elements(base, Spacing::dense, shape, static_cast<const std::byte*>(base.bytes())));
}

TWILL_DECL Strides strides_of(const Tensor& tensor) {
  switch (spacing_of(tensor)) {
    case Spacing::strided: return static_cast<const View*>(tensor.node())->strides;
    case Spacing::uniform: return Strides::filled(tensor.rank(), 0);
    default: return row_major_strides(tensor.shape());
  }
}

TWILL_DECL Strides broadcast_strides(const Tensor& tensor, const Shape& shape) {
  const Strides own = strides_of(tensor);
  Strides strides = Strides::filled(shape.size() - own.size(), 0);
  for (Index axis = 0; axis < own.size(); ++axis) strides.push_back(tensor.shape()[axis] == 1 ? 0 : own[axis]);
  return strides;
}

TWILL_DECL void copy_elements(std::size_t width, const Shape& shape, const std::byte* from, const Strides& from_strides,
                              std::byte* to, const Strides& to_strides) {
  constexpr Index most_copied_alone = 256;
  const Index size = shape.count();
  if (size <= 1) return size == 1 ? copy_element(to, from, width) : void();
  if (size <= most_copied_alone && from_strides == to_strides && spacing_with(shape, to_strides) == Spacing::dense) {
    std::memcpy(to, from, size * width);
  } else {
    kernels::copy_strided(width, shape, from, from_strides, to, to_strides);
  }
}

/// A row-major copy of an evaluated tensor.
inline Tensor gathered(const Tensor& tensor) {
  Tensor copy = make_block(tensor.shape(), tensor.size(), tensor.dtype());
  const std::size_t bytes = width(tensor.dtype());
  std::byte* to = copy.node()->data;
  if (is_repeated(tensor)) {
    parallel_chunks(tensor.size(), 1 << 15, [&](Index begin, Index end) {
      repeat_elements(to + begin * bytes, first_element(tensor), bytes, 1, end - begin);
    });
  } else {
    copy_elements(bytes, tensor.shape(), first_element(tensor), strides_of(tensor), to,
                  row_major_strides(tensor.shape()));
  }
  return copy;
}

TWILL_DECL const Tensor& evaluated_value(const Tensor& tensor) {
  if (is_mapped(tensor)) {
    fail("vmap: a mapped value differs from one example to the next, so it cannot be read or branched on; use `where`");
  }
  const Tensor& value = without_traces(tensor);
  if (is_recorded(value)) [[unlikely]] {
    trace_of(value).level->note_read(trace_of(value));
    return value.node()->source;
  }
  if (is_pending(value)) evaluate(value);
  return value;
}

inline void check_dtype(const Tensor& tensor, DType expected) {
  if (tensor.dtype() != expected)
    fail("a tensor of ", dtype_name(tensor.dtype()), " was read as ", dtype_name(expected));
}

/// The block that an evaluated node is the only way to reach, if it is all of that block.
inline bool is_whole_private_block(const Node& node) {
  const Node* block = node.source.has_node() ? node.source.node() : nullptr;
  return node.references == 1 && node.spacing == Spacing::dense && block != nullptr && block->form == Form::block &&
         block->references == 1 && block->size == node.size;
}

TWILL_DECL void Donation::offer(Tensor& tensor) {
  if (!tensor.has_node() || tensor.node()->references > 1) return;
  if (tensor.is_traced()) {
    offer(trace_of(tensor).tangent);
    return offer(tensor.node()->source);
  }
  tensor.mutable_bytes();
  tensor.node()->is_donated = true;
}

TWILL_DECL void Donation::withdraw(const Tensor& tensor) noexcept {
  if (!tensor.has_node()) return;
  tensor.node()->is_donated = false;
  if (!tensor.is_traced()) return;
  withdraw(trace_of(tensor).tangent);
  withdraw(tensor.node()->source);
}

TWILL_DECL Tensor Donation::accept(const Tensor& input) {
  return input.has_node() && std::exchange(input.node()->is_donated, false) ? input : gathered(evaluated_value(input));
}

}  // namespace detail

TWILL_DECL Tensor::Tensor(const Shape& shape, std::span<const double> elements) {
  if (std::cmp_not_equal(check_fits("tensor", shape, DType::f64), elements.size())) {
    fail("tensor: ", elements.size(), " elements do not fill shape ", shape);
  }
  Tensor block = uninitialized(shape);
  std::copy(elements.begin(), elements.end(), block.mutable_data<double>());
  *this = detail::simplified(std::move(block));
}

TWILL_DECL Tensor Tensor::uninitialized(const Shape& shape, DType dtype) {
  return detail::make_block(shape, check_fits("tensor", shape, dtype), dtype);
}

TWILL_DECL Tensor Tensor::borrow(const Shape& shape, DType dtype, const void* elements,
                                 std::shared_ptr<const void> owner) {
  const Index size = check_fits("tensor", shape, dtype);
  auto* node = new detail::Borrowed(detail::Form::borrowed, detail::Spacing::dense, dtype, shape, size);
  node->data = static_cast<std::byte*>(const_cast<void*>(elements));
  node->owner = std::move(owner);
  return adopt(node);
}

TWILL_DECL bool Tensor::is_tracked() const {
  if (!is_traced() || detail::is_recorded(*this)) return false;
  return detail::trace_of(*this).level->is_running() || node()->source.is_tracked();
}

TWILL_DECL Strided<void> Tensor::strided_bytes(DType expected) const {
  detail::check_dtype(*this, expected);
  const Tensor& value = detail::evaluated_value(*this);
  return {detail::first_element(value), detail::strides_of(value)};
}

TWILL_DECL const void* Tensor::gathered_bytes(DType expected) const {
  detail::check_dtype(*this, expected);
  const Tensor& value = detail::evaluated_value(*this);
  if (value.is_number() || value.node()->spacing == detail::Spacing::dense) return detail::first_element(value);
  Tensor copy = detail::gathered(value);
  auto& view = *static_cast<detail::View*>(value.node());
  view.spacing = detail::Spacing::dense;
  view.data = copy.node()->data;
  view.former_source = std::exchange(view.source, std::move(copy));
  return view.data;
}

TWILL_DECL void* Tensor::private_bytes(DType expected) {
  detail::check_dtype(*this, expected);
  if (is_tracked()) fail("the elements of a tracked tensor cannot be written directly");
  const Tensor& value = detail::evaluated_value(*this);
  if (has_node() && detail::is_whole_private_block(*node())) {
    node()->source.node()->shape = shape();
    *this = Tensor(node()->source);
  } else {
    *this = detail::gathered(value);
  }
  return node()->data;
}

TWILL_DECL double Tensor::at(Index position) const {
  static constexpr auto readers = kernels::tabulate_elements([]<class T>(T) {
    return +[](const void* data, Index at) { return convert_element<double>(static_cast<const T*>(data)[at]); };
  });
  if (position < 0 || position >= size()) fail("position ", position, " is out of range for shape ", shape());
  const Tensor& value = detail::evaluated_value(*this);
  const auto read = readers[static_cast<std::size_t>(dtype())];
  return detail::is_repeated(value) ? read(detail::first_element(value), 0) : read(value.bytes(), position);
}

TWILL_DECL double Tensor::only_element() const {
  if (size() != 1) fail("expected a single value, but got a tensor of shape ", shape());
  return at(0);
}

TWILL_DECL std::vector<double> Tensor::to_vector() const {
  const Tensor wide = detail::evaluated_value(*this).to(DType::f64);
  return {wide.data<double>(), wide.data<double>() + size()};
}

}  // namespace twill
