#pragma once

#include <string_view>

#include "twill/kernels/scan.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/scan.hpp"
#include "twill/tensor/sorting.hpp"
#include "twill/tensor/window.hpp"

namespace twill {
namespace detail {

inline Tensor scanned(kernels::Scan kind, const Tensor& tensor, Index axis, DType lane) {
  Tensor result = Tensor::uninitialized(tensor.shape(), lane);
  with_lane_type(lane, [&]<class T>(T) {
    kernels::scan(kind, tensor.to(lane).data<T>(), result.mutable_data<T>(), runs_along(tensor.shape(), axis));
  });
  return result;
}

inline Tensor accumulated(kernels::Scan kind, const Tensor& tensor, Index axis) {
  return scanned(kind, tensor, axis, accumulator_dtype(tensor.dtype())).to(total_dtype(tensor.dtype()));
}

/// Each element's predecessor along an axis, with `first` before the first.
inline Tensor predecessors(const Tensor& tensor, Index axis, double first) {
  const Index length = tensor.shape()[axis];
  if (length == 0) return tensor;
  return concat(
      std::array{fill(first, tensor.shape().with(axis, 1), tensor.dtype()), narrow(tensor, axis, 0, length - 1)}, axis);
}

struct Cumsum {
  static constexpr bool is_linear = true;
  Index axis;

  Tensor compute(Inputs in) const { return accumulated(kernels::Scan::sum, in[0], axis); }
  void backward(const Call&, const Tensor& g, Gradients& to) const {
    to.add(0, flip(cumsum(flip(g, axis), axis), axis));
  }
  Tensor batch(const Batch& in) const { return cumsum(in[0], axis + 1); }
};

/// `y[i] = a[i] * y[i - 1] + b[i]`. The derivatives of `cumprod` are of this form, and so are its own. It never
/// divides, and so is exact with zeros.
struct Recurrence {
  Index axis;
  bool is_adjoint = false;

  Tensor compute(Inputs in) const {
    const DType lane = accumulator_dtype(promote(in[0].dtype(), in[1].dtype()));
    Tensor result = Tensor::uninitialized(in[0].shape(), lane);
    with_lane_type(lane, [&]<class T>(T) {
      kernels::recur(in[0].to(lane).data<T>(), in[1].to(lane).data<T>(), result.mutable_data<T>(),
                     runs_along(in[0].shape(), axis), is_adjoint);
    });
    return result;
  }

  Tensor forward(const Call& call, Inputs tangents) const {
    if (!tangents[0]) return apply(*this, call[0], tangents[1]);
    const Tensor through_a = is_adjoint ? flip(predecessors(flip(tangents[0] * call.output, axis), axis, 0), axis)
                                        : tangents[0] * predecessors(call.output, axis, 0);
    return apply(*this, call[0], add_present(through_a, tangents[1]));
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const Tensor carried = apply(Recurrence{axis, !is_adjoint}, call[0], g);
    if (to.wants(0)) {
      to.add(0,
             is_adjoint ? call.output * predecessors(carried, axis, 0) : carried * predecessors(call.output, axis, 0));
    }
    if (to.wants(1)) to.add(1, carried);
  }

  Tensor batch(const Batch& in) const { return apply(Recurrence{axis + 1, is_adjoint}, in.spread(0), in.spread(1)); }
};

struct Cumprod {
  Index axis;

  Tensor compute(Inputs in) const { return accumulated(kernels::Scan::product, in[0], axis); }

  Tensor forward(const Call& call, Inputs tangents) const {
    return apply(Recurrence{axis}, call[0], tangents[0] * predecessors(call.output, axis, 1));
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    to.add(0, apply(Recurrence{axis, true}, call[0], g) * predecessors(call.output, axis, 1));
  }

  Tensor batch(const Batch& in) const { return cumprod(in[0], axis + 1); }
};

/// Where each running maximum or minimum lies.
struct RunningPositions {
  kernels::Scan kind;
  Index axis;

  Tensor compute(Inputs in) const {
    return find_positions(
        in[0], axis, in[0].shape()[axis],
        [&](const auto* from, std::int32_t* to, kernels::Runs runs) { kernels::argscan(kind, from, to, runs); });
  }

  Tensor batch(const Batch& in) const { return apply(RunningPositions{kind, axis + 1}, in[0]); }
};

inline Tensor scan_tensor(std::string_view operation, kernels::Scan kind, const Tensor& tensor,
                          std::optional<Index> given) {
  if (!given) return reshape(scan_tensor(operation, kind, reshape(tensor, {tensor.size()}), 0), tensor.shape());
  const Index axis = check_axis(operation, *given, tensor.shape());
  if (kind == kernels::Scan::sum) return apply(Cumsum{axis}, tensor);
  if (kind == kernels::Scan::product) return apply(Cumprod{axis}, tensor);
  if (tensor.is_traced()) return take_along(tensor, apply(RunningPositions{kind, axis}, tensor), axis);
  return scanned(kind, tensor, axis, lane_dtype(tensor.dtype())).to(tensor.dtype());
}

}  // namespace detail

TWILL_DECL Tensor cumsum(const Tensor& tensor, std::optional<Index> axis) {
  return detail::scan_tensor("cumsum", kernels::Scan::sum, tensor, axis);
}

TWILL_DECL Tensor cumprod(const Tensor& tensor, std::optional<Index> axis) {
  return detail::scan_tensor("cumprod", kernels::Scan::product, tensor, axis);
}

TWILL_DECL Tensor cummax(const Tensor& tensor, std::optional<Index> axis) {
  return detail::scan_tensor("cummax", kernels::Scan::max, tensor, axis);
}

TWILL_DECL Tensor cummin(const Tensor& tensor, std::optional<Index> axis) {
  return detail::scan_tensor("cummin", kernels::Scan::min, tensor, axis);
}

}  // namespace twill
