// The level that turns operations on tensors into the steps of a program.
//
// It lies outside every transform. Their rules are written in ordinary operations, so backward passes, tangents and
// batches arrive here as plain arithmetic.
#pragma once

#include <deque>
#include <memory>

#include "twill/kernels/product.hpp"
#include "twill/kernels/reduce_loops.hpp"
#include "twill/tensor/elementwise.hpp"
#include "twill/tensor/number_forms.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/tensor/recording.hpp"
#include "twill/vm/jit/stretch/arrangement.hpp"
#include "twill/vm/jit/stretch/forms.hpp"

namespace twill::jit {

using twill::detail::Traced;

/// Rows in a workspace are padded to whole vectors.
inline constexpr std::uint32_t lanes = 4;
constexpr std::uint32_t padded(std::uint32_t size) { return size <= 1 ? size : kernels::round_up(size, lanes); }

/// Writes the elements of a plain tensor in row-major order. A view stays a view.
inline void store_elements(const Tensor& tensor, double* to) {
  using namespace twill::detail;
  if (tensor.dtype() != DType::f64) return store_elements(tensor.to(DType::f64), to);
  const Tensor& value = evaluated_value(tensor);
  copy_elements(sizeof(double), value.shape(), first_element(value), strides_of(value),
                reinterpret_cast<std::byte*>(to), row_major_strides(value.shape()));
}

class Recorder final : public twill::detail::RecordingLevel {
 public:
  explicit Recorder(Program& program) : program_(program) {}

  /// A tensor whose elements may be others each time that the program runs.
  std::pair<Tensor, StepId> input(const Tensor& value) {
    const Row row = program_.input(values_of(value));
    return {trace(value, row), row.first.step};
  }

  /// A number that a row of the program gives.
  Tensor number(double value, Row row) { return trace(value, row); }

  /// For a tensor that is recorded, or a constant.
  Row row_of(const Tensor& tensor) { return program_.in_a_row(arrangement_of(tensor).lay_out(elements_of(tensor))); }

  static Arrangement arrangement_of(const Tensor& tensor) {
    return Arrangement(twill::detail::evaluated_value(tensor.is_traced() ? tensor.node()->source : tensor));
  }

  Tensor apply(const Operation& operation, Inputs values, twill::detail::Traces traces) override {
    Tensors inputs;
    for (std::size_t at = 0; at < values.size(); ++at) {
      inputs.push_back(traces[at] != nullptr ? handle_of(*traces[at]) : values[at]);
    }
    const Outline outline = operation.outline(values);

    // Beyond the usual size the engine fuses, and so adds in another order. It does not fuse these.
    const bool is_move = std::holds_alternative<outline::Move>(outline);
    const bool takes_data = is_move || std::holds_alternative<outline::Product>(outline);
    for (const Tensor& value : values) check_size(value.size(), takes_data);
    if (std::holds_alternative<outline::Composite>(outline)) return operation.compute(inputs);

    // The operation may overwrite its first input, so a constant there is read first.
    Use use{operation, inputs};
    for (const Tensor& input : inputs) use.operands.push_back(&elements_of(input));
    Tensors plain;
    for (const Tensor& value : values) plain.push_back(twill::detail::simplified(value));
    use.output = operation.compute(plain);
    check_size(use.output.size(), is_move);
    if (use.output.rank() > 0 || innermost() != this) ++savings;
    for (const Tensor& value : values) elements_read += is_move ? 0 : value.size();
    return trace(use.output, std::visit([&](const auto& kind) { return record(kind, use); }, outline));
  }

  /// What follows depends on the value, so the program has to meet the same one.
  void note_read(const Traced& trace) override {
    if (trace.size != 1) refuse("a tensor's elements are read");
    if (conversion != nullptr) return void(*conversion = Row{lists_[trace.slot].front()});
    program_.guard(lists_[trace.slot].front(), trace.source.item());
  }

  Tensor draw(twill::detail::RandomSource& source, twill::detail::Distribution distribution,
              const Shape& shape) override {
    check_size(shape.count());
    if (std::exchange(random_source, &source) == nullptr) source.mark();
    const auto size = static_cast<std::uint32_t>(shape.count());
    const auto kernel = [=, &source](double* out, const double* const* /*in*/) {
      source.fill({out, size}, distribution);
    };
    Tensor drawn = Tensor::uninitialized(shape);
    kernel(drawn.mutable_data<double>(), nullptr);
    return trace(drawn, program_.add({kernel, size, {}, true}));
  }

  void clear() {
    lists_.clear();
    if (random_source != nullptr) random_source->rewind();
  }

