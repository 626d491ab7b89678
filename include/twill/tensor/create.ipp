#pragma once

#include <cmath>

#include "twill/support/error.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/rearrange.hpp"

namespace twill {
namespace detail {

inline Tensor constant(std::string_view operation, double value, const Shape& shape, DType dtype) {
  check_fits(operation, shape, dtype);
  return simplified(copy_as(value, shape, dtype));
}

inline Tensor single_value(std::string_view operation, const Tensor& tensor) {
  if (tensor.size() != 1) fail(operation, ": expected a single value, but got a tensor of shape ", tensor.shape());
  return reshape(tensor, {}).to(DType::f64);
}

}  // namespace detail

TWILL_DECL Tensor zeros(const Shape& shape, DType dtype) { return detail::constant("zeros", 0, shape, dtype); }
TWILL_DECL Tensor ones(const Shape& shape, DType dtype) { return detail::constant("ones", 1, shape, dtype); }

TWILL_DECL Tensor fill(const Tensor& value, const Shape& shape, DType dtype) {
  check_fits("fill", shape, dtype);
  return broadcast_to(detail::single_value("fill", value).to(dtype), shape);
}

TWILL_DECL Tensor eye(Index length, DType dtype) {
  check_fits("eye", {length, length}, dtype);
  return diag(ones({length}, dtype));
}

TWILL_DECL Tensor arange(Index count) {
  return detail::count_up(check_fits("arange", {count}, DType::f64), DType::f64);
}

TWILL_DECL Tensor arange(const Tensor& start, const Tensor& end, const Tensor& step) {
  const Tensor first = detail::single_value("arange", start), stride = detail::single_value("arange", step);
  if (stride.item() == 0) fail("arange: the step is 0");
  const double count = std::ceil((detail::single_value("arange", end).item() - first.item()) / stride.item());
  if (!std::isfinite(count) || count > 0x1p62)
    fail("arange: from ", start, " to ", end, " there are ", Tensor(count), " steps");
  return first + arange(static_cast<Index>(std::max(count, 0.0))) * stride;
}

TWILL_DECL Tensor linspace(const Tensor& start, const Tensor& end, Index count) {
  check_fits("linspace", {count}, DType::f64);
  const Tensor first = detail::single_value("linspace", start), last = detail::single_value("linspace", end);
  if (count <= 1) return broadcast_to(first, {count});
  const Tensor positions = arange(count), steps = static_cast<double>(count - 1);
  return where(equal(positions, steps), last, first + positions * ((last - first) / steps));
}

}  // namespace twill
