// Fusion changes no value, threads change no bit, and neither keeps memory that is not needed.
#include <vector>

#include "tensors.hpp"
#include "twill/support/limits.hpp"
#include "twill/support/memory.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::test {
namespace {

/// A seeded graph over one shape: of operands with every layout, and of reductions that are broadcast back.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, const Shape& shape, DType dtype) : random_(seed), shape_(shape), dtype_(dtype) {}

  /// Some of its values, their reductions, and a gradient through it all.
  std::vector<Tensor> results() {
    const Tensor input = stored(shape_);
    std::vector<Tensor> kept;
    const auto loss = [&](const Tensor& x) {
      std::vector<Tensor> values = {x};
      for (Index count = 1 + below(30); count > 0; --count) values.push_back(next(values));
      for (const Tensor& value : values) {
        if (below(4) == 0) kept.push_back(below(2) == 0 ? value : mean(value, {below(shape_.size())}));
      }
      return mean(values.back());
    };
    const auto [value, gradient] = value_and_grad(loss)(input);
    kept.insert(kept.end(), {value, gradient});
    if (below(2) == 0) evaluate(kept);
    for (const Tensor& result : kept) evaluate(result);
    return kept;
  }

 private:
  Index below(Index limit) { return static_cast<Index>(random_() % limit); }
  Tensor stored(const Shape& shape) { return random_tensor(random_, shape).to(dtype_); }

  Tensor leaf() {
    const Index axis = below(shape_.size());
    switch (below(7)) {
      case 0: return 0.75;
      case 1: return stored(shape_.with(axis, 1));
      case 2: return sin(stored(shape_.part(axis)));
      case 3: return move_axis(stored(Shape{shape_[axis]} + shape_.without(axis)), 0, axis);
      case 4: return flip(narrow(stored(shape_.with(axis, shape_[axis] + 2)), axis, 1, shape_[axis]), axis);
      case 5: return reshape(cos(arange(shape_.count())), shape_).to(dtype_);
      default: return greater(stored(shape_), 0.0).to(DType::boolean);
    }
  }

  Tensor next(const std::vector<Tensor>& values) {
    const Tensor &a = values.back(), &b = values[below(std::ssize(values))];
    const Index axis = below(2) == 0 ? -1 : below(shape_.size());
    switch (below(10)) {
      case 0: return tanh(a + b);
      case 1: return a * sigmoid(b);
      case 2: return a * leaf();
      case 3: return sin(leaf() - a);
      case 4: return where(greater(leaf(), 0.0).to(DType::boolean), a, b);
      case 5: return a - mean(b, {axis}, Keep::yes);
      case 6: return a / sqrt(mean(square(a), {axis}, Keep::yes) + 1.0);
      case 7: return softmax(a, axis) + b * 0.5;
      case 8: return a * cos(mean(b));
      default: return reshape(exp(-square(reshape(a, {-1}))), shape_);
    }
  }

  std::mt19937_64 random_;
  Shape shape_;
  DType dtype_;
};

const std::array<Shape, 9> awkward_shapes = {Shape{9001},      Shape{1700, 3},    Shape{2, 4099},
                                             Shape{23, 301},   Shape{7, 1000},    Shape{4500, 1},
                                             Shape{5, 70, 31}, Shape{3, 2, 2100}, Shape{40, 2, 3, 5, 4}};

TEST_CASE("a random graph has the same values fused and unfused, and the same bits on any number of threads") {
  const unsigned seed = GENERATE(range(0U, 90U));
  const DType dtype = seed % 4 == 0 ? DType::f32 : DType::f64;
  const auto run = [&](bool fuses, int threads) {
    set_fusion(fuses);
    set_thread_count(threads);
    return RandomGraph(seed, awkward_shapes[seed % awkward_shapes.size()], dtype).results();
  };
  CAPTURE(seed);
  const std::vector<Tensor> unfused = run(false, 1), fused = run(true, 1);
  for (std::size_t at = 0; at < fused.size(); ++at)
    CHECK(distance(fused[at], unfused[at]) < (dtype == DType::f32 ? 1e-4 : 1e-11));
  for (const int threads : {2, 7}) CHECK(std::ranges::equal(run(true, threads), fused, has_same_bits));
  set_thread_count(1);
}

