// Each kernel against its plain scalar form, on every instruction set, at sizes that leave ragged edges.
#include <array>
#include <numeric>

#include "kernel_support.hpp"
#include "twill/kernels/copy.hpp"
#include "twill/kernels/product.hpp"
#include "twill/kernels/scan.hpp"
#include "twill/kernels/sort.hpp"
#include "twill/kernels/window.hpp"

using namespace twill::kernels;
using namespace twill::testing;

namespace {

enum class Storage { by_rows, by_columns, spaced };

template <class T>
Matrix<T> stored(T* data, Index rows, Index columns, Storage storage) {
  if (storage == Storage::by_rows) return {data, rows, columns};
  if (storage == Storage::by_columns) return {data, rows, columns, 1, rows};
  return {data + 2 * std::max<Index>(rows - 1, 0) * columns, rows, columns, -2 * columns, 2};
}

template <class T>
void multiply_plainly(Matrix<const T> a, Matrix<const T> b, Matrix<T> c, Update update) {
  for (Index i = 0; i < c.rows; ++i) {
    for (Index j = 0; j < c.columns; ++j) {
      const T* left = a.columns == 0 ? nullptr : &a(i, 0);
      const T* right = a.columns == 0 ? nullptr : &b(0, j);
      T sum = 0;
      for (Index k = 0; k < a.columns; ++k) sum += left[k * a.column_stride] * right[k * b.row_stride];
      c(i, j) = update == Update::assign ? sum : update == Update::add ? c(i, j) + sum : c(i, j) - sum;
    }
  }
}

/// `variant` picks the storage of the three matrices and the update.
template <class T>
void check_product(Index rows, Index depth, Index columns, unsigned variant) {
  CAPTURE(rows, depth, columns, variant);
  const auto left = static_cast<Storage>(variant % 3);
  const auto right = static_cast<Storage>(variant / 3 % 3);
  const auto result = static_cast<Storage>(variant / 9 % 2);
  const auto update = static_cast<Update>(variant / 18 % 3);
  const auto a = whole_numbers<T>(rows * depth * (left == Storage::spaced ? 2 : 1), 1);
  const auto b = whole_numbers<T>(depth * columns * (right == Storage::spaced ? 2 : 1), 2);
  const auto run = [&](auto product) {
    auto c = update == Update::assign ? std::vector<T>(rows * columns, nan_of<T>) : whole_numbers<T>(rows * columns, 3);
    product(stored(a.data(), rows, depth, left), stored(b.data(), depth, columns, right),
            stored(c.data(), rows, columns, result), update);
    return c;
  };
  REQUIRE((run(multiply<T>) == run(multiply_plainly<T>)));
}

constexpr std::array<std::array<Index, 3>, 12> large_products = {{{131, 70, 67},
                                                                  {7, 600, 301},
                                                                  {1, 300, 2100},
                                                                  {300, 301, 1},
                                                                  {1, 70001, 1},
                                                                  {5, 20001, 7},
                                                                  {1003, 3, 130},
                                                                  {70, 530, 90},
                                                                  {3, 700, 200},
                                                                  {500, 200, 2},
                                                                  {9, 2000, 1},
                                                                  {25, 9, 2300}}};

template <class T>
bool comes_before(T a, T b) {
  return a < b || (std::isnan(b) && !std::isnan(a));
}

/// The stable order of one run.
template <class T>
std::vector<Index> stable_order(const std::vector<T>& values, Runs runs, Index run, Direction direction) {
  const T* first = values.data() + runs.start(run);
  std::vector<Index> order(runs.length);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.data(), order.data() + runs.length, [&](Index i, Index j) {
    if (direction == Direction::descending) std::swap(i, j);
    return comes_before(first[i * runs.inner], first[j * runs.inner]);
  });
  return order;
}

