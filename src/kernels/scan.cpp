#include "twill/kernels/scan_simd.hpp"

namespace twill::kernels {

template struct Compiled<ScanLoops<float>, target_isa>;
template struct Compiled<ScanLoops<double>, target_isa>;

}  // namespace twill::kernels
