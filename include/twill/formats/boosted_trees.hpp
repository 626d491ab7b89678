// Gradient-boosted decision trees. docs/data.md defines the fit, which gives the same bits on any number of threads.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twill/value/opaque.hpp"

namespace twill {

enum class Objective : std::int32_t { Squared, Logistic };

/// A row goes left if its feature is at most the threshold, and so goes right if that is NaN.
struct TreeNode {
  std::int32_t feature = -1;
  std::int32_t left = -1;
  std::int32_t right = -1;
  double threshold = 0;
  double weight = 0;

  bool is_leaf() const { return feature < 0; }
};

/// The nodes in preorder.
using DecisionTree = std::vector<TreeNode>;

struct BoostedTrees : OpaqueData {
  TWILL_DECL std::string text() const override;
  std::string_view label() const override { return "*gbm.Model"; }

  /// `rows` is row-major, with `features` numbers for each prediction.
  TWILL_DECL void predict(const double* rows, std::span<double> predictions) const;

  /// The prediction for a score.
  TWILL_DECL double response(double score) const;

  double base = 0;
  double learning_rate = 0;
  std::int32_t features = 0;
  Objective objective = Objective::Squared;
  std::vector<DecisionTree> trees;
};

struct BoostingOptions {
  std::int64_t rounds = 100;
  double learning_rate = 0.1;
  std::int64_t max_depth = 3;
  std::int64_t min_leaf = 1;
  double lambda = 1;
  double gamma = 0;
  Objective objective = Objective::Squared;
};

/// `rows` is row-major, with the same number of features, at least one, for each of the targets.
TWILL_DECL BoostedTrees fit_boosted_trees(std::span<const double> rows, std::span<const double> targets,
                                          const BoostingOptions& options);

}  // namespace twill
