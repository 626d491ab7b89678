// Inclusive scans. Without an axis they run through all elements in row-major order, and still keep the shape.
#pragma once

#include <optional>

#include "twill/tensor/tensor.hpp"

namespace twill {

TWILL_DECL Tensor cumsum(const Tensor& tensor, std::optional<Index> axis = {});
TWILL_DECL Tensor cumprod(const Tensor& tensor, std::optional<Index> axis = {});

/// These keep the earliest among equals, and stay NaN from the first NaN on.
TWILL_DECL Tensor cummax(const Tensor& tensor, std::optional<Index> axis = {});
TWILL_DECL Tensor cummin(const Tensor& tensor, std::optional<Index> axis = {});

}  // namespace twill
