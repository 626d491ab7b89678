// Turns pending nodes over one shape into a pass, and decides which of them to store.
#pragma once

#include "twill/tensor/pass.hpp"

namespace twill::detail {

class Planner {
 public:
  /// For roots whose domain is `shape`, and which, if they are reductions, have these runs. Pending nodes that cannot
  /// be computed inside the pass go to `blockers`.
  TWILL_DECL Planner(const Shape& shape, const kernels::Runs& runs, Tensors& blockers);

  TWILL_DECL void add_root(Pending& root);

  /// Resolves the roots, unless there are blockers, which must be evaluated before planning again.
  TWILL_DECL void run();

 private:
  struct Visit {
    Pending* node;
    StepIndex step;
    std::uint32_t uses = 0;  // By other nodes of the pass.
    int cost = 0;            // Of computing it again.
    bool is_root = false;
    Tensor elements{};  // If it is stored.
  };

  struct Leaf {
    Tensor tensor;
    Shape shape;
    StepIndex step;
  };

  TWILL_DECL StepIndex emit(Step step, std::initializer_list<StepIndex> operands, int cost = 1);
  TWILL_DECL StepIndex converted(StepIndex step, DType dtype);
  TWILL_DECL StepIndex operand_step(const Tensor& operand, const Shape& shape, DType dtype, bool is_per_row);
  TWILL_DECL StepIndex constant_step(const Tensor& leaf, DType dtype, bool is_per_row);
  TWILL_DECL StepIndex leaf_step(const Tensor& leaf, const Shape& shape, bool is_per_row);
  TWILL_DECL StepIndex read_step(const Tensor& leaf, const Shape& shape, bool is_per_row);
  TWILL_DECL StepIndex map_step(const Pending& node, bool is_per_row);
  TWILL_DECL StepIndex node_step(const Pending& node, bool is_per_row);
  TWILL_DECL Visit& visit(Pending& node, bool is_per_row);
  TWILL_DECL bool fuses(const Pending& node, bool is_per_row) const;
  TWILL_DECL Tensor column_of(const Tensor& operand, const Shape& shape) const;
  TWILL_DECL bool is_one_per_row(const Pending& node, const Shape& shape) const;

  TWILL_DECL bool is_worth_storing(Visit& visit);
  TWILL_DECL void store(Visit& visit);
  TWILL_DECL void finish(Visit& visit);

  Index size_;
  Index rows_;
  Pass pass_;
  Visited<Visit> visits_;  // Operands come before their users.
  PoolVector<Leaf> leaves_;
  Tensors tables_;
  Tensors& blockers_;
  bool is_blocked_ = false;
};

}  // namespace twill::detail
