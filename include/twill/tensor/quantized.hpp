// Weights stored as 8-bit or 4-bit codes, with a scale for each group of them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "twill/tensor/tensor.hpp"

namespace twill {

/// A frozen matrix. Its element is a code times its group's scale.
class QuantizedMatrix {
 public:
  /// Rounds a matrix of finite elements. `bits` is 8 or 4.
  TWILL_DECL QuantizedMatrix(const Tensor& weights, Index bits);

  /// From its parts, both row-major, with a byte for each code. Fails unless they fit together.
  TWILL_DECL QuantizedMatrix(Index bits, Index rows, Index columns, std::vector<double> scales,
                             std::span<const std::int8_t> codes);

  /// A row is one group at 8 bits, and groups of 32 at 4 bits.
  static Index groups_in_row(Index bits, Index columns) {
    return bits == 8 ? 1 : kernels::divide_up(columns, short_group);
  }

  Index bits() const { return bits_; }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Shape shape() const { return {rows_, columns_}; }
  std::span<const double> scales() const { return scales_; }
  std::size_t stored_bytes() const { return packed_.size() + scales_.size() * sizeof(double); }

  /// The codes, row-major, with a byte for each.
  TWILL_DECL std::vector<std::int8_t> codes() const;

  /// Writes the elements of `count` rows.
  template <class T>
  void decode(Index first_row, Index count, T* elements) const;

 private:
  static constexpr Index short_group = 32;

  Index largest_code() const { return (Index{1} << (bits_ - 1)) - 1; }
  Index row_bytes() const { return kernels::divide_up(columns_ * bits_, 8); }
  TWILL_DECL void store_row(Index row, const std::int8_t* codes);
  TWILL_DECL void load_row(Index row, std::int8_t* codes) const;

  Index bits_;
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<double> scales_;
  std::vector<std::int8_t> packed_;
};

/// `linear` with the decoded weights, in the dtype of `x` if that is a float. It is differentiable in `x`.
TWILL_DECL Tensor linear(const Tensor& x, std::shared_ptr<const QuantizedMatrix> weights);

}  // namespace twill
