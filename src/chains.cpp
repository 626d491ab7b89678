#include "twill/kernels/chain.ipp"
