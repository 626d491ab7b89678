// Levels: what an operation knows of the transforms that are running. autodiff/ has three kinds, and the
// native tier a fourth, which records.
//
// Each running transform has a level, and wraps the values that depend on its input in a `Traced` node. An operation
// goes to the latest level among its inputs, which unwraps its own traces, passes the operation on to the levels
// outside it, and wraps the result.
#pragma once

#include <cstdint>
#include <span>

#include "twill/tensor/node.hpp"

namespace twill::detail {

struct Traced;

/// For each input of an operation, its trace at one level, or null if it is a constant there.
using Traces = std::span<const Traced* const>;

/// The derivative of a number by one operand, which is absent if `trace` is null.
struct Slope {
  const Traced* trace;
  double value;
};

class Level : public Pooled {
 public:
  /// A recording level is outside all others, and a program cannot tell that it is there.
  enum class Purpose : std::uint8_t { derivative, batching, recording };

  Level(const Level&) = delete;
  virtual ~Level() { stop(); }

  /// The transforms that are running on this thread, from the latest outward.
  static Level* innermost() { return innermost_; }
  Level* outer() const { return outer_; }

  bool is_running() const { return is_running_; }
  bool is_inside(const Level& other) const { return depth_ > other.depth_; }

  /// Whether it is a `DerivativeLevel`, and whether the values under its traces have an extra axis.
  bool is_derivative() const { return purpose_ == Purpose::derivative; }
  bool is_batching() const { return purpose_ == Purpose::batching; }
  bool is_recording() const { return purpose_ == Purpose::recording; }

  /// Runs an operation on `values`, from which this level's traces have been taken.
  virtual Tensor apply(const Operation& operation, Inputs values, Traces traces) = 0;

  /// Tells a recording level that the elements under one of its traces are being read.
  virtual void note_read(const Traced& /*trace*/) {}

  /// Between these, values are to be recomputed rather than kept.
  virtual void begin_checkpoint() {}
  virtual void end_checkpoint() {}

  /// From now on its traced values are constants. Levels stop in the reverse of the order in which they start.
  void stop() {
    if (std::exchange(is_running_, false)) innermost_ = outer_;
  }

  /// The transform holds one reference, and each traced value another.
  void retain() { references_ += 1; }
  void release() {
    if (--references_ == 0) delete this;
  }

 protected:
  explicit Level(Purpose purpose)
      : outer_(std::exchange(innermost_, this)),
        depth_(outer_ == nullptr ? 0 : outer_->depth_ + 1),
        purpose_(purpose) {}

 private:
  static inline constinit thread_local Level* innermost_ = nullptr;

  Level* outer_;
  std::size_t depth_;
  std::size_t references_ = 1;
  bool is_running_ = true;
  Purpose purpose_;
};

/// A level that leaves values as they are, and follows their derivatives.
class DerivativeLevel : public Level {
 public:
  Tensor apply(const Operation& operation, Inputs values, Traces traces) override {
    Tensor output = dispatch(operation, values);
    return operation.has_derivative() ? follow(operation, values, traces, output) : std::move(output);
  }

  /// Traces the output of an operation that has a derivative.
  virtual Tensor follow(const Operation& operation, Inputs values, Traces traces, const Tensor& output) = 0;

  /// The short way for arithmetic on plain numbers, whose derivatives are known at once. `result` may be an operand.
  virtual void follow_numbers(Traced& result, Slope a, Slope b) = 0;

 protected:
  DerivativeLevel() : Level(Purpose::derivative) {}
};

/// A value, in `source`, with what one level knows of it.
struct Traced : Node, Pooled {
  Level* level;
  Tensor tangent;          // In forward mode.
  std::uint32_t slot = 0;  // Its place on a tape, or in a recording.

  TWILL_INLINE Traced(Level& level, Tensor value, const Shape& shape, Index size)
      : Node(Form::traced, Spacing::none, value.dtype(), shape, size), level(&level) {
    source = std::move(value);
    level.retain();
  }
  TWILL_INLINE Traced(Level& level, double number) : Traced(level, number, Shape(), 1) {}
  Traced(Level& level, const Tensor& value) : Traced(level, value, value.shape(), value.size()) {}
  ~Traced() { level->release(); }
};

inline Traced& trace_of(const Tensor& tensor) { return *static_cast<Traced*>(tensor.node()); }

/// A tensor without the traces of transforms that have ended.
TWILL_DECL const Tensor& without_ended_traces(const Tensor& tensor);

inline bool is_recorded(const Tensor& tensor) { return tensor.is_traced() && trace_of(tensor).level->is_recording(); }

/// A tensor without the traces of any transform, and so with an extra axis for each `vmap` that maps it.
inline const Tensor& without_traces(const Tensor& tensor) {
  return tensor.is_traced() && !is_recorded(tensor) ? without_traces(tensor.node()->source) : tensor;
}

/// Whether `vmap` maps a tensor.
inline bool is_mapped(const Tensor& tensor) {
  return tensor.is_traced() && without_traces(tensor).rank() > tensor.rank();
}

}  // namespace twill::detail
