#pragma once

#include <cmath>

#include "twill/support/error.hpp"
#include "twill/support/thread_pool.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/tensor/window.hpp"

namespace twill {
namespace detail {

/// Positions as row numbers of a tensor seen as `[rows, row_size]`.
class RowNumbers {
 public:
  RowNumbers(const Lookup& lookup, const Shape& shape, const Tensor& positions)
      : row_size(shape.part(lookup.axis + 1).count()),
        count(positions.size()),
        length_(shape[lookup.axis]),
        per_group_(positions.shape().part(lookup.axis).count()),
        wide_(positions.to(DType::f64)),
        positions_(wide_.data<double>()) {
    const double lowest = lookup.wraps ? -static_cast<double>(length_) - 1 : -1, highest = static_cast<double>(length_);
    const auto is_inside = [&](double position) { return position > lowest && position < highest && length_ > 0; };
    if (count > 64 && is_inside(extreme(kernels::Reduction::min)) && is_inside(extreme(kernels::Reduction::max)))
      return;
    for (const double position : std::span(positions_, count)) {
      if (!is_inside(position)) {
        fail(lookup.operation, ": index ", Tensor(std::trunc(position)), " is out of range for length ", length_);
      }
    }
  }

  /// Calls `body(at, row)` for the positions from `at` up to `end`.
  template <class Body>
  void for_each(Index at, Index end, const Body& body) const {
    while (at < end) {
      const Index group = at / per_group_, first_row = group * length_;
      for (const Index stop = std::min(end, (group + 1) * per_group_); at < stop; ++at) {
        const auto position = static_cast<Index>(positions_[at]);
        body(at, first_row + (position < 0 ? position + length_ : position));
      }
    }
  }

  const Index row_size;
  const Index count;

 private:
  double extreme(kernels::Reduction kind) const {
    double found = 0;
    reduce_loop(kind, DType::f64)(&found, positions_, {1, count, 1}, false);
    return found;
  }

  Index length_;
  Index per_group_;
  Tensor wide_;
  const double* positions_;
};

/// Calls `body` with the bytes in a row, as a constant if they are those of a common element, so that copies inline.
template <class Body>
void with_row_bytes(std::size_t bytes, const Body& body) {
  if (bytes == 8) return body(std::integral_constant<std::size_t, 8>());
  if (bytes == 4) return body(std::integral_constant<std::size_t, 4>());
  body(bytes);
}

inline Lookup batched(Lookup lookup) { return {lookup.operation, lookup.axis + 1, lookup.wraps}; }

inline Shape gathered_shape(const Lookup& lookup, const Tensor& tensor, const Tensor& positions) {
  if (tensor.rank() == 0) fail(lookup.operation, ": a scalar has no rows");
  Shape shape = positions.shape() + tensor.shape().part(lookup.axis + 1);
  check_fits(lookup.operation, shape, tensor.dtype());
  return shape;
}

struct Gather {
  Lookup lookup;

  Tensor compute(Inputs in) const {
    const RowNumbers rows(lookup, in[0].shape(), in[1]);
    Tensor result = Tensor::uninitialized(gathered_shape(lookup, in[0], in[1]), in[0].dtype());
    const auto* from = static_cast<const std::byte*>(in[0].bytes());
    std::byte* to = result.node()->data;
    with_row_bytes(rows.row_size * width(result.dtype()), [&](auto bytes) {
      parallel_chunks(rows.count, 1 + (1 << 16) / (rows.row_size + 4), [&](Index begin, Index end) {
        rows.for_each(begin, end,
                      [&](Index at, Index row) { std::memcpy(to + at * bytes, from + row * bytes, bytes); });
      });
    });
    return result;
  }

  Outline outline(Inputs) const { return outline::Move{.sources = 1}; }

  Reads reads(std::size_t) const { return {0b10, false}; }
  Tensor forward(const Call& call, Inputs tangents) const { return apply(*this, tangents[0], call[1]); }
  void backward(const Call& call, const Tensor& g, Gradients& to) const { add_rows(lookup, to.total(0), call[1], g); }

  Tensor batch(const Batch& in) const {
    if (!in.is_mapped(0) && lookup.axis == 0) return read_rows(lookup, in[0], in[1]);
    return read_rows(batched(lookup), in.spread(0), in.spread(1));
  }
};

/// The rows have the tensor's dtype and the shape that gathering gives. To be added, they are `f32` or `f64`.
struct Scatter {
  Lookup lookup;
  bool adds;

  Tensor compute(Inputs in) const {
    const RowNumbers rows(lookup, in[0].shape(), in[1]);
    const auto* from = static_cast<const std::byte*>(in[2].bytes());
    Tensor changed = Donation::accept(in[0]);
    adds ? add(rows, from, changed) : store(rows, from, changed);
    return changed;
  }

  Reads reads(std::size_t) const { return {0b10, false}; }

