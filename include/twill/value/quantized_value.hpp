// Quantised weights as a twill value.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "twill/support/error.hpp"
#include "twill/tensor/quantized.hpp"
#include "twill/value/opaque.hpp"

namespace twill {

/// `opaque_as<QuantizedWeights>(value)` finds one.
struct QuantizedWeights : OpaqueData {
  explicit QuantizedWeights(QuantizedMatrix weights) : matrix(std::make_shared<QuantizedMatrix>(std::move(weights))) {}

  std::string text() const override {
    return join_text("quantized(i", matrix->bits(), ", shape=", matrix->shape(), ")");
  }
  std::string_view label() const override { return matrix->bits() == 4 ? "*tensor.QTensorI4" : "*tensor.QTensor"; }
  std::size_t stored_bytes() const override { return matrix->stored_bytes(); }

  std::shared_ptr<const QuantizedMatrix> matrix;
};

inline Value make_quantized(QuantizedMatrix matrix) {
  return make_opaque(std::make_shared<QuantizedWeights>(std::move(matrix)));
}

}  // namespace twill
