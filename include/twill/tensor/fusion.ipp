#pragma once

#include <algorithm>
#include <limits>

#include "twill/tensor/fusion.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/planner.hpp"

namespace twill {
namespace detail {

/// Sorts the pending nodes that some tensors need into the roots of passes, and the rest, which are too small for a
/// pass or are only views of their operands.
class Schedule {
 public:
  explicit Schedule(Inputs tensors) {
    for (const Tensor& tensor : tensors) add(without_traces(tensor));
  }

  /// Runs every pass that can run, and then whatever blocks the others. Gives whether all is done.
  bool advance() {
    Tensors blockers;
    for (Entry& entry : entries_) {
      if (entry.awaits_pass && is_pending(entry.tensor)) run_pass_from(entry, blockers);
    }
    if (!blockers.empty()) {
      evaluate(blockers);
      return false;
    }
    for (Entry& entry : entries_) {
      if (is_pending(entry.tensor)) compute_directly(*entry.node);
    }
    return true;
  }

 private:
  /// More results than this in one pass would not fit the cache.
  static constexpr std::size_t most_roots = 12;

  struct Entry {
    Pending* node;
    Tensor tensor;
    bool awaits_pass;
  };

  /// A reshaped value is computed in its operand's shape, whose rows a pass may need.
  static bool needs_pass(const Pending& node) {
    const Tensor& operand = node.operands[0];
    const bool is_view = node.recipe == Recipe::copy && operand.dtype() == node.dtype &&
                         (!is_pending(operand) || operand.size() == node.size);
    return !is_view && node.domain().count() > FusionState::usual_eager_size;
  }

  void add(const Tensor& tensor) {
    if (!is_pending(tensor) || entries_.find(pending_of(tensor)) != nullptr) return;
    Pending& node = pending_of(tensor);
    const bool is_root = needs_pass(node);
    for (const Tensor& operand : is_root ? Inputs() : node.inputs()) add(operand);
    entries_.add({&node, tensor, is_root});
  }

  /// Plans one pass for a root and the later ones that have its shape and do not reduce it otherwise.
  void run_pass_from(Entry& first, Tensors& blockers) {
    const Shape shape = first.node->domain();
    const kernels::Runs* runs = nullptr;
    PoolVector<Pending*> roots;
    for (Entry& entry : std::span(&first, entries_.data() + entries_.size())) {
      if (!entry.awaits_pass || !is_pending(entry.tensor) || entry.node->domain() != shape) continue;
      if (entry.node->recipe == Recipe::reduce) {
        if (runs != nullptr && (runs->length != entry.node->runs.length || runs->inner != entry.node->runs.inner))
          continue;
        runs = &entry.node->runs;
      }
      entry.awaits_pass = false;
      roots.push_back(entry.node);
      if (roots.size() == most_roots) break;
    }
    Planner planner(shape, runs != nullptr ? *runs : kernels::Runs{1, shape.count(), 1}, blockers);
    for (Pending* root : roots) planner.add_root(*root);
    planner.run();
  }

  Visited<Entry> entries_;  // Operands come before their users.
};

}  // namespace detail

TWILL_DECL void evaluate(Inputs tensors) {
  while (!detail::Schedule(tensors).advance()) continue;
}

TWILL_DECL void set_fusion(bool is_on) {
  detail::fusion_state.eager_size = is_on ? detail::FusionState::usual_eager_size : std::numeric_limits<Index>::max();
}

}  // namespace twill
