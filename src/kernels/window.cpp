#include "twill/kernels/window_simd.hpp"

namespace twill::kernels {

template struct Compiled<WindowLoops<float>, target_isa>;
template struct Compiled<WindowLoops<double>, target_isa>;

}  // namespace twill::kernels