  /// Null if nothing is drawn.
  twill::detail::RandomSource* random_source = nullptr;

  /// Unless null, a read only converts a scalar, and is noted here.
  std::optional<Row>* conversion = nullptr;

  /// Roughly how many of the engine's operations a run spares.
  std::int64_t savings = 0;

  /// By the operations that compute, rather than move.
  Index elements_read = 0;

 private:
  struct Use {
    const Operation& operation;
    Inputs inputs;
    PoolVector<const ElementList*> operands = {};
    Tensor output = {};

    std::uint32_t size() const { return static_cast<std::uint32_t>(output.size()); }
  };

  static void check_size(Index size, bool is_data = false) {
    if (size == 0 || size > (is_data ? largest_data : limits::recorded_tensor_size))
      refuse("a tensor is empty or large");
  }

  static std::vector<double> values_of(const Tensor& tensor) {
    check_size(tensor.size(), true);
    std::vector<double> values(static_cast<std::size_t>(tensor.size()));
    store_elements(tensor, values.data());
    return values;
  }

  static Tensor handle_of(const Traced& trace) {
    auto* node = const_cast<Traced*>(&trace);
    ++node->references;
    return Tensor::adopt(node);
  }

  static ElementList listed(Row row, Index size) {
    ElementList elements(static_cast<std::size_t>(size), row.first);
    for (std::size_t at = 1; at < row.size; ++at) elements[at] = row[at];
    return elements;
  }

  const ElementList& keep(ElementList elements) {
    listed_ += elements.size();
    if (listed_ > limits::recorded_elements) refuse("it is too long");
    return lists_.emplace_back(std::move(elements));
  }

  const ElementList& elements_of(const Tensor& tensor) {
    if (tensor.is_traced()) return lists_[twill::detail::trace_of(tensor).slot];
    if (tensor.is_number()) return keep({program_.constant(tensor.number()).first});
    return keep(listed(program_.constant(values_of(tensor)), tensor.size()));
  }

  /// A number gets a node, so that it takes none of the engine's short ways round the levels.
  Tensor trace(const Tensor& value, ElementList elements) {
    using namespace twill::detail;
    keep(std::move(elements));
    auto* node = new Traced(*this, value.is_number() ? make_uniform({}, DType::f64, first_element(value)) : value);
    node->slot = static_cast<std::uint32_t>(lists_.size() - 1);
    return Tensor::adopt(node);
  }

  Tensor trace(const Tensor& value, Row row) { return trace(value, listed(row, value.size())); }

  /// A tensor whose elements are their own positions, counted from `first`.
  Tensor numbered(const Shape& shape, std::size_t first) const {
    return twill::detail::simplified(Tensor::borrow(shape, counting_.data() + first));
  }

  void count_up_to(std::size_t count) {
    while (counting_.size() < count) counting_.push_back(static_cast<double>(counting_.size()));
  }

  Row operand_for(const Use& use, std::size_t input) {
    const ElementList& elements = *use.operands[input];
    if (elements.size() == 1 || elements.size() == use.size()) return program_.as_operand(elements);
    count_up_to(elements.size());
    ElementList spread;
    for (const double at : values_of(broadcast_to(numbered(use.inputs[input].shape(), 0), use.output.shape()))) {
      spread.push_back(elements[static_cast<std::size_t>(at)]);
    }
    return program_.as_operand(spread);
  }

  /// Moving numbered elements shows where each one goes.
  ElementList record(outline::Move move, const Use& use) {
    const std::size_t sources = std::min(move.sources, use.inputs.size());
    if (std::ranges::any_of(use.inputs.subspan(sources), &Tensor::is_traced)) return record(outline::Opaque(), use);
    PoolVector<std::size_t> starts{0};
    for (std::size_t at = 0; at < sources; ++at) starts.push_back(starts.back() + use.operands[at]->size());
    count_up_to(starts.back());
    Tensors probes(use.inputs.begin(), use.inputs.end());
    for (std::size_t at = 0; at < sources; ++at) probes[at] = numbered(probes[at].shape(), starts[at]);

    ElementList moved;
    for (const double number : values_of(use.operation.compute(probes))) {
      const auto at = static_cast<std::size_t>(number);
      const auto source = static_cast<std::size_t>(std::ranges::upper_bound(starts, at) - starts.begin() - 1);
      moved.push_back((*use.operands[source])[at - starts[source]]);
    }
    return moved;
  }

