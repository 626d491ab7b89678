#pragma once

#include <algorithm>
#include <range/v3/algorithm/contains.hpp>
#include <range/v3/algorithm/count.hpp>
#include <range/v3/algorithm/reverse.hpp>

#include "twill/support/error.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/fusion.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/window.hpp"

namespace twill {
namespace detail {

struct Reshape {
  static constexpr bool is_linear = true;
  Shape shape;

  Tensor compute(Inputs in) const { return copy_as(in[0], shape, in[0].dtype()); }
  Outline outline(Inputs) const { return outline::Move(); }
  void backward(const Call& call, const Tensor& g, Gradients& to) const { to.add(0, reshape(g, call[0].shape())); }
  Tensor batch(const Batch& in) const { return reshape(in[0], Shape{in.size} + shape); }
};

struct Broadcast {
  static constexpr bool is_linear = true;
  Shape shape;

  Tensor compute(Inputs in) const { return copy_as(in[0], shape, in[0].dtype()); }
  Outline outline(Inputs) const { return outline::Move(); }
  void backward(const Call&, const Tensor& g, Gradients& to) const { to.add(0, g); }
  Tensor batch(const Batch& in) const { return broadcast_to(in.aligned(0, shape.size()), Shape{in.size} + shape); }
};

struct Transpose {
  static constexpr bool is_linear = true;
  Axes axes;

  Tensor compute(Inputs in) const {
    const Tensor& base = evaluated_value(in[0]);
    return make_view(base, base.shape().permuted(axes), strides_of(base).permuted(axes));
  }

  Outline outline(Inputs) const { return outline::Move(); }

  void backward(const Call&, const Tensor& g, Gradients& to) const {
    Axes inverse = axes;
    for (Index axis = 0; axis < axes.size(); ++axis) inverse[axes[axis]] = axis;
    to.add(0, apply(Transpose{inverse}, g));
  }

  Tensor batch(const Batch& in) const { return apply(Transpose{Axes{0} + axes.shifted(1)}, in[0]); }
};

/// Joins parts of one dtype. With `is_stack` they lack the axis, and each takes one position of it.
struct Join {
  static constexpr bool is_linear = true;
  Index axis;
  bool is_stack;

  Index length_of(const Tensor& part) const { return is_stack ? 1 : part.shape()[axis]; }

  Tensor compute(Inputs parts) const {
    Index length = 0;
    for (const Tensor& part : parts) length += length_of(part);
    const Shape shape = is_stack ? parts[0].shape().with_inserted(axis, length) : parts[0].shape().with(axis, length);
    Tensor joined = make_block(shape, check_fits("concat", shape, parts[0].dtype()), parts[0].dtype());
    if (std::any_of(parts.begin(), parts.end(), is_pending)) evaluate(parts);
    const Strides strides = row_major_strides(shape);
    const Strides part_strides = is_stack ? strides.without(axis) : strides;
    std::byte* to = joined.node()->data;
    for (const Tensor& part : parts) {
      copy_elements(width(part.dtype()), part.shape(), first_element(part), strides_of(part), to, part_strides);
      to += length_of(part) * strides[axis] * static_cast<Index>(width(part.dtype()));
    }
    return joined;
  }

  Outline outline(Inputs) const { return outline::Move(); }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    Index start = 0;
    for (std::size_t part = 0; part < call.inputs.size(); start += length_of(call[part++])) {
      if (to.wants(part)) to.add(part, is_stack ? pick(g, axis, start) : narrow(g, axis, start, length_of(call[part])));
    }
  }

  Tensor batch(const Batch& in) const {
    Tensors parts;
    for (std::size_t part = 0; part < in.inputs.size(); ++part) parts.push_back(in.spread(part));
    return apply_all(Join{axis + 1, is_stack}, parts);
  }
};

inline Tensor join_promoted(const Join& join, Inputs parts) {
  DType dtype = parts[0].dtype();
  for (const Tensor& part : parts) dtype = promote(dtype, part.dtype());
  Tensors promoted;
  promoted.reserve(parts.size());
  for (const Tensor& part : parts) promoted.push_back(part.to(dtype));
  return apply_all(join, promoted);
}

struct StopGrad {
  Tensor compute(Inputs in) const { return in[0]; }
  Outline outline(Inputs) const { return outline::Move(); }
  Tensor batch(const Batch& in) const { return stop_grad(in[0]); }
};

/// Where the column of the last two axes, less the row, is at most or at least `offset`.
inline Tensor triangle(std::string_view operation, const Tensor& tensor, Index offset, ops::Id keeps) {
  if (tensor.rank() < 2) fail(operation, ": expected a matrix, but got shape ", tensor.shape());
  const Tensor rows = expand_dims(arange(tensor.shape()[tensor.rank() - 2]), 1);
  const Tensor is_kept = elementwise(keeps, arange(tensor.shape().back()), rows + static_cast<double>(offset));
  return where(is_kept, tensor, zeros({}, tensor.dtype()));
}

inline Window diagonal_window(const Shape& matrix, Index offset) {
  const Index row = std::min(offset < 0 ? -std::max(offset, -matrix[0]) : 0, matrix[0]);
  const Index column = std::clamp<Index>(offset, 0, matrix[1]);
  const Index length = std::min(matrix[0] - row, matrix[1] - column);
  return {{length}, {matrix[1] + 1}, length > 0 ? row * matrix[1] + column : 0};
}

/// Lengths from a program are bounded by this before they are added, so that sums cannot overflow.
inline void check_extent(std::string_view operation, Index extent) {
  if (extent < 0 || extent > Index{1} << 48) fail(operation, ": the length ", extent, " is out of range");
}

}  // namespace detail

