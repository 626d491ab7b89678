#include "twill/kernels/quantized_simd.hpp"

namespace twill::kernels {

template struct Compiled<QuantizedLoops<float>, target_isa>;
template struct Compiled<QuantizedLoops<double>, target_isa>;

}  // namespace twill::kernels
