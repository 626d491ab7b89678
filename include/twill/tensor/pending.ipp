#pragma once

#include <algorithm>

#include "twill/support/limits.hpp"
#include "twill/tensor/fusion.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/pending.hpp"
#include "twill/tensor/reader.hpp"

namespace twill::detail {

// Computing at once, from evaluated operands.

inline Tensor convert_now(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const DType stop = conversion_stop(tensor.dtype(), dtype);
  const kernels::ConvertLoop convert = convert_loop(tensor.dtype(), stop);
  if (is_repeated(tensor)) {
    double element = 0;
    convert(&element, first_element(tensor), 1);
    return convert_now(make_uniform(tensor.shape(), stop, &element), dtype);
  }
  Tensor converted = make_block(tensor.shape(), tensor.size(), stop);
  convert(converted.node()->data, tensor.bytes(), tensor.size());
  return convert_now(converted, dtype);
}

/// An operand in a loop's dtype, with one element or with one for each of the result's.
inline Tensor prepare_operand(const Tensor& operand, const Shape& shape, Index size, DType lane) {
  Tensor converted = convert_now(operand, lane);
  if (is_repeated(converted) || (converted.size() == size && spacing_of(converted) == Spacing::dense)) return converted;
  Tensor spread = make_block(shape, size, lane);
  Reader(converted, shape).gather(0, size, spread.node()->data);
  return spread;
}

inline Tensor map_now(const Mapping& mapping, const Shape& shape, Inputs operands) {
  const Index size = shape.count();
  if (size == 0) return make_block(shape, 0, mapping.dtype);
  std::array<Tensor, 3> in;
  unsigned repeated = 0;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    in[index] = prepare_operand(operands[index], shape, size, mapping.lane);
    repeated |= unsigned{is_repeated(in[index])} << index;
  }
  const bool is_uniform = repeated + 1 == 1U << operands.size();
  const double unset = 0;
  const Tensor result = is_uniform ? make_uniform(shape, mapping.lane, &unset) : make_block(shape, size, mapping.lane);
  mapping.loop(result.node()->data, is_uniform ? 1 : size, first_element(in[0]), first_element(in[1]),
               first_element(in[2]), repeated);
  return convert_now(result, mapping.dtype);
}

inline Tensor copy_now(const Tensor& operand, const Shape& shape, DType dtype) {
  Tensor converted = convert_now(operand, dtype);
  if (converted.shape() == shape) return converted;
  if (converted.size() == shape.count()) return make_dense_view(converted, shape);
  return is_repeated(converted) ? make_uniform(shape, dtype, first_element(converted))
                                : make_view(converted, shape, broadcast_strides(converted, shape));
}

inline Tensor count_now(Index count, DType lane) {
  Tensor result = make_block({count}, count, lane);
  count_loop(lane)(result.node()->data, 0, count);
  return result;
}

inline Tensor reduce_now(kernels::Reduction reduction, const Tensor& operand, const kernels::Runs& runs,
                         const Shape& shape) {
  const kernels::ReduceLoop loop = reduce_loop(reduction, operand.dtype());
  if (shape.empty() && operand.dtype() == DType::f64) {
    double total = 0;
    loop(&total, operand.bytes(), runs, false);
    return total;
  }
  Tensor result = make_block(shape, runs.count(), operand.dtype());
  loop(result.node()->data, operand.bytes(), runs, false);
  return result;
}

inline Tensor elements_of(const Pending& node) {
  switch (node.recipe) {
    case Recipe::map: return map_now(node.mapping, node.shape, node.inputs());
    case Recipe::copy: return copy_now(node.operands[0], node.shape, node.dtype);
    case Recipe::count: return count_now(node.size, node.dtype);
    default: return reduce_now(node.reduction, node.operands[0], node.runs, node.shape);
  }
}

TWILL_DECL void compute_directly(Pending& node) {
  Tensor elements = elements_of(node);
  if (elements.is_number()) elements = make_uniform({}, DType::f64, first_element(elements));
  elements.bytes();
  node.resolve(elements);
}

// Recording. A graph is bounded, so that its walks are short and it keeps little memory alive.

