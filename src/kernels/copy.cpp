#include "twill/kernels/copy_simd.hpp"

namespace twill::kernels {

template struct Compiled<CopyLoops<float>, target_isa>;
template struct Compiled<CopyLoops<double>, target_isa>;

}  // namespace twill::kernels
