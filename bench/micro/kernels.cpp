// Every family of kernels, named `kernel/dtype/isa/sizes`, with its bytes or FLOPs a second.
#include <benchmark/benchmark.h>

#include <array>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "twill/kernels/elementwise_loops.hpp"
#include "twill/kernels/factor.hpp"
#include "twill/kernels/orthogonal.hpp"
#include "twill/kernels/product.hpp"
#include "twill/kernels/quantized_loops.hpp"
#include "twill/kernels/reduce_loops.hpp"
#include "twill/kernels/scan.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/kernels/sort.hpp"
#include "twill/kernels/window.hpp"
#include "twill/support/error.hpp"
#include "twill/tensor/dtype.hpp"

namespace {

using namespace twill;
using namespace twill::kernels;

/// What one call does.
struct Work {
  const char* unit;
  Index amount;
};

/// Adds the benchmarks of one element type on one instruction set.
template <class T>
class Suite {
 public:
  explicit Suite(Isa isa) : isa_(isa) {}

  void add_all() const {
    add_elementwise();
    add_reductions();
    add_products();
    add_orderings();
    add_windows();
    add_factorisations();
  }

 private:
  /// A call gets two inputs, drawn from (0, 1), and room for its results. Each has `elements` of them.
  using Call = std::function<void(const T* a, const T* b, T* out)>;

  static Work flops(Index count) { return {"FLOP", count}; }
  static Work moved(Index elements) { return {"bytes", elements * Index{sizeof(T)}}; }
  static std::string label(Index a, Index b, Index c) { return join_text(a, "x", b, "x", c); }

  void add(std::string_view kernel, const std::string& sizes, Index elements, Work work, const Call& call) const {
    const std::string title = join_text(kernel, "/f", 8 * sizeof(T), "/", name(isa_), "/", sizes);
    benchmark::RegisterBenchmark(title.c_str(), [=, isa = isa_](benchmark::State& state) {
      use_isa(isa);
      std::minstd_rand engine;
      const Scratch<T> a(elements), b(elements), out(elements);
      for (T* input : {a.data(), b.data()})
        std::generate_n(input, elements, [&] { return static_cast<T>(engine()) / T{0x1p31}; });
      for ([[maybe_unused]] auto turn : state) call(a.data(), b.data(), out.data());
      state.counters[work.unit] = {static_cast<double>(work.amount), benchmark::Counter::kIsIterationInvariantRate};
    })->UseRealTime();
  }

  void add_elementwise() const {
    constexpr auto names = ops::tabulate([](auto op) { return op.name; });
    for (const Index size : {16, 1024}) {
      for (std::size_t id = 0; id < ops::count; ++id) {
        add(names[id], join_text(size), size, moved(size),
            [=](const T* a, const T* b, T* out) { table<ElementwiseLoops<T>>().value[id](out, size, a, b, b, 0); });
      }
    }
    for (const DType dtype : {DType::i8, DType::f16, DType::bf16}) {
      add("convert", std::string(dtype_name(dtype)), 1024, moved(1024), [=](const T* a, const T*, T* out) {
        table<ReduceLoops<T>>().store[static_cast<std::size_t>(dtype)](out, a, 1024);
      });
    }
    add("dequantize", "1024", 1024, moved(1024), [](const T* a, const T*, T* out) {
      constexpr double scale = 0.5;
      table<QuantizedLoops<T>>().scale(reinterpret_cast<const std::int8_t*>(a), &scale, 1024, out, 1024);
    });
  }

  void add_reductions() const {
    constexpr std::array kinds{"sum", "prod", "max", "min"};
    for (const Runs runs : {Runs{1, 2048}, {64, 32}, {1, 64, 32}, {1, 500000}}) {
      const std::string sizes = label(runs.outer, runs.length, runs.inner);
      for (const std::size_t kind : {0U, 2U}) {
        add(kinds[kind], sizes, runs.elements(), moved(runs.elements()),
            [=](const T* a, const T*, T* out) { table<ReduceLoops<T>>().reduce[kind](out, a, runs, false); });
        add(join_text("cum", kinds[kind]), sizes, runs.elements(), moved(runs.elements()),
            [=](const T* a, const T*, T* out) { scan(static_cast<Scan>(kind), a, out, runs); });
      }
    }
  }

  void add_products() const {
    constexpr std::array<std::array<Index, 3>, 16> shapes = {{{3, 3, 3},
                                                              {8, 8, 8},
                                                              {32, 4, 16},
                                                              {32, 16, 1},
                                                              {48, 48, 48},
                                                              {32, 96, 96},
                                                              {64, 256, 512},
                                                              {256, 64, 512},
                                                              {250, 250, 250},
                                                              {1024, 1024, 1024},
                                                              {1500, 1500, 1},
                                                              {1, 1500, 1500},
                                                              {8, 1024, 1024},
                                                              {100000, 7, 3},
                                                              {7, 100000, 3},
                                                              {1, 1000000, 1}}};
    for (const auto& shape : shapes) {
      for (const int layout : {0, 1, 2}) {
        const Index m = shape[0], k = shape[1], n = shape[2];
        const std::string sizes = label(m, k, n) + std::array{"/ab", "/aTb", "/abT"}[layout];
        add("product", sizes, std::max({m * k, k * n, m * n}), flops(2 * m * k * n), [=](const T* a, const T* b, T* c) {
          multiply<T>({a, m, k, layout == 1 ? 1 : k, layout == 1 ? m : 1},
                      {b, k, n, layout == 2 ? 1 : n, layout == 2 ? k : 1}, {c, m, n});
        });
      }
    }
  }

