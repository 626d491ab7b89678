// How an operation is defined, and how it reaches the transforms that are running.
//
// An operation is a struct that holds its parameters. A public function checks shapes and then calls `apply`:
//
//     struct Cumsum {
//       Index axis;
//       Tensor compute(Inputs in) const;                                       // On plain tensors: calls a kernel.
//       Tensor forward(const Call& call, Inputs tangents) const;               // The tangent of the output.
//       void backward(const Call& call, const Tensor& g, Gradients& to) const; // Adds each input's cotangent.
//       Tensor batch(const Batch& in) const;                                   // The results along a new axis 0.
//     };
//
// The last three are written in ordinary operations, which is why transforms nest. Their results need only broadcast
// to or from the right shape, in any float dtype. An operation without `backward` has no derivative: its result is a
// constant. One that says `static constexpr bool is_linear = true` needs no `forward`, and the tape keeps only the
// shapes of its inputs and output. Another may say what to keep with `Reads reads(std::size_t input) const`.
// One that gives an `Outline outline(Inputs in) const` is faster in compiled code.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "twill/support/memory.hpp"
#include "twill/tensor/outline.hpp"
#include "twill/tensor/tensor.hpp"

namespace twill {

/// A standard allocator over the thread's pool.
template <class T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <class Other>
  PoolAllocator(const PoolAllocator<Other>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(memory::allocate(count * sizeof(T))); }
  void deallocate(T* items, std::size_t count) noexcept { memory::release(items, count * sizeof(T)); }
  friend bool operator==(PoolAllocator, PoolAllocator) = default;
};

template <class T>
using PoolVector = std::vector<T, PoolAllocator<T>>;

/// A base class whose objects come from the thread's pool.
struct Pooled {
  TWILL_INLINE_IF_COMPILED static void* operator new(std::size_t bytes) { return memory::allocate(bytes); }
  TWILL_INLINE_IF_COMPILED static void operator delete(void* block, std::size_t bytes) noexcept {
    memory::release(block, bytes);
  }
};

using Tensors = PoolVector<Tensor>;
using Inputs = std::span<const Tensor>;

/// One use of an operation, as its derivative rules see it.
struct Call {
  Inputs inputs;
  const Tensor& output;

  const Tensor& operator[](std::size_t input) const { return inputs[input]; }
};

/// The values that the derivative for one input needs: bit `i` stands for input `i`, and the last for all after it.
struct Reads {
  std::uint8_t inputs = 0xff;
  bool output = true;
};

/// Where a reverse rule puts the cotangents of its inputs.
class Gradients {
 public:
  Gradients(Inputs inputs, const std::uint32_t* slots, Tensor* totals, Tensor& cotangent)
      : inputs_(inputs), slots_(slots), totals_(totals), cotangent_(cotangent) {}

  /// The slot of an input that is a constant.
  static constexpr std::uint32_t no_slot = 0;

  bool wants(std::size_t input) const { return slots_[input] != no_slot; }

  /// Adds to a wanted input's cotangent, summing over the axes along which the input was broadcast.
  TWILL_DECL void add(std::size_t input, Tensor cotangent);

  /// The input's cotangent so far, for a rule that adds to a small part of it.
  TWILL_DECL Tensor& total(std::size_t input);

  /// Takes the output's cotangent, so that it can be changed in place. The rule's `g` is then absent.
  Tensor take_cotangent() { return std::move(cotangent_); }

 private:
  Inputs inputs_;
  const std::uint32_t* slots_;
  Tensor* totals_;
  Tensor& cotangent_;
};

/// The inputs of an operation under `vmap`. At least one is mapped: it has an extra axis 0, of length `size`.
struct Batch {
  Inputs inputs;
  std::span<const std::uint8_t> mapped;
  Index size;

  const Tensor& operator[](std::size_t input) const { return inputs[input]; }
  bool is_mapped(std::size_t input) const { return mapped[input] != 0; }

  /// The shape of one example.
  Shape shape(std::size_t input) const { return inputs[input].shape().part(mapped[input]); }

  /// An input with the extra axis, along which one that is not mapped is repeated.
  TWILL_DECL Tensor spread(std::size_t input) const;

  /// An input that broadcasts as its examples would at `rank`: a mapped one gets axes of length 1 after axis 0.
  TWILL_DECL Tensor aligned(std::size_t input, Index rank) const;
};

/// The sum of two tangents or cotangents, either of which may be absent.
inline Tensor add_present(Tensor a, Tensor b) { return !a ? std::move(b) : !b ? std::move(a) : a + b; }

/// The derivative of something that does not depend on `value`.
TWILL_DECL Tensor zero_derivative(const Tensor& value);