/// What a stored operand adds to a graph's weight if only the graph holds it.
inline int leaf_weight(const Tensor& leaf) {
  if (leaf.size() <= fusion_state.eager_size || spacing_of(leaf) == Spacing::uniform) return 0;
  const Index megabytes = owner_of(leaf).size() * static_cast<Index>(width(leaf.dtype())) >> 20;
  return static_cast<int>(std::min<Index>(4 + megabytes, limits::pending_weight / 2));
}

/// Weighs a graph with each node counted once.
class Weighing {
 public:
  int weigh(Pending& node) {
    if (visited_.find(node) != nullptr) return 0;
    visited_.add({&node});
    int weight = 1;
    for (const Tensor& operand : node.inputs()) {
      if (is_pending(operand)) weight += weigh(pending_of(operand));
      if (!is_pending(operand) && operand.has_node() && operand.node()->references == 1) weight += leaf_weight(operand);
    }
    return weight;
  }

 private:
  struct Record {
    Pending* node;
  };

  Visited<Record> visited_;
};

inline int estimate_weight(const Pending& node) {
  int weight = 1;
  for (const Tensor& operand : node.inputs())
    weight += is_pending(operand) ? pending_of(operand).weight : leaf_weight(operand);
  return weight;
}

inline Tensor record(Pending* node, Inputs operands) {
  Tensor tensor = Tensor::adopt(node);
  std::copy(operands.begin(), operands.end(), node->operands.begin());
  node->arity = static_cast<std::uint8_t>(operands.size());
  node->weight = estimate_weight(*node);
  if (node->weight > limits::pending_weight && Weighing().weigh(*node) > limits::pending_weight) {
    evaluate(operands);
    node->weight = estimate_weight(*node);
  }
  node->weight = std::min(node->weight, limits::pending_weight);
  return tensor;
}

inline bool is_worth_recording(Index size, Inputs operands) {
  if (std::any_of(operands.begin(), operands.end(), is_pending)) return true;
  return size > fusion_state.eager_size && !std::all_of(operands.begin(), operands.end(), is_repeated);
}

TWILL_DECL Tensor map_operands(const Mapping& mapping, const Shape& shape, Inputs operands) {
  const Index size = shape.count();
  if (size == 0 || !is_worth_recording(size, operands)) return map_now(mapping, shape, operands);
  auto* node = new Pending(Recipe::map, mapping.dtype, shape, size);
  node->mapping = mapping;
  return record(node, operands);
}

TWILL_DECL Tensor copy_as(const Tensor& operand, const Shape& shape, DType dtype) {
  const Index size = shape.count();
  if (size == 0) return make_block(shape, 0, dtype);
  const bool is_view = !is_pending(operand) && operand.dtype() == dtype;
  if (is_view || !is_worth_recording(size, {&operand, 1})) return copy_now(operand, shape, dtype);
  return record(new Pending(Recipe::copy, dtype, shape, size), {&operand, 1});
}

TWILL_DECL Tensor count_up(Index count, DType lane) {
  if (count <= fusion_state.eager_size) return count_now(count, lane);
  return record(new Pending(Recipe::count, lane, {count}, count), {});
}

/// A small result that waits keeps its large operand alive, so only a few may. A transform has more to gain, since it
/// may never need its function's result, and less to lose, since its tape holds such operands anyway.
inline Index deferral_allowance(Index elements) {
  const Index at_any_size = Level::innermost() != nullptr ? limits::deferred_reductions / 2 : 2;
  return std::clamp(limits::deferred_elements, at_any_size * elements, limits::deferred_reductions * elements);
}

TWILL_DECL Tensor reduce_runs(kernels::Reduction reduction, const Tensor& operand, const kernels::Runs& runs,
                              const Shape& shape) {
  if (operand.size() <= fusion_state.eager_size && !is_pending(operand))
    return reduce_now(reduction, operand, runs, shape);
  auto* node = new Pending(Recipe::reduce, operand.dtype(), shape, runs.count());
  node->reduction = reduction;
  node->runs = runs;
  fusion_state.deferred_elements += runs.elements();
  Tensor result = record(node, {&operand, 1});

  if (fusion_state.deferred_elements > deferral_allowance(runs.elements())) evaluate(result);
  return result;
}

}  // namespace twill::detail
