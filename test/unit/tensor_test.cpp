// The tensor as C++ code sees it.
#include <memory>

#include "tensors.hpp"

namespace twill::test {
namespace {

TEST_CASE("a number needs no node") {
  CHECK(Tensor(2.5).is_number());
  CHECK(sum(Tensor({3}, {1.0, 2.0, 3.0})).number() == 6);
  CHECK(*Tensor(2.5).data<double>() == 2.5);
  CHECK(Tensor(std::bit_cast<double>(~std::uint64_t{0})).is_number());
}

TEST_CASE("a write never shows through another handle") {
  Tensor a({2, 2}, {1, 2, 3, 4});
  const Tensor copy = a, view = transpose(a);
  a.mutable_data<double>()[1] = 9;
  CHECK(a == Tensor({2, 2}, {1, 9, 3, 4}));
  CHECK(copy == Tensor({2, 2}, {1, 2, 3, 4}));
  CHECK(view == Tensor({2, 2}, {1, 3, 2, 4}));

  Tensor large = arange(10'000);
  large.mutable_bytes();
  const Tensor pending = large * 2.0;
  store_subscript(large, std::array{Subscript(Index{5})}, -1.0);
  CHECK(pending.at(5) == 10);
}

TEST_CASE("borrowed memory is neither copied nor written, and its owner lives as long as it is needed") {
  auto elements = std::make_shared<std::array<float, 4>>(std::array{1.0F, 2.0F, 3.0F, 4.0F});
  Tensor borrowed = Tensor::borrow({2, 2}, elements->data(), elements);
  CHECK(borrowed.data<float>() == elements->data());
  CHECK(transpose(borrowed).strided<float>().data == elements->data());
  CHECK(elements.use_count() == 2);
  borrowed.mutable_data<float>()[0] = 7;
  CHECK((*elements)[0] == 1);
  CHECK(elements.use_count() == 1);
}

TEST_CASE("a shape may have any rank") {
  const Shape shape = {2, 1, 3, 1, 1, 2, 1, 1, 2, 1};
  const Tensor x = reshape(arange(24), shape);
  CHECK(transpose(transpose(x + x)) == x * 2.0);
  CHECK(squeeze(sum(x, {2, 5})).to_vector() == std::vector<double>{30, 36, 102, 108});
}

TEST_CASE("whole powers of whole numbers are exact") {
  CHECK(pow(arange(12), 7.0).to_vector().back() == 19'487'171);
  CHECK(pow(10.0, arange(9)) == Tensor({9}, {1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}));
}

TEST_CASE("the logarithms of a base's powers are whole") {
  const DType dtype = GENERATE(DType::f32, DType::f64);
  const Tensor exponents = arange(dtype == DType::f32 ? 11 : 23);
  CHECK(ops::of<ops::Log10>(pow(10.0, exponents).to(dtype)) == exponents);
  CHECK(ops::of<ops::Log2>(pow(2.0, 5.0 * exponents - 40.0).to(dtype)) == 5.0 * exponents - 40.0);
}

TEST_CASE("a part of a view is that part of its elements, and reading it gathers no others") {
  const Tensor cube = reshape(arange(120), {4, 5, 6});
  const auto view = [&] { return flip(transpose(cube, {2, 0, 1}), 1); };
  const Tensor dense = view() + 0.0;
  const Window whole = Window::whole(dense.shape());
  for (const Window& window :
       {Window(whole).pick(1, 2), Window(whole).narrow(0, 5, 3, -2).narrow(2, 1, 3), Window{{4}, {26}, 1},
        Window{{9}, {1}, 3}, Window{{3, 2}, {7, -4}, 44}, Window{{}, {}, 77}}) {
    CHECK(read_window(view(), window) == read_window(dense, window));
  }

  const Tensor turned = transpose(cube);
  pick(turned, 0, 1);
  CHECK(turned.strided<double>().data == cube.data<double>());
}

TEST_CASE("the position of an extreme is the earliest, and the first NaN's if there is one") {
  const Index length = GENERATE(3, 37, 4096, 20'000);
  const Index first = std::array<Index, 3>{0, length / 2, length - 2}[GENERATE(0, 1, 2)];
  std::vector<double> elements(2 * length, 1.0);
  elements[first] = elements[length - 1] = elements[length] = 2;
  elements[length + first + 1] = elements.back() = NAN;
  const Tensor rows({2, length}, elements), expected({2}, {double(first), double(first + 1)});
  CHECK(argmax(rows) == expected);
  CHECK(argmin(-rows.to(DType::f32)) == expected);
  CHECK(argmax(transpose(rows), 0) == expected);
}

TEST_CASE("many rows are added where they belong, and a position outside is refused") {
  const Tensor positions = arange(3000) % 7.0, rows = broadcast_to(expand_dims(arange(3000), 1), {3000, 32});
  const Tensor totals = scatter_add(zeros({7}), positions, arange(3000));
  CHECK(scatter_add(zeros({7, 32}), positions, rows) == broadcast_to(expand_dims(totals, 1), {7, 32}));
  CHECK_THROWS_WITH(gather(totals, positions + 1.0), ContainsSubstring("index 7"));
  CHECK_THROWS_WITH(gather(totals, positions / positions), ContainsSubstring("index NaN"));
}

TEST_CASE("any and all agree with counting, along any axes") {
  std::mt19937_64 random(1);
  const Tensor flags = greater(random_tensor(random, {3, 4, 37}), GENERATE(-0.99, 0.0, 0.99));
  const Axes axes = GENERATE(Axes{0}, Axes{1}, Axes{2}, Axes{0, 2}, Axes{0, 1, 2}, Axes{});
  const Keep keep = GENERATE(Keep::no, Keep::yes);
  CHECK(any(flags, axes, keep) == greater(sum(flags, axes, keep), 0.0));
  CHECK(all(flags, axes, keep) == prod(flags, axes, keep));
  CHECK(all(zeros({2, 0}), {1}) == ones({2}));
}

TEST_CASE("faults name the operation and the values") {
  CHECK_THROWS_WITH(zeros({2}) + zeros({3}), "+: shapes [2] and [3] do not broadcast");
  CHECK_THROWS_WITH(sum(zeros({2}), {1}), "sum: axis 1 is out of range for shape [2]");
  CHECK_THROWS_WITH(zeros({1 << 30, 1}) * zeros({1 << 30}), ContainsSubstring("[1073741824, 1073741824] is too large"));
  CHECK_THROWS_WITH(zeros({2}).data<float>(), "a tensor of f64 was read as f32");
  CHECK_THROWS_WITH(Tensor({2}, {1.0}), ContainsSubstring("1 elements do not fill shape [2]"));
}

TEST_CASE("a failed store leaves the tensor as it was") {
  Tensor x = arange(3);
  CHECK_THROWS_WITH(store_subscript(x, std::array{Subscript(Tensor({2}, {0, 7}))}, 5.0), ContainsSubstring("index 7"));
  CHECK(x == arange(3));
}

TEST_CASE("the trap stops at the operation that makes a NaN") {
  const Tensor x({2}, {-INFINITY, 1});
  set_trap_nan(true);
  CHECK(logsumexp(x).item() == 1);
  CHECK(std::isnan((Tensor(NAN) + 1.0).item()));
  CHECK_THROWS_WITH(x * 0.0, ContainsSubstring("made a NaN"));
  CHECK_THROWS_WITH(grad([](const Tensor& t) { return log(t); })(-1.0), ContainsSubstring("made a NaN"));
  set_trap_nan(false);
}

}  // namespace
}  // namespace twill::test
