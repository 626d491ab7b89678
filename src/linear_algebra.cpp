// Linear algebra, from its kernels to its operations on tensors.
#include "twill/kernels/factor.ipp"
#include "twill/kernels/orthogonal.ipp"
#include "twill/tensor/decompositions.ipp"
#include "twill/tensor/solving.ipp"

namespace twill::kernels {

#define TWILL_INSTANTIATE(T)                                                                    \
  template void solve_triangular(const Matrix<const T>&, Triangle, Diagonal, const Matrix<T>&); \
  template int factor_lu(const Matrix<T>&, Index*);                                             \
  template bool has_lost_pivot(const Matrix<const T>&);                                         \
  template bool factor_cholesky(const Matrix<const T>&, const Matrix<T>&);

TWILL_INSTANTIATE(float)
TWILL_INSTANTIATE(double)

}  // namespace twill::kernels
