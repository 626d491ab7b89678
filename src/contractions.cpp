// The tensor operations that are built on the product, convolution, scan and sort kernels.
#include "twill/tensor/convolution.ipp"
#include "twill/tensor/einsum.ipp"
#include "twill/tensor/product.ipp"
#include "twill/tensor/quantized.ipp"
#include "twill/tensor/scan.ipp"
#include "twill/tensor/sorting.ipp"
