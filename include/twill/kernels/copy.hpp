// Copying between layouts: the work behind transposes, slices, broadcasts and joins.
#pragma once

#include <cstddef>
#include <span>

#include "twill/kernels/layout.hpp"
#include "twill/support/config.hpp"

namespace twill::kernels {

/// Copies a block of any rank, whose elements are 1, 2, 4 or 8 bytes wide. Strides may be negative, and the source's
/// zero. The two blocks do not overlap.
TWILL_DECL void copy_strided(std::size_t element_bytes, std::span<const Index> shape, const void* from,
                             std::span<const Index> from_strides, void* to, std::span<const Index> to_strides);

}  // namespace twill::kernels
