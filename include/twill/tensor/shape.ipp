#pragma once

#include <range/v3/algorithm/count.hpp>
#include <range/v3/numeric/iota.hpp>

#include "twill/support/error.hpp"
#include "twill/support/memory.hpp"
#include "twill/tensor/shape.hpp"

namespace twill {
namespace detail {

inline std::size_t far_shape_bytes(Index size) { return std::bit_ceil(static_cast<std::size_t>(size)) * sizeof(Index); }

inline Index* far_shape_copy(const Index* items, Index size, Index room) {
  auto* copy = static_cast<Index*>(memory::allocate(far_shape_bytes(room)));
  std::copy_n(items, size, copy);
  return copy;
}

}  // namespace detail

TWILL_DECL void Shape::copy_far() { near_[0] = std::bit_cast<Index>(detail::far_shape_copy(data(), size_, size_)); }
TWILL_DECL void Shape::release_far() noexcept { memory::release(data(), detail::far_shape_bytes(size_)); }

TWILL_DECL void Shape::push_far(Index item) {
  if (std::has_single_bit(static_cast<std::size_t>(size_))) {
    Index* larger = detail::far_shape_copy(data(), size_, size_ + 1);
    if (is_far()) release_far();
    near_[0] = std::bit_cast<Index>(larger);
  }
  size_ += 1;
  back() = item;
}

TWILL_DECL Shape Shape::with(Index axis, Index item) const {
  Shape changed = *this;
  changed[axis] = item;
  return changed;
}

TWILL_DECL Shape Shape::with_inserted(Index axis, Index item) const {
  Shape longer;
  for (Index at = 0; at <= size_; ++at) longer.push_back(at == axis ? item : (*this)[at < axis ? at : at - 1]);
  return longer;
}

TWILL_DECL Shape Shape::without(Index axis) const {
  Shape shorter;
  for (Index at = 1; at < size_; ++at) shorter.push_back((*this)[at <= axis ? at - 1 : at]);
  return shorter;
}

TWILL_DECL std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Index length : shape) text += join_text(text.size() > 1 ? ", " : "", length);
  return text + "]";
}

TWILL_DECL Index check_fits(std::string_view operation, const Shape& shape, DType dtype) {
  // Zero lengths are left out of the product, so that the strides of an empty tensor cannot overflow either.
  auto bytes = static_cast<Index>(width(dtype));
  bool overflows = false;
  for (const Index length : shape) {
    if (length < 0) fail(operation, ": the length ", length, " in shape ", shape, " is negative");
    overflows |= __builtin_mul_overflow(bytes, std::max<Index>(length, 1), &bytes);
  }
  constexpr Index surely_fits = 1 << 20;
  if (overflows || (bytes > surely_fits && shape.count() > 0 && std::cmp_greater(bytes, memory::largest_block()))) {
    fail(operation, ": a tensor of shape ", shape, " is too large for memory");
  }
  return shape.count();
}

TWILL_DECL Index check_axis(std::string_view operation, Index axis, const Shape& shape) {
  if (shape.empty()) fail(operation, ": a scalar has no axis ", axis);
  if (axis < -shape.size() || axis >= shape.size()) {
    fail(operation, ": axis ", axis, " is out of range for shape ", shape);
  }
  return axis < 0 ? axis + shape.size() : axis;
}

TWILL_DECL Axes check_axes(std::string_view operation, const Axes& axes, const Shape& shape) {
  Axes checked;
  for (const Index axis : axes) {
    checked.push_back(check_axis(operation, axis, shape));
    if (ranges::count(checked, checked.back()) > 1) fail(operation, ": axis ", axis, " is repeated in ", axes);
  }
  return checked;
}

TWILL_DECL Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  Index* length = result.end() - shorter.size();
  for (const Index other : shorter) {
    if (*length == 1) *length = other;
    if (other != 1 && other != *length) fail(operation, ": shapes ", a, " and ", b, " do not broadcast");
    ++length;
  }
  return result;
}

TWILL_DECL bool broadcasts_to(const Shape& from, const Shape& to) {
  const auto stretches = [](Index length, Index target) { return length == 1 || length == target; };
  return from.size() <= to.size() && std::equal(from.begin(), from.end(), to.end() - from.size(), stretches);
}

TWILL_DECL Axes all_axes(Index rank) {
  Axes axes = Axes::filled(rank, 0);
  ranges::iota(axes, 0);
  return axes;
}

TWILL_DECL Strides row_major_strides(const Shape& shape) {
  Strides strides = shape;
  Index step = 1;
  for (Index *first = strides.begin(), *stride = strides.end(); stride != first;) {
    const Index length = std::exchange(*--stride, step);
    step *= length;
  }
  return strides;
}

TWILL_DECL kernels::Runs runs_along(const Shape& shape, Index axis) {
  return {shape.part(0, axis).count(), shape[axis], shape.part(axis + 1).count()};
}

}  // namespace twill
