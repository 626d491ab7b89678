#include "twill/kernels/product_simd.hpp"

namespace twill::kernels {

template struct Compiled<ProductLoops<float>, target_isa>;
template struct Compiled<ProductLoops<double>, target_isa>;

}  // namespace twill::kernels
