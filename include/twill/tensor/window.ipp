#pragma once

#include <numeric>
#include <optional>

#include "twill/support/error.hpp"
#include "twill/tensor/fusion.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/window.hpp"

namespace twill {
namespace detail {

/// The same window in each example of a batch.
inline Window batched(const Window& window, Index size, const Shape& example) {
  return {Shape{size} + window.shape, Strides{example.count()} + window.strides, window.offset};
}

/// A window on a strided view as one on that view's memory, unless it runs over the end of one of the view's axes.
inline std::optional<Window> through_strides(const Window& window, const Tensor& view) {
  const auto indices_of = [&](Index position) {
    Shape indices = view.shape();
    for (Index axis = view.rank(); axis-- > 0; position /= view.shape()[axis]) indices[axis] = position % indices[axis];
    return indices;
  };
  const Strides strides = strides_of(view);
  const Shape first = indices_of(window.offset);
  Window moved{window.shape, Strides::filled(window.shape.size(), 0),
               std::inner_product(first.begin(), first.end(), strides.begin(), Index{0})};
  Shape least = first, most = first;
  for (Index along = 0; along < window.shape.size(); ++along) {
    const Shape next = window.shape[along] > 1 ? indices_of(window.offset + window.strides[along]) : first;
    for (Index axis = 0; axis < view.rank(); ++axis) {
      const Index step = next[axis] - first[axis];
      moved.strides[along] += step * strides[axis];
      (step < 0 ? least : most)[axis] += step * (window.shape[along] - 1);
      if (least[axis] < 0 || most[axis] >= view.shape()[axis]) return std::nullopt;
    }
  }
  return moved;
}

struct ReadWindow {
  static constexpr bool is_linear = true;
  Window window;

  /// A view of a small part would keep the whole alive, and make the next store copy it.
  static constexpr Index least_share_viewed = 4;

  Tensor compute(Inputs in) const {
    const Tensor& base = evaluated_value(in[0]);
    if (is_repeated(base)) return make_uniform(window.shape, base.dtype(), first_element(base));
    if (spacing_of(base) == Spacing::strided && window.shape.count() > 0) {
      if (const std::optional<Window> moved = through_strides(window, base)) return read(base, *moved);
    }
    base.bytes();
    return read(base, window);
  }

  /// The window's offset and strides are in the tensor's memory.
  static Tensor read(const Tensor& base, const Window& window) {
    const std::byte* first = first_element(base) + window.offset * static_cast<Index>(width(base.dtype()));
    if (window.shape.empty() && base.dtype() == DType::f64) return *reinterpret_cast<const double*>(first);
    const Index size = window.shape.count();
    if (size * least_share_viewed >= owner_of(base).size() && size > 1) {
      return make_view(base, window.shape, window.strides, window.offset);
    }
    Tensor part = make_block(window.shape, size, base.dtype());
    copy_elements(width(base.dtype()), window.shape, first, window.strides, part.node()->data,
                  row_major_strides(window.shape));
    return part;
  }

  Outline outline(Inputs) const { return outline::Move(); }

  void backward(const Call&, const Tensor& g, Gradients& to) const {
    Tensor& total = to.total(0);
    total = add_to_window(std::move(total), window, g);
  }

  Tensor batch(const Batch& in) const { return read_window(in[0], batched(window, in.size, in.shape(0))); }
};

/// The value has the tensor's dtype.
struct WriteWindow {
  static constexpr bool is_linear = true;
  Window window;

  Tensor compute(Inputs in) const {
    const Tensor& value = evaluated_value(in[1]);
    Tensor changed = Donation::accept(in[0]);
    copy_elements(width(value.dtype()), window.shape, first_element(value), broadcast_strides(value, window.shape),
                  changed.node()->data + window.offset * width(value.dtype()), window.strides);
    return changed;
  }

  Outline outline(Inputs) const { return outline::Move(); }

  Tensor forward(const Call& call, Inputs tangents) const {
    const Tensor stored = tangents[1] ? tangents[1] : zero_derivative(call[1]);
    return apply(*this, tangents[0] ? tangents[0] : zero_derivative(call[0]), stored);
  }

  void backward(const Call&, const Tensor& g, Gradients& to) const {
    if (to.wants(1)) to.add(1, read_window(g, window));
    if (to.wants(0)) to.add(0, write_window(to.take_cotangent(), window, 0.0));
  }

  Tensor batch(const Batch& in) const {
    return apply(WriteWindow{batched(window, in.size, in.shape(0))}, in.spread(0), in.aligned(1, window.shape.size()));
  }
};

}  // namespace detail

TWILL_DECL Tensor read_window(const Tensor& tensor, const Window& window) {
  const bool is_whole = window.shape == tensor.shape() && window.strides == row_major_strides(window.shape);
  return is_whole ? tensor : apply(detail::ReadWindow{window}, tensor);
}

TWILL_DECL void store_window(Tensor& tensor, const Window& window, const Tensor& value) {
  const Tensor stored = detail::prepare_store(value, window.shape, tensor.dtype());
  detail::update_in_place(tensor, detail::WriteWindow{window}, stored);
}

TWILL_DECL Tensor write_window(Tensor tensor, const Window& window, const Tensor& value) {
  store_window(tensor, window, value);
  return tensor;
}

TWILL_DECL Tensor add_to_window(Tensor tensor, const Window& window, const Tensor& value) {
  if (window.shape.empty() && value.is_number() && tensor.dtype() == DType::f64 && !tensor.is_traced()) {
    tensor.mutable_data<double>()[window.offset] += value.number();
    return detail::simplified(std::move(tensor));
  }

  // Leaving out the addition keeps the sign of a zero, so it is not done where a stretch has to give the same bits.
  const bool is_large = window.shape.count() > limits::recorded_tensor_size;
  const bool is_zero =
      is_large && !tensor.is_traced() && detail::spacing_of(tensor) == detail::Spacing::uniform && tensor.at(0) == 0;
  const Tensor total = is_zero ? value : read_window(tensor, window) + value;
  return write_window(std::move(tensor), window, total);
}

namespace detail {

TWILL_DECL Tensor prepare_store(const Tensor& value, const Shape& selection, DType dtype) {
  // As in NumPy, leading axes of length 1 may be spare.
  const Index spare = value.rank() - selection.size();
  if (spare > 0 && value.shape().part(0, spare).count() == 1) {
    return prepare_store(reshape(value, value.shape().part(spare)), selection, dtype);
  }
  if (!broadcasts_to(value.shape(), selection)) {
    fail("cannot store a value of shape ", value.shape(), " in a selection of shape ", selection);
  }
  Tensor stored = value.to(dtype);
  if (is_pending(without_traces(stored))) evaluate(stored);
  return stored;
}

}  // namespace detail
}  // namespace twill
