// Builtins for products, convolution, pooling and quantised weights.
#pragma once

#include <array>
#include <optional>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/tensor/convolution.hpp"
#include "twill/tensor/einsum.hpp"
#include "twill/tensor/product.hpp"
#include "twill/value/quantized_value.hpp"

namespace twill {

/// One integer for both axes of an image, or one for each.
template <>
struct Converter<Extent> {
  static Extent from(const Value& value) {
    const Shape lengths = Converter<Shape>::from(value);
    if (lengths.empty() || lengths.size() > 2) fail("expected one integer or two, found ", lengths);
    return {lengths[0], lengths.back()};
  }
};

namespace detail::product_family {

inline Tensor operand(std::string_view operation, const Value& value) try {
  return tensor_of(value);
} catch (const Error& cause) {
  fail(operation, ": ", cause.what());
}

inline Tensor apply_weights(const Tensor& x, Value weights) {
  if (const auto* quantized = opaque_as<QuantizedWeights>(weights)) return linear(x, quantized->matrix);
  return linear(x, operand("linear", weights));
}

inline Tensor contract(std::string_view spec, Args arguments) {
  Tensors operands;
  for (const Value& argument : arguments) operands.push_back(operand("einsum", argument));
  return einsum(spec, operands);
}

inline Tensor convolve(const Tensor& x, const Tensor& w, std::optional<Extent> stride, std::optional<Extent> pad) {
  return conv2d(x, w, stride.value_or(Extent{1}), pad.value_or(Extent{0}));
}

inline Tensor pool(const Tensor& x, Extent window, std::optional<Extent> stride, std::optional<Extent> pad) {
  return maxpool2d(x, window, stride.value_or(window), pad.value_or(Extent{0}));
}

inline Value quantize(const Tensor& weights, std::optional<Integer> bits) {
  return make_quantized(QuantizedMatrix(weights, bits.value_or(Integer{8})));
}

}  // namespace detail::product_family

TWILL_DECL Family products_builtins() {
  using namespace detail::product_family;
  static constexpr std::array rows{
      builtin<matmul>("fn matmul(a: Tensor, b: Tensor) -> Tensor"),
      builtin<matmul>("fn dot(a: Tensor, b: Tensor) -> Tensor"),
      builtin<apply_weights>("fn linear(x: Tensor, w: Any) -> Tensor"),
      builtin<contract>("fn einsum(spec: Str, ...operands: Any) -> Tensor"),
      builtin<convolve>("fn conv2d(x: Tensor, w: Tensor, stride: Any = _, pad: Any = _) -> Tensor"),
      builtin<pool>("fn maxpool2d(x: Tensor, k: Any, stride: Any = _, pad: Any = _) -> Tensor"),
      builtin<quantize>("fn quantize(w: Tensor, bits: Number = _) -> Any"),
  };
  return all_pure<rows>;
}

}  // namespace twill
