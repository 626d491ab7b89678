// Reductions, and the functions of a run that are built on them.
#pragma once

#include "twill/tensor/operation.hpp"

namespace twill {

/// Whether reduced axes are dropped, or kept with length 1.
enum class Keep : bool { no, yes };

/// Each of these reduces the given axes, or else all of them.
TWILL_DECL Tensor sum(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);
TWILL_DECL Tensor mean(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);
TWILL_DECL Tensor prod(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);
TWILL_DECL Tensor max(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);
TWILL_DECL Tensor min(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);
TWILL_DECL Tensor median(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);
TWILL_DECL Tensor any(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);
TWILL_DECL Tensor all(const Tensor& tensor, const Axes& axes, Keep keep = Keep::no);

TWILL_DECL Tensor sum(const Tensor& tensor);
TWILL_DECL Tensor mean(const Tensor& tensor);
inline Tensor prod(const Tensor& tensor) { return prod(tensor, all_axes(tensor.rank())); }
inline Tensor max(const Tensor& tensor) { return max(tensor, all_axes(tensor.rank())); }
inline Tensor min(const Tensor& tensor) { return min(tensor, all_axes(tensor.rank())); }
inline Tensor median(const Tensor& tensor) { return median(tensor, all_axes(tensor.rank())); }
inline Tensor any(const Tensor& tensor) { return any(tensor, all_axes(tensor.rank())); }
inline Tensor all(const Tensor& tensor) { return all(tensor, all_axes(tensor.rank())); }

/// Undoes broadcasting: sums over the axes that `shape` lacks or has with length 1.
TWILL_DECL Tensor sum_to(const Tensor& tensor, const Shape& shape);

TWILL_DECL Tensor softmax(const Tensor& tensor, Index axis = -1);
TWILL_DECL Tensor logsumexp(const Tensor& tensor, const Axes& axes = {-1}, Keep keep = Keep::no);

/// The `i32` position of the earliest extreme of each run. NaN wins.
TWILL_DECL Tensor argmax(const Tensor& tensor, Index axis = -1, Keep keep = Keep::no);
TWILL_DECL Tensor argmin(const Tensor& tensor, Index axis = -1, Keep keep = Keep::no);

/// Whether no element is NaN or infinite.
TWILL_DECL bool all_finite(const Tensor& tensor);

}  // namespace twill
