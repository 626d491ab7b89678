#include "twill/kernels/elementwise_simd.hpp"

namespace twill::kernels {

template struct Compiled<ElementwiseLoops<float>, target_isa>;
template struct Compiled<ElementwiseLoops<double>, target_isa>;

}  // namespace twill::kernels
