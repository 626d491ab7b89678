// Trees of values, as transforms see them: the tensors at their leaves, and the structure around those.
#pragma once

#include <string>
#include <string_view>

#include "twill/tensor/operation.hpp"
#include "twill/value/value.hpp"

namespace twill {

/// The structure of a list, record, struct, dictionary or enum value at one moment, whatever is written to it later.
class TreeShape {
 public:
  /// Adds a tree after those already here, and appends its tensors and numbers to `leaves`.
  TWILL_DECL void add(std::string_view operation, const Value& tree, Tensors& leaves);

  /// The trees again, with other leaves, in containers of their own.
  TWILL_DECL PoolVector<Value> rebuild(Inputs leaves) const;

  /// The same for derivatives: a struct becomes a plain record, and whatever is no tensor becomes 0.
  TWILL_DECL PoolVector<Value> rebuild_derivatives(Inputs leaves) const;

  /// The leaves of `trees`, which must have this structure, with fields in any order, and the shapes of `models`.
  TWILL_DECL Tensors match(std::string_view operation, std::span<const Value> trees, Inputs models) const;

 private:
  enum class Role : std::uint8_t { leaf, inert, list, record, dictionary, payload };

  /// The parts lie in preorder. `label` is an inert value, a record's layout, a dictionary's keys, or the bare case.
  struct Part {
    Role role;
    std::size_t children = 0;
    Value label{};
  };

  class Builder;
  class Matcher;

  TWILL_DECL void add_part(std::string_view operation, const Value& tree, Tensors& leaves, int depth);

  PoolVector<Part> parts_;
};

}  // namespace twill
