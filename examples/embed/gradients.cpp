// Tensors and derivatives in C++ alone: no VM and no front end.

#include <cmath>
#include <iostream>
#include <twill/numerics.hpp>

using twill::Tensor;

int main() {
  const auto softplus = [](const Tensor& x) { return sum(log(1.0 + exp(x))); };
  const Tensor x({3}, {-1.0, 0.0, 1.0});

  const Tensor slope = twill::grad(softplus)(x);
  std::cout << to_string(slope) << '\n' << to_string(twill::hessian(softplus)(x)) << '\n';
  return std::abs(slope.at(1) - 0.5) < 1e-12 ? 0 : 1;
}
