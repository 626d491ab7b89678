#pragma once

#include <algorithm>
#include <cstring>
#include <limits>

#include "twill/kernels/scratch.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/support/thread_pool.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/tensor/scan.hpp"
#include "twill/tensor/sorting.hpp"
#include "twill/tensor/window.hpp"

namespace twill {
namespace detail {

using kernels::Reduction;

/// 0, 1, ... along one axis of a shape, in a dtype that holds them exactly.
inline Tensor positions_along(const Shape& shape, Index axis, DType lane) {
  const Index length = shape[axis];
  const Tensor positions = count_up(length, length < Index{1} << 24 ? lane : DType::f64);
  return reshape(positions, Shape::filled(shape.size() - axis, 1).with(0, length));
}

/// Where each run first attains its extreme. `extreme` and the result keep the axis.
inline Tensor first_attaining(const Tensor& tensor, const Tensor& extreme, Index axis) {
  const Tensor attains = ops::of<ops::Attains>(tensor, extreme);
  const Tensor positions = positions_along(tensor.shape(), axis, lane_dtype(tensor.dtype()));
  return min(where(attains, positions, std::numeric_limits<double>::infinity()), {axis}, Keep::yes);
}

/// For each element, the product of those before it in its run.
inline Tensor product_before(const Tensor& tensor, Index axis) {
  const Tensor earlier = cumprod(narrow(tensor, axis, 0, tensor.shape()[axis] - 1), axis);
  return concat(std::array{ones(tensor.shape().with(axis, 1), tensor.dtype()), earlier}, axis);
}

inline Tensor product_of_others(const Tensor& tensor, Index axis) {
  return product_before(tensor, axis) * flip(product_before(flip(tensor, axis), axis), axis);
}

/// Reduces the neighbouring axes from `first` up to `last` of a tensor whose dtype `reduce_loop` takes.
struct Reduce {
  Reduction kind;
  Keep keep;
  Index first;
  Index last;

  Shape result_shape(const Shape& shape, Keep keeps) const {
    Shape result;
    for (Index axis = 0; axis < shape.size(); ++axis) {
      const bool is_reduced = axis >= first && axis < last;
      if (!is_reduced || keeps == Keep::yes) result.push_back(is_reduced ? 1 : shape[axis]);
    }
    return result;
  }

  kernels::Runs runs_in(const Shape& shape) const {
    kernels::Runs runs{1, 1, 1};
    for (Index axis = 0; axis < shape.size(); ++axis)
      (axis < first ? runs.outer : axis < last ? runs.length : runs.inner) *= shape[axis];
    return runs;
  }

  Tensor compute(Inputs in) const {
    const Shape& shape = in[0].shape();
    const kernels::Runs runs = runs_in(shape);
    const Shape result = keep == Keep::no && last - first == shape.size() ? Shape() : result_shape(shape, keep);
    if (runs.elements() == 0) return fill(kind == Reduction::product ? 1.0 : 0.0, result, in[0].dtype());
    return runs.length == 1 ? reshape(in[0], result) : reduce_runs(kind, in[0], runs, result);
  }

  Outline outline(Inputs in) const {
    const kernels::Runs runs = runs_in(in[0].shape());
    if (runs.length == 1) return outline::Move();
    return in[0].dtype() == DType::f64 ? Outline(outline::Reduce{kind, runs}) : outline::Opaque();
  }

  Reads reads(std::size_t) const { return kind == Reduction::sum ? Reads{0, false} : Reads{}; }

  Tensor forward(const Call& call, Inputs tangents) const {
    return apply(Reduce{Reduction::sum, keep, first, last}, weighted(tangents[0], call));
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    if (kind == Reduction::sum && g.is_number())
      return to.add(0, make_uniform(call[0].shape(), DType::f64, first_element(g)));
    const Tensor along = first == 0 ? g : reshape(g, result_shape(call[0].shape(), Keep::yes));
    to.add(0, broadcast_to(weighted(along, call), call[0].shape()));
  }

  Tensor batch(const Batch& in) const { return apply(Reduce{kind, keep, first + 1, last + 1}, in[0]); }

