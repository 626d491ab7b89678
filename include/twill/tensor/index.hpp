// NumPy's indexing, for reading and storing.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "twill/tensor/tensor.hpp"

namespace twill {

/// `begin:end:step`. A negative bound counts from the end, and none is clamped.
struct Slice {
  std::optional<Index> begin{};
  std::optional<Index> end{};
  Index step = 1;
};

/// `...`: as many whole axes as the other subscripts leave.
struct Ellipsis {};

/// One position, a slice, an ellipsis, or a tensor: of positions, or a `bool` mask over as many axes as it has.
using Subscript = std::variant<Index, Slice, Ellipsis, Tensor>;

/// `tensor[a, b, ...]`.
TWILL_DECL Tensor subscript(const Tensor& tensor, std::span<const Subscript> subscripts);

/// `tensor[a, b, ...] = value`. The value is broadcast to the selection and rounded to the tensor's dtype. Copies of
/// the handle keep their elements; without any, nothing is copied.
TWILL_DECL void store_subscript(Tensor& tensor, std::span<const Subscript> subscripts, const Tensor& value);

/// A position counted from the front. Fails unless `-length <= position < length`.
TWILL_DECL Index check_position(Index position, Index length);

}  // namespace twill
