#include "twill/kernels/reduce_simd.hpp"

namespace twill::kernels {

template struct Compiled<ReduceLoops<std::int32_t>, target_isa>;
template struct Compiled<ReduceLoops<float>, target_isa>;
template struct Compiled<ReduceLoops<double>, target_isa>;

}  // namespace twill::kernels