template <class T>
void check_sorts(const std::vector<T>& values, Runs runs, Direction direction, Index count) {
  CAPTURE(runs.outer, runs.length, runs.inner, direction, count);
  const Runs top{runs.outer, std::min(count, runs.length), runs.inner};
  const Runs pairs{runs.outer, 2, runs.inner};
  std::vector<T> sorted(values.size());
  std::vector<std::int32_t> all(values.size()), leaders(top.elements()), middles(pairs.elements());
  for (Index run = 0; run < runs.count(); ++run) {
    const std::vector<Index> order = stable_order(values, runs, run, direction);
    const auto value = [&](Index position) { return values[runs.start(run) + position * runs.inner]; };
    for (Index rank = 0; rank < runs.length; ++rank) {
      sorted[runs.start(run) + rank * runs.inner] = value(order[rank]);
      all[runs.start(run) + rank * runs.inner] = static_cast<std::int32_t>(order[rank]);
      if (rank < top.length) leaders[top.start(run) + rank * runs.inner] = static_cast<std::int32_t>(order[rank]);
    }
    const auto nan = std::ranges::find_if(order, [&](Index position) { return std::isnan(value(position)); });
    for (const Index side : {0, 1}) {
      middles[pairs.start(run) + side * runs.inner] =
          static_cast<std::int32_t>(nan != order.end() ? *nan : order[(runs.length - 1 + side) / 2]);
    }
  }
  const auto gives = [&](auto expected, const auto& kernel) {
    decltype(expected) found(expected.size());
    kernel(found.data());
    return same_bits(found, expected);
  };
  REQUIRE(gives(sorted, [&](T* out) { sort(values.data(), out, runs, direction); }));
  REQUIRE(gives(all, [&](std::int32_t* out) { argsort(values.data(), out, runs, runs.length, direction); }));
  REQUIRE(gives(leaders, [&](std::int32_t* out) { argsort(values.data(), out, runs, top.length, direction); }));
  if (direction == Direction::ascending)
    REQUIRE(gives(middles, [&](std::int32_t* out) { argmedian(values.data(), out, runs); }));
}

template <class T>
void check_scan(Scan kind, const std::vector<T>& values, Runs runs) {
  CAPTURE(kind, runs.outer, runs.length, runs.inner);
  std::vector<T> expected = values;
  std::vector<std::int32_t> positions(values.size());
  for (Index run = 0; run < runs.count(); ++run) {
    for (Index step = 1, at = runs.start(run) + runs.inner; step < runs.length; ++step, at += runs.inner) {
      const T before = expected[at - runs.inner];
      const T next = values[at];
      const bool wins =
          !std::isnan(before) && (std::isnan(next) || (kind == Scan::max ? next > before : next < before));
      expected[at] = kind == Scan::sum ? before + next : kind == Scan::product ? before * next : wins ? next : before;
      positions[at] = wins ? static_cast<std::int32_t>(step) : positions[at - runs.inner];
    }
  }
  std::vector<T> found(values.size());
  scan(kind, values.data(), found.data(), runs);
  REQUIRE(same_bits(found, expected));
  if (kind != Scan::max && kind != Scan::min) return;
  std::vector<std::int32_t> found_positions(values.size());
  argscan(kind, values.data(), found_positions.data(), runs);
  REQUIRE(same_bits(found_positions, positions));
}

/// Calls `visit(position, tap, element)` for each tap of each window that is inside the plane, in row-major order.
template <class Visit>
void for_each_tap(const Windows& shape, const Visit& visit) {
  const auto& [down, across] = shape;
  for (Index position = 0; position < shape.positions(); ++position) {
    for (Index tap = 0; tap < shape.taps(); ++tap) {
      const Index row = down.start(position / across.steps()) + tap / across.window;
      const Index column = across.start(position % across.steps()) + tap % across.window;
      if (row >= 0 && row < down.length && column >= 0 && column < across.length)
        visit(position, tap, row * across.length + column);
    }
  }
}

const std::vector<Convolution> convolutions = {
    {{{1, 1}, {1, 1}}, 1, 1, 1},
    {{{5, 5}, {7, 7}}, 3, 2, 3},
    {{{20, 3}, {23, 3}}, 2, 3, 17},
    {{{9, 3, 1, 1}, {40, 3, 1, 1}}, 2, 5, 4},
    {{{12, 2, 2}, {71, 2, 2}}, 1, 2, 9},
    {{{11, 3, 2, 1}, {45, 3, 2, 2}}, 3, 1, 2},
    {{{10, 2, 3, 1}, {13, 4, 5, 3}}, 2, 2, 1},
    {{{6, 3}, {6, 3}}, 5, 31, 35},
    {{{2, 4, 1, 2}, {1, 3, 1, 1}}, 1, 2, 2},
    {{{9, 3, 2, 1}, {139, 5, 1, 2}}, 2, 3, 2},
    {{{40, 2}, {130, 3}}, 1, 1, 1},
};

}  // namespace

