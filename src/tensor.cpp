#include "twill/tensor/shape.ipp"
