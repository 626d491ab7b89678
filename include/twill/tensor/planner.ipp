#pragma once

#include <algorithm>

#include "twill/tensor/planner.hpp"

namespace twill::detail {

/// The time to read an element from memory, and to write one, in additions.
inline constexpr int read_cost = 4;
inline constexpr int write_cost = 6;

/// A cast to a narrower dtype counts as dear, since storing it lets go of the wider elements.
inline int own_cost(const Pending& node) {
  if (node.recipe == Recipe::map) return node.mapping.cost + (node.dtype == node.mapping.lane ? 0 : 2);
  if (node.recipe != Recipe::copy || node.dtype == node.operands[0].dtype()) return 0;
  return width(node.dtype) < width(node.operands[0].dtype()) ? write_cost : 1;
}

/// Whether a step gives only 0 and 1, which no conversion changes.
inline bool gives_flags(const Step& step) {
  using namespace kernels::ops;
  constexpr std::array comparisons = {id<Greater>, id<Less>, id<GreaterEqual>, id<LessEqual>, id<Equal>};
  return step.action == Action::map && std::ranges::count(comparisons, step.id) > 0;
}

TWILL_DECL Planner::Planner(const Shape& shape, const kernels::Runs& runs, Tensors& blockers)
    : size_(runs.elements()), rows_(size_ / shape.back()), pass_{Tiling(runs, shape.back())}, blockers_(blockers) {
  pass_.steps.reserve(32);
  visits_.reserve(16);
}

TWILL_DECL StepIndex Planner::emit(Step step, std::initializer_list<StepIndex> operands, int cost) {
  step.arity = static_cast<std::uint8_t>(operands.size());
  std::copy(operands.begin(), operands.end(), step.operands.begin());
  const auto is_scalar = [&](StepIndex operand) { return pass_.steps[operand].is_scalar; };
  if (step.action == Action::map || step.action == Action::convert || step.action == Action::spread_rows)
    step.is_scalar = std::ranges::all_of(operands, is_scalar);
  pass_.steps.push_back(step);
  pass_.cost += step.is_per_row ? 0 : cost;
  return static_cast<StepIndex>(pass_.steps.size() - 1);
}

TWILL_DECL StepIndex Planner::converted(StepIndex from, DType dtype) {
  const Step source = pass_.steps[from];
  if (source.dtype == dtype) return from;
  if (source.action == Action::convert && gives_flags(pass_.steps[source.operands[0]])) {
    return converted(source.operands[0], dtype);
  }
  const DType stop = conversion_stop(source.dtype, dtype);
  const auto earlier = std::find_if(pass_.steps.begin() + from, pass_.steps.end(), [&](const Step& step) {
    return step.action == Action::convert && step.operands[0] == from && step.dtype == stop;
  });
  if (earlier != pass_.steps.end()) return converted(static_cast<StepIndex>(earlier - pass_.steps.begin()), dtype);
  Step step(Action::convert, stop, source.is_per_row);
  step.convert = convert_loop(source.dtype, stop);
  return converted(emit(step, {from}), dtype);
}

TWILL_DECL bool Planner::fuses(const Pending& node, bool is_per_row) const {
  if (node.size != (is_per_row ? rows_ : size_)) return false;
  return node.recipe != Recipe::reduce || (is_per_row && node.runs.inner == 1 && node.runs.elements() == size_);
}

TWILL_DECL bool Planner::is_one_per_row(const Pending& node, const Shape& shape) const {
  return pass_.tiling.has_whole_rows() && shape.back() == pass_.tiling.columns() && !node.shape.empty() &&
         node.shape.back() == 1 && fuses(node, true);
}

/// One element of each row of a stored operand, if that is broadcast along the rows and tiles hold those whole.
TWILL_DECL Tensor Planner::column_of(const Tensor& operand, const Shape& shape) const {
  const Index columns = pass_.tiling.columns();
  if (!pass_.tiling.has_whole_rows() || columns == 1 || shape.back() != columns) return {};
  if (operand.shape().back() == 1) return operand.size() < shape.count() ? operand : Tensor();
  if (operand.shape().back() != columns || spacing_of(operand) != Spacing::strided) return {};
  const Strides strides = strides_of(operand);
  return strides.back() == 0 ? make_view(operand, operand.shape().with(operand.rank() - 1, 1), strides) : Tensor();
}

/// The step that gives an operand in `dtype`, broadcast to `shape`.
TWILL_DECL StepIndex Planner::operand_step(const Tensor& operand, const Shape& shape, DType dtype, bool is_per_row) {
  if (!is_pending(operand)) {
    if (is_repeated(operand)) return constant_step(operand, dtype, is_per_row);
    const Tensor column = is_per_row ? Tensor() : column_of(operand, shape);
    if (!column) return converted(leaf_step(operand, shape, is_per_row), dtype);
    const StepIndex per_row = operand_step(column, shape.with(shape.size() - 1, 1), dtype, true);
    return emit(Step(Action::spread_rows, dtype, false), {per_row});
  }
  Pending& node = pending_of(operand);
  const bool is_inline = fuses(node, is_per_row);
  if (!is_inline && (is_per_row || !is_one_per_row(node, shape))) {
    blockers_.push_back(operand);
    is_blocked_ = true;
    return constant_step(0.0, dtype, is_per_row);
  }
  Visit& visited = visit(node, is_per_row || !is_inline);
  visited.uses += 1;
  const StepIndex step = converted(visited.step, dtype);
  return is_inline ? step : emit(Step(Action::spread_rows, dtype, false), {step});
}

TWILL_DECL StepIndex Planner::constant_step(const Tensor& leaf, DType dtype, bool is_per_row) {
  Step step(Action::constant, dtype, is_per_row);
  step.is_scalar = true;
  copy_element(&step.element, first_element(copy_as(leaf, leaf.shape(), dtype)), width(dtype));
  return emit(step, {}, 0);
}

TWILL_DECL StepIndex Planner::leaf_step(const Tensor& leaf, const Shape& shape, bool is_per_row) {
  for (const Leaf& earlier : leaves_) {
    if (earlier.tensor.node() == leaf.node() && earlier.shape == shape) return earlier.step;
  }
  const StepIndex step = read_step(leaf, shape, is_per_row);
  leaves_.push_back({leaf, shape, step});
  return step;
}

TWILL_DECL StepIndex Planner::read_step(const Tensor& leaf, const Shape& shape, bool is_per_row) {
  // A transposing copy goes block by block, which a row of a tile cannot.
  if (spacing_of(leaf) == Spacing::strided && Reader(leaf, leaf.shape()).is_scattered()) leaf.bytes();
  Reader reader(leaf, shape);
  const Index tile = pass_.tiling.tile_size(), period = reader.period();
  Step step(period > 0 && period < tile ? Action::cycle : Action::read, leaf.dtype(), is_per_row);
  if (step.action == Action::cycle) {
    const Index length = std::min(tile + period, shape.count());
    std::byte* table = tables_.emplace_back(make_block({length}, length, leaf.dtype())).node()->data;
    reader.gather(0, length, table);
    step.table = table;
    step.period = period;
  } else {
    step.is_scalar = !pass_.tiling.has_whole_rows() && reader.is_repeated_along(pass_.tiling.columns());
    step.is_spaced = step.has_gaps =
        !is_per_row && pass_.tiling.has_long_rows() && reader.has_spaced_rows(pass_.tiling.columns());
    step.reader = pass_.readers.size();
    pass_.readers.push_back(std::move(reader));
  }
  return emit(step, {}, 2);
}

TWILL_DECL StepIndex Planner::map_step(const Pending& node, bool is_per_row) {
  std::array<StepIndex, 3> in{};
  for (std::size_t at = 0; at < in.size(); ++at) {
    in[at] = at < node.arity ? operand_step(node.operands[at], node.shape, node.mapping.lane, is_per_row) : in[at - 1];
  }
  Step step(Action::map, node.mapping.lane, is_per_row);
  step.map = node.mapping.loop;
  step.is_cheap = kernels::is_cheap(node.mapping.cost);
  step.is_derivative = node.mapping.is_derivative;
  step.id = node.mapping.id;
  const StepIndex index = emit(step, {in[0], in[1], in[2]}, node.mapping.cost);
  pass_.steps[index].arity = node.arity;
  return converted(index, node.dtype);
}

TWILL_DECL StepIndex Planner::node_step(const Pending& node, bool is_per_row) {
  if (node.recipe == Recipe::map) return map_step(node, is_per_row);
  if (node.recipe == Recipe::copy) return operand_step(node.operands[0], node.shape, node.dtype, is_per_row);
  if (node.recipe == Recipe::count) {
    Step step(Action::count, node.dtype, is_per_row);
    step.count = count_loop(node.dtype);
    return emit(step, {});
  }
  Step step(is_per_row ? Action::reduce_rows : Action::reduce, node.dtype, is_per_row);
  step.reduce = reduce_loop(node.reduction, node.dtype);
  return emit(step, {operand_step(node.operands[0], node.domain(), node.dtype, false)});
}

TWILL_DECL auto Planner::visit(Pending& node, bool is_per_row) -> Visit& {
  if (Visit* earlier = visits_.find(node)) return *earlier;
  const StepIndex step = node_step(node, is_per_row);
  visits_.add({&node, step});
  return visits_.back();
}

/// A reduction of the rows is done within each tile, where other roots may use it.
TWILL_DECL void Planner::add_root(Pending& root) {
  const bool is_per_row = root.recipe == Recipe::reduce && pass_.tiling.has_whole_rows() && fuses(root, true);
  visit(root, is_per_row).is_root = true;
}

/// A value that something outside the pass holds may be needed again. It is stored once computing it again has cost
/// as much as storing it would, so a cheap one takes no memory and a dear one is computed once.
TWILL_DECL bool Planner::is_worth_storing(Visit& visit) {
  Pending& node = *visit.node;
  const bool is_per_row = pass_.steps[visit.step].is_per_row;
  visit.cost = own_cost(node);
  for (const Tensor& operand : node.inputs()) {
    const bool is_large = operand.size() == size_ && !is_repeated(operand);
    visit.cost += is_pending(operand) ? visits_.find(pending_of(operand))->cost : is_large ? read_cost : 0;
  }
  visit.cost = std::min(visit.cost, 1 << 20);
  if (visit.is_root || node.references == visit.uses) return visit.is_root;
  node.wasted += std::max(visit.cost - read_cost, 0);
  return is_per_row || node.wasted >= write_cost;
}

TWILL_DECL void Planner::store(Visit& visit) {
  Step& step = pass_.steps[visit.step];
  visit.cost = step.is_per_row ? 0 : read_cost;
  if (step.out != nullptr) {
    visit.elements = std::find_if(visits_.begin(), visits_.end(), [&](const Visit& other) {
                       return other.step == visit.step && other.elements;
                     })->elements;
    return;
  }
  const Index size = step.action == Action::reduce ? pass_.tiling.partials().elements() : visit.node->size;
  visit.elements = make_block({size}, size, step.dtype);
  step.out = visit.elements.node()->data;
  pass_.cost += 2;
}

TWILL_DECL void Planner::finish(Visit& visit) {
  const Step& step = pass_.steps[visit.step];
  if (step.action == Action::reduce && pass_.tiling.partials().length > 1) {
    Tensor totals = make_block(visit.node->shape, visit.node->size, step.dtype);
    step.reduce(totals.node()->data, step.out, pass_.tiling.partials(), false);
    visit.elements = std::move(totals);
  }
  visit.node->resolve(visit.elements);
}

TWILL_DECL void Planner::run() {
  if (is_blocked_) return;
  for (Visit& visit : visits_) {
    if (is_worth_storing(visit)) store(visit);
  }
  run_pass(pass_, size_);
  for (Visit& visit : visits_) {
    if (visit.elements) finish(visit);
  }
}

}  // namespace twill::detail