TEMPLATE_TEST_CASE("products match the triple loop in every layout", "[product]", float, double) {
  ON_EVERY_ISA();
  unsigned variant = 0;
  for (const Index rows : {0, 1, 2, 3, 4, 5, 6, 13, 19}) {
    for (const Index depth : {0, 1, 3, 8, 21, 33}) {
      for (const Index columns : {1, 2, 3, 4, 8, 11, 16, 37, 67}) {
        for (int repeat = 0; repeat < 5; ++repeat) check_product<TestType>(rows, depth, columns, variant += 7);
      }
    }
  }
  for (const auto [rows, depth, columns] : large_products) {
    for (const unsigned layout : {0, 1, 3, 13, 8})
      check_product<TestType>(rows, depth, columns, layout + 18 * variant++);
  }
}

TEMPLATE_TEST_CASE("products give the same bits on any number of threads", "[product]", float, double) {
  ON_EVERY_ISA();
  for (const auto& sizes : large_products) {
    const Index rows = sizes[0], depth = sizes[1], columns = sizes[2];
    const auto a = uniform<TestType>(rows * depth, 1);
    const auto b = uniform<TestType>(depth * columns, 2);
    for (const int layout : {0, 1, 2, 3}) {
      on_any_threads([&] {
        std::vector<TestType> c(rows * columns);
        multiply<TestType>(stored(a.data(), rows, depth, Storage(layout % 2)),
                           stored(b.data(), depth, columns, Storage(layout / 2)), {c.data(), rows, columns});
        return c;
      });
    }
  }
}

TEMPLATE_TEST_CASE("sorting and selection follow the stable order", "[sort]", float, double) {
  ON_EVERY_ISA();
  twill::set_thread_count(3);
  for (const Direction direction : {Direction::ascending, Direction::descending}) {
    for (const Runs runs : {Runs{3, 1},
                            {4, 2},
                            {9, 4},
                            {9, 6, 2},
                            {3, 7, 5},
                            {2, 17},
                            {2, 33},
                            {1, 64, 2},
                            {2, 65},
                            {2, 129},
                            {2, 300},
                            {1, 2500},
                            {1, 33001}}) {
      check_sorts(uniform<TestType>(runs.elements(), 1), runs, direction, 1 + runs.length / 3);
      for (const bool with_nan : {false, true})
        check_sorts(awkward<TestType>(runs.elements(), 2, with_nan), runs, direction,
                    with_nan ? 7 : runs.length / 2 + 1);
    }
  }
}

TEMPLATE_TEST_CASE("sorting copes with patterns", "[sort]", float, double) {
  ON_EVERY_ISA();
  constexpr Index length = 3000;
  const auto check = [&](const auto& pattern) {
    std::vector<TestType> values(length);
    for (Index at = 0; at < length; ++at) values[at] = static_cast<TestType>(pattern(at));
    check_sorts(values, {1, length}, Direction::ascending, 20);
  };
  check([](Index at) { return -at; });
  check([](Index at) { return std::min(at, length - at); });
  check([](Index at) { return at % 31; });
  check([](Index) { return nan_of<double>; });
  check([](Index at) { return 1 + 0x1p-52 * static_cast<double>(at * 7919 % 1000); });
}

TEMPLATE_TEST_CASE("scans match a running loop", "[scan]", float, double) {
  ON_EVERY_ISA();
  for (const Runs runs : {Runs{2, 0}, {3, 1}, {2, 31}, {2, 131}, {2, 9, 3}, {3, 5, 37}, {1, 40, 601}, {1, 70003}}) {
    std::vector<TestType> rising = whole_numbers<TestType>(runs.elements(), 1);
    check_scan(Scan::sum, rising, runs);
    check_scan(Scan::product, uniform<TestType>(runs.elements(), 1), runs);
    std::partial_sum(rising.begin(), rising.end(), rising.begin());
    std::vector<TestType> zeros = uniform<TestType>(runs.elements(), 3);
    for (TestType& value : zeros) value *= 0;
    for (const Scan kind : {Scan::max, Scan::min}) {
      for (const auto& values : {rising, zeros, awkward<TestType>(runs.elements(), 2, true)})
        check_scan(kind, values, runs);
    }
  }
  const auto values = uniform<TestType>(100001, 4);
  on_any_threads([&] {
    auto sums = values;
    scan(Scan::sum, sums.data(), sums.data(), {1, std::ssize(sums)});
    return sums;
  });
}

