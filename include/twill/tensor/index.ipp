#pragma once

#include <algorithm>

#include "twill/support/error.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/tensor/index.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/window.hpp"

namespace twill {

TWILL_DECL Index check_position(Index position, Index length) {
  if (position < -length || position >= length) fail("index ", position, " is out of range for length ", length);
  return position < 0 ? position + length : position;
}

namespace detail {

inline const Tensor* mask_in(const Subscript& subscript) {
  const Tensor* tensor = std::get_if<Tensor>(&subscript);
  return tensor != nullptr && tensor->dtype() == DType::boolean ? tensor : nullptr;
}

inline Tensor true_positions(const Tensor& mask) {
  const bool* flags = mask.data<bool>();
  const Index count = std::count(flags, flags + mask.size(), true);
  Tensor positions = Tensor::uninitialized({count});
  double* out = positions.mutable_data<double>();
  for (Index at = 0, found = 0; found < count; found += flags[at++]) out[found] = static_cast<double>(at);
  return positions;
}

/// What subscripts select: a window and then, if some are tensors, rows of that along one axis.
class Selection {
 public:
  Selection(const Shape& shape, std::span<const Subscript> subscripts) : shape_(shape), window_(Window::whole(shape)) {
    const Index spare_axes = count_spare_axes(subscripts);
    for (const Subscript& subscript : subscripts) {
      if (const Index* position = std::get_if<Index>(&subscript)) {
        note_pick();
        window_.pick(axis_, check_position(*position, window_.shape[axis_]));
      } else if (const Slice* slice = std::get_if<Slice>(&subscript)) {
        add_slice(*slice);
      } else if (const Tensor* tensor = std::get_if<Tensor>(&subscript)) {
        add_positions(mask_in(subscript) != nullptr ? merge_masked_axes(*tensor) : *tensor);
      } else {
        axis_ += spare_axes;
      }
    }
    if (!lookups_.empty()) bring_lookups_together();
  }

  Tensor read(const Tensor& tensor) const {
    const Tensor part = read_window(tensor, window_);
    return lookups_.empty() ? part : read_rows(lookup(), reshape(part, merged_shape()), positions());
  }

  void store(Tensor& tensor, const Tensor& value) const {
    if (lookups_.empty()) return store_window(tensor, window_, value);
    if (merged_shape() == shape_ && window_.strides == row_major_strides(shape_)) {
      return store_rows(lookup(), tensor, positions(), value);
    }
    Tensor part = reshape(read_window(tensor, window_), merged_shape());
    store_rows(lookup(), part, positions(), value);
    store_window(tensor, window_, reshape(part, window_.shape));
  }

 private:
  Index count_spare_axes(std::span<const Subscript> subscripts) const {
    Index used = 0, ellipses = 0;
    for (const Subscript& subscript : subscripts) {
      const bool is_ellipsis = std::holds_alternative<Ellipsis>(subscript);
      ellipses += is_ellipsis;
      used += is_ellipsis ? 0 : mask_in(subscript) != nullptr ? mask_in(subscript)->rank() : 1;
    }
    if (ellipses > 1) fail("a subscript may have only one `...`");
    if (used > shape_.size() && shape_.empty()) fail("a scalar cannot be indexed");
    if (used > shape_.size()) fail(used, " indices are too many for shape ", shape_);
    return shape_.size() - used;
  }

  void add_slice(const Slice& slice) {
    const Index length = window_.shape[axis_];
    if (slice.step == 0) fail("the step of a slice is 0");
    const auto bound = [&](std::optional<Index> given, Index usual) {
      if (given && (*given < -length || *given > length))
        fail("slice bound ", *given, " is out of range for length ", length);
      return !given ? usual : *given < 0 ? *given + length : *given;
    };
    const bool ascends = slice.step > 0;
    const Index begin = std::min(bound(slice.begin, ascends ? 0 : length - 1), ascends ? length : length - 1);
    const Index end = std::min(bound(slice.end, ascends ? length : -1), ascends ? length : length - 1);
    const Index distance = ascends ? end - begin : begin - end;
    if (distance < 0) fail("slice ", begin, ":", end, " runs against its step of ", slice.step);
    window_.narrow(axis_++, begin, distance == 0 ? 0 : 1 + std::abs((distance - 1) / slice.step), slice.step);
  }