 private:
  /// `g` times the derivative of each run's result by each of its elements.
  Tensor weighted(const Tensor& g, const Call& call) const {
    if (kind == Reduction::sum || call[0].size() == 0) return g;
    const Shape& shape = call[0].shape();
    const Shape merged = shape.part(0, first) + Shape{shape.part(first, last).count()} + shape.part(last);
    const Tensor runs = reshape(call[0], merged);
    if (kind == Reduction::product) return scaled(g, reshape(product_of_others(runs, first), shape));
    const Tensor chosen = first_attaining(runs, reshape(call.output, merged.with(first, 1)), first);
    return where(reshape(equal(positions_along(merged, first, runs.dtype()), chosen), shape), g, 0.0);
  }
};

inline Axes sorted_axes(std::string_view operation, const Tensor& tensor, const Axes& axes) {
  Axes sorted = check_axes(operation, axes, tensor.shape());
  if (sorted.size() > 1) std::sort(sorted.begin(), sorted.end());
  return sorted;
}

inline Index run_length(const Tensor& tensor, const Axes& sorted) {
  Index length = 1;
  for (const Index axis : sorted) length *= tensor.shape()[axis];
  return length;
}

inline void check_runs_have_elements(std::string_view operation, const Tensor& tensor, const Axes& sorted) {
  if (tensor.size() > 0 || run_length(tensor, sorted) > 0) return;
  Shape result = tensor.shape();
  for (const Index axis : sorted) result[axis] = 1;
  if (result.count() > 0) fail(operation, ": a tensor of shape ", tensor.shape(), " has no elements to choose from");
}

/// Reduces each group of neighbouring axes, the last first, so that a tie goes to the earliest in row-major order.
inline Tensor reduce_axes(Reduction kind, Tensor tensor, const Axes& sorted, Keep keep) {
  for (Index end = sorted.size(), start = end; end > 0; end = start) {
    do --start;
    while (start > 0 && sorted[start - 1] + 1 == sorted[start]);
    tensor = apply(Reduce{kind, keep, sorted[start], sorted[end - 1] + 1}, tensor);
  }
  return tensor;
}

inline Tensor total_of(Reduction kind, const Tensor& tensor, const Axes& sorted, Keep keep) {
  if (tensor.dtype() >= DType::f32) return reduce_axes(kind, tensor, sorted, keep);
  return reduce_axes(kind, tensor.to(accumulator_dtype(tensor.dtype())), sorted, keep).to(total_dtype(tensor.dtype()));
}

/// The tensor in a dtype whose extremes the kernels find. The rules of transforms are for floats.
inline Tensor comparable(const Tensor& tensor) {
  return tensor.dtype() == DType::i32 && !tensor.is_traced() ? tensor : tensor.to(lane_dtype(tensor.dtype()));
}

inline Tensor extreme_of(std::string_view operation, Reduction kind, const Tensor& tensor, const Axes& axes,
                         Keep keep) {
  const Axes sorted = sorted_axes(operation, tensor, axes);
  check_runs_have_elements(operation, tensor, sorted);
  return reduce_axes(kind, comparable(tensor), sorted, keep).to(tensor.dtype());
}

/// Finds where rows first attain their extremes.
class ExtremeSearch {
 public:
  static constexpr Index block = 4096;

  ExtremeSearch(Reduction kind, DType dtype)
      : reduce_(reduce_loop(kind, dtype)),
        find_(reduce_kernel(dtype, [](const auto& loops) { return loops.find; })),
        width_(static_cast<Index>(width(dtype))) {}

  /// Among `length` elements from `first` on. A long row is searched only in the block that holds its extreme.
  Index position_in(const void* elements, Index first, Index length) const {
    const std::byte* row = static_cast<const std::byte*>(elements) + first * width_;
    if (length <= block) {
      alignas(double) std::array<std::byte, sizeof(double)> extreme;
      reduce_(&extreme, row, {1, length, 1}, false);
      return find_(row, length, &extreme);
    }
    const Index blocks = kernels::divide_up(length, block);
    const kernels::Scratch<std::byte> extremes(blocks * width_);
    parallel_chunks(length, block, [&](Index begin, Index end) {
      reduce_(&extremes[begin / block * width_], row + begin * width_, {1, end - begin, 1}, false);
    });
    const Index start = block * position_in(extremes.data(), 0, blocks);
    return start + position_in(row, start, std::min(block, length - start));
  }