TWILL_DECL Tensor reshape(const Tensor& tensor, const Shape& shape) {
  if (shape == tensor.shape()) return tensor;
  Shape known = shape;
  Index* free_length = ranges::count(known, -1) == 1 ? std::find(known.begin(), known.end(), -1) : nullptr;
  if (free_length != nullptr) *free_length = 1;
  const Index count = check_fits("reshape", known, tensor.dtype());
  if (free_length != nullptr ? count == 0 || tensor.size() % count != 0 : count != tensor.size()) {
    fail("reshape: the ", tensor.size(), " elements of shape ", tensor.shape(), " do not fill shape ", shape);
  }
  if (free_length != nullptr) *free_length = tensor.size() / count;
  return apply(detail::Reshape{std::move(known)}, tensor);
}

TWILL_DECL Tensor broadcast_to(const Tensor& tensor, const Shape& shape) {
  if (shape == tensor.shape()) return tensor;
  check_fits("broadcast_to", shape, tensor.dtype());
  if (!broadcasts_to(tensor.shape(), shape))
    fail("broadcast_to: shape ", tensor.shape(), " does not broadcast to ", shape);
  return apply(detail::Broadcast{shape}, tensor);
}

TWILL_DECL Tensor transpose(const Tensor& tensor, const Axes& axes) {
  if (axes.size() != tensor.rank())
    fail("transpose: axes ", axes, " are not an order of those of shape ", tensor.shape());
  Axes checked = check_axes("transpose", axes, tensor.shape());
  return std::is_sorted(checked.begin(), checked.end()) ? tensor : apply(detail::Transpose{std::move(checked)}, tensor);
}

TWILL_DECL Tensor transpose(const Tensor& tensor) {
  Axes axes = all_axes(tensor.rank());
  ranges::reverse(axes);
  return tensor.rank() < 2 ? tensor : apply(detail::Transpose{std::move(axes)}, tensor);
}

TWILL_DECL Tensor swap_axes(const Tensor& tensor, Index first, Index second) {
  Axes axes = all_axes(tensor.rank());
  std::swap(axes[check_axis("transpose", first, tensor.shape())],
            axes[check_axis("transpose", second, tensor.shape())]);
  return transpose(tensor, axes);
}

TWILL_DECL Tensor move_axis(const Tensor& tensor, Index from, Index to) {
  from = check_axis("transpose", from, tensor.shape());
  to = check_axis("transpose", to, tensor.shape());
  return from == to ? tensor : transpose(tensor, all_axes(tensor.rank()).without(from).with_inserted(to, from));
}

TWILL_DECL Tensor expand_dims(const Tensor& tensor, Index axis) {
  if (axis < -tensor.rank() - 1 || axis > tensor.rank()) {
    fail("expand_dims: axis ", axis, " is out of range for shape ", tensor.shape());
  }
  return reshape(tensor, tensor.shape().with_inserted(axis < 0 ? axis + tensor.rank() + 1 : axis, 1));
}

TWILL_DECL Tensor squeeze(const Tensor& tensor, const Axes& axes) {
  const Axes dropped = check_axes("squeeze", axes, tensor.shape());
  Shape shape;
  for (Index axis = 0; axis < tensor.rank(); ++axis) {
    if (!ranges::contains(dropped, axis)) {
      shape.push_back(tensor.shape()[axis]);
    } else if (tensor.shape()[axis] != 1) {
      fail("squeeze: axis ", axis, " of shape ", tensor.shape(), " does not have length 1");
    }
  }
  return reshape(tensor, shape);
}

TWILL_DECL Tensor squeeze(const Tensor& tensor) {
  Shape shape;
  for (const Index length : tensor.shape()) {
    if (length != 1) shape.push_back(length);
  }
  return reshape(tensor, shape);
}

TWILL_DECL Tensor concat(Inputs parts, Index axis) {
  if (parts.empty()) fail("concat: there are no parts");
  const Shape& first = parts[0].shape();
  axis = check_axis("concat", axis, first);
  for (const Tensor& part : parts) {
    if (part.rank() != first.size() || part.shape().with(axis, first[axis]) != first) {
      fail("concat: shapes ", first, " and ", part.shape(), " differ off axis ", axis);
    }
    detail::check_extent("concat", part.shape()[axis]);
  }
  return parts.size() == 1 ? parts[0] : detail::join_promoted({axis, false}, parts);
}