  ElementList record(outline::Nonzero /*kind*/, const Use& use) {
    const Symbol flags = ops::Where::value(Symbol(program_, operand_for(use, 0)), Symbol(1), Symbol(0));
    return listed(flags.result_in(program_), use.size());
  }

  Row call_on_numbers(ops::Id id, PoolVector<Row> operands) {
    const auto exponent = id == ops::id<ops::Power> ? program_.value_of(operands[1]) : std::nullopt;
    if (exponent == 1) return operands[0];
    if (exponent == 2) return program_.primitive(Primitive::multiply, {operands[0], operands[0]});
    return program_.call(number_form(elementwise_forms[static_cast<std::size_t>(id)].name), std::move(operands));
  }

  ElementList record(outline::Map map, const Use& use) {
    const auto entry = static_cast<std::size_t>(map.id);
    const ElementwiseForms& forms = elementwise_forms[entry];
    PoolVector<Row> operands;
    for (std::size_t at = 0; at < use.inputs.size(); ++at) operands.push_back(operand_for(use, at));
    if (forms.on_symbols != nullptr) return listed(forms.on_symbols(program_, operands), use.size());
    const auto is_number = [](const Tensor& input) { return input.rank() == 0 && input.dtype() == DType::f64; };
    if (std::ranges::all_of(use.inputs, is_number)) return {call_on_numbers(map.id, std::move(operands)).first};

    unsigned repeated = 0;
    for (std::size_t at = 0; at < operands.size(); ++at) repeated |= unsigned{operands[at].size == 1} << at;
    const std::uint32_t size = std::ranges::max(operands, {}, &Row::size).size;
    const Index count = forms.cost < ops::FromLibrary::cost ? padded(size) : size;
    const kernels::MapLoop loop = kernels::table<kernels::ElementwiseLoops<double>>().value[entry];
    const auto kernel = [=](double* out, const double* const* in) { loop(out, count, in[0], in[1], in[2], repeated); };
    return listed(program_.add_once(entry, {kernel, size, std::move(operands)}), use.size());
  }

  ElementList record(outline::Reduce reduce, const Use& use) {
    const auto loop = kernels::table<kernels::ReduceLoops<double>>().reduce[static_cast<std::size_t>(reduce.kind)];
    const auto kernel = [=](double* out, const double* const* in) { loop(out, in[0], reduce.runs, false); };
    return listed(program_.add({kernel, use.size(), {program_.in_a_row(*use.operands[0])}}), use.size());
  }

  ElementList record(outline::Product product, const Use& use) {
    const Arrangement left = arrangement_of(use.inputs[0]), right = arrangement_of(use.inputs[1]);
    const auto kernel = [a = product.left, b = product.right, a_offset = left.offset, b_offset = right.offset](
                            double* out, const double* const* in) mutable {
      a.data = in[0] + a_offset;
      b.data = in[1] + b_offset;
      kernels::multiply<double>(a, b, {out, a.rows, b.columns});
    };
    PoolVector<Row> factors{program_.in_a_row(left.lay_out(*use.operands[0])),
                            program_.in_a_row(right.lay_out(*use.operands[1]))};
    return listed(program_.add({kernel, use.size(), std::move(factors)}), use.size());
  }

  /// The engine computes it at each run, which costs a little more than it did before.
  ElementList record(std::variant<outline::Opaque, outline::Composite> /*kind*/, const Use& use) {
    savings -= 2;
    std::vector<std::pair<Arrangement, DType>> forms;
    PoolVector<Row> operands;
    for (std::size_t at = 0; at < use.inputs.size(); ++at) {
      forms.emplace_back(arrangement_of(use.inputs[at]), use.inputs[at].dtype());
      operands.push_back(program_.in_a_row(forms.back().first.lay_out(*use.operands[at])));
    }
    const auto kernel = [operation = std::shared_ptr<const Operation>(use.operation.clone()), forms,
                         shape = use.output.shape()](double* out, const double* const* in) {
      Tensors inputs;
      for (const auto& [arrangement, dtype] : forms) {
        const Tensor row = twill::detail::simplified(Tensor::borrow(arrangement.row_shape(), *in++));
        inputs.push_back(arrangement.view_of(row.to(dtype)));
      }
      const Tensor output = operation->compute(inputs);
      if (output.shape() != shape) refuse("a shape has changed");
      store_elements(output, out);
    };
    return listed(program_.add({kernel, use.size(), std::move(operands), true}), use.size());
  }

  Program& program_;
  std::deque<ElementList> lists_;  ///< by the slot of a trace
  std::size_t listed_ = 0;
  std::vector<double> counting_;
};

}  // namespace twill::jit
