#include "twill/autodiff/tape.ipp"
#include "twill/autodiff/transforms.ipp"
#include "twill/autodiff/tree.ipp"
#include "twill/value/tensor_value.ipp"