 private:
  kernels::ReduceLoop reduce_;
  decltype(kernels::ReduceLoops<double>::find) find_;
  Index width_;
};

/// The position of the extreme of each row of a `comparable` tensor. It keeps the last axis.
struct ExtremePositions {
  Reduction kind;

  Tensor compute(Inputs in) const {
    Tensor positions = unfilled_positions(in[0], in[0].rank() - 1, 1);
    auto* to = positions.mutable_data<std::int32_t>();
    const void* from = in[0].bytes();
    const Index length = in[0].shape().back();
    const ExtremeSearch search(kind, in[0].dtype());
    parallel_chunks(positions.size(), 1 + 8 * ExtremeSearch::block / (length + 16), [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row)
        to[row] = static_cast<std::int32_t>(search.position_in(from, row * length, length));
    });
    return positions;
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

inline Tensor position_of_extreme(std::string_view operation, Reduction kind, const Tensor& tensor, Index axis,
                                  Keep keep) {
  axis = check_axis(operation, axis, tensor.shape());
  const bool is_last = axis == tensor.rank() - 1;
  const Tensor values = is_last ? comparable(stop_grad(tensor)) : stop_grad(tensor).to(lane_dtype(tensor.dtype()));
  check_runs_have_elements(operation, values, {axis});
  const Tensor positions = is_last
                               ? apply(ExtremePositions{kind}, values)
                               : first_attaining(values, extreme_of(operation, kind, values, {axis}, Keep::yes), axis);
  return (keep == Keep::yes ? positions : reshape(positions, tensor.shape().without(axis))).to(DType::i32);
}

/// `any` or `all` along one axis of a `bool` tensor, which it keeps: `decisive` where a run holds that.
struct Quantify {
  bool decisive;
  Index axis;

  Tensor compute(Inputs in) const {
    const auto [outer, length, inner] = runs_along(in[0].shape(), axis);
    Tensor result = Tensor::uninitialized(in[0].shape().with(axis, 1), DType::boolean);
    auto* out = static_cast<std::uint8_t*>(result.mutable_bytes());
    const auto* from = static_cast<const std::uint8_t*>(in[0].bytes());
    std::fill_n(out, result.size(), 0);
    for (Index slab = 0; slab < outer; ++slab, out += inner, from += length * inner) {
      if (inner == 1) *out = std::memchr(from, decisive, length) != nullptr;
      for (Index row = 0; inner > 1 && row < length; ++row) mark_decided(out, from + row * inner, inner);
      for (Index at = 0; at < inner; ++at) out[at] ^= !decisive;
    }
    return result;
  }

  Tensor batch(const Batch& in) const { return apply(Quantify{decisive, axis + 1}, in[0]); }

 private:
  /// Blocks of a fixed size become vector instructions.
  void mark_decided(std::uint8_t* __restrict out, const std::uint8_t* __restrict row, Index count) const {
    const std::uint8_t other = !decisive;
    for (; count >= 16; count -= 16, out += 16, row += 16) {
      for (int at = 0; at < 16; ++at) out[at] |= row[at] ^ other;
    }
    for (Index at = 0; at < count; ++at) out[at] |= row[at] ^ other;
  }
};

inline Tensor quantify(bool decisive, const Tensor& tensor, const Axes& sorted, Keep keep) {
  Tensor flags = stop_grad(tensor).to(DType::boolean);
  if (sorted.size() == tensor.rank()) {
    const Shape shape = Shape::filled(keep == Keep::yes ? tensor.rank() : 0, 1);
    return reshape(apply(Quantify{decisive, 0}, reshape(flags, {tensor.size()})), shape);
  }
  for (const Index axis : sorted) flags = apply(Quantify{decisive, axis}, flags);
  return keep == Keep::yes ? flags : squeeze(flags, sorted);
}

/// The positions of the two middle elements along the last axis.
struct MiddlePositions {
  Tensor compute(Inputs in) const {
    Tensor positions = Tensor::uninitialized(in[0].shape().with(in[0].rank() - 1, 2), DType::i32);
    with_lane_type(in[0].dtype(), [&]<class T>(T) {
      kernels::argmedian(in[0].data<T>(), positions.mutable_data<std::int32_t>(),
                         runs_along(in[0].shape(), in[0].rank() - 1));
    });
    return positions;
  }

  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }
};

inline Tensor median_of_rows(const Tensor& rows) {
  const Tensor middle = take_along(rows, apply(MiddlePositions{}, rows), 1);
  // Halves first, since the sum of two large elements would overflow.
  return rows.shape()[1] % 2 == 1 ? pick(middle, 1, 0) : sum(middle * 0.5, {1});
}

/// Of an `f32` or `f64` tensor.
struct Softmax {
  Axes axes;

