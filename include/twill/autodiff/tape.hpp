// Reverse mode: a level that records each operation on a tape, which is then walked backward.
#pragma once

#include <cstdint>
#include <memory>

#include "twill/autodiff/trail.hpp"
#include "twill/tensor/level.hpp"

namespace twill::detail {

class Tape final : public DerivativeLevel {
 public:
  using Slot = std::uint32_t;

  /// Whether a walk releases what it has passed, and so is the last.
  enum class Walk : bool { keeping, consuming };

  TWILL_DECL Tape();

  /// A traced value that depends on nothing.
  TWILL_DECL Tensor variable(const Tensor& value);

  TWILL_DECL Tensor apply(const Operation& operation, Inputs values, Traces traces) override;
  TWILL_DECL Tensor follow(const Operation& operation, Inputs values, Traces traces, const Tensor& output) override;
  TWILL_DECL void follow_numbers(Traced& result, Slope a, Slope b) override;
  TWILL_DECL void begin_checkpoint() override;
  TWILL_DECL void end_checkpoint() override;

  /// A walk has one derivative for each slot, absent where it is zero.
  std::size_t slot_count() const { return steps_.size(); }

  /// The most elements in any recorded result.
  Index largest_size() const { return largest_size_; }

  /// Carries the cotangents of results back to the variables, and the tangents of variables on to the `kept` results.
  TWILL_DECL void pull_back(Tensors& cotangents, Walk walk);
  TWILL_DECL void push_forward(Tensors& tangents, std::span<const Slot> kept);

  TWILL_DECL void clear();

 private:
  /// A step on numbers holds its operands' slots and slopes. Any other holds its operation, and where its inputs and
  /// then its output lie in `saved_`.
  struct Step {
    std::unique_ptr<const Operation> operation;
    union {
      std::array<Slot, 2> operands{};
      struct {
        std::uint32_t first;
        std::uint32_t count;
      } inputs;
    };
    std::array<double, 2> slopes{};
  };

  /// Steps whose large results have been dropped.
  struct Checkpoint {
    Slot begin;
    Slot end;
  };

  TWILL_DECL Tensor trace(const Tensor& value);
  TWILL_DECL void drop_unneeded(const Step& step, Traces traces);
  TWILL_DECL Call call_of(const Step& step) const;
  TWILL_DECL void recompute_last_checkpoint();
  TWILL_DECL void pull_back_operation(Slot slot, Tensor* cotangents);
  TWILL_DECL Tensor push_forward_step(const Step& step, const Tensors& tangents) const;

  Trail<Step> steps_;  // The first is unused, so that slot 0 can mean a constant.
  Trail<Tensor> saved_;
  Trail<Slot> slots_;  // Of the values in `saved_`.
  PoolVector<Checkpoint> checkpoints_;
  int open_checkpoints_ = 0;
  Index largest_size_ = 1;
};

}  // namespace twill::detail
