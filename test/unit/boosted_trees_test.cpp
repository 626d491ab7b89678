#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <twill/formats/boosted_trees.hpp>
#include <twill/support/thread_pool.hpp>

#include "catch.hpp"

using namespace twill;

namespace {

constexpr std::size_t features = 3;

/// The first tree of the squared objective, by the definition: every node sorts its rows anew and tries every cut.
struct PlainTree {
  using Rows = std::vector<std::size_t>;

  Rows ordered(Rows rows, std::size_t feature) const {
    const auto key = [&](std::size_t row) {
      const double value = x[row * features + feature];
      return std::tuple(std::isnan(value), std::isnan(value) ? 0 : value, row);
    };
    std::ranges::sort(rows, {}, key);
    return rows;
  }

  double score(double gradient, std::size_t rows) const {
    return gradient * gradient / (double(rows) + options.lambda);
  }

  void grow(const Rows& rows, std::int64_t depth) {
    double total = 0;
    for (const std::size_t row : ordered(rows, 0)) total += base - y[row];
    double best_gain = 0;
    std::array<Rows, 2> sides;
    for (std::size_t feature = 0; feature < features && depth < options.max_depth; ++feature) {
      const Rows order = ordered(rows, feature);
      double left = 0;
      for (std::size_t count = 1; count < rows.size(); ++count) {
        left += base - y[order[count - 1]];
        const double a = x[order[count - 1] * features + feature];
        const bool is_cut = !std::isnan(a) && a != x[order[count] * features + feature] &&
                            std::cmp_greater_equal(std::min(count, rows.size() - count), options.min_leaf);
        const double parts = score(left, count) + score(total - left, rows.size() - count);
        const double gain = 0.5 * (parts - score(total, rows.size())) - options.gamma;
        if (!is_cut || gain <= best_gain) continue;
        best_gain = gain;
        sides = {Rows(order.begin(), order.begin() + count), Rows(order.begin() + count, order.end())};
      }
    }
    if (best_gain > 0) {
      for (const Rows& side : sides) grow(side, depth + 1);
    } else {
      const double weight = -total / (double(rows.size()) + options.lambda);
      for (const std::size_t row : rows) scores[row] += options.learning_rate * weight;
    }
  }

  std::vector<double> x;
  std::vector<double> y;
  BoostingOptions options;
  double base = std::accumulate(y.begin(), y.end(), 0.0) / double(y.size());
  std::vector<double> scores = std::vector<double>(y.size(), base);
};

/// Few distinct values, so that ties are everywhere, and some NaN.
std::vector<double> coarse_numbers(std::mt19937_64& random, std::size_t count, double scale, bool has_nan) {
  std::vector<double> numbers(count);
  for (double& number : numbers) number = has_nan && random() % 9 == 0 ? NAN : scale * double(random() % 12);
  return numbers;
}

std::vector<double> predictions(const std::vector<double>& x, const std::vector<double>& y, BoostingOptions options) {
  std::vector<double> result(y.size());
  fit_boosted_trees(x, y, options).predict(x.data(), result);
  return result;
}

}  // namespace

TEST_CASE("the fast search finds the tree of the definition, bit for bit, at any scale") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 120; ++round) {
    const std::size_t rows = 1 + random() % 80;
    const double scale = std::array{0.1, 1e-120, 1e120}[round % 3];
    const BoostingOptions options{
        1, 0.3, round % 7, 1 + round % 4, round % 2 * 1.5, round % 5 == 0 ? scale * scale : 0};
    PlainTree plain{coarse_numbers(random, rows * features, 1, true), coarse_numbers(random, rows, scale, false),
                    options};
    PlainTree::Rows all(rows);
    std::iota(all.begin(), all.end(), 0);
    plain.grow(all, 0);
    REQUIRE(predictions(plain.x, plain.y, options) == plain.scores);
  }
}

TEST_CASE("the number of threads changes no bit") {
  std::mt19937_64 random(2);
  const auto x = coarse_numbers(random, 10'000 * features, 1, true);
  std::vector<double> y(10'000);
  for (double& label : y) label = double(random() % 2);
  const BoostingOptions options{.rounds = 5, .objective = Objective::Logistic};
  set_thread_count(1);
  const auto alone = predictions(x, y, options);
  set_thread_count(3);
  CHECK(predictions(x, y, options) == alone);
}
