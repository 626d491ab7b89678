// Singular values and eigenvalues by Jacobi's rotations, which settle the signs that std/linalg promises.
//
// Where values repeat or vanish, rounding decides the vectors. So every sum is taken from the left, and none is fused.
// Vectors are the rows of the matrices, which are contiguous.
#pragma once

#include <cmath>
#include <limits>

#include "twill/kernels/factor_loops.hpp"

namespace twill::kernels::jacobi {

inline constexpr int most_sweeps = 60;
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// The rotation of rows `p` and `q` that makes the block `[alpha gamma; gamma beta]` diagonal.
inline Rotation rotation_for(Index p, Index q, double alpha, double beta, double gamma) {
  const double zeta = (beta - alpha) / (2 * gamma);
  const double tangent = (zeta < 0 ? 1 : -1) / (std::abs(zeta) + std::sqrt(1 + zeta * zeta));
  const double cosine = 1 / std::sqrt(1 + tangent * tangent);
  return {p, q, cosine, cosine * tangent};
}

inline void rotate(const Rotation& rotation, const Matrix<double>& rows) {
  table<FactorLoops<double>>().rotate_unfused(rotation, rows);
}

/// Gives whether the two rows needed rotating.
inline bool orthogonalise_pair(const Matrix<double>& work, const Matrix<double>& basis, Index p, Index q) {
  const double *first = &work(p, 0), *second = &work(q, 0);
  double alpha = 0, beta = 0, gamma = 0;
  for (Index at = 0; at < work.columns; ++at) {
    alpha += first[at] * first[at];
    beta += second[at] * second[at];
    gamma += first[at] * second[at];
  }
  if (!(std::abs(gamma) > epsilon * std::sqrt(alpha * beta))) return false;
  const Rotation rotation = rotation_for(p, q, alpha, beta, gamma);
  rotate(rotation, work);
  rotate(rotation, basis);
  return true;
}

/// Rotates pairs of rows, and those of `basis` with them, until all are orthogonal.
inline void orthogonalise(const Matrix<double>& work, const Matrix<double>& basis) {
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    bool has_rotated = false;
    for (Index p = 0; p < work.rows; ++p) {
      for (Index q = p + 1; q < work.rows; ++q) has_rotated |= orthogonalise_pair(work, basis, p, q);
    }
    if (!has_rotated) return;
  }
}

inline bool is_diagonal(const Matrix<double>& work) {
  double on = 0, off = 0;
  for (Index row = 0; row < work.rows; ++row) {
    for (Index column = 0; column < work.rows; ++column) {
      (row == column ? on : off) += work(row, column) * work(row, column);
    }
  }
  return std::sqrt(off) <= epsilon * std::sqrt(on + off);
}

/// A symmetric matrix's columns rotate as its rows do, so they are copied.
inline void mirror_row(const Matrix<double>& work, Index row) {
  for (Index at = 0; at < work.rows; ++at) work(at, row) = work(row, at);
}

/// Leaves column `p` for the caller to bring up to date.
inline void eliminate(const Matrix<double>& work, const Matrix<double>& basis, Index p, Index q) {
  work(q, p) = work(p, q);
  const Rotation rotation = rotation_for(p, q, work(p, p), work(q, q), work(p, q));
  rotate(rotation, work);
  rotate(rotation, basis);
  work(p, p) = rotation.c * work(p, p) + rotation.s * work(p, q);
  work(q, q) = rotation.c * work(q, q) - rotation.s * work(q, p);
  work(p, q) = work(q, p) = 0;  // What rounding leaves here would keep the sweeps from ever ending.
  mirror_row(work, q);
}

/// Rotates a symmetric matrix from both sides, and the rows of `basis` with it, until it is diagonal.
inline void diagonalise(const Matrix<double>& work, const Matrix<double>& basis) {
  for (int sweep = 0; sweep < most_sweeps && !is_diagonal(work); ++sweep) {
    for (Index p = 0; p < work.rows; ++p) {
      for (Index q = p + 1; q < work.rows; ++q) {
        if (work(p, q) != 0) eliminate(work, basis, p, q);
      }
      mirror_row(work, p);
    }
  }
}

}  // namespace twill::kernels::jacobi