/// Cheap operations at random, on awkward values in every layout. So many stay in use that registers run out.
Tensor random_chain(std::mt19937_64& random, const Tensor& x) {
  static constexpr auto arities =
      ops::tabulate([]<class Op>(Op) { return Op::cost < ops::Elementary::cost ? Op::arity : 0; });
  const Index rows = x.shape()[0], columns = x.shape()[1];
  const auto stored = [&](const Shape& shape) {
    return (floor(random_tensor(random, shape, -6, 6)) / 2.0).to(x.dtype());
  };
  std::vector<Tensor> values = {x};
  const auto operand = [&]() -> Tensor {
    switch (random() % 12) {
      case 0: return std::array{0.0, -0.0, 1.0, 0.3, double{INFINITY}, double{NAN}}[random() % 6];
      case 1: return stored({rows, 1});
      case 2: return stored({columns});
      case 3: return narrow(stored({rows, columns + 3}), 1, 2, columns);
      case 4: return broadcast_to(stored({rows, 1}), x.shape());
      case 5: return max(stop_grad(x), {1}, Keep::yes);
      default: return values[random() % values.size()];
    }
  };
  while (values.size() < 30) {
    const std::size_t entry = random() % ops::count;
    const auto id = static_cast<ops::Id>(entry);
    const Tensor a = values[random() % values.size()], b = operand(), c = operand();
    if (arities[entry] == 1) values.push_back(elementwise(id, a));
    if (arities[entry] == 2) values.push_back(elementwise(id, b, a));
    if (arities[entry] == 3) values.push_back(elementwise(id, a, b, c));
  }
  Tensor total = x;
  for (const Tensor& value : values) total = where(less(abs(value), 1e6), total + value, total);
  return total;
}

TEST_CASE("a chain of cheap operations, and its derivative, have exactly the values of the separate loops") {
  const unsigned seed = GENERATE(range(0U, 60U));
  const Index columns = std::array{3, 8, 13, 200, 1025, 2051}[seed % 6];
  const auto run = [&](bool fuses) {
    set_fusion(fuses);
    std::mt19937_64 random(seed);
    const Tensor x =
        random_tensor(random, {5000 / columns + 1, columns}, -3, 3).to(seed % 5 < 2 ? DType::f32 : DType::f64);
    const auto [value, slope] = vjp([&](const Tensor& t) { return random_chain(random, t); })(x, x);
    return concat(std::array{value, slope}, 0);
  };
  CAPTURE(seed);
  const Tensor unfused = run(false);
  CHECK(distance(run(true), unfused) == 0);
}

TEST_CASE("narrow dtypes round after each fused operation") {
  const DType dtype = GENERATE(DType::boolean, DType::i8, DType::i32, DType::f16, DType::bf16);
  const auto run = [&](bool fuses) {
    set_fusion(fuses);
    std::mt19937_64 random(1);
    const Tensor a = random_tensor(random, {70, 90}, -99, 99).to(dtype),
                 b = random_tensor(random, {90}, -9, 9).to(dtype);
    Tensor result = (a * b + a) / b - max(a, {1}, Keep::yes);
    evaluate(result);
    return result;
  };
  const Tensor unfused = run(false);
  CHECK(distance(run(true), unfused) == 0);
}

TEST_CASE("fused integers saturate, and take NaN for 0") {
  const Index columns = GENERATE(1, 3, 9, 1025);
  const auto run = [&](bool fuses) {
    set_fusion(fuses);
    std::mt19937_64 random(columns);
    const auto stored = [&](const Shape& shape, double limit) {
      Tensor integers = random_tensor(random, shape, -limit, limit).to(DType::i32);
      evaluate(integers);
      return integers;
    };
    const Index rows = 5000 / columns + 1;
    const Tensor large = narrow(stored({rows, columns + 1}, 3e9), 1, 1, columns), small = stored({rows, columns}, 3);
    const Tensor product = large * small, mixed = small / stored({rows, 1}, 2) - (0.7 * small).to(DType::i32);
    return concat(
        std::array{product, mixed, product + mixed + stored({columns}, 9), small - max(small, {1}, Keep::yes)}, 0);
  };
  const Tensor unfused = run(false);
  CHECK(has_same_bits(run(true), unfused));
}

