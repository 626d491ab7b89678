// The host owns the measurements; a script states the model and fits it.

#include <cmath>
#include <iostream>
#include <twill/twill.hpp>
#include <vector>

struct Decay {
  BOOST_HANA_DEFINE_STRUCT(Decay, (double, amplitude), (double, rate));
};

constexpr std::string_view model = R"(
fn error(p, times, readings) = mean((p.amplitude * exp(-p.rate * times) - readings) ^ 2)

fn fit(p, times, readings) {
  for step in range(2000) {
    let slope = grad(error)(p, times, readings)
    p = { amplitude: p.amplitude - 0.5 * slope.amplitude, rate: p.rate - 0.5 * slope.rate }
    if step % 500 == 0 { progress(step, error(p, times, readings)) }
  }
  p
}
)";

int main() {
  constexpr int count = 50;
  std::vector<double> times;
  std::vector<double> readings;
  for (int index = 0; index < count; ++index) {
    times.push_back(0.1 * index);
    readings.push_back(2.5 * std::exp(-0.7 * times.back()));
  }

  twill::Vm vm;
  vm.define("progress", [](int step, double error) { std::cout << "step " << step << ": error " << error << '\n'; });
  vm.run(model, "model.tw");

  // The script reads the vectors where they lie.
  const auto fitted = vm["fit"].call<Decay>(Decay{1, 1}, twill::Tensor::borrow({count}, times.data()),
                                            twill::Tensor::borrow({count}, readings.data()));
  std::cout << "amplitude " << fitted.amplitude << ", rate " << fitted.rate << '\n';
  return std::abs(fitted.rate - 0.7) < 1e-3 ? 0 : 1;
}
