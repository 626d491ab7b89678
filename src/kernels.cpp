// What the kernels do outside their vector loops: choosing, blocking and sharing among threads.
#include "twill/kernels/copy.ipp"
#include "twill/kernels/dispatch.ipp"
#include "twill/kernels/product.ipp"
#include "twill/kernels/scan.ipp"
#include "twill/kernels/sort.ipp"
#include "twill/kernels/window.ipp"

namespace twill::kernels {

#define TWILL_INSTANTIATE(T)                                                                        \
  template void multiply(const Matrix<const T>&, const Matrix<const T>&, const Matrix<T>&, Update); \
  template void copy_matrix(const Matrix<const T>&, const Matrix<T>&);                              \
  template void scan(Scan, const T*, T*, Runs);                                                     \
  template void argscan(Scan, const T*, std::int32_t*, Runs);                                       \
  template void recur(const T*, const T*, T*, Runs, bool);                                          \
  template void sort(const T*, T*, Runs, Direction);                                                \
  template void argsort(const T*, std::int32_t*, Runs, Index, Direction);                           \
  template void argmedian(const T*, std::int32_t*, Runs);                                           \
  template void convolve(const Convolution&, const T*, const T*, T*);                               \
  template void convolve_to_images(const Convolution&, const T*, const T*, T*);                     \
  template void convolve_to_filters(const Convolution&, const T*, const T*, T*);                    \
  template void pool_select(const Windows&, Index, const T*, const T*, T*);                         \
  template void pool_spread(const Windows&, Index, const T*, const T*, T*);

TWILL_INSTANTIATE(float)
TWILL_INSTANTIATE(double)

}  // namespace twill::kernels
