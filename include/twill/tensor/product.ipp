#pragma once

#include <algorithm>
#include <string_view>

#include "twill/kernels/product.hpp"
#include "twill/support/error.hpp"
#include "twill/tensor/matrices.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/tensor/product.hpp"
#include "twill/tensor/rearrange.hpp"

namespace twill {
namespace detail {

/// A tensor and the matrices that it stands for.
struct Factor {
  const Tensor& tensor;
  Reading reading;

  Factor transposed() const { return {tensor, reading.transposed()}; }
  Index leading_rank() const { return tensor.rank() - reading.rank(); }
};

/// Transposes and vectors are ways of reading the operands, so that the derivatives are products and nothing else.
struct MatrixProduct {
  Reading left;
  Reading right;

  Reading result() const { return {left.has_rows, right.has_columns}; }

  Tensor compute(Inputs in) const {
    const DType dtype = promote(in[0].dtype(), in[1].dtype());
    if (in[0].dtype() == in[1].dtype() && dtype >= DType::f32) {
      return dtype == DType::f64 ? multiply<double>(in[0], in[1]) : multiply<float>(in[0], in[1]);
    }
    return compute(std::array{for_accumulating(in[0], dtype), for_accumulating(in[1], dtype)}).to(total_dtype(dtype));
  }

  Outline outline(Inputs in) const {
    const auto is_plain = [](const Tensor& factor, Reading reading) {
      return factor.dtype() == DType::f64 && factor.rank() == reading.rank();
    };
    if (!is_plain(in[0], left) || !is_plain(in[1], right)) return outline::Opaque();
    return outline::Product{MatrixStack<double>(in[0], {}, left).first(),
                            MatrixStack<double>(in[1], {}, right).first()};
  }

  Reads reads(std::size_t input) const { return {static_cast<std::uint8_t>(input == 0 ? 0b10 : 0b01), false}; }

  Tensor forward(const Call& call, Inputs tangents) const {
    return add_present(tangents[0] ? apply(*this, tangents[0], call[1]) : Tensor(),
                       tangents[1] ? apply(*this, call[0], tangents[1]) : Tensor());
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    const Factor a{call[0], left};
    const Factor b{call[1], right};
    const Factor cotangent{g, result()};
    if (to.wants(0)) to.add(0, gradient(a.transposed(), b.transposed(), cotangent.transposed()));
    if (to.wants(1)) to.add(1, gradient(b, a, cotangent));
  }

  Tensor batch(const Batch& in) const {
    const Index leading = std::max(in.shape(0).size() - left.rank(), in.shape(1).size() - right.rank());
    return apply(*this, in.aligned(0, leading + left.rank()), in.aligned(1, leading + right.rank()));
  }

 private:
  template <class T>
  Tensor multiply(const Tensor& a, const Tensor& b) const {
    const bool is_single = a.rank() == left.rank() && b.rank() == right.rank();
    const Shape batch =
        is_single ? Shape() : broadcast_shapes("matmul", left.leading(a.shape()), right.leading(b.shape()));
    const Index rows = left.of_rows(a.shape());
    const Index columns = right.of_columns(b.shape());
    Shape shape = batch;
    if (left.has_rows) shape.push_back(rows);
    if (right.has_columns) shape.push_back(columns);
    if (!is_single || (rows | columns) >= 4096) check_fits("matmul", shape, dtype_of<T>);

    Tensor product = Tensor::uninitialized(shape, dtype_of<T>);
    if (product.size() == 0) return product;
    const MatrixStack<T> lefts(a, batch, left);
    const MatrixStack<T> rights(b, batch, right);
    const kernels::Matrix<T> first{product.mutable_data<T>(), rows, columns};
    is_single ? kernels::multiply(lefts.first(), rights.first(), first)
              : multiply_stacks(lefts, rights, batch.count(), first);
    return product;
  }

  /// Where one factor is shared, the other's matrices join into one, which makes a single large product.
  template <class T>
  static void multiply_stacks(const MatrixStack<T>& a, const MatrixStack<T>& b, Index count,
                              const kernels::Matrix<T>& c) {
    if (const auto rows = b.is_shared() ? a.all_rows(a.first()) : std::nullopt) {
      return kernels::multiply<T>(*rows, b.first(), {c.data, count * c.rows, c.columns});
    }
    if (const auto rows = a.is_shared() && c.columns == 1 ? b.all_rows(b.first().transposed()) : std::nullopt) {
      return kernels::multiply<T>(*rows, a.first().transposed(), {c.data, count, c.rows});
    }
    const Index size = c.rows * c.columns;
    for_each_problem(count, static_cast<double>(size) * static_cast<double>(a.first().columns + 4), [&](Index index) {
      kernels::multiply<T>(a[index], b[index], {c.data + index * size, c.rows, c.columns});
    });
  }

  /// The rows of all of a factor's matrices, one after another.
  static Tensor joined_rows(const Factor& factor) {
    const Tensor rows = factor.reading.is_swapped ? swap_axes(factor.tensor, -1, -2) : factor.tensor;
    if (!factor.reading.has_columns) return reshape(rows, {rows.size()});
    return reshape(rows, {rows.shape().part(0, rows.rank() - 1).count(), rows.shape().back()});
  }

  /// For `c = other target`: the transpose of `other` times the cotangent of `c`, laid out as `target` is.
  static Tensor gradient(const Factor& target, const Factor& other, const Factor& g) {
    if (target.leading_rank() == 0 && g.leading_rank() > 0) {  // The sum over the batch is a part of the product.
      return gradient(target, {joined_rows(other), {true, other.reading.has_columns}},
                      {joined_rows(g), {true, g.reading.has_columns}});
    }
    if (target.reading.is_swapped)
      return apply(MatrixProduct{g.reading.transposed(), other.reading}, g.tensor, other.tensor);
    return apply(MatrixProduct{other.reading.transposed(), g.reading}, other.tensor, g.tensor);
  }
};

inline bool leading_axes_broadcast(const Shape& a, const Shape& b) {
  for (Index back = 3; back <= std::min(a.size(), b.size()); ++back) {
    const Index first = a[a.size() - back];
    const Index second = b[b.size() - back];
    if (first != second && first != 1 && second != 1) return false;
  }
  return true;
}

}  // namespace detail

TWILL_DECL Tensor matmul(const Tensor& a, const Tensor& b) {
  const auto refuse = [&](const auto&... cause) {
    fail("matmul: cannot multiply shapes ", a.shape(), " and ", b.shape(), ": ", cause...);
  };
  if (a.rank() == 0 || b.rank() == 0) refuse("a scalar has no axis to sum over");
  const detail::MatrixProduct product{{.has_rows = a.rank() > 1}, {.has_columns = b.rank() > 1}};
  const Index inner = product.right.of_rows(b.shape());
  if (a.shape().back() != inner) refuse("the inner lengths ", a.shape().back(), " and ", inner, " differ");
  if (!detail::leading_axes_broadcast(a.shape(), b.shape())) refuse("the batch axes do not broadcast");
  return apply(product, a, b);
}

TWILL_DECL Tensor linear(const Tensor& x, const Tensor& weights) {
  if (x.rank() == 0 || weights.rank() != 2 || x.shape().back() != weights.shape().back()) {
    fail("linear: expected shapes [..., k] and [n, k], found ", x.shape(), " and ", weights.shape());
  }
  return apply(detail::MatrixProduct{{.has_rows = x.rank() > 1}, {.is_swapped = true}}, x, weights);
}

}  // namespace twill
