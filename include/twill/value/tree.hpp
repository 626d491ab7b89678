// Trees: lists and records, nested to any depth, with numbers and tensors as their leaves.
#pragma once

#include <bit>
#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include "twill/value/tensor_value.hpp"
#include "twill/value/value.hpp"

namespace twill {

inline bool is_leaf(const Value& value) { return value.is_number() || is_tensor(value); }

/// The depth of the one open container that a depth-first walk need compare with the container it is about to open at
/// `depth`, above 0. A walk that goes round a cycle meets a match within a few turns. This is Brent's method.
constexpr std::size_t cycle_witness(std::size_t depth) { return std::bit_floor(depth) - 1; }

/// Gets the leaves that stand at one place in each tree, and may move from them.
using LeafFunction = std::function<Value(Args leaves)>;

/// Rebuilds the first of `trees` depth first, as lists and plain records, with `replace` for each leaf. Whatever else
/// it holds is kept. A later tree that lacks one of its parts, or has one of another kind, is an error of `operation`.
TWILL_DECL Value rebuild_tree(std::string_view operation, std::span<const Value> trees, const LeafFunction& replace);

}  // namespace twill
