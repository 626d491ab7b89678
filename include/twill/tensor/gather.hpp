// Reading and writing the rows that a tensor of positions names. Positions are truncated, and get no derivative.
#pragma once

#include "twill/tensor/operation.hpp"

namespace twill {

/// Rows of a tensor, in the shape of `positions` followed by that of a row.
TWILL_DECL Tensor gather(const Tensor& tensor, const Tensor& positions);

/// A tensor with `rows`, broadcast to what `gather` would give, added at those positions. Repeats add up.
TWILL_DECL Tensor scatter_add(Tensor tensor, const Tensor& positions, const Tensor& rows);

/// The same with the rows stored. Of repeats, the last wins.
TWILL_DECL Tensor scatter(Tensor tensor, const Tensor& positions, const Tensor& rows);

/// From each run along an axis, the elements at the positions in the corresponding run of `positions`.
TWILL_DECL Tensor take_along(const Tensor& tensor, const Tensor& positions, Index axis);

/// The general form of the above. Rows lie along `axis`, and the positions begin with the tensor's axes before it:
/// `[groups..., length, row...]` and `[groups..., picks...]` give `[groups..., picks..., row...]`.
struct Lookup {
  std::string_view operation;
  Index axis = 0;
  bool wraps = false;  // Whether a negative position counts from the end.
};

TWILL_DECL Tensor read_rows(const Lookup& lookup, const Tensor& tensor, const Tensor& positions);
TWILL_DECL void store_rows(const Lookup& lookup, Tensor& tensor, const Tensor& positions, const Tensor& rows);
TWILL_DECL void add_rows(const Lookup& lookup, Tensor& tensor, const Tensor& positions, const Tensor& rows);

}  // namespace twill
