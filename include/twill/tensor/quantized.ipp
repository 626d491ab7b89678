#pragma once

#include <algorithm>
#include <cmath>

#include "twill/kernels/product.hpp"
#include "twill/kernels/quantized_loops.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/support/error.hpp"
#include "twill/support/thread_pool.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/tensor/quantized.hpp"

namespace twill {
namespace detail {

/// Codes one group, and gives its scale.
inline double quantize_group(std::span<const double> weights, double largest_code, std::int8_t* codes) {
  double largest = 0;
  for (const double weight : weights) {
    if (!std::isfinite(weight)) fail("quantize: a weight is not finite");
    largest = std::max(largest, std::abs(weight));
  }
  const double scale = largest / largest_code;
  const double inverse = 1 / scale;
  std::ranges::transform(weights, codes, [&](double weight) {
    const double code = scale == 0 ? 0 : std::isfinite(inverse) ? weight * inverse : weight / scale;
    return static_cast<std::int8_t>(std::round(std::clamp(code, -largest_code, largest_code)));
  });
  return scale;
}

/// `x Wᵀ`, or as its adjoint `x W`. The weights are decoded a block at a time, while the cache can hold it.
struct QuantizedProduct {
  static constexpr bool is_linear = true;

  std::shared_ptr<const QuantizedMatrix> weights;
  bool is_adjoint = false;

  Tensor compute(Inputs in) const {
    const DType dtype = is_integer(in[0].dtype()) ? DType::f64 : in[0].dtype();
    const Tensor x = in[0].to(accumulator_dtype(dtype));
    const Shape leading = x.shape().part(0, x.rank() - 1);
    const Shape shape = leading + Shape{is_adjoint ? weights->columns() : weights->rows()};
    check_fits("linear", shape, x.dtype());
    Tensor y = Tensor::uninitialized(shape, x.dtype());
    with_lane_type(x.dtype(), [&]<class T>(T) {
      const kernels::Matrix<const T> from{x.data<T>(), leading.count(), x.shape().back()};
      const kernels::Matrix<T> to{y.mutable_data<T>(), from.rows, shape.back()};
      is_adjoint ? multiply_adjoint(from, to) : multiply(from, to);
    });
    return y.to(dtype);
  }

  void backward(const Call&, const Tensor& g, Gradients& to) const {
    to.add(0, apply(QuantizedProduct{weights, !is_adjoint}, g));
  }
  Tensor batch(const Batch& in) const { return apply(*this, in[0]); }

 private:
  template <class T>
  void multiply(const kernels::Matrix<const T>& x, const kernels::Matrix<T>& y) const {
    const Index block = round_up_rows(x.rows < 4 ? 2048 : 32768);
    parallel_chunks(y.columns, std::max(block, round_up_rows(32768)), [&](Index begin, Index end) {
      const kernels::Scratch<T> decoded(block * x.columns);
      for (Index row = begin; row < end; row += block) {
        const kernels::Matrix<const T> part{decoded.data(), std::min(block, end - row), x.columns};
        weights->decode(row, part.rows, decoded.data());
        kernels::multiply(x, part.transposed(), y.column_range(row, part.rows));
      }
    });
  }

  template <class T>
  void multiply_adjoint(const kernels::Matrix<const T>& x, const kernels::Matrix<T>& y) const {
    constexpr Index block = 128;
    const kernels::Scratch<T> decoded(std::min(block, x.columns) * y.columns);
    std::fill_n(y.data, y.rows * y.columns, T{0});
    for (Index row = 0; row < x.columns; row += block) {
      const kernels::Matrix<const T> part{decoded.data(), std::min(block, x.columns - row), y.columns};
      weights->decode(row, part.rows, decoded.data());
      kernels::multiply(x.column_range(row, part.rows), part, y, kernels::Update::add);
    }
  }

