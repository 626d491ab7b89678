#include <twill/twill.hpp>

int main() {
  twill::Vm vm;
  vm.define("twice", [](double x) { return 2 * x; });
  vm.run("fn f(w) = sum(w * w) * twice(1.0)");
  auto g = vm.eval("grad(f)").call(twill::Tensor({3}, {1.0, 2.0, 3.0})).as<twill::Tensor>();
  return g.data<double>()[2] == 12.0 ? 0 : 1;
}
