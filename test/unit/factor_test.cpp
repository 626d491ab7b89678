// Factorisations, multiplied back together, on every instruction set and on both sides of each block size.
#include "twill/kernels/factor.hpp"

#include "kernel_support.hpp"
#include "twill/kernels/orthogonal.hpp"
#include "twill/kernels/product.hpp"

using namespace twill::kernels;
using namespace twill::testing;

namespace {

template <class T>
struct Dense {
  Index rows;
  Index columns;
  std::vector<T> elements = std::vector<T>(rows * columns);

  Matrix<T> view() { return {elements.data(), rows, columns}; }
  Matrix<const T> view() const { return {elements.data(), rows, columns}; }
  T& operator()(Index row, Index column) { return elements[row * columns + column]; }
};

template <class T, class Element>
Dense<T> tabulate(Index rows, Index columns, const Element& element) {
  Dense<T> result{rows, columns};
  for (Index at = 0; at < rows * columns; ++at)
    result.elements[at] = static_cast<T>(element(at / columns, at % columns));
  return result;
}

template <class T>
Dense<T> random_matrix(Index rows, Index columns, unsigned seed = 1) {
  return {rows, columns, uniform<T>(rows * columns, seed)};
}

template <class T>
Dense<T> transposed(const Dense<T>& a) {
  return tabulate<T>(a.columns, a.rows, a.view().transposed());
}

template <class T>
Dense<T> operator*(const Dense<T>& a, const Dense<T>& b) {
  Dense<T> c{a.rows, b.columns};
  multiply(a.view(), b.view(), c.view());
  return c;
}

Dense<double> diagonal(const std::vector<double>& values) {
  return tabulate<double>(std::ssize(values), std::ssize(values),
                          [&](Index i, Index j) { return i == j ? values[i] : 0; });
}

/// Whether they agree to rounding, relative to the largest element.
template <class T>
bool close(const Dense<T>& found, const Dense<T>& expected) {
  T largest = 0;
  for (const T element : expected.elements) largest = std::max(largest, std::abs(element));
  const T tolerance =
      largest * (static_cast<T>(20 + 4 * (found.rows + found.columns)) * std::numeric_limits<T>::epsilon());
  return std::ranges::equal(found.elements, expected.elements, [&](T a, T b) { return std::abs(a - b) <= tolerance; });
}

bool has_orthonormal_columns(const Dense<double>& q) {
  return close(transposed(q) * q, diagonal(std::vector<double>(q.columns, 1)));
}

/// Random, of low rank, graded, tiny, huge, zero, and with zeros or repeats on the diagonal.
std::vector<Dense<double>> hard_matrices(Index rows, Index columns) {
  Dense<double> base = random_matrix<double>(rows, columns);
  const auto weighted = [&](const auto& weight) {
    return tabulate<double>(rows, columns, [&](Index i, Index j) { return base(i, j) * weight(i, j); });
  };
  return {base,
          random_matrix<double>(rows, 2) * random_matrix<double>(2, columns, 2),
          weighted([](Index i, Index j) { return std::pow(0.01, i + j); }),
          weighted([&](Index i, Index j) { return std::pow(0.01, rows + columns - i - j); }),
          weighted([](Index, Index) { return 1e-250; }),
          weighted([](Index, Index) { return 1e250; }),
          weighted([](Index, Index) { return 0; }),
          tabulate<double>(rows, columns, [](Index i, Index j) { return j == i + 1; }),
          tabulate<double>(rows, columns, [](Index i, Index j) { return 1 + (i == j); })};
}

constexpr std::array<Index, 8> sizes{0, 1, 2, 5, 16, 17, 43, 150};

}  // namespace

TEMPLATE_TEST_CASE("triangular solutions satisfy their systems", "[factor]", float, double) {
  ON_EVERY_ISA();
  using T = TestType;
  for (const Index size : sizes) {
    for (const int variant : {0, 1, 2, 3}) {
      CAPTURE(size, variant);
      const auto triangle = static_cast<Triangle>(variant % 2);
      const auto kind = static_cast<Diagonal>(variant / 2);
      Dense<T> noise = random_matrix<T>(size, size);
      const auto with = [&](T outside, T on_diagonal) {
        return tabulate<T>(size, size, [&](Index i, Index j) {
          return i == j                                     ? on_diagonal
                 : (i > j) == (triangle == Triangle::lower) ? noise(i, j) / static_cast<T>(size)
                                                            : outside;
        });
      };
      for (const Index columns : {1, 75}) {
        const Dense<T> b = random_matrix<T>(size, columns, 2);
        Dense<T> x = b;
        solve_triangular<T>(with(nan_of<T>, 3).view(), triangle, kind, x.view());
        REQUIRE(close(with(0, kind == Diagonal::unit ? 1 : 3) * x, b));
      }
    }
  }
}