  /// Rows that hold about this many weights, in whole tiles.
  Index round_up_rows(Index elements) const { return kernels::round_up(1 + elements / (weights->columns() + 1), 8); }
};

}  // namespace detail

TWILL_DECL QuantizedMatrix::QuantizedMatrix(const Tensor& weights, Index bits) : bits_(bits) {
  if (weights.rank() != 2) fail("quantize: expected a matrix, found shape ", weights.shape());
  if (bits != 8 && bits != 4) fail("quantize: bits must be 8 or 4, not ", bits);
  rows_ = weights.shape()[0];
  columns_ = weights.shape()[1];
  const Index groups = groups_in_row(bits_, columns_);
  const Index group = bits_ == 8 ? columns_ : short_group;
  scales_.resize(static_cast<std::size_t>(check_fits("quantize", {rows_, groups}, DType::f64)));
  packed_.resize(static_cast<std::size_t>(rows_ * row_bytes()));
  if (weights.size() == 0) return;

  const Tensor wide = weights.to(DType::f64);
  const double* elements = wide.data<double>();
  parallel_chunks(rows_, kernels::divide_up(8192, columns_), [&](Index begin, Index end) {
    const kernels::Scratch<std::int8_t> codes(columns_);
    for (Index row = begin; row < end; ++row) {
      for (Index at = 0; at < columns_; at += group) {
        const std::span members(elements + row * columns_ + at, std::min(group, columns_ - at));
        scales_[row * groups + at / group] =
            detail::quantize_group(members, static_cast<double>(largest_code()), &codes[at]);
      }
      store_row(row, codes.data());
    }
  });
}

TWILL_DECL QuantizedMatrix::QuantizedMatrix(Index bits, Index rows, Index columns, std::vector<double> scales,
                                            std::span<const std::int8_t> codes)
    : bits_(bits), rows_(rows), columns_(columns), scales_(std::move(scales)) {
  if (bits != 8 && bits != 4) fail("quantised weights have 8 or 4 bits, not ", bits);
  if (std::ssize(codes) != check_fits("quantize", shape(), DType::i8) ||
      std::ssize(scales_) != rows * groups_in_row(bits, columns)) {
    fail("the codes and scales of quantised weights do not fit shape ", shape());
  }
  if (std::ranges::any_of(codes, [&](std::int8_t code) { return std::abs(code) > largest_code(); })) {
    fail("a code of quantised weights does not fit in ", bits, " bits");
  }
  packed_.resize(static_cast<std::size_t>(rows_ * row_bytes()));
  for (Index row = 0; row < rows_ && columns_ > 0; ++row) store_row(row, codes.data() + row * columns_);
}

/// At 4 bits, the low halves of a row's bytes hold the first half of its codes, which keeps unpacking contiguous.
TWILL_DECL void QuantizedMatrix::store_row(Index row, const std::int8_t* codes) {
  const Index count = row_bytes();
  std::int8_t* bytes = packed_.data() + row * count;
  for (Index at = 0; at < count; ++at) {
    const int high = at + count < columns_ ? codes[at + count] : 0;
    bytes[at] = bits_ == 8 ? codes[at] : static_cast<std::int8_t>(high * 16 + (codes[at] & 15));
  }
}

TWILL_DECL void QuantizedMatrix::load_row(Index row, std::int8_t* codes) const {
  const std::int8_t* bytes = packed_.data() + row * row_bytes();
  if (bits_ == 8) return void(std::copy_n(bytes, columns_, codes));
  kernels::table<kernels::QuantizedLoops<float>>().unpack(bytes, codes, columns_);
}

TWILL_DECL std::vector<std::int8_t> QuantizedMatrix::codes() const {
  std::vector<std::int8_t> all(static_cast<std::size_t>(rows_ * columns_));
  for (Index row = 0; row < rows_ && columns_ > 0; ++row) load_row(row, all.data() + row * columns_);
  return all;
}

template <class T>
void QuantizedMatrix::decode(Index first_row, Index count, T* elements) const {
  const auto scale = kernels::table<kernels::QuantizedLoops<T>>().scale;
  const kernels::Scratch<std::int8_t> codes(columns_);
  for (Index row = first_row; row < first_row + count; ++row, elements += columns_) {
    load_row(row, codes.data());
    scale(codes.data(), scales_.data() + row * groups_in_row(bits_, columns_), bits_ == 8 ? columns_ : short_group,
          elements, columns_);
  }
}

TWILL_DECL Tensor linear(const Tensor& x, std::shared_ptr<const QuantizedMatrix> weights) {
  if (x.rank() == 0 || x.shape().back() != weights->columns()) {
    fail("linear: expected shapes [..., k] and [n, k], found ", x.shape(), " and ", weights->shape());
  }
  return apply(detail::QuantizedProduct{std::move(weights)}, x);
}

}  // namespace twill
