// A transform's hold on its level.
#pragma once

#include <utility>

#include "twill/tensor/level.hpp"

namespace twill::detail {

/// Starts a level, and stops and empties it however the transform ends. Escaped values keep only its shell alive.
template <class Kind>
class Running {
 public:
  template <class... Arguments>
  explicit Running(Arguments&&... arguments) : level_(new Kind(std::forward<Arguments>(arguments)...)) {}
  Running(const Running&) = delete;

  ~Running() {
    level_->stop();
    if constexpr (requires { level_->clear(); }) level_->clear();
    level_->release();
  }

  Kind* operator->() const { return level_; }
  Kind& operator*() const { return *level_; }

 private:
  Kind* level_;
};

/// A result's trace at the level that has just given it, or null if it does not depend on that level's input.
inline const Traced* trace_at(const Level& level, const Tensor& result) {
  const Tensor& live = without_ended_traces(result);
  return live.is_traced() && trace_of(live).level == &level ? &trace_of(live) : nullptr;
}

/// An input as a differentiated function gets it: an integer tensor counts as `f64`.
inline Tensor as_variable(const Tensor& input) {
  return is_integer(input.dtype()) ? input.to(DType::f64) : simplified(without_ended_traces(input));
}

}  // namespace twill::detail
