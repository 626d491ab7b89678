// Reading consecutive row-major positions of a tensor, whatever its spacing and however it is broadcast.
#pragma once

#include <utility>

#include "twill/tensor/node.hpp"

namespace twill::detail {

/// Consecutive elements, or one that stands for them all.
struct Piece {
  const void* data;
  bool is_repeated;
  std::int32_t gap = 0;  // The bytes after each row, for the few that take such a piece.
};

/// Writes `count` copies of each of `elements` consecutive elements. `to` may be `from` if there is one.
TWILL_DECL void repeat_elements(void* to, const void* from, std::size_t width, Index elements, Index count);

/// Holds no reference to the tensor, so any thread may use it.
class Reader {
 public:
  /// An evaluated tensor, broadcast to a shape or else with as many elements as it.
  TWILL_DECL Reader(const Tensor& tensor, const Shape& shape);

  /// The elements where they lie if that is possible, and otherwise gathered into `buffer`.
  Piece read(Index at, Index count, void* buffer) const {
    const Index stride = strides_.back();
    const Index column = lengths_.size() == 1 ? at : at % lengths_.back();
    if (column + count <= lengths_.back() && (stride == 0 || stride == 1)) return {address(at), stride == 0};
    gather(at, count, buffer);
    return {buffer, false};
  }

  /// Whether rows of that many positions are each in order, and apart from one another.
  bool has_spaced_rows(Index columns) const {
    return lengths_.size() > 1 && lengths_.back() == columns && strides_.back() == 1 &&
           std::in_range<std::int32_t>(gap());
  }

  /// `read` for whole rows like that. They stay where they are, unless they reach into another plane.
  Piece read_rows(Index at, Index count, void* buffer) const {
    const Index plane = lengths_.back() * lengths_[lengths_.size() - 2];
    if (at % plane + count > plane) return read(at, count, buffer);
    return {address(at), false, static_cast<std::int32_t>(gap())};
  }

  TWILL_DECL void gather(Index at, Index count, void* out) const;

  /// After how many positions the elements start again, or 0 if they do not.
  Index period() const { return lengths_.size() > 1 && strides_[0] == 0 ? lengths_.part(1).count() : 0; }

  /// Whether each row of that many positions is one element.
  bool is_repeated_along(Index columns) const { return strides_.back() == 0 && lengths_.back() % columns == 0; }

  /// Whether consecutive positions lie far apart, as in a transposed matrix.
  bool is_scattered() const { return lengths_.size() > 1 && std::abs(strides_.back()) > 8; }

 private:
  Index gap() const { return (strides_[strides_.size() - 2] - lengths_.back()) * width_; }

  const std::byte* address(Index at) const {
    Index offset = 0;
    for (Index axis = lengths_.size() - 1; axis > 0; at /= lengths_[axis--])
      offset += at % lengths_[axis] * strides_[axis];
    return data_ + (offset + at * strides_[0]) * width_;
  }

  template <class Bits>
  void gather_as(Index at, Index count, Bits* out) const;

  const std::byte* data_;
  Index width_;
  Shape lengths_;  // With neighbouring axes merged where the strides allow. There is at least one.
  Strides strides_;
};

}  // namespace twill::detail
