// The builtins over the product, sort, scan and factorisation kernels.

#include "twill/builtins/products.ipp"

#include "twill/builtins/linear_algebra.ipp"
#include "twill/builtins/sorting.ipp"
