#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "twill/formats/boosted_trees.hpp"
#include "twill/formats/tree_grower.hpp"
#include "twill/support/budget.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/support/portable_math.hpp"
#include "twill/support/thread_pool.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::boosting {

inline void check_options(const BoostingOptions& options) {
  if (options.rounds < 0) fail("gbm_fit: rounds cannot be negative, but is ", options.rounds);
  if (!(options.lambda >= 0)) fail("gbm_fit: lambda cannot be negative, but is ", number_text(options.lambda));
  if (!(options.gamma >= 0)) fail("gbm_fit: gamma cannot be negative, but is ", number_text(options.gamma));
  if (!std::isfinite(options.learning_rate)) fail("gbm_fit: learning_rate is ", number_text(options.learning_rate));
}

inline void check_targets(std::span<const double> targets, Objective objective) {
  for (std::size_t row = 0; row < targets.size(); ++row) {
    const double y = targets[row];
    if (!std::isfinite(y)) fail("gbm_fit: y must be finite, but row ", row, " is ", number_text(y));
    if (objective == Objective::Logistic && y != 0 && y != 1) {
      fail("gbm_fit: y must be 0 or 1 for the logistic objective, but row ", row, " is ", number_text(y));
    }
  }
}

inline double base_score(std::span<const double> targets, Objective objective) {
  const double mean = std::accumulate(targets.begin(), targets.end(), 0.0) / static_cast<double>(targets.size());
  if (objective == Objective::Squared) return mean;
  const double share = std::clamp(mean, 1e-6, 1 - 1e-6);
  return portable::log(share / (1 - share));
}

inline Slopes slopes_at(const BoostedTrees& model, double score, double target) {
  const double prediction = model.response(score);
  return {prediction - target, model.objective == Objective::Squared ? 1 : prediction * (1 - prediction)};
}

inline double leaf_weight(const DecisionTree& tree, const double* row) {
  const TreeNode* node = tree.data();
  while (!node->is_leaf()) {
    // Arithmetic, since a branch here would be mispredicted half the time.
    const std::int32_t goes_left = row[node->feature] <= node->threshold ? 1 : 0;
    node = &tree[node->right + goes_left * (node->left - node->right)];
  }
  return node->weight;
}

}  // namespace detail::boosting

TWILL_DECL std::string BoostedTrees::text() const {
  const char* name = objective == Objective::Squared ? "squared" : "logistic";
  return join_text("<gbm ", name, ", ", trees.size(), " trees, ", features, " features>");
}

TWILL_DECL double BoostedTrees::response(double score) const {
  return objective == Objective::Squared ? score : 1 / (1 + portable::exp(-score));
}

TWILL_DECL void BoostedTrees::predict(const double* rows, std::span<double> predictions) const {
  parallel_chunks(std::ssize(predictions), 128, [&](std::int64_t begin, std::int64_t end) {
    std::fill(predictions.begin() + begin, predictions.begin() + end, base);
    for (const DecisionTree& tree : trees) {
      for (std::int64_t row = begin; row < end; ++row) {
        predictions[row] += learning_rate * detail::boosting::leaf_weight(tree, rows + row * features);
      }
    }
    for (std::int64_t row = begin; row < end; ++row) predictions[row] = response(predictions[row]);
  });
}

TWILL_DECL BoostedTrees fit_boosted_trees(std::span<const double> rows, std::span<const double> targets,
                                          const BoostingOptions& options) {
  using namespace detail::boosting;
  check_options(options);
  check_targets(targets, options.objective);
  const std::size_t features = rows.size() / targets.size();
  if (std::max(targets.size(), features) > limits::positions / 2) fail("gbm_fit: X has too many rows or features");

  BoostedTrees model;
  model.base = base_score(targets, options.objective);
  model.learning_rate = options.learning_rate;
  model.features = static_cast<std::int32_t>(features);
  model.objective = options.objective;

  TreeGrower grower(rows.data(), std::ssize(targets), model.features, options);
  std::vector<double> scores(targets.size(), model.base);
  std::vector<Slopes> slopes(targets.size());
  std::size_t model_bytes = 0;
  for (std::int64_t round = 0; round < options.rounds; ++round) {
    parallel_chunks(std::ssize(targets), 4096, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) slopes[row] = slopes_at(model, scores[row], targets[row]);
    });
    model.trees.push_back(grower.grow(slopes, scores));
    model_bytes += sizeof(DecisionTree) + model.trees.back().size() * sizeof(TreeNode);
    memory::require_room(model_bytes);
  }
  return model;
}

}  // namespace twill