TWILL_DECL Tensor stack(Inputs parts, Index axis) {
  if (parts.empty()) fail("stack: there are no parts");
  const Shape& first = parts[0].shape();
  for (const Tensor& part : parts) {
    if (part.shape() != first) fail("stack: shapes ", first, " and ", part.shape(), " differ");
  }
  if (axis < -first.size() - 1 || axis > first.size()) fail("stack: axis ", axis, " is out of range for shape ", first);
  return detail::join_promoted({axis < 0 ? axis + first.size() + 1 : axis, true}, parts);
}

TWILL_DECL Tensors split(const Tensor& tensor, const Shape& lengths, Index axis) {
  axis = check_axis("split", axis, tensor.shape());
  Index left = tensor.shape()[axis];
  for (const Index length : lengths) left = length < 0 || length > left ? -1 : left - length;
  if (left != 0 || lengths.empty())
    fail("split: lengths ", lengths, " do not make up axis ", axis, " of shape ", tensor.shape());
  Tensors pieces;
  Index start = 0;
  for (const Index length : lengths)
    pieces.push_back(narrow(tensor, axis, std::exchange(start, start + length), length));
  return pieces;
}

TWILL_DECL Tensors split_evenly(const Tensor& tensor, Index count, Index axis) {
  const Index length = tensor.shape()[check_axis("split", axis, tensor.shape())];
  if (count < 1 || length % count != 0)
    fail("split: length ", length, " does not divide into ", count, " equal pieces");
  check_fits("split", {count, sizeof(detail::View)}, DType::i8);
  return split(tensor, Shape::filled(count, length / count), axis);
}

TWILL_DECL Tensor flip(const Tensor& tensor, Index axis) {
  axis = check_axis("flip", axis, tensor.shape());
  const Index length = tensor.shape()[axis];
  return read_window(tensor, Window::whole(tensor.shape()).narrow(axis, length - 1, length, -1));
}

TWILL_DECL Tensor roll(const Tensor& tensor, Index shift, Index axis) {
  axis = check_axis("roll", axis, tensor.shape());
  const Index length = tensor.shape()[axis];
  const Index moved = length == 0 ? 0 : (shift % length + length) % length;
  if (moved == 0) return tensor;
  return concat(std::array{narrow(tensor, axis, length - moved, moved), narrow(tensor, axis, 0, length - moved)}, axis);
}

TWILL_DECL Tensor diff(const Tensor& tensor, Index axis) {
  axis = check_axis("diff", axis, tensor.shape());
  const Index length = tensor.shape()[axis];
  if (length < 2) fail("diff: axis ", axis, " of shape ", tensor.shape(), " is shorter than 2");
  return narrow(tensor, axis, 1, length - 1) - narrow(tensor, axis, 0, length - 1);
}

TWILL_DECL Tensor pad(const Tensor& tensor, const Shape& before, const Shape& after, const Tensor& value) {
  if (before.size() != tensor.rank() || after.size() != tensor.rank()) {
    fail("pad: widths ", before, " and ", after, " are not one for each axis of shape ", tensor.shape());
  }
  Shape shape = tensor.shape();
  for (Index axis = 0; axis < shape.size(); ++axis) {
    for (const Index extent : {before[axis], after[axis]}) detail::check_extent("pad", extent);
    shape[axis] += before[axis] + after[axis];
  }
  check_fits("pad", shape, tensor.dtype());
  Window inside = Window::whole(shape);
  for (Index axis = 0; axis < shape.size(); ++axis) inside.narrow(axis, before[axis], tensor.shape()[axis]);
  return write_window(fill(value, shape, tensor.dtype()), inside, tensor);
}

TWILL_DECL Tensor diag(const Tensor& tensor, Index offset) {
  if (tensor.rank() == 2) return read_window(tensor, detail::diagonal_window(tensor.shape(), offset));
  if (tensor.rank() != 1) fail("diag: expected a vector or a matrix, but got shape ", tensor.shape());
  detail::check_extent("diag", offset < 0 ? -(offset + 1) : offset);
  const Shape square = Shape::filled(2, tensor.size() + std::abs(offset));
  check_fits("diag", square, tensor.dtype());
  return write_window(zeros(square, tensor.dtype()), detail::diagonal_window(square, offset), tensor);
}

TWILL_DECL Tensor tril(const Tensor& tensor, Index offset) {
  return detail::triangle("tril", tensor, offset, ops::id<ops::LessEqual>);
}

TWILL_DECL Tensor triu(const Tensor& tensor, Index offset) {
  return detail::triangle("triu", tensor, offset, ops::id<ops::GreaterEqual>);
}

TWILL_DECL Tensor stop_grad(const Tensor& tensor) {
  return tensor.is_traced() ? apply(detail::StopGrad{}, tensor) : tensor;
}

}  // namespace twill