  void add_orderings() const {
    for (const Runs runs : {Runs{1000, 10}, {100, 1000}, {1, 500000}}) {
      const auto add_one = [&](std::string_view kernel, const Call& call) {
        add(kernel, label(runs.outer, runs.length, 1), runs.elements(), moved(runs.elements()), call);
      };
      const auto positions = [](T* out) { return reinterpret_cast<std::int32_t*>(out); };
      add_one("sort", [=](const T* a, const T*, T* out) { sort(a, out, runs, Direction::ascending); });
      add_one("argsort", [=](const T* a, const T*, T* out) {
        argsort(a, positions(out), runs, runs.length, Direction::ascending);
      });
      add_one("top5",
              [=](const T* a, const T*, T* out) { argsort(a, positions(out), runs, 5, Direction::descending); });
      add_one("median", [=](const T* a, const T*, T* out) { argmedian(a, positions(out), runs); });
    }
    for (const Index side : {16, 250, 1024}) {
      add("transpose", join_text(side), side * side, moved(side * side), [=](const T* a, const T*, T* out) {
        copy_matrix<T>({a, side, side, 1, side}, {out, side, side});
      });
    }
  }

  void add_windows() const {
    for (const auto [images, side, channels, filters] :
         {std::array<Index, 4>{1, 64, 3, 16}, {32, 32, 3, 16}, {32, 16, 16, 32}, {8, 14, 128, 128}}) {
      const Convolution shape{{{side, 3, 1, 1}, {side, 3, 1, 1}}, images, channels, filters};
      const Windows pooling{{side, 2, 2}, {side, 2, 2}};
      const std::string sizes = label(images, side, channels) + join_text("/", filters);
      const Index planes = images * filters;
      const Index elements = std::max(planes * shape.plane(), filters * channels * shape.taps());
      const Work work = flops(2 * planes * shape.plane() * channels * shape.taps());
      add("convolve", sizes, elements, work, std::bind_front(convolve<T>, shape));
      add("convolve_to_images", sizes, elements, work, std::bind_front(convolve_to_images<T>, shape));
      add("convolve_to_filters", sizes, elements, work, std::bind_front(convolve_to_filters<T>, shape));
      add("pool_select", sizes, elements, moved(planes * shape.plane()),
          std::bind_front(pool_select<T>, pooling, planes));
      add("pool_spread", sizes, elements, moved(planes * shape.plane()),
          std::bind_front(pool_spread<T>, pooling, planes));
    }
  }

  void add_factorisations() const {
    for (const Index n : {8, 100, 1000}) {
      add("lu", join_text(n), n * n, flops(2 * n * n * n / 3), [=](const T* a, const T*, T* out) {
        std::copy_n(a, n * n, out);
        factor_lu<T>({out, n, n}, Scratch<Index>(n).data());
      });
      add("cholesky", join_text(n), 2 * n * n, flops(n * n * n / 3), [=](const T* a, const T*, T* out) {
        T* dominant = std::copy_n(a, n * n, out + n * n) - n * n;
        for (Index at = 0; at < n; ++at) dominant[at * (n + 1)] += static_cast<T>(n);
        factor_cholesky<T>({dominant, n, n}, {out, n, n});
      });
    }
    if constexpr (std::is_same_v<T, double>) {
      for (const Index n : {8, 100, 500}) {
        add("qr", join_text(n), 2 * n * n, flops(8 * n * n * n / 3), [=](const T* a, const T*, T* out) {
          factor_qr({a, n, n}, {out, n, n}, {out + n * n, n, n});
        });
        // A matrix whose two strides are both 1 is symmetric.
        add("eigh", join_text(n), 2 * n * n, flops(9 * n * n * n), [=](const T* a, const T*, T* out) {
          factor_symmetric({a, n, n, 1, 1}, out + n * n, {out, n, n});
        });
        add("svd", join_text(n), 3 * n * n, flops(21 * n * n * n), [=](const T* a, const T*, T* out) {
          factor_singular({a, n, n}, {out, n, n}, out + 2 * n * n, {out + n * n, n, n});
        });
      }
    }
  }

  Isa isa_;
};

}  // namespace

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  if (benchmark::ReportUnrecognizedArguments(count, arguments)) return 1;
  for (const Isa isa : usable_isas()) {
    Suite<double>(isa).add_all();
    Suite<float>(isa).add_all();
  }
  benchmark::RunSpecifiedBenchmarks();
}
