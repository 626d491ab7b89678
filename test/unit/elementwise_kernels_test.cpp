// Every elementwise, reducing and converting loop against its scalar form, on each instruction set.
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <random>
#include <vector>

#include "catch.hpp"
#include "twill/kernels/element_types.hpp"
#include "twill/kernels/elementwise_loops.hpp"
#include "twill/kernels/reduce_loops.hpp"

namespace twill::kernels {
namespace {

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN()};
  for (const T size :
       {T(0), T(0.5), T(1), T(1.5), T(2.5), T(88.7), T(88.8), T(709.7), T(709.8), T(1e-20), T(1e10), T(1e30),
        std::nextafter(T(0.5), T(0)), Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

/// Of every magnitude that matters, and near the multiples of pi / 2 at which sines and cosines cancel.
template <class T>
std::vector<T> sample_values(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> unit(-1, 1);
  const std::vector<T> specials = special_values<T>();
  std::vector<T> values(count);
  for (T& value : values) {
    switch (random() % 8) {
      case 0: value = specials[random() % specials.size()]; break;
      case 1: value = static_cast<T>(std::round(std::exp2(24 * std::abs(unit(random)))) * M_PI_2); break;
      case 2: value = static_cast<T>(unit(random) * 750); break;
      case 3: value = static_cast<T>(std::ldexp(unit(random), static_cast<int>(unit(random) * 120))); break;
      default: value = static_cast<T>(unit(random) * 4);
    }
  }
  return values;
}

/// A subnormal result may be flushed to zero.
template <class T>
double ulps_from(T actual, long double exact) {
  const auto nearest = static_cast<T>(exact);
  if (!std::isfinite(nearest)) return actual == nearest || (std::isnan(actual) && std::isnan(nearest)) ? 0 : INFINITY;
  if (std::abs(nearest) < std::numeric_limits<T>::min())
    return std::abs(actual) <= std::numeric_limits<T>::min() ? 0 : INFINITY;
  const long double ulp = std::ldexp(static_cast<long double>(std::numeric_limits<T>::epsilon()), std::ilogb(nearest));
  return std::isnan(actual) ? INFINITY : static_cast<double>(std::abs(actual - exact) / ulp);
}

/// Elementary functions are held to `long double`; arithmetic must be exactly that of the element type.
template <class Op, class T>
long double reference(T a, T b, T c) {
  if constexpr (Op::arity == 1 && Op::cost >= ops::Elementary::cost) return Op::value(static_cast<long double>(a));
  if constexpr (Op::arity == 1) return ops::of<Op>(a);
  if constexpr (Op::arity == 2) return ops::of<Op>(a, b);
  if constexpr (Op::arity == 3) return ops::of<Op>(a, b, c);
}

template <class Op, class T>
void check_loop(Index count, unsigned repeated) {
  const std::array in{sample_values<T>(count, 1), sample_values<T>(count, 2), sample_values<T>(count, 3)};
  std::vector<T> out(count);
  table<ElementwiseLoops<T>>().value[static_cast<std::size_t>(ops::id<Op>)](out.data(), count, in[0].data(),
                                                                            in[1].data(), in[2].data(), repeated);
  double worst = 0;
  T worst_input = 0;
  for (Index at = 0; at < count; ++at) {
    const auto element = [&](unsigned operand) { return in[operand][repeated >> operand & 1 ? 0 : at]; };
    const double error = ulps_from(out[at], reference<Op>(element(0), element(1), element(2)));
    if (error > worst) worst = error, worst_input = element(0);
  }
  CAPTURE(Op::name, count, repeated, worst_input);
  CHECK(worst <= (Op::cost >= ops::Elementary::cost ? 4 : 0));
}

TEMPLATE_TEST_CASE("each elementwise loop agrees with its scalar form", "", float, double) {
  const Isa isa = GENERATE(from_range(usable_isas()));
  use_isa(isa);
  CAPTURE(name(isa));
  ops::tabulate([]<class Op>(Op) {
    check_loop<Op, TestType>(Op::cost < ops::FromLibrary::cost ? 40'001 : 1001, 0);
    for (const Index count : {1, 2, 3, 5, 8, 15, 17, 64, 71, 203}) {
      for (unsigned repeated = 0; repeated + 1 < 1U << Op::arity; ++repeated) check_loop<Op, TestType>(count, repeated);
    }
    return 0;
  });
}

TEMPLATE_TEST_CASE("an element's result does not depend on its neighbours", "", float, double) {
  use_isa(GENERATE(from_range(usable_isas())));
  const std::vector<TestType> in = sample_values<TestType>(2000, 4);
  ops::tabulate([&]<class Op>(Op) {
    const MapLoop loop = table<ElementwiseLoops<TestType>>().value[static_cast<std::size_t>(ops::id<Op>)];
    std::vector<TestType> together(in.size()), alone(in.size());
    loop(together.data(), std::ssize(in), in.data(), in.data(), in.data(), 0);
    for (std::size_t at = 0; at < in.size(); ++at) loop(&alone[at], 1, &in[at], &in[at], &in[at], 0);
    CAPTURE(Op::name);
    CHECK(std::ranges::equal(together, alone, [](auto a, auto b) { return a == b || (a != a && b != b); }));
    return 0;
  });
}

template <class T>
T combine(Reduction reduction, T a, T b) {
  if (reduction == Reduction::sum || reduction == Reduction::product)
    return reduction == Reduction::sum ? a + b : a * b;
  return reduction == Reduction::max ? ops::Maximum::value(a, b) : ops::Minimum::value(a, b);
}

TEMPLATE_TEST_CASE("each reduction agrees with a loop over its runs", "", float, double) {
  use_isa(GENERATE(from_range(usable_isas())));
  const Reduction reduction = GENERATE(Reduction::sum, Reduction::product, Reduction::max, Reduction::min);
  const Runs runs{3, GENERATE(1, 3, 9, 33, 131, 300), GENERATE(1, 2, 7, 16, 77)};
  const bool resumes = GENERATE(false, true);

  // Small whole numbers make every order of operations exact.
  std::mt19937_64 random(5);
  std::vector<TestType> in(runs.elements()), out(runs.count(), 2), expected(runs.count());
  for (TestType& element : in) element = (random() % 2 == 0 ? 1 : -1) * (random() % 16 == 0 ? 2 : 1);
  in[random() % in.size()] = NAN;
  for (Index run = 0; run < runs.count(); ++run) {
    expected[run] = resumes ? combine(reduction, out[run], in[runs.start(run)]) : in[runs.start(run)];
    for (Index at = 1; at < runs.length; ++at)
      expected[run] = combine(reduction, expected[run], in[runs.start(run) + at * runs.inner]);
  }
  table<ReduceLoops<TestType>>().reduce[static_cast<std::size_t>(reduction)](out.data(), in.data(), runs, resumes);
  CHECK(std::ranges::equal(out, expected, [](auto a, auto b) { return a == b || (a != a && b != b); }));
}

TEST_CASE("the extremes of integers agree with a plain loop") {
  use_isa(GENERATE(from_range(usable_isas())));
  const Reduction reduction = GENERATE(Reduction::max, Reduction::min);
  const Runs runs{3, GENERATE(1, 17, 64, 131), GENERATE(1, 2, 15, 16, 77)};
  const bool resumes = GENERATE(false, true);

  std::mt19937 random(5);
  std::vector<std::int32_t> in(runs.elements()), out(runs.count());
  for (std::int32_t& element : in) element = static_cast<std::int32_t>(random());
  for (std::int32_t& element : out) element = static_cast<std::int32_t>(random());
  std::vector<std::int32_t> expected = out;
  for (Index run = 0; run < runs.count(); ++run) {
    for (Index at = 0; at < runs.length; ++at) {
      const std::int32_t element = in[runs.start(run) + at * runs.inner];
      if ((at == 0 && !resumes) || (element > expected[run]) == (reduction == Reduction::max)) expected[run] = element;
    }
  }
  const auto& loops = table<ReduceLoops<std::int32_t>>();
  loops.reduce[static_cast<std::size_t>(reduction)](out.data(), in.data(), runs, resumes);
  CHECK(out == expected);
  const std::int32_t& wanted = in[in.size() * 2 / 3];
  CHECK(loops.find(in.data(), std::ssize(in), &wanted) == std::ranges::find(in, wanted) - in.begin());
}

TEMPLATE_TEST_CASE("each conversion agrees with that of one element", "", float, double) {
  use_isa(GENERATE(from_range(usable_isas())));
  const std::vector<TestType> in = sample_values<TestType>(1003, 6);
  tabulate_elements([&]<class Element>(Element) {
    const auto dtype = static_cast<std::size_t>(dtype_of<Element>);
    const auto stored = std::make_unique<Element[]>(in.size());
    std::vector<TestType> back(in.size());
    table<ReduceLoops<TestType>>().store[dtype](stored.get(), in.data(), std::ssize(in));
    table<ReduceLoops<TestType>>().load[dtype](back.data(), stored.get(), std::ssize(in));
    CHECK(std::ranges::equal(back, in, [](TestType got, TestType source) {
      const auto expected = convert_element<TestType>(convert_element<Element>(source));
      return got == expected || (got != got && expected != expected);
    }));
    return 0;
  });
}

TEMPLATE_TEST_CASE("a 16-bit float is the nearest, with ties to even", "", Half, BFloat16) {
  const auto value_of = [](unsigned bits) {
    return convert_element<double>(TestType{static_cast<std::uint16_t>(bits)});
  };
  std::size_t wrong = 0;
  for (unsigned bits = 0; std::isfinite(value_of(bits + 1)); ++bits) {
    const double tie = (value_of(bits) + value_of(bits + 1)) / 2;
    wrong += convert_element<TestType>(value_of(bits)).bits != bits;
    wrong += convert_element<TestType>(std::nextafter(tie, 0.0)).bits != bits;
    wrong += convert_element<TestType>(tie).bits != bits + bits % 2;
    wrong += convert_element<TestType>(-std::nextafter(tie, INFINITY)).bits != ((bits + 1) | 0x8000);
  }
  CHECK(wrong == 0);
  CHECK(value_of(convert_element<TestType>(1e300).bits) == INFINITY);
  CHECK(std::isnan(value_of(convert_element<TestType>(double{NAN}).bits)));
}

}  // namespace
}  // namespace twill::kernels
