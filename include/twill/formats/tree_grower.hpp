// Grows one decision tree at a time, trying every cut of every feature.
//
// Each feature's rows are sorted once. A node's rows are one range of each such order, and splitting it partitions all
// the ranges stably, so that a search is a single pass.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "twill/formats/boosted_trees.hpp"
#include "twill/kernels/sort.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::detail::boosting {

using kernels::Index;

/// The gradient and the hessian of a row's loss, or their sums.
struct Slopes {
  double gradient = 0;
  double hessian = 0;

  void operator+=(Slopes other) { *this = {gradient + other.gradient, hessian + other.hessian}; }
  Slopes operator-(Slopes other) const { return {gradient - other.gradient, hessian - other.hessian}; }
};

/// A row in a feature's order. Rows with equal values, and those with NaN, have the same rank.
struct RankedRow {
  std::int32_t row;
  std::int32_t rank;
};

struct Cut {
  double gain = 0;
  Index rows_before = 0;  ///< 0 for no cut
};

inline double quotient(double a, double b) { return b == 0 ? 0 : a / b; }

/// Finds the best cut of one node, feature by feature.
class CutSearch {
 public:
  CutSearch(Slopes total, const BoostingOptions& options)
      : total_(total),
        lambda_(options.lambda),
        gamma_(options.gamma),
        min_leaf_(std::max<Index>(options.min_leaf, 1)) {}

  Cut best_in(std::span<const RankedRow> order, const Slopes* slopes) const {
    Cut best;
    double best_score = score(total_);
    Slopes left;
    for (Index count = 1; count <= std::ssize(order) - min_leaf_; ++count) {
      left += slopes[order[count - 1].row];
      if (falls_short(left, best_score) || count < min_leaf_ || order[count - 1].rank == order[count].rank) continue;
      const double cut_score = score(left) + score(total_ - left);
      const double gain = 0.5 * (cut_score - score(total_)) - gamma_;
      if (gain > best.gain) best = {gain, count};
      best_score = std::max(best_score, cut_score);
    }
    return best;
  }

 private:
  double score(Slopes sum) const { return quotient(sum.gradient * sum.gradient, sum.hessian + lambda_); }

  /// Rules out most cuts without dividing. The margin is far above any rounding, so the result stays exact.
  bool falls_short(Slopes left, double wanted) const {
    const Slopes right = total_ - left;
    const double left_mass = left.hessian + lambda_;
    const double right_mass = right.hessian + lambda_;
    const double bar = wanted * (1 - 1e-9) * (left_mass * right_mass);
    const double reach = left.gradient * left.gradient * right_mass + right.gradient * right.gradient * left_mass;
    return reach < bar && bar > 1e-200 && bar < 1e200;
  }

  Slopes total_;
  double lambda_;
  double gamma_;
  Index min_leaf_;
};

class TreeGrower {
 public:
  TreeGrower(const double* values, Index rows, Index features, const BoostingOptions& options)
      : values_(values), rows_(rows), features_(features), options_(options), cuts_(features), goes_left_(rows) {
    for (auto& order : orders_) order.resize(rows * features);
    for_each_feature(rows, [&](Index feature) { sort_feature(feature); });
  }

  /// Also adds the tree's share to each row's score.
  DecisionTree grow(std::span<const Slopes> slopes, std::span<double> scores) {
    DecisionTree tree;
    std::vector<Branch> waiting{{.begin = 0, .end = rows_, .depth = 0}};
    while (!waiting.empty()) {
      const Branch branch = waiting.back();
      waiting.pop_back();
      const auto number = static_cast<std::int32_t>(tree.size());
      if (branch.right_of >= 0) tree[branch.right_of].right = number;

      const Slopes total = total_of(branch, slopes);
      const Index feature = best_feature(branch, total, slopes);
      if (feature < 0) {
        tree.push_back(make_leaf(branch, total, scores));
        continue;
      }
      const Index middle = branch.begin + cuts_[feature].rows_before;
      tree.push_back({.feature = std::int32_t(feature), .left = number + 1, .threshold = threshold(branch, feature)});
      split(branch, feature);
      waiting.push_back({middle, branch.end, branch.depth + 1, number});
      waiting.push_back({branch.begin, middle, branch.depth + 1});
    }
    return tree;
  }

 private:
  /// A node that is yet to be made.
  struct Branch {
    Index begin;
    Index end;
    Index depth;
    std::int32_t right_of = -1;
  };

