#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/elementwise_rows.hpp"
#include "twill/tensor/number_forms.hpp"
#include "twill/tensor/pending.hpp"

namespace twill {
namespace detail {

inline constexpr auto elementwise_rows = ops::tabulate([]<class Op>(Op) { return RowOf<Op>::row(); });

inline const ElementwiseRow& row_of(ops::Id id) { return elementwise_rows[static_cast<std::size_t>(id)]; }

enum class LoopKind : bool { value, derivative };

template <class T>
TWILL_INLINE kernels::MapLoop map_loop(ops::Id id, LoopKind kind) {
  const auto& loops = kernels::table<kernels::ElementwiseLoops<T>>();
  return (kind == LoopKind::value ? loops.value : loops.derivative)[static_cast<std::size_t>(id)];
}

TWILL_INLINE kernels::MapLoop map_loop(ops::Id id, LoopKind kind, DType lane) {
  return lane == DType::f64 ? map_loop<double>(id, kind) : map_loop<float>(id, kind);
}

/// The short way for small, stored operands of one shape and one of the two lane dtypes, beside which there may be
/// numbers. Gives nothing for any others.
template <class... Operands>
TWILL_INLINE Tensor map_alike(ops::Id id, LoopKind kind, const Operands&... operands) {
  const Node* model = nullptr;
  ((model = operands.has_node() && operands.node()->spacing == Spacing::dense ? operands.node() : model), ...);
  if (model == nullptr || model->dtype < DType::f32 || model->shape.empty()) return {};
  if (model->size == 0 || model->size > fusion_state.eager_size) return {};

  std::array<const void*, 3> from{};
  std::array<float, 3> narrowed{};
  unsigned repeated = 0, count = 0;
  const auto admit = [&](const Tensor& operand) __attribute__((always_inline)) {
    const unsigned at = count++;
    if (!operand.has_node()) {
      if (model->dtype == DType::f32) narrowed[at] = static_cast<float>(operand.number());
      from[at] = model->dtype == DType::f32 ? static_cast<const void*>(&narrowed[at]) : &operand;
      repeated |= 1U << at;
      return true;
    }
    const Node* node = operand.node();
    from[at] = node->data;
    repeated |= unsigned{node->spacing == Spacing::uniform} << at;
    return node == model ||
           (node->spacing <= Spacing::uniform && node->dtype == model->dtype && node->shape == model->shape);
  };
  if (!(admit(operands) && ...)) return {};
  Tensor result = make_block(model->shape, model->size, model->dtype);
  map_loop(id, kind, model->dtype)(result.node()->data, model->size, from[0], from[1], from[2], repeated);
  return result;
}

inline Shape broadcast_shape(std::string_view operation, Inputs operands, DType dtype) {
  Shape shape = operands[0].shape();
  for (const Tensor& operand : operands.subspan(1)) {
    if (operand.rank() == 0 || operand.shape() == shape) continue;
    shape = shape.empty() ? operand.shape() : broadcast_shapes(operation, shape, operand.shape());
    check_fits(operation, shape, dtype);
  }
  return shape;
}

/// Promotion, in which a number does not widen a narrow float tensor that has an axis.
inline DType promote_operands(Inputs operands) {
  DType dtype = DType::boolean;
  bool has_number = false, has_float_axis = false;
  for (const Tensor& operand : operands) {
    const bool is_number = operand.rank() == 0 && operand.dtype() == DType::f64;
    dtype = is_number ? dtype : promote(dtype, operand.dtype());
    has_number |= is_number;
    has_float_axis |= operand.rank() > 0 && !is_integer(operand.dtype());
  }
  return has_number && !has_float_axis ? DType::f64 : dtype;
}

inline DType result_dtype(ops::Result rule, Inputs operands) {
  switch (rule) {
    case ops::Result::promoted: return promote_operands(operands);
    case ops::Result::real: return real_dtype(promote_operands(operands));
    case ops::Result::first: return operands[0].dtype();
    case ops::Result::branches: return promote_operands(operands.subspan(1));
    default: return real_dtype(promote_operands(operands.back().rank() == 0 ? operands.first(1) : operands));
  }
}

inline constexpr std::array simple_exponents = {1.0, 2.0, 3.0, 4.0, 0.5, 1.5, -0.5, -1.0, -2.0};

/// Those powers by multiplication, which is many times faster than `pow`.
inline Tensor simple_power(const Tensor& base, double exponent) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (exponent == 1) return base;
  if (exponent == 2) return square(base);
  if (exponent == 3) return square(base) * base;
  if (exponent == 4) return square(square(base));
  if (exponent == 0.5) return where(equal(base, -infinity), infinity, abs(sqrt(base)));
  if (exponent == 1.5) return simple_power(base, 0.5) * abs(base);
  if (exponent == -0.5) return 1.0 / simple_power(base, 0.5);
  return simple_power(1.0 / base, -exponent);
}

struct Elementwise {
  ops::Id id;
  DType lane;
  DType dtype;