  Tensor forward(const Call& call, Inputs tangents) const {
    const Tensor rows = tangents[2] ? tangents[2] : zero_derivative(call[2]);
    return apply(*this, tangents[0] ? tangents[0] : zero_derivative(call[0]), call[1], rows);
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    if (to.wants(2))
      to.add(2, adds ? read_rows(lookup, g, call[1]) : where(survivors(call), read_rows(lookup, g, call[1]), 0.0));
    if (!to.wants(0)) return;
    Tensor rest = to.take_cotangent();
    if (!adds) store_rows(lookup, rest, call[1], 0.0);
    to.add(0, std::move(rest));
  }

  Tensor batch(const Batch& in) const {
    return apply(Scatter{batched(lookup), adds}, in.spread(0), in.spread(1), in.spread(2));
  }

 private:
  static void store(const RowNumbers& rows, const std::byte* from, const Tensor& changed) {
    std::byte* to = changed.node()->data;
    with_row_bytes(rows.row_size * width(changed.dtype()), [&](auto bytes) {
      rows.for_each(0, rows.count,
                    [&](Index at, Index row) { std::memcpy(to + row * bytes, from + at * bytes, bytes); });
    });
  }

  static void add(const RowNumbers& rows, const std::byte* from, const Tensor& changed) {
    const kernels::ReduceLoop add_row = reduce_loop(kernels::Reduction::sum, changed.dtype());
    with_lane_type(changed.dtype(), [&]<class T>(T) {
      T* to = reinterpret_cast<T*>(changed.node()->data);
      const T* in = reinterpret_cast<const T*>(from);
      const Index size = rows.row_size;
      if (size == 0) return;
      if (size == 1) return rows.for_each(0, rows.count, [&](Index at, Index row) { to[row] += in[at]; });

      // Each thread goes through all the positions for its own rows of the result, so their sums keep their order.
      const Index length = changed.size() / size;
      const Index shares = size >= 16 && rows.count * size >= 1 << 16 ? thread_count() : 1;
      parallel_chunks(length, kernels::divide_up(length, shares), [&](Index begin, Index end) {
        rows.for_each(0, rows.count, [&](Index at, Index row) {
          if (row >= begin && row < end) add_row(to + row * size, in + at * size, {1, 1, size}, true);
        });
      });
    });
  }

  /// 1 for each row that no later one replaced.
  Tensor survivors(const Call& call) const {
    const Tensor order = reshape(arange(call[1].size()), call[1].shape());
    Tensor last = zeros(call[0].shape().part(0, lookup.axis + 1));
    store_rows(lookup, last, call[1], order);
    const Shape along_rows = order.shape() + Shape::filled(call[2].rank() - order.rank(), 1);
    return reshape(equal(read_rows(lookup, last, call[1]), order), along_rows);
  }
};

inline void scatter_rows(const Scatter& scatter, Tensor& tensor, const Tensor& positions, const Tensor& rows) {
  const Shape shape = gathered_shape(scatter.lookup, tensor, positions);
  const Tensor stored = broadcast_to(prepare_store(rows, shape, tensor.dtype()), shape);
  update_in_place(tensor, scatter, stop_grad(positions), stored);
}

}  // namespace detail

TWILL_DECL Tensor read_rows(const Lookup& lookup, const Tensor& tensor, const Tensor& positions) {
  if (tensor.rank() == 0) fail(lookup.operation, ": a scalar has no rows");
  return apply(detail::Gather{lookup}, tensor, stop_grad(positions));
}

TWILL_DECL void store_rows(const Lookup& lookup, Tensor& tensor, const Tensor& positions, const Tensor& rows) {
  detail::scatter_rows({lookup, false}, tensor, positions, rows);
}

TWILL_DECL void add_rows(const Lookup& lookup, Tensor& tensor, const Tensor& positions, const Tensor& rows) {
  if (tensor.dtype() >= DType::f32) return detail::scatter_rows({lookup, true}, tensor, positions, rows);
  Tensor wide = tensor.to(accumulator_dtype(tensor.dtype()));
  detail::scatter_rows({lookup, true}, wide, positions, rows);
  tensor = wide.to(tensor.dtype());
}

TWILL_DECL Tensor gather(const Tensor& tensor, const Tensor& positions) {
  return read_rows({"gather"}, tensor, positions);
}

TWILL_DECL Tensor scatter_add(Tensor tensor, const Tensor& positions, const Tensor& rows) {
  add_rows({"scatter_add"}, tensor, positions, rows);
  return tensor;
}

TWILL_DECL Tensor scatter(Tensor tensor, const Tensor& positions, const Tensor& rows) {
  store_rows({"scatter"}, tensor, positions, rows);
  return tensor;
}

TWILL_DECL Tensor take_along(const Tensor& tensor, const Tensor& positions, Index axis) {
  axis = check_axis("take_along", axis, tensor.shape());
  if (positions.rank() != tensor.rank() || positions.shape().without(axis) != tensor.shape().without(axis)) {
    fail("take_along: shapes ", tensor.shape(), " and ", positions.shape(), " differ off axis ", axis);
  }
  const Lookup last{"take_along", tensor.rank() - 1};
  return move_axis(read_rows(last, move_axis(tensor, axis, -1), move_axis(positions, axis, -1)), -1, axis);
}

}  // namespace twill
