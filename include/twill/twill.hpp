// All of twill: the embedding API, tensors and their derivatives. docs/embedding.md is the manual.
//
// With TWILL_COMPILED this only declares, and the program links with libtwill. Without, it defines everything too.
#pragma once

#include "twill/builtins/tensor_converter.hpp"
#include "twill/embed/vm.hpp"
#include "twill/numerics.hpp"

#ifndef TWILL_COMPILED
#include "twill/generated_definitions.hpp"
#endif