  /// As in NumPy, looked-up axes stay where they are only if no slice comes between them and the single positions.
  void note_pick() {
    const Index kept_axes = axis_ - static_cast<Index>(lookups_.size());
    is_separated_ |= place_ >= 0 && place_ != kept_axes;
    place_ = kept_axes;
  }

  void add_positions(const Tensor& positions) {
    note_pick();
    lookup_axes_.push_back(axis_++);
    lookups_.push_back(positions);
  }

  Tensor merge_masked_axes(const Tensor& mask) {
    const Index end = axis_ + mask.rank();
    if (window_.shape.part(axis_, end) != mask.shape())
      fail("a mask of shape ", mask.shape(), " does not fit shape ", shape_);
    const Index stride = mask.rank() > 0 ? window_.strides[end - 1] : 1;
    window_.shape = window_.shape.part(0, axis_) + Shape{mask.size()} + window_.shape.part(end);
    window_.strides = window_.strides.part(0, axis_) + Strides{stride} + window_.strides.part(end);
    return true_positions(mask);
  }

  void bring_lookups_together() {
    place_ = is_separated_ ? 0 : place_;
    Axes others = all_axes(window_.shape.size());
    for (Index at = lookup_axes_.size(); at-- > 0;) others = others.without(lookup_axes_[at]);
    const Axes order = others.part(0, place_) + lookup_axes_ + others.part(place_);
    window_.shape = window_.shape.permuted(order);
    window_.strides = window_.strides.permuted(order);
  }

  Lookup lookup() const { return {"subscript", place_, true}; }

  Shape merged_shape() const {
    const Index end = place_ + lookup_axes_.size();
    return window_.shape.part(0, place_) + Shape{window_.shape.part(place_, end).count()} + window_.shape.part(end);
  }

  /// Positions along the merged axis, repeated for each position of the axes before it.
  Tensor positions() const {
    Tensor merged = lookups_.size() == 1 ? lookups_[0] : 0.0;
    for (std::size_t at = 0; lookups_.size() > 1 && at < lookups_.size(); ++at) {
      const Index length = window_.shape[place_ + static_cast<Index>(at)];
      const Tensor checked = read_rows({"subscript", 0, true}, arange(length), lookups_[at]);
      broadcast_shapes("subscript", merged.shape(), checked.shape());
      merged = merged * static_cast<double>(length) + checked;
    }
    return broadcast_to(merged, window_.shape.part(0, place_) + merged.shape());
  }

  Shape shape_;
  Window window_;
  Index axis_ = 0;  // The window's axis that the next subscript is for.
  Tensors lookups_;
  Axes lookup_axes_;
  Index place_ = -1;
  bool is_separated_ = false;
};

}  // namespace detail

TWILL_DECL Tensor subscript(const Tensor& tensor, std::span<const Subscript> subscripts) {
  return detail::Selection(tensor.shape(), subscripts).read(tensor);
}

TWILL_DECL void store_subscript(Tensor& tensor, std::span<const Subscript> subscripts, const Tensor& value) {
  const Tensor* mask = subscripts.size() == 1 ? detail::mask_in(subscripts[0]) : nullptr;
  if (mask != nullptr && mask->shape() == tensor.shape() && value.rank() == 0) {
    tensor = where(*mask, value.to(tensor.dtype()), tensor);
  } else {
    detail::Selection(tensor.shape(), subscripts).store(tensor, value);
  }
}

}  // namespace twill
