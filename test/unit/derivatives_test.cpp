// The forward, reverse and batching rules of the engine's operations, and the transforms built on them.
#include <map>
#include <string>

#include "derivative_checks.hpp"
#include "twill/support/memory.hpp"

namespace twill::test {
namespace {

/// Numbers, eager tensors, tensors that the tape drops, and fused ones each take a way of their own.
const std::array<Shape, 4> sizes = {Shape{}, Shape{2, 3}, Shape{9, 11}, Shape{67, 63}};

TEST_CASE("each elementwise operation has its rules, for each operand") {
  const Shape& shape = sizes[GENERATE(0, 1, 2, 3)];
  const auto entries = ops::tabulate([]<class Op>(Op) { return std::tuple(ops::id<Op>, Op::name, Op::arity); });
  for (const auto& [entry, name, operands] : entries) {
    const ops::Id id = entry;
    const int arity = operands;
    for (int varied = id == ops::id<ops::Polygamma> ? 1 : 0; varied < arity; ++varied) {
      CAPTURE(name, shape, varied);
      std::mt19937_64 random(3);
      const Shape row = shape.part(shape.size() / 2);
      const std::array fixed{floor(random_tensor(random, row, 0, 2)), random_tensor(random, row, 0.3, 0.5),
                             random_tensor(random, shape, 0.6, 0.8)};
      const auto f = [&](const Tensor& x) {
        std::array in = fixed;
        in[varied] = x;
        return arity == 1   ? elementwise(id, in[0])
               : arity == 2 ? elementwise(id, in[0], in[1])
                            : elementwise(id, in[0], in[1], in[2]);
      };
      check_rules(f, random_tensor(random, shape, 0.2, 0.8));
    }
  }
}

Tensor stored(Tensor tensor, std::initializer_list<Subscript> subscripts, const Tensor& value) {
  store_subscript(tensor, subscripts, value);
  return tensor;
}

Tensor selected(const Tensor& tensor, std::initializer_list<Subscript> subscripts) {
  return subscript(tensor, subscripts);
}

/// Functions of a tensor of shape [4, 5, 6].
std::map<std::string, Function> structural_operations() {
  using X = const Tensor&;
  const Tensor rows({3}, {2, 0, 2}), mask = Tensor({5}, {1, 0, 0, 1, 1}).to(DType::boolean);
  return {
      {"sum", [](X x) { return sum(x); }},
      {"sum of separate axes",
       [](X x) {
         return sum(x, {2, 0}, Keep::yes);
       }},
      {"mean", [](X x) { return mean(x, {1}); }},
      {"prod", [](X x) { return prod(x, {1}); }},
      {"prod of two axes",
       [](X x) {
         return prod(x + 0.5, {0, 1});
       }},
      {"max", [](X x) { return max(x); }},
      {"min",
       [](X x) {
         return min(x, {0, 2});
       }},
      {"median", [](X x) { return median(x, {1}) * median(x); }},
      {"softmax", [](X x) { return softmax(x, 1); }},
      {"logsumexp",
       [](X x) {
         return logsumexp(x, {0, 2});
       }},
      {"reshape",
       [](X x) {
         return reshape(x, {-1, 8});
       }},
      {"broadcast",
       [](X x) {
         return broadcast_to(expand_dims(x, 1), {2, 4, 3, 5, 6});
       }},
      {"transpose",
       [](X x) {
         return transpose(x, {1, 2, 0});
       }},
      {"concat",
       [](X x) {
         return concat(std::array{x, ones({4, 1, 6}), x * x}, 1);
       }},
      {"stack",
       [](X x) {
         return stack(std::array{ones(x.shape()), x}, 2);
       }},
      {"split",
       [](X x) {
         return split(x, {1, 5}, 2)[1] * split_evenly(x, 6, 2)[3];
       }},
      {"flip, roll and diff", [](X x) { return diff(roll(flip(x, 1), 2, 0)); }},
      {"pad",
       [](X x) {
         return pad(x, {1, 0, 2}, {0, 3, 1}, max(x));
       }},
      {"diag and triangles", [](X x) { return diag(diag(pick(tril(x, 1) + triu(x), 0, 1), 1), -2); }},
      {"linspace", [](X x) { return linspace(min(x), max(x), 7); }},
      {"gather", [=](X x) { return gather(x, rows); }},
      {"gather at computed positions", [](X x) { return gather(x, argmax(pick(x, 1, 0), 0)); }},
      {"take_along", [](X x) { return take_along(x, argmin(x, 1, Keep::yes), 1); }},
      {"scatter_add", [=](X x) { return scatter_add(x * x, rows, narrow(x, 0, 1, 3)); }},
      {"scatter with repeats", [=](X x) { return scatter(x * x, rows, narrow(x, 0, 1, 3)); }},
      {"slices",
       [](X x) {
         return selected(x, {Slice{.step = -2}, Ellipsis{}, Slice{1, 5, 3}});
       }},
      {"separate lookups",
       [=](X x) {
         return selected(x, {rows, Slice{}, rows - 3.0});
       }},
      {"a mask",
       [=](X x) {
         return selected(x, {Slice{}, mask});
       }},
      {"a store",
       [](X x) {
         return stored(x * x, {Slice{1}, Index{2}}, sum(x, {0, 1}));
       }},
      {"a store into a constant",
       [=](X x) {
         return stored(zeros({4, 5, 6}), {Index{1}, mask}, narrow(pick(x, 0, 0), 0, 1, 3));
       }},
      {"a checkpoint",
       [](X x) {
         const Tensor outside = sin(x);
         const Checkpoint checkpoint;
         return softmax(stored(tanh(outside * x), {Index{0}}, sum(x)) * exp(x), 0);
       }},
      {"a custom rule",
       [](X x) {
         const auto f = [](Inputs in) { return Tensors{exp(in[0]), sum(in[0] * in[1])}; };
         const auto backward = [](Inputs in, Inputs y, Inputs g) {
           return Tensors{g[0] * y[0] + g[1] * in[1], g[1] * in[0]};
         };
         const Tensors results = call_with_backward(f, std::array{x, x * x}, backward);
         return results[0] * results[1] * 0.1;
       }},
  };
}

TEST_CASE("each structural operation has its rules") {
  std::mt19937_64 random(4);
  const Tensor x = random_tensor(random, {4, 5, 6});
  for (const auto& operation : structural_operations()) {
    CAPTURE(operation.first);
    check_rules(operation.second, x);
  }
}

TEST_CASE("a jacobian is the same by rows as by columns") {
  std::mt19937_64 random(5);
  const Tensor x = random_tensor(random, {4, 5, 6}), v = random_tensor(random, x.shape());
  for (const auto& operation : structural_operations()) {
    CAPTURE(operation.first);
    const Tensor expected = reshape(jvp(operation.second)(x, v).second, {-1});
    const Tensor rows = jacobian(operation.second)(x);
    const Tensor column = jacobian([&](const Tensor& step) { return operation.second(x + step * v); })(0.0);
    CHECK(distance(sum(rows * reshape(v, {-1}), {1}), expected) < 1e-12);
    CHECK(distance(reshape(column, {-1}), expected) < 1e-12);
  }
}

TEST_CASE("an inner transform takes an outer one's values for constants") {
  const auto outer = [](const Tensor& x) { return x * grad([&](const Tensor& y) { return x + y; })(1.0); };
  CHECK(grad(outer)(1.0).item() == 1);
}

TEST_CASE("what is not chosen gets nothing of an infinite cotangent") {
  CHECK(grad([](const Tensor& x) { return sqrt(relu(x)); })(-1.0).item() == 0);
  CHECK(grad([](const Tensor& x) { return sum(sqrt(maximum(x, 0.0))); })(Tensor({2}, {-1, 4})) ==
        Tensor({2}, {0, 0.25}));
}

TEST_CASE("a failed transform leaves the next unaffected, and its values as constants") {
  Tensor escaped;
  const auto failing = [&](const Tensor& x) { return reshape(escaped = x * x, {2}); };
  CHECK_THROWS_WITH(grad(failing)(3.0), ContainsSubstring("reshape"));
  CHECK_FALSE(escaped.is_tracked());
  CHECK(grad([&](const Tensor& x) { return x * escaped; })(1.0).item() == 9);
}

TEST_CASE("a mapped value cannot be read") {
  const auto reads = [](const Tensor& x) { return Tensor(x.item()); };
  CHECK_THROWS_WITH(vmap(reads)(arange(3)), ContainsSubstring("vmap"));
}

TEST_CASE("element reads and stores under grad cost the same at any length") {
  const auto bytes_for = [](Index length) {
    const auto running_squares = [&](const Tensor& x) {
      Tensor out = zeros({length});
      for (Index at = 1; at < length; ++at) {
        store_subscript(out, std::array{Subscript(at)}, pick(out, 0, at - 1) + square(pick(x, 0, at)));
      }
      return sum(out);
    };
    const std::int64_t before = memory::pool.bytes_allocated;
    CHECK(grad(running_squares)(ones({length})).at(1) == 2.0 * (length - 1));
    return memory::pool.bytes_allocated - before;
  };
  CHECK(bytes_for(8000) < 12 * bytes_for(1000));
}

TEST_CASE("a checkpoint keeps little of what it computes") {
  const auto held_at_end = [](bool is_checkpointed) {
    std::int64_t held = -memory::pool.live_bytes();
    const auto deep = [&](Tensor x) {
      std::optional<Checkpoint> checkpoint;
      if (is_checkpointed) checkpoint.emplace();
      for (int layer = 0; layer < 50; ++layer) x = tanh(x);
      checkpoint.reset();
      held += memory::pool.live_bytes();
      return sum(x);
    };
    grad(deep)(arange(4000));
    return held;
  };
  CHECK(held_at_end(true) * 10 < held_at_end(false));
}

}  // namespace
}  // namespace twill::test