  Tensor compute(Inputs in) const {
    if (in[0].size() == 0) return in[0];
    const Tensor weights = exp(in[0] - max(in[0], axes, Keep::yes));
    return weights * (ones({}, weights.dtype()) / sum(weights, axes, Keep::yes));
  }

  Outline outline(Inputs) const { return outline::Composite(); }

  Reads reads(std::size_t) const { return {0, true}; }
  Tensor forward(const Call& call, Inputs tangents) const { return derivative(tangents[0], call.output); }
  void backward(const Call& call, const Tensor& g, Gradients& to) const { to.add(0, derivative(g, call.output)); }
  Tensor batch(const Batch& in) const { return apply(Softmax{axes.shifted(1)}, in[0]); }

  /// The Jacobian is symmetric.
  Tensor derivative(const Tensor& g, const Tensor& y) const {
    return scaled(g - sum(scaled(g, y), axes, Keep::yes), y);
  }
};

/// Of an `f32` or `f64` tensor. It keeps its axes.
struct LogSumExp {
  Axes axes;

  Tensor compute(Inputs in) const {
    if (in[0].size() == 0) return log(sum(in[0], axes, Keep::yes));
    const Tensor top = max(in[0], axes, Keep::yes), zero = zeros({}, top.dtype());
    const Tensor shift = where(equal(top - top, zero), top, zero);
    return shift + log(sum(exp(in[0] - shift), axes, Keep::yes));
  }

  Outline outline(Inputs) const { return outline::Composite(); }

  Reads reads(std::size_t) const { return {1, false}; }
  Tensor forward(const Call& call, Inputs tangents) const { return sum(weighted(tangents[0], call), axes, Keep::yes); }
  void backward(const Call& call, const Tensor& g, Gradients& to) const { to.add(0, weighted(g, call)); }
  Tensor batch(const Batch& in) const { return apply(LogSumExp{axes.shifted(1)}, in[0]); }

