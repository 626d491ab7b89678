// Elementwise operations on tensors, with broadcasting. kernels/elementwise_table.hpp defines them.
#pragma once

#include "twill/kernels/elementwise_table.hpp"
#include "twill/tensor/tensor.hpp"

namespace twill {

namespace ops = kernels::ops;

/// Applies an entry of the table to as many operands as it takes.
TWILL_DECL Tensor elementwise(ops::Id id, const Tensor& x);
TWILL_DECL Tensor elementwise(ops::Id id, const Tensor& a, const Tensor& b);
TWILL_DECL Tensor elementwise(ops::Id id, const Tensor& a, const Tensor& b, const Tensor& c);

/// Lets the table's derivatives, and `ops::of`, work on tensors.
template <>
struct kernels::Math<Tensor> {
  template <class Op, class... Operands>
  static Tensor of(const Operands&... operands) {
    return elementwise(ops::id<Op>, operands...);
  }
};

inline Tensor abs(const Tensor& x) { return ops::of<ops::Abs>(x); }
inline Tensor sign(const Tensor& x) { return ops::of<ops::Sign>(x); }
inline Tensor square(const Tensor& x) { return ops::of<ops::Square>(x); }
inline Tensor sqrt(const Tensor& x) { return ops::of<ops::Sqrt>(x); }
inline Tensor pow(const Tensor& base, const Tensor& exponent) { return ops::of<ops::Power>(base, exponent); }
inline Tensor exp(const Tensor& x) { return ops::of<ops::Exp>(x); }
inline Tensor log(const Tensor& x) { return ops::of<ops::Log>(x); }
inline Tensor sin(const Tensor& x) { return ops::of<ops::Sin>(x); }
inline Tensor cos(const Tensor& x) { return ops::of<ops::Cos>(x); }
inline Tensor tanh(const Tensor& x) { return ops::of<ops::Tanh>(x); }
inline Tensor sigmoid(const Tensor& x) { return ops::of<ops::Sigmoid>(x); }
inline Tensor relu(const Tensor& x) { return ops::of<ops::Relu>(x); }
inline Tensor floor(const Tensor& x) { return ops::of<ops::Floor>(x); }
inline Tensor ceil(const Tensor& x) { return ops::of<ops::Ceil>(x); }
inline Tensor round(const Tensor& x) { return ops::of<ops::Round>(x); }
inline Tensor maximum(const Tensor& a, const Tensor& b) { return ops::of<ops::Maximum>(a, b); }
inline Tensor minimum(const Tensor& a, const Tensor& b) { return ops::of<ops::Minimum>(a, b); }
inline Tensor clip(const Tensor& x, const Tensor& lo, const Tensor& hi) { return ops::of<ops::Clip>(x, lo, hi); }

/// `a` where the condition is not zero, and `b` elsewhere.
inline Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  return ops::of<ops::Where>(condition, a, b);
}

/// Comparisons give 1 or 0 in the promoted dtype.
inline Tensor greater(const Tensor& a, const Tensor& b) { return ops::of<ops::Greater>(a, b); }
inline Tensor less(const Tensor& a, const Tensor& b) { return ops::of<ops::Less>(a, b); }
inline Tensor greater_equal(const Tensor& a, const Tensor& b) { return ops::of<ops::GreaterEqual>(a, b); }
inline Tensor less_equal(const Tensor& a, const Tensor& b) { return ops::of<ops::LessEqual>(a, b); }
inline Tensor equal(const Tensor& a, const Tensor& b) { return ops::of<ops::Equal>(a, b); }

/// A `bool` tensor.
inline Tensor isnan(const Tensor& x) { return (1.0 - equal(x, x)).to(DType::boolean); }

/// A tangent or cotangent times a local derivative: zero wherever `g` is, even against an infinity or a NaN.
inline Tensor scaled(const Tensor& g, const Tensor& slope) { return ops::scaled(g, slope); }

}  // namespace twill
