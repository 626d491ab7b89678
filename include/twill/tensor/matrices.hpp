// A tensor seen as a stack of matrices, for products and linear algebra.
#pragma once

#include <algorithm>
#include <optional>

#include "twill/support/thread_pool.hpp"
#include "twill/tensor/tensor.hpp"

namespace twill::detail {

/// How a tensor's last axes are read as a matrix. A vector is a matrix that lacks one of its axes.
struct Reading {
  bool has_rows = true;
  bool has_columns = true;
  bool is_swapped = false;

  Index rank() const { return has_rows + has_columns; }
  Reading transposed() const { return {has_columns, has_rows, has_rows && has_columns && !is_swapped}; }

  /// The item of a shape, or of strides, for the matrix's rows and for its columns.
  Index of_rows(const Shape& items) const {
    return has_rows ? items[items.size() - 1 - (has_columns && !is_swapped)] : 1;
  }
  Index of_columns(const Shape& items) const { return has_columns ? items[items.size() - 1 - is_swapped] : 1; }

  /// The axes before the matrix's.
  Shape leading(const Shape& shape) const { return shape.part(0, shape.size() - rank()); }
};

/// The matrices of a tensor, where they lie, with its leading axes broadcast to `batch`. Both outlive this.
template <class T>
class MatrixStack {
 public:
  MatrixStack(const Tensor& tensor, const Shape& batch, Reading reading = {}) : batch_(batch) {
    const Shape& shape = tensor.shape();
    const auto [data, strides] = tensor.strided<T>();
    first_ = {data, reading.of_rows(shape), reading.of_columns(shape), reading.of_rows(strides),
              reading.of_columns(strides)};
    for (Index axis = shape.size() - reading.rank() - batch.size(); steps_.size() < batch.size(); ++axis) {
      steps_.push_back(axis >= 0 && shape[axis] > 1 ? strides[axis] : 0);
    }
  }

  const kernels::Matrix<const T>& first() const { return first_; }

  kernels::Matrix<const T> operator[](Index index) const {
    kernels::Matrix<const T> matrix = first_;
    for (Index axis = batch_.size() - 1; axis > 0; index /= batch_[axis--])
      matrix.data += index % batch_[axis] * steps_[axis];
    if (!batch_.empty()) matrix.data += index * steps_[0];
    return matrix;
  }

  /// Whether one matrix serves the whole batch.
  bool is_shared() const { return std::ranges::count(steps_, 0) == steps_.size(); }

  /// All the rows of the batch as one matrix, if they are evenly spaced.
  std::optional<kernels::Matrix<const T>> all_rows(kernels::Matrix<const T> matrix) const {
    for (Index axis = batch_.size(); axis-- > 0; matrix.rows *= batch_[axis]) {
      if (matrix.rows == 1) matrix.row_stride = steps_[axis];
      if (batch_[axis] > 1 && steps_[axis] != matrix.rows * matrix.row_stride) return std::nullopt;
    }
    return matrix;
  }

 private:
  const Shape& batch_;
  kernels::Matrix<const T> first_;
  Strides steps_;
};

/// Calls `body(index)` for each of `count` problems of about `work` multiply-adds. Small ones are shared among the
/// threads. A few large ones go in turn, and each shares its own work.
template <class Body>
void for_each_problem(Index count, double work, const Body& body) {
  const bool in_turn = work > 0x1p22 && count < 4 * thread_count();
  const Index grain = in_turn ? count : 1 + static_cast<Index>(0x1p17 / (work + 256));
  parallel_chunks(count, grain, [&](Index begin, Index end) {
    for (Index index = begin; index < end; ++index) body(index);
  });
}

}  // namespace twill::detail
