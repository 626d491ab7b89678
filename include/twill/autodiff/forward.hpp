// Forward mode: a level whose values carry their tangents.
#pragma once

#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/level.hpp"

namespace twill::detail {

class ForwardLevel final : public DerivativeLevel {
 public:
  /// A value with a tangent, or just the value if that is absent.
  Tensor dual(const Tensor& value, Tensor tangent) {
    if (!tangent) return value;
    tangent = conform(std::move(tangent), value);
    auto* node = new Traced(*this, value);
    node->tangent = std::move(tangent);
    return Tensor::adopt(node);
  }

  Tensor follow(const Operation& operation, Inputs values, Traces traces, const Tensor& output) override {
    Tensors tangents;
    tangents.reserve(traces.size());
    for (const Traced* trace : traces) tangents.push_back(trace == nullptr ? Tensor() : trace->tangent);
    return dual(output, operation.forward({values, output}, tangents));
  }

  void follow_numbers(Traced& result, Slope a, Slope b) override {
    const auto along = [](Slope slope) {
      return slope.trace == nullptr ? Tensor() : scaled(slope.trace->tangent, slope.value);
    };
    result.tangent = add_present(along(a), along(b));
  }
};

}  // namespace twill::detail
