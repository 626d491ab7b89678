// Shapes, strides and axes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "twill/kernels/layout.hpp"
#include "twill/support/config.hpp"
#include "twill/tensor/dtype.hpp"

namespace twill {

using kernels::Index;

/// An integer for each axis. Up to four lie inline, where copying and comparing them takes no loop.
class Shape {
 public:
  constexpr Shape() = default;
  Shape(std::initializer_list<Index> items) : Shape(std::span(items.begin(), items.size())) {}
  Shape(std::span<const Index> items) { append(items); }
  Shape(const Shape& other) : size_(other.size_), near_(other.near_) {
    if (is_far()) [[unlikely]]
      copy_far();
  }
  Shape(Shape&& other) noexcept : size_(std::exchange(other.size_, 0)), near_(std::exchange(other.near_, {})) {}
  constexpr ~Shape() {
    if (is_far()) [[unlikely]]
      release_far();
  }

  Shape& operator=(Shape other) noexcept {
    std::swap(size_, other.size_);
    std::swap(near_, other.near_);
    return *this;
  }

  static Shape filled(Index count, Index item) {
    Shape shape;
    for (Index index = 0; index < count; ++index) shape.push_back(item);
    return shape;
  }

  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Index* data() { return is_far() ? std::bit_cast<Index*>(near_[0]) : near_.data(); }
  const Index* data() const { return is_far() ? std::bit_cast<const Index*>(near_[0]) : near_.data(); }
  Index* begin() { return data(); }
  Index* end() { return data() + size_; }
  const Index* begin() const { return data(); }
  const Index* end() const { return data() + size_; }
  Index& operator[](Index axis) { return data()[axis]; }
  Index operator[](Index axis) const { return data()[axis]; }
  Index& back() { return data()[size_ - 1]; }
  Index back() const { return data()[size_ - 1]; }

  void push_back(Index item) { size_ < inline_items ? void(near_[size_++] = item) : push_far(item); }
  void append(std::span<const Index> items) {
    for (const Index item : items) push_back(item);
  }

  /// Items `from` to `to - 1`, or to the end.
  Shape part(Index from, Index to) const { return std::span(begin() + from, begin() + to); }
  Shape part(Index from) const { return part(from, size_); }

  /// Copies with one item replaced, inserted or removed.
  TWILL_DECL Shape with(Index axis, Index item) const;
  TWILL_DECL Shape with_inserted(Index axis, Index item) const;
  TWILL_DECL Shape without(Index axis) const;

  /// Item `i` of the result is item `axes[i]`.
  Shape permuted(const Shape& axes) const {
    Shape result;
    for (const Index axis : axes) result.push_back((*this)[axis]);
    return result;
  }

  /// With an amount added to each item.
  Shape shifted(Index amount) const {
    Shape result = *this;
    for (Index& item : result) item += amount;
    return result;
  }

  /// The number of elements in a tensor of this shape, which `check_fits` has accepted.
  Index count() const {
    Index product = 1;
    for (const Index length : *this) product *= length;
    return product;
  }

  TWILL_INLINE friend bool operator==(const Shape& a, const Shape& b) {
    if (a.is_far()) [[unlikely]]
      return std::equal(a.begin(), a.end(), b.begin(), b.end());
    const auto differs = [&](std::size_t axis) { return a.near_[axis] ^ b.near_[axis]; };
    return ((a.size_ ^ b.size_) | differs(0) | differs(1) | differs(2) | differs(3)) == 0;
  }

  friend Shape operator+(Shape a, const Shape& b) {
    a.append(b);
    return a;
  }

 private:
  static constexpr Index inline_items = 4;

  constexpr bool is_far() const { return size_ > inline_items; }
  TWILL_DECL void copy_far();
  TWILL_DECL void push_far(Index item);
  TWILL_DECL void release_far() noexcept;

  Index size_ = 0;
  std::array<Index, inline_items> near_{};  // The items and then zeros, or the address of more than fit.
};

using Strides = Shape;
using Axes = Shape;

/// As in `[2, 3]`. A shape may also be a part of the message given to `fail`.
TWILL_DECL std::string to_string(const Shape& shape);

/// Fails for a negative length, or a tensor too large for memory. Gives its number of elements.
TWILL_DECL Index check_fits(std::string_view operation, const Shape& shape, DType dtype);

/// An axis counted from the front. Fails unless `-rank <= axis < rank`.
TWILL_DECL Index check_axis(std::string_view operation, Index axis, const Shape& shape);

/// Axes counted from the front, in the order given. Fails if one is out of range or repeated.
TWILL_DECL Axes check_axes(std::string_view operation, const Axes& axes, const Shape& shape);

/// The shape that two others broadcast to. Fails, naming both, if there is none.
TWILL_DECL Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b);

TWILL_DECL bool broadcasts_to(const Shape& from, const Shape& to);

/// `0, 1, ..., rank - 1`.
TWILL_DECL Axes all_axes(Index rank);

TWILL_DECL Strides row_major_strides(const Shape& shape);

/// A row-major tensor as the runs along one axis.
TWILL_DECL kernels::Runs runs_along(const Shape& shape, Index axis);

}  // namespace twill