  static Elementwise for_operands(ops::Id id, Inputs operands) {
    const ops::Result rule = row_of(id).result;
    const DType dtype = result_dtype(rule, operands);
    return {id, lane_dtype(rule == ops::Result::first ? promote_operands(operands) : dtype), dtype};
  }

  Tensor compute(Inputs in) const {
    if (std::ranges::all_of(in, &Tensor::is_number)) {  // The vector loops may round otherwise.
      return row_of(id).on_numbers(in.front().number(), in[in.size() / 2].number(), in.back().number());
    }
    if (is_integer(dtype) && rounds()) return in[0];
    if (is_simple_power(in)) return simple_power(in[0], in[1].number());
    if (Tensor result = in.size() < 3 && dtype == lane ? compute_alike(in) : Tensor()) return result;
    const ElementwiseRow& row = row_of(id);
    const Mapping mapping{map_loop(id, LoopKind::value, lane), row.cost, lane, dtype, id};
    const Shape shape = broadcast_shape(row.name, in, dtype);
    if (id != ops::id<ops::Where> || lane_dtype(in[0].dtype()) <= lane) return map_operands(mapping, shape, in);
    // A tiny condition would become zero in a narrower float.
    return map_operands(mapping, shape, std::array{in[0].to(DType::boolean), in[1], in[2]});
  }

  Outline outline(Inputs in) const {
    if (is_simple_power(in)) return outline::Composite();
    // An exponent that varies may turn out to be a simple one.
    const bool may_be_simple = is_power_by_scalar(in) && !in[1].is_number();
    return dtype == DType::f64 && !may_be_simple ? Outline(outline::Map{id}) : outline::Opaque();
  }

  bool has_derivative() const { return row_of(id).derivative[0] != nullptr || row_of(id).derivative[1] != nullptr; }
  Reads reads(std::size_t input) const { return row_of(id).reads[input]; }

  Tensor forward(const Call& call, Inputs tangents) const {
    Tensor total;
    for (std::size_t input = 0; input < tangents.size(); ++input) {
      if (tangents[input]) total = add_present(std::move(total), derivative(input, tangents[input], call));
    }
    return total;
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    if (id == ops::id<ops::Subtract> && to.wants(1) && call[1].size() < g.size()) {  // Negates the smaller tensor.
      if (to.wants(0)) to.add(0, g);
      return to.add(1, -conform(g, call[1]));
    }
    for (std::size_t input = 0; input < call.inputs.size(); ++input) {
      if (Tensor cotangent = to.wants(input) ? derivative(input, g, call) : Tensor())
        to.add(input, std::move(cotangent));
    }
  }

  Tensor batch(const Batch& in) const {
    Shape example;
    for (std::size_t input = 0; input < in.inputs.size(); ++input) {
      example = broadcast_shapes(row_of(id).name, example, in.shape(input));
    }
    std::array<Tensor, 3> aligned;
    for (std::size_t input = 0; input < in.inputs.size(); ++input) aligned[input] = in.aligned(input, example.size());
    return apply_all(*this, Inputs(aligned).first(in.inputs.size()));
  }

