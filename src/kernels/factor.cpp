#include "twill/kernels/factor_simd.hpp"

namespace twill::kernels {

template struct Compiled<FactorLoops<float>, target_isa>;
template struct Compiled<FactorLoops<double>, target_isa>;

}  // namespace twill::kernels