TEMPLATE_TEST_CASE("strided copies move every element", "[copy]", std::uint8_t, std::uint16_t, float, double) {
  ON_EVERY_ISA();
  for (const std::array<Index, 3> lengths :
       {std::array<Index, 3>{1, 1, 1}, {2, 3, 5}, {1, 67, 131}, {9, 35, 18}, {5, 70, 1}, {3, 1, 40000}}) {
    std::vector<TestType> from(lengths[0] * lengths[1] * lengths[2]);
    std::iota(from.begin(), from.end(), TestType{0});
    std::array<std::size_t, 3> axes{0, 1, 2};
    do {
      const std::array<Index, 3> source{lengths[1] * lengths[2], -lengths[2], 1};
      const TestType* corner = from.data() + (lengths[1] - 1) * lengths[2];
      const std::array shape{lengths[axes[0]], lengths[axes[1]], lengths[axes[2]]};
      const std::array strides{source[axes[0]], source[axes[1]], source[axes[2]]};
      std::vector<TestType> expected, found(from.size());
      for (Index at = 0; at < std::ssize(from); ++at) {
        expected.push_back(corner[at / shape[2] / shape[1] * strides[0] + at / shape[2] % shape[1] * strides[1] +
                                  at % shape[2] * strides[2]]);
      }
      copy_strided(sizeof(TestType), shape, corner, strides, found.data(),
                   std::array{shape[1] * shape[2], shape[2], Index{1}});
      REQUIRE(same_bits(found, expected));
    } while (std::next_permutation(axes.begin(), axes.end()));
  }
}

TEMPLATE_TEST_CASE("convolutions and their adjoints match the sum over taps", "[window]", float, double) {
  ON_EVERY_ISA();
  using T = TestType;
  for (const Convolution& shape : convolutions) {
    CAPTURE(shape.down.length, shape.across.length);
    const auto x = whole_numbers<T>(shape.images * shape.channels * shape.plane(), 1);
    const auto w = whole_numbers<T>(shape.filters * shape.channels * shape.taps(), 2);
    const auto y = whole_numbers<T>(shape.images * shape.filters * shape.positions(), 3);
    std::vector<T> for_x(x.size()), for_w(w.size()), for_y(y.size());
    for_each_tap(shape, [&](Index position, Index tap, Index element) {
      for (Index plane = 0; plane < shape.images * shape.channels; ++plane) {
        for (Index filter = 0; filter < shape.filters; ++filter) {
          const Index i = plane * shape.plane() + element;
          const Index j = (filter * shape.channels + plane % shape.channels) * shape.taps() + tap;
          const Index k = (plane / shape.channels * shape.filters + filter) * shape.positions() + position;
          for_x[i] += w[j] * y[k], for_w[j] += x[i] * y[k], for_y[k] += x[i] * w[j];
        }
      }
    });
    const auto run = [&](auto kernel, const std::vector<T>& a, const std::vector<T>& b, std::size_t size) {
      return on_any_threads([&] {
        std::vector<T> result(size, nan_of<T>);
        kernel(shape, a.data(), b.data(), result.data());
        return result;
      });
    };
    REQUIRE((run(convolve<T>, x, w, y.size()) == for_y));
    REQUIRE((run(convolve_to_images<T>, w, y, x.size()) == for_x));
    REQUIRE((run(convolve_to_filters<T>, x, y, w.size()) == for_w));
    run(convolve_to_filters<T>, uniform<T>(std::ssize(x), 4), uniform<T>(std::ssize(y), 5), w.size());
  }
}

TEMPLATE_TEST_CASE("pooling picks the first NaN, or the first of the greatest", "[window]", float, double) {
  ON_EVERY_ISA();
  using T = TestType;
  for (const Windows& shape : convolutions) {
    CAPTURE(shape.down.length, shape.across.length);
    const auto x = awkward<T>(shape.plane(), 1, true);
    std::vector<T> chosen(shape.positions(), -1);
    for_each_tap(shape, [&](Index position, Index, Index element) {
      if (chosen[position] < 0 || comes_before(x[static_cast<Index>(chosen[position])], x[element]))
        chosen[position] = static_cast<T>(element);
    });
    std::vector<T> places(x.size()), pooled(chosen.size());
    std::iota(places.begin(), places.end(), T{0});
    pool_select(shape, 1, x.data(), places.data(), pooled.data());
    REQUIRE(pooled == chosen);

    std::vector<T> totals(x.size()), spread(x.size(), nan_of<T>);
    for (const T place : chosen) totals[static_cast<Index>(place)] += place;
    pool_spread(shape, 1, x.data(), chosen.data(), spread.data());
    REQUIRE(spread == totals);
  }
}
