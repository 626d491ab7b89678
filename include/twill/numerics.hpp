// Tensors and their derivatives for C++ alone, without the VM or the front end.
#pragma once

#include "twill/autodiff/transforms.hpp"
#include "twill/tensor/convolution.hpp"
#include "twill/tensor/create.hpp"
#include "twill/tensor/einsum.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/tensor/linear_algebra.hpp"
#include "twill/tensor/product.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/reduce.hpp"
#include "twill/tensor/scan.hpp"
#include "twill/tensor/sorting.hpp"
#include "twill/tensor/window.hpp"

#ifndef TWILL_COMPILED
#include "twill/generated_numeric_definitions.hpp"
#endif
