// Trees: lists and records, nested to any depth, with numbers and tensors as their leaves.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "twill/value/tensor_value.hpp"
#include "twill/value/value.hpp"

namespace twill {

inline bool is_leaf(const Value& value) { return value.is_number() || is_tensor(value); }

/// Gets the leaves that stand at one place in each tree, and may move from them.
using LeafFunction = std::function<Value(Args leaves)>;

/// Rebuilds the first of `trees` depth first, as lists and plain records, with `replace` for each leaf. Whatever else
/// it holds is kept. A later tree that lacks one of its parts, or has one of another kind, is an error of `operation`.
TWILL_DECL Value rebuild_tree(std::string_view operation, std::span<const Value> trees, const LeafFunction& replace);

}  // namespace twill