 private:
  bool rounds() const { return id == ops::id<ops::Floor> || id == ops::id<ops::Ceil> || id == ops::id<ops::Round>; }

  bool is_power_by_scalar(Inputs in) const {
    return id == ops::id<ops::Power> && in[1].rank() == 0 && in[0].rank() > 0 && in[0].dtype() == lane && dtype == lane;
  }

  bool is_simple_power(Inputs in) const {
    return is_power_by_scalar(in) && in[1].is_number() && std::ranges::count(simple_exponents, in[1].number()) > 0;
  }

  Tensor compute_alike(Inputs in) const {
    if (in.front().dtype() != dtype && in.back().dtype() != dtype) return {};
    return in.size() == 1 ? map_alike(id, LoopKind::value, in[0]) : map_alike(id, LoopKind::value, in[0], in[1]);
  }

  /// Absent for an operand that has none.
  Tensor derivative(std::size_t input, const Tensor& g, const Call& call) const {
    const auto rule = row_of(id).derivative[input];
    if (rule == nullptr) return {};
    if (Tensor result = call.inputs.size() == 1 ? derivative_in_one_loop(g, call) : Tensor()) return result;
    const auto is_narrow = [](const Tensor& value) { return value.dtype() < DType::f32; };
    if (!is_narrow(call.output) && std::none_of(call.inputs.begin(), call.inputs.end(), is_narrow))
      return rule(g, call);

    const auto widened = [&](const Tensor& value) {
      return is_narrow(value) ? value.to(derivative_dtype(dtype)) : value;
    };
    std::array<Tensor, 3> inputs;
    std::transform(call.inputs.begin(), call.inputs.end(), inputs.begin(), widened);
    return rule(g, {Inputs(inputs).first(call.inputs.size()), widened(call.output)});
  }

  /// When no other transform is looking, the steps of a unary operation's rule need not be apart.
  Tensor derivative_in_one_loop(const Tensor& g, const Call& call) const {
    const Tensor& saved = reads(0).output ? call.output : call[0];
    const kernels::MapLoop loop = map_loop(id, LoopKind::derivative, lane);
    if (loop == nullptr || g.is_traced() || saved.is_traced() || g.dtype() != lane || g.is_number()) return {};
    if (Tensor result = map_alike(id, LoopKind::derivative, g, saved)) return result;
    return map_operands({loop, row_of(id).derivative_cost, lane, lane, id, true}, saved.shape(), std::array{g, saved});
  }
};

/// `map_alike` under one level of differentiation, which needs no dispatch.
template <class... Operands>
TWILL_INLINE Tensor map_traced_alike(ops::Id id, const Operands&... operands) {
  const std::array<const Traced*, sizeof...(operands)> traces{
      (operands.is_traced() ? &trace_of(operands) : nullptr)...};
  Level* level = nullptr;
  for (const Traced* trace : traces) {
    if (trace != nullptr && level != nullptr && level != trace->level) return {};
    level = trace != nullptr ? trace->level : level;
  }
  if (level == nullptr || !level->is_running() || !level->is_derivative()) return {};
  const std::array<Tensor, sizeof...(operands)> values{(operands.is_traced() ? operands.node()->source : operands)...};
  Tensor output = std::apply([&](const auto&... value) { return map_alike(id, LoopKind::value, value...); }, values);
  if (!output) return {};
  const Erased<Elementwise> operation({id, output.dtype(), output.dtype()});
  if (!operation.has_derivative()) return output;
  return static_cast<DerivativeLevel*>(level)->follow(operation, values, traces, output);
}

template <class... Operands>
[[gnu::noinline]] Tensor elementwise_in_general(ops::Id id, const Operands&... operands) {
  const std::array<Tensor, sizeof...(operands)> inputs{operands...};
  return apply_all(Elementwise::for_operands(id, inputs), inputs);
}

/// For one operand or two, of which some are traced.
template <class... Operands>
[[gnu::noinline]] Tensor elementwise_traced(ops::Id id, const Operands&... operands) {
  TracedNumbers numbers;
  std::size_t at = 0;
  Tensor result;
  if ((numbers.admit(at++, operands) && ...)) {
    row_of(id).on_traced_numbers(numbers, result);
  } else if (id != ops::id<ops::Power>) {
    result = map_traced_alike(id, operands...);
  }
  return result ? std::move(result) : elementwise_in_general(id, operands...);
}

/// Tries each short way in turn.
template <class... Operands>
TWILL_INLINE Tensor run_elementwise(ops::Id id, const Operands&... operands) {
  if (traps_nan) [[unlikely]]
    return elementwise_in_general(id, operands...);
  if ((operands.is_number() && ...)) {
    const std::array<double, 3> numbers{operands.number()...};
    return row_of(id).on_numbers(numbers[0], numbers[1], numbers[2]);
  }
  if constexpr (sizeof...(operands) < 3) {
    if ((operands.is_traced() || ...)) return elementwise_traced(id, operands...);
  }
  // The dtype of a result is that of the operands, unless numbers decide it.
  const bool keeps_dtype =
      sizeof...(operands) < 3 ? id != ops::id<ops::Power> : ((operands.dtype() == DType::f64) && ...);
  if (Tensor result = keeps_dtype ? map_alike(id, LoopKind::value, operands...) : Tensor()) return result;
  return elementwise_in_general(id, operands...);
}

struct Cast {
  DType dtype;

