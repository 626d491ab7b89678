// Runs formulas that users have typed: without files, and within budgets of time and memory.

#include <iostream>
#include <twill/twill.hpp>

int main() {
  twill::Vm vm({.allows_files = false, .allows_process = false, .step_budget = 1'000'000, .memory_budget = 16 << 20});
  vm.set("prices", twill::Tensor({4}, {10.0, 11.0, 9.5, 12.0}));

  int refused = 0;
  for (const char* formula : {"mean(prices)", "mean(price)", "while true {}", "randn(10000, 10000)[0][0]",
                              "read_file(\"prices.csv\")", "max(prices) - min(prices)"}) {
    try {
      const std::string result = vm.eval(formula).text();
      std::cout << formula << " = " << result << '\n';
    } catch (const twill::ScriptError& error) {
      std::cout << formula << " is refused: " << error.diagnostics.front().message << '\n';
      ++refused;
    }
  }
  return refused == 4 ? 0 : 1;
}
