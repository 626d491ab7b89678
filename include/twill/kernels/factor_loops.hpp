// The family of vector loops that factorisations need besides those of products.
#pragma once

#include <span>

#include "twill/kernels/dispatch.hpp"
#include "twill/kernels/factor.hpp"

namespace twill::kernels {

/// Takes two rows `p` and `q` to `c p + s q` and `c q - s p`.
struct Rotation {
  Index p;
  Index q;
  double c;
  double s;
};

template <class T>
struct FactorLoops {
  /// `solve_triangular` for a small lower triangle.
  void (*substitute)(const Matrix<const T>& t, Diagonal diagonal, const Matrix<T>& b);

  /// The position of the first of the largest magnitudes, or of the first NaN.
  Index (*find_pivot)(const T* values, Index count);

  void (*divide)(T* values, Index count, T divisor);
  void (*rotate)(std::span<const Rotation> rotations, const Matrix<T>& rows);

  /// One rotation, with each product rounded, so that every instruction set gives the same bits.
  void (*rotate_unfused)(const Rotation& rotation, const Matrix<T>& rows);

  template <class Arch>
  static constexpr FactorLoops build();
};

}  // namespace twill::kernels