TEST_CASE("a reduction along any axes agrees with a loop") {
  const Shape shape =
      GENERATE(Shape{3, 5000, 2}, Shape{2, 40, 5000}, Shape{900, 7, 3}, Shape{20, 30, 600}, Shape{17, 300, 100});
  const Index first = GENERATE(0, 1, 2), count = GENERATE(1, 2);
  const Axes axes = all_axes(3).part(first, std::min<Index>(first + count, 3));
  const kernels::Runs runs{shape.part(0, first).count(), shape.permuted(axes).count(),
                           shape.part(axes.back() + 1).count()};
  std::mt19937_64 random(2);
  const Tensor x = floor(random_tensor(random, shape, -9, 9));
  std::vector<double> expected(runs.count());
  const double* elements = x.data<double>();
  for (Index run = 0; run < runs.count(); ++run) {
    for (Index at = 0; at < runs.length; ++at) expected[run] += 2 * elements[runs.start(run) + at * runs.inner];
  }
  CHECK(sum(x * 2.0, axes).to_vector() == expected);
}

TEST_CASE("a sum has the same bits whether or not its operand has been stored") {
  std::mt19937_64 random(3);
  const Tensor y = random_tensor(random, {37, 701}) * random_tensor(random, {701});
  const double fused = sum(y).item();
  evaluate(y);
  CHECK(sum(y).item() == fused);
}

template <class Work>
std::int64_t bytes_allocated_by(const Work& work) {
  set_thread_count(1);  // Only this thread's bytes are counted, and its share of the tiles would vary.
  const std::int64_t before = memory::pool.bytes_allocated;
  work();
  return memory::pool.bytes_allocated - before;
}

TEST_CASE("a chain and its gradient store nothing that is not held") {
  std::mt19937_64 random(4);
  const Tensor x = random_tensor(random, {1'000'000});
  const auto chain = [](const Tensor& t) { return sum(tanh(exp(t) * t)); };
  CHECK(bytes_allocated_by([&] { chain(x).item(); }) < 800'000);
  CHECK(bytes_allocated_by([&] {
          const Tensor total = sum(grad(chain)(x) * 1.0);
          total.item();
        }) < 800'000);
}

TEST_CASE("a chain over a huge tensor stores nothing either") {
  const auto chain = [](const Tensor& t) { return sum(tanh(exp(t) * t)); };
  const Tensor x = broadcast_to(arange(2000) * 1e-3, {limits::deferred_elements / 1000, 2000});
  CHECK(bytes_allocated_by([&] {
          const Tensor total = chain(x);
          total.item();
        }) < 2'000'000);
}

TEST_CASE("a narrowed tensor lets go of the wider one once it has been used") {
  std::mt19937_64 random(7);
  const std::int64_t before = memory::pool.live_bytes();
  const Tensor narrow = random_tensor(random, {100'000}).to(DType::bf16);
  sum(narrow).item();
  CHECK(memory::pool.live_bytes() - before < 210'000);
}

TEST_CASE("a dear value that is held is computed once") {
  std::vector<double> elements(100'000, 0.0);
  const Tensor dear = exp(Tensor::borrow({100'000}, elements.data()));
  CHECK(sum(dear).item() == 100'000);
  elements.assign(elements.size(), 1.0);
  CHECK(sum(dear).item() == 100'000);
}

TEST_CASE("long chains and waiting reductions keep a bounded amount of memory") {
  constexpr Index size = 20'000;
  std::mt19937_64 random(5);
  const std::int64_t before = memory::pool.live_bytes();
  Tensor total = zeros({size});
  std::vector<Tensor> means;
  for (int step = 0; step < 300; ++step) {
    total = total + random_tensor(random, {size});
    means.push_back(mean(random_tensor(random, {size / 2, 2}), {0}));
  }
  CHECK(memory::pool.live_bytes() - before < 40 * size * 8);
  for (int step = 0; step < 100'000; ++step) total = Tensor(step == 0 ? sum(total) : total) * 1.0;
  CHECK(std::isfinite(total.item()));
}

TEST_CASE("a training loop's memory is flat") {
  std::mt19937_64 random(6);
  const Tensor target = random_tensor(random, {100, 100});
  Tensor weights = zeros({100, 100}), momentum = weights;
  std::vector<std::int64_t> live;
  for (int step = 0; step < 200; ++step) {
    const auto [loss, gradient] =
        value_and_grad([&](const Tensor& w) { return mean(square(tanh(w) - target)); })(weights);
    momentum = 0.9 * momentum + gradient;
    weights = weights - 0.1 * momentum;
    live.push_back(memory::pool.live_bytes());
  }
  CHECK(std::ranges::max(std::span(live).last(100)) <= std::ranges::max(std::span(live).first(20)));
}

}  // namespace
}  // namespace twill::test