/// An operation with its type erased, as transforms see it.
class Operation : public Pooled {
 public:
  virtual ~Operation() = default;
  virtual std::unique_ptr<const Operation> clone() const = 0;
  virtual bool has_derivative() const = 0;
  virtual Reads reads(std::size_t input) const = 0;
  virtual Outline outline(Inputs inputs) const = 0;
  virtual Tensor compute(Inputs inputs) const = 0;
  virtual Tensor forward(const Call& call, Inputs tangents) const = 0;
  virtual void backward(const Call& call, const Tensor& cotangent, Gradients& gradients) const = 0;
  virtual Tensor batch(const Batch& inputs) const = 0;
};

namespace detail {

/// Hands an operation to the innermost transform that tracks an input, or computes it if there is none.
TWILL_DECL Tensor dispatch(const Operation& operation, Inputs inputs);

/// A tangent or cotangent in the shape of its value, and in the dtype of that value's derivatives.
TWILL_DECL Tensor conform(Tensor derivative, const Tensor& value);

/// A linear operation applied to tangents, with zeros for those that are absent.
TWILL_DECL Tensor linear_tangent(const Operation& operation, const Call& call, Inputs tangents);

/// A stored rank-0 `f64` tensor as a number, and any other as it is.
inline Tensor simplified(Tensor tensor) {
  const bool is_number = tensor.has_node() && tensor.node()->shape.empty() && tensor.node()->dtype == DType::f64 &&
                         tensor.node()->spacing != Spacing::none;
  return is_number ? Tensor(*reinterpret_cast<const double*>(tensor.node()->data)) : std::move(tensor);
}

/// Whether this thread's operations fail if they make a NaN.
inline constinit thread_local bool traps_nan = false;

/// Computes an operation, and fails if its result holds a NaN though none of its inputs does.
TWILL_DECL Tensor compute_trapping(const Operation& operation, Inputs inputs);

template <class Op>
class Erased final : public Operation {
 public:
  explicit Erased(const Op& op) : op_(op) {}

  /// `make_unique` would have the compiler build a `unique_ptr` of its own for each operation, which takes it seconds.
  std::unique_ptr<const Operation> clone() const override { return std::unique_ptr<const Operation>(new Erased(op_)); }

  Tensor compute(Inputs inputs) const override { return simplified(op_.compute(inputs)); }
  Tensor batch(const Batch& inputs) const override { return op_.batch(inputs); }

  bool has_derivative() const override {
    if constexpr (requires { op_.has_derivative(); }) return op_.has_derivative();
    return has_backward;
  }

  Reads reads([[maybe_unused]] std::size_t input) const override {
    if constexpr (requires { op_.reads(input); }) return op_.reads(input);
    return is_linear ? Reads{0, false} : Reads{};
  }

  Outline outline([[maybe_unused]] Inputs inputs) const override {
    if constexpr (requires { op_.outline(inputs); }) return op_.outline(inputs);
    return outline::Opaque();
  }

  Tensor forward([[maybe_unused]] const Call& call, [[maybe_unused]] Inputs tangents) const override {
    if constexpr (is_linear) {
      return linear_tangent(*this, call, tangents);
    } else if constexpr (has_backward) {
      return op_.forward(call, tangents);
    } else {
      return {};
    }
  }

  void backward([[maybe_unused]] const Call& call, [[maybe_unused]] const Tensor& cotangent,
                [[maybe_unused]] Gradients& gradients) const override {
    if constexpr (has_backward) op_.backward(call, cotangent, gradients);
  }

 private:
  static constexpr bool has_backward = requires { &Op::backward; };
  static constexpr bool is_linear = requires { requires Op::is_linear; };

  Op op_;
};

}  // namespace detail

/// Makes this thread's operations fail at the first NaN that one of them makes. It slows them down.
inline void set_trap_nan(bool is_on) { detail::traps_nan = is_on; }

/// Runs an operation, under whatever transforms track its inputs.
template <class Op>
Tensor apply_all(const Op& op, Inputs inputs) {
  for (const Tensor& input : inputs) {
    if (input.is_traced()) return detail::dispatch(detail::Erased<Op>(op), inputs);
  }
  if (detail::traps_nan) [[unlikely]]
    return detail::compute_trapping(detail::Erased<Op>(op), inputs);
  return detail::simplified(op.compute(inputs));
}

template <class Op, class... Rest>
Tensor apply(const Op& op, const Tensor& first, const Rest&... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return apply_all(op, Inputs(&first, 1));
  } else {
    return apply_all(op, std::array<Tensor, 1 + sizeof...(rest)>{first, rest...});
  }
}

}  // namespace twill
