// How a tensor lies in a row of a program.
//
// The order in which a product adds depends on strides. So where the engine would have a view, a stretch keeps one.
#pragma once

#include "twill/tensor/level.hpp"
#include "twill/vm/jit/stretch/program.hpp"

namespace twill::jit {

struct Arrangement {
  /// That of a tensor whose elements are in memory, with the gaps between them.
  explicit Arrangement(const Tensor& tensor)
      : shape(tensor.shape()),
        strides(twill::detail::strides_of(tensor)),
        is_dense(tensor.size() == 1 || twill::detail::spacing_of(tensor) == twill::detail::Spacing::dense) {
    for (Index axis = 0; axis < shape.size(); ++axis) {
      const Index reach = (shape[axis] - 1) * strides[axis];
      offset -= std::min<Index>(reach, 0);
      extent += std::abs(reach);
    }
  }

  /// The row-major elements of such a tensor, each in its place.
  ElementList lay_out(const ElementList& elements) const {
    if (is_dense) return elements;
    if (extent > largest_data) refuse("a view is too wide");
    ElementList laid(static_cast<std::size_t>(extent), elements.front());
    for (Index position = 0; position < std::ssize(elements); ++position) {
      Index place = offset, rest = position;
      for (Index axis = shape.size(); axis-- > 0; rest /= shape[axis]) place += rest % shape[axis] * strides[axis];
      laid[static_cast<std::size_t>(place)] = elements[static_cast<std::size_t>(position)];
    }
    return laid;
  }

  /// The shape to give a row of `extent` elements, for `view_of`.
  Shape row_shape() const { return is_dense ? shape : Shape{extent}; }
  Tensor view_of(Tensor row) const { return is_dense ? row : twill::detail::make_view(row, shape, strides, offset); }

  Shape shape;
  Strides strides;
  bool is_dense;
  Index offset = 0;
  Index extent = 1;
};

}  // namespace twill::jit
