// A computation on elements, as a straight list of steps.
//
// Each step gives a row of f64s. Shapes are gone: a tensor is a list of elements of steps, so that reshaping, slicing
// and broadcasting cost nothing until some step needs its operand in a row.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "twill/kernels/native/symbols.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/tensor/operation.hpp"

namespace twill::jit {

/// Ends a rehearsal, and leaves the instruction to the interpreter.
[[noreturn]] void refuse(const auto&... reason) { fail(reason...); }

/// A table of data that is only multiplied, or read in parts, may be larger than the rest.
inline constexpr Index largest_data = 16 * limits::recorded_tensor_size;

using StepId = std::uint32_t;

struct Element {
  bool operator==(const Element&) const = default;

  StepId step = 0;
  std::uint32_t position = 0;
};

using ElementList = PoolVector<Element>;

/// Consecutive elements. As an operand, a single one stands for as many as are needed.
struct Row {
  Element operator[](std::size_t at) const { return {first.step, first.position + static_cast<std::uint32_t>(at)}; }
  bool operator==(const Row&) const = default;

  Element first;
  std::uint32_t size = 1;
};

struct Step {
  /// Filled in before each run. It starts as `values`.
  struct Input {
    std::vector<double> values;
  };

  struct Constant {
    std::vector<double> values;
  };

  /// Puts its operands, which are single elements, in a row.
  struct Gather {};

  /// A C++ function of up to three numbers.
  struct Function {
    std::uintptr_t address;
  };

  /// Takes the address of each operand. If it throws, the run stops.
  using Kernel = std::function<void(double* out, const double* const* operands)>;

  /// Stops the run unless its operand has these bits.
  struct Guard {
    std::uint64_t bits;
  };

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(action);
  }

  /// What an input or a constant starts as, and null for any other step.
  const std::vector<double>* given() const {
    if (is<Input>()) return &std::get<Input>(action).values;
    return is<Constant>() ? &std::get<Constant>(action).values : nullptr;
  }

  std::variant<Input, Constant, Gather, Primitive, Function, Kernel, Guard> action;
  std::uint32_t size;
  PoolVector<Row> operands = {};

  /// It runs even if its result is not needed.
  bool may_stop = false;

  /// What to blame if the run stops here.
  std::uint32_t origin = 0;
};

class Program {
 public:
  explicit Program(std::size_t most_steps) : most_steps_(most_steps) {}

  bool is_full() const { return steps.size() >= most_steps_; }

  Row input(std::vector<double> values) {
    const std::size_t size = values.size();
    return add({Step::Input{std::move(values)}, static_cast<std::uint32_t>(size)});
  }

  Row constant(double value) {
    return remembered({std::bit_cast<std::uint64_t>(value), Key::constant}, [&] {
      return add({Step::Constant{{value}}, 1});
    });
  }

  Row constant(std::vector<double> values) {
    const auto differs = [](double a, double b) {
      return std::bit_cast<std::uint64_t>(a) != std::bit_cast<std::uint64_t>(b);
    };
    if (std::ranges::adjacent_find(values, differs) == values.end()) return constant(values.front());
    const std::size_t size = values.size();
    return add({Step::Constant{std::move(values)}, static_cast<std::uint32_t>(size)});
  }

  std::optional<double> value_of(Row row) const {
    const auto* constant = std::get_if<Step::Constant>(&steps[row.first.step].action);
    return constant != nullptr && row.size == 1 ? std::optional(constant->values[row.first.position]) : std::nullopt;
  }

  /// The elements in a row, where they may well lie already.
  Row in_a_row(std::span<const Element> elements) {
    const Row row{elements.front(), static_cast<std::uint32_t>(elements.size())};
    std::size_t at = 0;
    if (std::ranges::all_of(elements, [&](Element each) { return each == row[at++]; })) return row;
    if (row.size > limits::recorded_tensor_size) refuse("a large tensor is rearranged");
    Step gather{Step::Gather(), row.size};
    for (const Element element : elements) gather.operands.push_back({element});
    return add(std::move(gather));
  }

  /// The same, but a single element if all are that one.
  Row as_operand(std::span<const Element> elements) {
    const bool is_repeated = std::cmp_equal(std::ranges::count(elements, elements.front()), elements.size());
    return in_a_row(is_repeated ? elements.first(1) : elements);
  }

  Row primitive(Primitive primitive, PoolVector<Row> operands) {
    const std::uint32_t size = std::ranges::max(operands, {}, &Row::size).size;
    return add_once(static_cast<std::uint64_t>(primitive), {primitive, size, std::move(operands)});
  }

  template <class Function>
  Row call(Function* function, PoolVector<Row> operands) {
    const auto address = reinterpret_cast<std::uintptr_t>(function);
    return add_once(address, {Step::Function{address}, 1, std::move(operands)});
  }

  void guard(Element element, double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    if (!value_of({element})) add_once(bits, {Step::Guard{bits}, 0, {{element}}, true});
  }

  Row add(Step step) {
    elements_ += step.size;
    if (is_full() || elements_ > limits::recorded_elements) refuse("it is too long");
    step.origin = origin;
    steps.push_back(std::move(step));
    return {{static_cast<StepId>(steps.size() - 1)}, steps.back().size};
  }

  /// Gives an earlier step that has the same operands and action, if it remembers one. `name` stands for the action.
  Row add_once(std::uint64_t name, Step step) {
    Key key{name, step.action.index()};
    std::ranges::copy(step.operands, key.operands.begin());
    return remembered(key, [&] { return add(std::move(step)); });
  }

  std::vector<Step> steps;

  /// The origin of the steps that are added next.
  std::uint32_t origin = 0;

 private:
  struct Key {
    static constexpr std::size_t constant = std::variant_size_v<decltype(Step::action)>;

    bool operator==(const Key&) const = default;

    std::uint64_t name = 0;
    std::size_t kind = SIZE_MAX;
    std::array<Row, 3> operands{};
  };

  /// A step replaces the last that had its place. Keeping them all would take most of the time of a long recording.
  template <class Add>
  Row remembered(const Key& key, Add add_step) {
    constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    std::uint64_t hash = key.name * golden_ratio;
    for (const Row& row : key.operands)
      hash = (std::rotl(hash, 29) ^ std::bit_cast<std::uint64_t>(row.first)) * golden_ratio;
    auto& [last_key, row] = recent_[hash >> (64 - recent_bits)];
    if (last_key == key) return row;
    row = add_step();
    last_key = key;
    return row;
  }

  static constexpr int recent_bits = 10;
  std::vector<std::pair<Key, Row>> recent_{std::size_t{1} << recent_bits};
  std::size_t most_steps_;
  std::size_t elements_ = 0;
};

}  // namespace twill::jit