  Tensor compute(Inputs in) const { return copy_as(in[0], in[0].shape(), dtype); }

  Outline outline(Inputs) const {
    if (dtype == DType::boolean) return outline::Nonzero();
    return dtype == DType::f64 ? Outline(outline::Move()) : outline::Opaque();
  }

  Reads reads(std::size_t) const { return {0, false}; }
  Tensor forward(const Call&, Inputs tangents) const { return tangents[0]; }
  void backward(const Call&, const Tensor& g, Gradients& to) const { to.add(0, g); }
  Tensor batch(const Batch& in) const { return in[0].to(dtype); }
};

}  // namespace detail

TWILL_DECL Tensor elementwise(ops::Id id, const Tensor& x) { return detail::run_elementwise(id, x); }
TWILL_DECL Tensor elementwise(ops::Id id, const Tensor& a, const Tensor& b) {
  return detail::run_elementwise(id, a, b);
}

TWILL_DECL Tensor elementwise(ops::Id id, const Tensor& a, const Tensor& b, const Tensor& c) {
  return detail::run_elementwise(id, a, b, c);
}

TWILL_DECL NumberForm number_form(std::string_view name) {
  const auto* row = std::ranges::find(detail::elementwise_rows, name, &detail::ElementwiseRow::name);
  return row != detail::elementwise_rows.end() ? row->on_numbers : nullptr;
}

TWILL_DECL Tensor operator+(const Tensor& a, const Tensor& b) { return ops::of<ops::Add>(a, b); }
TWILL_DECL Tensor operator-(const Tensor& a, const Tensor& b) { return ops::of<ops::Subtract>(a, b); }
TWILL_DECL Tensor operator*(const Tensor& a, const Tensor& b) { return ops::of<ops::Multiply>(a, b); }
TWILL_DECL Tensor operator/(const Tensor& a, const Tensor& b) { return ops::of<ops::Divide>(a, b); }
TWILL_DECL Tensor operator%(const Tensor& a, const Tensor& b) { return ops::of<ops::Modulo>(a, b); }
TWILL_DECL Tensor operator-(const Tensor& a) { return ops::of<ops::Negate>(a); }

TWILL_DECL Tensor Tensor::to(DType target) const {
  if (target == dtype()) return *this;
  if (width(target) > width(dtype())) check_fits("to", shape(), target);
  return apply(detail::Cast{target}, *this);
}

}  // namespace twill
