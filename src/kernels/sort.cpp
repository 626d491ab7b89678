#include "twill/kernels/sort_simd.hpp"

namespace twill::kernels {

template struct Compiled<SortLoops<float>, target_isa>;
template struct Compiled<SortLoops<double>, target_isa>;

}  // namespace twill::kernels