  Tensor weighted(const Tensor& g, const Call& call) const { return scaled(g, apply(Softmax{axes}, call[0])); }
};

}  // namespace detail

TWILL_DECL Tensor sum(const Tensor& tensor) {
  if (tensor.dtype() < DType::f32) return sum(tensor, all_axes(tensor.rank()));
  return apply(detail::Reduce{kernels::Reduction::sum, Keep::no, 0, tensor.rank()}, tensor);
}

TWILL_DECL Tensor mean(const Tensor& tensor) {
  if (tensor.dtype() != DType::f64) return mean(tensor, all_axes(tensor.rank()));
  return sum(tensor) / static_cast<double>(tensor.size());
}

TWILL_DECL Tensor sum(const Tensor& tensor, const Axes& axes, Keep keep) {
  return detail::total_of(kernels::Reduction::sum, tensor, detail::sorted_axes("sum", tensor, axes), keep);
}

TWILL_DECL Tensor prod(const Tensor& tensor, const Axes& axes, Keep keep) {
  return detail::total_of(kernels::Reduction::product, tensor, detail::sorted_axes("prod", tensor, axes), keep);
}

TWILL_DECL Tensor mean(const Tensor& tensor, const Axes& axes, Keep keep) {
  const Axes sorted = detail::sorted_axes("mean", tensor, axes);
  const Tensor total =
      detail::reduce_axes(kernels::Reduction::sum, tensor.to(accumulator_dtype(tensor.dtype())), sorted, keep);
  return (total / static_cast<double>(detail::run_length(tensor, sorted))).to(real_dtype(tensor.dtype()));
}

TWILL_DECL Tensor max(const Tensor& tensor, const Axes& axes, Keep keep) {
  return detail::extreme_of("max", kernels::Reduction::max, tensor, axes, keep);
}

TWILL_DECL Tensor min(const Tensor& tensor, const Axes& axes, Keep keep) {
  return detail::extreme_of("min", kernels::Reduction::min, tensor, axes, keep);
}

TWILL_DECL Tensor median(const Tensor& tensor, const Axes& axes, Keep keep) {
  const Axes sorted = detail::sorted_axes("median", tensor, axes);
  detail::check_runs_have_elements("median", tensor, sorted);
  Axes kept = all_axes(tensor.rank());
  Shape shape = tensor.shape();
  for (Index at = sorted.size(); at-- > 0;) {
    kept = kept.without(sorted[at]);
    shape = keep == Keep::yes ? shape.with(sorted[at], 1) : shape.without(sorted[at]);
  }
  if (tensor.size() == 0) return zeros(shape, real_dtype(tensor.dtype()));
  const Tensor rows = reshape(transpose(tensor.to(lane_dtype(tensor.dtype())), kept + sorted), {shape.count(), -1});
  if (rows.shape()[1] > limits::positions) fail("median: a run of ", rows.shape()[1], " is too long");
  return reshape(detail::median_of_rows(rows), shape).to(real_dtype(tensor.dtype()));
}

TWILL_DECL Tensor any(const Tensor& tensor, const Axes& axes, Keep keep) {
  return detail::quantify(true, tensor, detail::sorted_axes("any", tensor, axes), keep);
}

TWILL_DECL Tensor all(const Tensor& tensor, const Axes& axes, Keep keep) {
  return detail::quantify(false, tensor, detail::sorted_axes("all", tensor, axes), keep);
}

TWILL_DECL Tensor sum_to(const Tensor& tensor, const Shape& shape) {
  const Index added = tensor.rank() - shape.size();
  Axes axes = all_axes(added);
  for (Index axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != tensor.shape()[added + axis]) axes.push_back(added + axis);
  }
  const Keep keep = axes.size() > added ? Keep::yes : Keep::no;
  return reshape(detail::total_of(kernels::Reduction::sum, tensor, axes, keep), shape);
}

TWILL_DECL Tensor softmax(const Tensor& tensor, Index axis) {
  const detail::Softmax softmax{{check_axis("softmax", axis, tensor.shape())}};
  return apply(softmax, tensor.to(accumulator_dtype(tensor.dtype()))).to(real_dtype(tensor.dtype()));
}

TWILL_DECL Tensor logsumexp(const Tensor& tensor, const Axes& axes, Keep keep) {
  const detail::LogSumExp logsumexp{detail::sorted_axes("logsumexp", tensor, axes)};
  const Tensor kept = apply(logsumexp, tensor.to(accumulator_dtype(tensor.dtype()))).to(real_dtype(tensor.dtype()));
  return keep == Keep::yes ? kept : squeeze(kept, logsumexp.axes);
}

TWILL_DECL Tensor argmax(const Tensor& tensor, Index axis, Keep keep) {
  return detail::position_of_extreme("argmax", kernels::Reduction::max, tensor, axis, keep);
}

TWILL_DECL Tensor argmin(const Tensor& tensor, Index axis, Keep keep) {
  return detail::position_of_extreme("argmin", kernels::Reduction::min, tensor, axis, keep);
}

TWILL_DECL bool all_finite(const Tensor& tensor) {
  if (is_integer(tensor.dtype())) return true;
  const Tensor values = detail::without_traces(tensor).to(lane_dtype(tensor.dtype()));
  return prod(less(abs(values), std::numeric_limits<double>::infinity())).item() == 1;
}

TWILL_DECL bool operator==(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return false;
  if (a.size() == 1) return a.item() == b.item();
  if (a.dtype() == b.dtype() && is_integer(a.dtype())) {
    return std::memcmp(a.bytes(), b.bytes(), a.size() * width(a.dtype())) == 0;
  }
  const DType lane = promote(lane_dtype(a.dtype()), lane_dtype(b.dtype()));
  return prod(equal(stop_grad(a).to(lane), stop_grad(b).to(lane))).item() == 1;
}

}  // namespace twill