  double value(Index row, Index feature) const { return values_[row * features_ + feature]; }

  /// The root's orders serve every tree. Deeper nodes take turns with two more sets.
  std::span<RankedRow> order_of(const Branch& branch, Index feature) {
    RankedRow* order = orders_[branch.depth == 0 ? 0 : 1 + branch.depth % 2].data() + feature * rows_;
    return {order + branch.begin, order + branch.end};
  }

  template <class Body>
  void for_each_feature(Index rows, const Body& body) const {
    constexpr Index least_shared = 2048;
    parallel_chunks(features_, least_shared / rows + 1, [&](Index begin, Index end) {
      for (Index feature = begin; feature < end; ++feature) body(feature);
    });
  }

  void sort_feature(Index feature) {
    std::vector<double> column(rows_);
    for (Index row = 0; row < rows_; ++row) column[row] = value(row, feature);
    std::vector<std::int32_t> sorted(rows_);
    kernels::argsort(column.data(), sorted.data(), {1, rows_, 1}, rows_, kernels::Direction::ascending);

    const auto order = order_of({0, rows_, 0}, feature);
    std::int32_t rank = 0;
    for (Index at = 0; at < rows_; ++at) {
      const double previous = column[sorted[std::max<Index>(at - 1, 0)]];
      if (previous != column[sorted[at]] && !std::isnan(previous)) ++rank;
      order[at] = {sorted[at], rank};
    }
  }

  Slopes total_of(const Branch& branch, std::span<const Slopes> slopes) {
    Slopes total;
    for (const RankedRow& entry : order_of(branch, 0)) total += slopes[entry.row];
    return total;
  }

  /// The feature whose cut in `cuts_` gains most, or -1 if the node is a leaf.
  Index best_feature(const Branch& branch, Slopes total, std::span<const Slopes> slopes) {
    if (branch.depth >= options_.max_depth) return -1;
    const CutSearch search(total, options_);
    for_each_feature(branch.end - branch.begin,
                     [&](Index feature) { cuts_[feature] = search.best_in(order_of(branch, feature), slopes.data()); });
    const auto best = std::ranges::max_element(cuts_, {}, &Cut::gain);
    return best->rows_before == 0 ? -1 : best - cuts_.begin();
  }

  TreeNode make_leaf(const Branch& branch, Slopes total, std::span<double> scores) {
    const double weight = quotient(-total.gradient, total.hessian + options_.lambda);
    for (const RankedRow& entry : order_of(branch, 0)) scores[entry.row] += options_.learning_rate * weight;
    return {.weight = weight};
  }

  double threshold(const Branch& branch, Index feature) {
    const RankedRow* after = &order_of(branch, feature)[cuts_[feature].rows_before];
    const double below = value(after[-1].row, feature);
    const double above = value(after->row, feature);
    if (std::isnan(above)) return std::numeric_limits<double>::infinity();
    const double middle = (below + above) / 2;
    return middle >= below && middle < above ? middle : below;
  }

  /// Makes the children's orders. Children that must be leaves need only that of feature 0.
  void split(const Branch& branch, Index chosen) {
    const Index rows_before = cuts_[chosen].rows_before;
    const auto order = order_of(branch, chosen);
    for (Index at = 0; at < std::ssize(order); ++at) goes_left_[order[at].row] = at < rows_before ? 1 : 0;

    const auto partition_feature = [&](Index feature) {
      partition(order_of(branch, feature), order_of({branch.begin, branch.end, branch.depth + 1}, feature),
                rows_before);
    };
    branch.depth + 1 < options_.max_depth ? for_each_feature(std::ssize(order), partition_feature)
                                          : partition_feature(0);
  }

  /// Arithmetic picks the side, since a branch would be mispredicted half the time.
  void partition(std::span<const RankedRow> from, std::span<RankedRow> to, Index rows_before) const {
    Index left = 0;
    Index right = rows_before;
    for (const RankedRow entry : from) {
      const Index is_left = goes_left_[entry.row];
      to[right + ((left - right) & -is_left)] = entry;
      left += is_left;
      right += 1 - is_left;
    }
  }

  const double* values_;
  Index rows_;
  Index features_;
  const BoostingOptions& options_;
  std::array<std::vector<RankedRow>, 3> orders_;
  std::vector<Cut> cuts_;
  std::vector<std::uint8_t> goes_left_;
};

}  // namespace twill::detail::boosting
