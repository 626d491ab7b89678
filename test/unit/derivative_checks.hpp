// The checks that every differentiable operation must pass.
#pragma once

#include <functional>

#include "tensors.hpp"

namespace twill::test {

using Function = std::function<Tensor(const Tensor&)>;

inline Tensor central_difference(const Function& f, const Tensor& x, const Tensor& direction) {
  constexpr double step = 1e-6;
  return (f(x + step * direction) - f(x - step * direction)) / (2 * step);
}

/// Forward mode against finite differences, and reverse mode against forward.
inline void check_first_order(const Function& f, const Tensor& x, std::mt19937_64& random) {
  const Tensor v = random_tensor(random, x.shape()), w = random_tensor(random, f(x).shape());
  const auto [value, tangent] = jvp(f)(x, v);
  CHECK(distance(value, f(x)) < 1e-14);
  CHECK(distance(tangent, central_difference(f, x, v)) < 1e-5);
  CHECK(distance(sum(vjp(f)(x, w).second * v), sum(tangent * w)) < 1e-10);
}

inline void check_batching(const Function& f, const Tensor& x) {
  const std::array examples{x, x * 0.9, x * 1.1};
  const std::array results{f(examples[0]), f(examples[1]), f(examples[2])};
  CHECK(distance(vmap(f)(stack(examples)), stack(results)) < 1e-12);
  CHECK(distance(vmap(f, -1)(stack(examples, -1)), stack(results)) < 1e-12);
}

/// Checks a function, and then each of its two derivatives as a function, which covers every pair of transforms.
inline void check_rules(const Function& f, const Tensor& x) {
  std::mt19937_64 random(11);
  const Tensor v = random_tensor(random, x.shape()), w = random_tensor(random, f(x).shape());
  const Function forward = [&](const Tensor& at) { return jvp(f)(at, v * at).second; };
  const Function backward = grad([&](const Tensor& at) { return sum(square(f(at) + w)); });
  int order = 0;
  for (const Function& function : {f, forward, backward}) {
    CAPTURE(order++);
    check_first_order(function, x, random);
    check_batching(function, x);
  }
  check_first_order(vmap(f), stack(std::array{x, x * 0.9}), random);
}

}  // namespace twill::test
