// The four computations that fuse. Each is done at once if it is small, and otherwise recorded in a pending node.
#pragma once

#include <array>
#include <cstdint>

#include "twill/kernels/elementwise_loops.hpp"
#include "twill/kernels/reduce_loops.hpp"
#include "twill/tensor/node.hpp"

namespace twill::detail {

/// One thread's fusion.
struct FusionState {
  /// Up to this many elements stay in the nearest caches anyway, and recording would cost more than it saves.
  static constexpr Index usual_eager_size = 4096;
  Index eager_size = usual_eager_size;

  /// The elements that pending reductions keep alive.
  Index deferred_elements = 0;
};

inline constinit thread_local FusionState fusion_state;

/// An elementwise loop. Operands are converted to `lane`, and results rounded from it to `dtype`.
struct Mapping {
  kernels::MapLoop loop;
  int cost;
  DType lane;
  DType dtype;
  kernels::ops::Id id;
  bool is_derivative = false;
};

enum class Recipe : std::uint8_t {
  map,     ///< A loop over broadcast operands.
  copy,    ///< The operand, cast and either reshaped or broadcast.
  count,   ///< 0, 1, 2, ...
  reduce,  ///< A reduction of the operand's runs.
};

struct Pending : Node, Pooled {
  Recipe recipe;
  kernels::Reduction reduction{};
  std::uint8_t arity = 0;
  int weight = 0;          // At least the size of the graph under it.
  int wasted = 0;          // What storing it would have saved so far.
  std::uint32_t mark = 0;  // Its position in the latest walk that met it.
  Mapping mapping{};
  kernels::Runs runs;
  std::array<Tensor, 3> operands;

  Pending(Recipe recipe, DType dtype, const Shape& shape, Index size)
      : Node(Form::pending, Spacing::none, dtype, shape, size), recipe(recipe) {}
  ~Pending() { forget_operands(); }

  Inputs inputs() const { return {operands.data(), arity}; }

  /// The shape that its pass covers.
  const Shape& domain() const { return recipe == Recipe::reduce ? operands[0].shape() : shape; }

  /// Takes its elements from a row-major tensor, and is no longer pending.
  void resolve(const Tensor& elements) {
    source = owner_of(elements);
    data = elements.node()->data;
    spacing = Spacing::dense;
    forget_operands();
  }

 private:
  void forget_operands() {
    if (recipe == Recipe::reduce && arity > 0) fusion_state.deferred_elements -= runs.elements();
    operands = {};
    arity = 0;
  }
};

inline bool is_pending(const Tensor& tensor) {
  return tensor.has_node() && tensor.node()->spacing == Spacing::none && tensor.node()->form == Form::pending;
}

inline Pending& pending_of(const Tensor& tensor) { return *static_cast<Pending*>(tensor.node()); }

/// The pending nodes that a walk has met, each with a record whose first member is `node`. Nothing needs clearing: a
/// node's mark counts only if the record that it points to points back.
template <class Record>
class Visited : public PoolVector<Record> {
 public:
  Record* find(const Pending& node) {
    return node.mark < this->size() && (*this)[node.mark].node == &node ? &(*this)[node.mark] : nullptr;
  }

  void add(Record record) {
    record.node->mark = static_cast<std::uint32_t>(this->size());
    this->push_back(std::move(record));
  }
};

/// The operands are plain, and `shape` is known to fit in memory.
TWILL_DECL Tensor map_operands(const Mapping& mapping, const Shape& shape, Inputs operands);
TWILL_DECL Tensor copy_as(const Tensor& operand, const Shape& shape, DType dtype);
TWILL_DECL Tensor count_up(Index count, DType lane);

/// The operand has elements, and a dtype that `reduce_loop` takes.
TWILL_DECL Tensor reduce_runs(kernels::Reduction reduction, const Tensor& operand, const kernels::Runs& runs,
                              const Shape& shape);

/// Computes a node whose operands are evaluated, without a pass.
TWILL_DECL void compute_directly(Pending& node);

/// Gives `member(loops)` of the kernels for `f32` or `f64`, or for `i32`, which has only some.
template <class Member>
auto reduce_kernel(DType dtype, const Member& member) {
  if (dtype == DType::i32) return member(kernels::table<kernels::ReduceLoops<std::int32_t>>());
  return with_lane_type(dtype, [&]<class T>(T) { return member(kernels::table<kernels::ReduceLoops<T>>()); });
}

inline kernels::ReduceLoop reduce_loop(kernels::Reduction reduction, DType dtype) {
  return reduce_kernel(dtype, [&](const auto& loops) { return loops.reduce[static_cast<std::size_t>(reduction)]; });
}

inline auto count_loop(DType lane) {
  return with_lane_type(lane, []<class T>(T) { return kernels::table<kernels::ReduceLoops<T>>().count_from; });
}

/// Most conversions go to or from `f32` or `f64`. This is the first dtype on the way from one to another. An `i32` that
/// `f32` would round is beyond the range of `f16`.
constexpr DType conversion_stop(DType from, DType to) {
  const bool narrows_integers = from == DType::i32 && (to == DType::i8 || to == DType::bf16);
  return from >= DType::f32 || to >= DType::f32 || narrows_integers ? to : DType::f32;
}

inline kernels::ConvertLoop convert_loop(DType from, DType to) {
  const bool loads = to >= DType::f32;
  if (from == DType::i32 && !loads) {
    return kernels::table<kernels::ReduceLoops<std::int32_t>>().store[static_cast<std::size_t>(to)];
  }
  return with_lane_type(loads ? to : from, [&]<class T>(T) {
    const auto& loops = kernels::table<kernels::ReduceLoops<T>>();
    return loads ? loops.load[static_cast<std::size_t>(from)] : loops.store[static_cast<std::size_t>(to)];
  });
}

}  // namespace twill::detail