TEMPLATE_TEST_CASE("LU and Cholesky factors multiply back", "[factor]", float, double) {
  ON_EVERY_ISA();
  using T = TestType;
  for (const Index size : sizes) {
    CAPTURE(size);
    Dense<T> a = random_matrix<T>(size, size);
    std::vector<Index> order(size);
    Dense<T> lu = a;
    on_any_threads([&] { return lu = a, factor_lu(lu.view(), order.data()), lu.elements; });
    const auto l = tabulate<T>(size, size, [&](Index i, Index j) { return i > j ? lu(i, j) : i == j; });
    const auto u = tabulate<T>(size, size, [&](Index i, Index j) { return i <= j ? lu(i, j) : 0; });
    REQUIRE(close(l * u, tabulate<T>(size, size, [&](Index i, Index j) { return a(order[i], j); })));
    REQUIRE(std::ranges::all_of(l.elements, [](T element) { return std::abs(element) <= 1; }));
    REQUIRE(!has_lost_pivot<T>(lu.view()));

    Dense<T> gram = a * transposed(a);
    for (Index at = 0; at < size; ++at) gram(at, at) += 1;
    Dense<T> root{size, size};
    on_any_threads([&] { return factor_cholesky<T>(gram.view(), root.view()) ? root.elements : std::vector<T>(); });
    REQUIRE(close(root * transposed(root), gram));
    if (size < 2) continue;
    REQUIRE(root(0, size - 1) == 0);
    gram(size - 1, size - 1) = 0;
    REQUIRE(!factor_cholesky<T>(gram.view(), root.view()));

    std::copy_n(&a(0, 0), size, &a(size - 1, 0));
    factor_lu(a.view(), order.data());
    REQUIRE(has_lost_pivot<T>(a.view()));
  }
}

TEST_CASE("QR factors multiply back", "[factor]") {
  ON_EVERY_ISA();
  for (const auto [rows, columns] :
       {std::array<Index, 2>{0, 3}, {3, 0}, {1, 1}, {5, 3}, {3, 7}, {20, 20}, {90, 41}, {37, 70}}) {
    for (const Index inner : {std::min(rows, columns), rows}) {
      for (const Dense<double>& a : hard_matrices(rows, columns)) {
        CAPTURE(rows, columns, inner);
        Dense<double> q{rows, inner}, r{inner, columns};
        factor_qr(a.view(), q.view(), r.view(), inner == rows ? Triangular::reflected : Triangular::kept);
        REQUIRE(close(q * r, a));
        REQUIRE(has_orthonormal_columns(q));
        REQUIRE((r.elements ==
                 tabulate<double>(inner, columns, [&](Index i, Index j) { return i <= j ? r(i, j) : 0; }).elements));
      }
    }
  }
}

TEST_CASE("eigenvalues and singular values multiply back", "[factor]") {
  ON_EVERY_ISA();
  for (const Index size : {1, 2, 3, 9, 34, 70}) {
    std::vector<double> values(size);
    Dense<double> v{size, size};
    for (Dense<double> a : hard_matrices(size, size)) {
      CAPTURE(size, a(0, 0));
      const auto symmetric = tabulate<double>(size, size, [&](Index i, Index j) { return a(i, j) + a(j, i); });
      on_any_threads([&] { return factor_symmetric(symmetric.view(), values.data(), v.view()), v.elements; });
      REQUIRE(close(v * diagonal(values) * transposed(v), symmetric));
      REQUIRE(has_orthonormal_columns(v));
      REQUIRE(std::ranges::is_sorted(values));
    }
    for (const Index rows : {size, size + 11}) {
      for (Dense<double> a : hard_matrices(rows, size)) {
        CAPTURE(rows, size, a(0, 0));
        Dense<double> u{rows, size};
        factor_singular(a.view(), u.view(), values.data(), v.view());
        REQUIRE(close(u * diagonal(values) * v, a));
        REQUIRE((has_orthonormal_columns(u) && has_orthonormal_columns(v)));
        REQUIRE((std::ranges::is_sorted(values, std::greater()) && values.back() >= 0));
      }
    }
  }
}
