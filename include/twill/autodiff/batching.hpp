// Batching: a level whose values stand for one example, and hold all the examples along an extra axis 0.
#pragma once

#include "twill/tensor/level.hpp"

namespace twill::detail {

class BatchLevel final : public Level {
 public:
  explicit BatchLevel(Index size) : Level(Purpose::batching), size_(size) {}

  /// One example of `examples`.
  Tensor example_of(const Tensor& examples) {
    const Shape shape = examples.shape().part(1);
    return Tensor::adopt(new Traced(*this, examples, shape, shape.count()));
  }

  Tensor apply(const Operation& operation, Inputs values, Traces traces) override {
    PoolVector<std::uint8_t> mapped;
    mapped.reserve(traces.size());
    for (const Traced* trace : traces) mapped.push_back(trace != nullptr);
    return example_of(operation.batch({values, mapped, size_}));
  }

 private:
  Index size_;
};

}  // namespace twill::detail
