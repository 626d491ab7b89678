// What a stretch reads from the variables outside it.
//
// A rehearsal works on copies, in which each number and tensor is an input of the program. All else about those
// values is a guess, which each run checks.
#pragma once

#include <cstring>
#include <unordered_map>

#include "twill/value/equality.hpp"
#include "twill/value/tensor_conversion.hpp"
#include "twill/vm/jit/stretch/containers.hpp"
#include "twill/vm/jit/stretch/routine.hpp"

namespace twill::jit {

/// Where a variable is, given the base of the frame.
struct Variable {
  enum class Home : std::uint8_t { Counted, Raw, RawInt, Capture, Global };

  Value& in(Value* base) const {
    if (home == Home::Global) return *global;
    return home == Home::Capture ? const_cast<Value&>(base->as<Closure>().captures()[index]) : base[index];
  }

  Home home;
  std::uint32_t index = 0;
  Value* global = nullptr;
};

class Intake {
 public:
  /// A copy of a variable's value for the rehearsal.
  Value take(Recorder& recorder, Variable variable, Value* base, std::uint32_t origin) {
    return add(recorder, {.origin = origin, .variable = variable}, variable.in(base));
  }

  /// Guesses that an I register keeps its value.
  void fix(Variable variable, std::uint64_t bits, std::uint32_t origin) {
    parts_.push_back({.role = Role::Bits, .origin = origin, .variable = variable, .bits = bits});
  }

  /// A change to a copy is an effect, which a run would not have.
  void check_unchanged() const {
    for (const auto& [address, copy] : copies_) {
      if (!is_unchanged(copy)) refuse("it changes a value from outside");
    }
  }

  /// The part that a value is the copy of.
  std::optional<std::size_t> original_of(const Value& value) const {
    const auto copy = copies_.find(value.bits());
    return copy != copies_.end() ? copy->second.part : std::nullopt;
  }

  /// Ends the rehearsal. A tensor of more than `most_copied` elements is guessed to stay the very same one.
  void connect(const Schedule& schedule, Routine& routine, Index most_copied) {
    copies_.clear();
    for (Part& part : parts_) {
      if (part.input && schedule.is_in_memory(*part.input)) part.cells = routine.cell(schedule.cell_of({*part.input}));
      if (part.role != Role::Tensor) continue;
      part.is_fixed = part.tensor.size() > most_copied;
      if (part.cells == nullptr || !is_worth_keeping(part.tensor))
        part.tensor = twill::detail::make_hollow(part.tensor);
    }
  }

  /// Fills in the program's inputs. Gives the origin of the first guess that is wrong, if one is.
  std::optional<std::uint32_t> admit(Value* base) {
    for (Part& part : parts_) {
      part.found = part.parent ? parts_[*part.parent].children + part.position : &part.variable.in(base);
      if (!admit(part, *part.found)) return part.origin;
    }
    return std::nullopt;
  }

  /// What `admit` has just found for a part.
  const Value& found(std::size_t part) const { return *parts_[part].found; }

  /// How many values each run has to check.
  std::size_t size() const { return parts_.size() + raw_items_; }

 private:
  enum class Role : std::uint8_t { Number, Tensor, Container, Bits, Equal };

  /// The parts lie in preorder.
  struct Part {
    Role role = Role::Number;
    std::uint32_t origin;
    Variable variable = {};
    std::optional<std::uint32_t> parent = {};
    std::uint32_t position = 0;

    std::uint64_t bits = 0;
    Value model = {};
    Tensor tensor = {};  ///< has the shape and dtype. For a larger one, it is what `cells` holds now
    twill::detail::Spacing spacing = {};
    Strides strides = {};
    bool is_fixed = false;
    std::optional<StepId> input = {};
    double* cells = nullptr;  ///< null if the program does not need the elements

    const Value* found = nullptr;
    const Value* children = nullptr;
  };

  /// A copy that could be changed, and what it held at first.
  struct Copy {
    std::optional<std::size_t> part;  ///< nothing for a number, which has no identity
    Value value;
    Tensor tensor = {};
    std::vector<Value> children = {};
  };

  static constexpr Index largest_always_copied = 64;

  /// Keeping a tensor spares copying it again, but the next store has to copy it. A host may take back what it lent.
  static bool is_worth_keeping(const Tensor& tensor) {
    return tensor.size() > largest_always_copied &&
           twill::detail::owner_of(tensor).node()->form != twill::detail::Form::borrowed;
  }

  Value add(Recorder& recorder, Part part, const Value& value) {
    if (value.is<Arr>() && !children_of(value)) raw_items_ += value.as<Arr>().size;
    if (size() >= limits::recorded_values) refuse("it reads too much");
    parts_.push_back(std::move(part));
    if (value.is_number() || is_tensor(value)) return add_input(recorder, value);
    if (const auto children = children_of(value)) return add_container(recorder, value, *children);
    if (value.is_object() && !value.is<Str>() && !value.is_int() && !value.is<Arr>())
      refuse("it reads ", kind_name(value));
    parts_.back().role = Role::Equal;
    parts_.back().model = value.is<Arr>() ? copy_of_list(value) : value;
    return value.is<Arr>() ? note({parts_.size() - 1, copy_of_list(value)}) : value;
  }

  Value add_input(Recorder& recorder, const Value& value) {
    const Tensor tensor = tensor_of(value);
    if (tensor.is_traced()) refuse("a transform has traced a value");
    const auto [input, step] = recorder.input(tensor);
    Part& part = parts_.back();
    part.role = value.is_number() ? Role::Number : Role::Tensor;
    part.tensor = tensor;
    part.spacing = twill::detail::spacing_of(tensor);
    part.strides = twill::detail::strides_of(tensor);
    part.input = step;
    return note({value.is_number() ? std::nullopt : std::optional(parts_.size() - 1), value_of(input), input});
  }

  Value add_container(Recorder& recorder, const Value& value, Children children) {
    if (value.is<Native>() && !value.as<Native>().builtin->is_pure) refuse("it may call ", value.as<Native>().name);
    const auto index = static_cast<std::uint32_t>(parts_.size() - 1);
    parts_[index].role = Role::Container;
    parts_[index].model = emptied(value);
    std::vector<Value> copies;
    for (std::uint32_t position = 0; position < children.size(); ++position) {
      const Part child{.origin = parts_[index].origin, .parent = index, .position = position};
      copies.push_back(add(recorder, child, children[position]));
    }
    std::vector<Value> moved = copies;
    return note({index, with_children(value, moved), {}, std::move(copies)});
  }

  Value note(Copy copy) {
    const std::uint64_t address = copy.value.bits();
    return copies_.emplace(address, std::move(copy)).first->second.value;
  }

  bool is_unchanged(const Copy& copy) const {
    if (is_tensor(copy.value)) return copy.value.as<TensorCell>().tensor.node() == copy.tensor.node();
    const Part& part = parts_[*copy.part];
    if (part.role == Role::Equal) return is_equal(part.model, copy.value);
    return is_like(part.model, copy.value) &&
           std::ranges::equal(*children_of(copy.value), copy.children, {}, &Value::bits, &Value::bits);
  }

  /// Unlike `==`, this tells an I64 from a number, and a Str from Bytes.
  static bool is_equal(const Value& model, const Value& value) {
    if (value.bits() == model.bits()) return true;
    if (value.kind() != model.kind() || !model.is_object()) return false;
    return (!model.is<Arr>() || model.as<Arr>().elements() == value.as<Arr>().elements()) && equals(model, value);
  }

  TWILL_INLINE static bool admit(Part& part, const Value& value) {
    switch (part.role) {
      case Role::Number:
        if (part.cells != nullptr) *part.cells = value.as_number();
        return value.is_number();
      case Role::Tensor: return is_tensor(value) && admit_tensor(part, value.as<TensorCell>().tensor);
      case Role::Container:
        if (!is_like(part.model, value)) return false;
        part.children = children_of(value)->data();
        return true;
      case Role::Bits: return value.bits() == part.bits;
      default: return is_equal(part.model, value);
    }
  }

  TWILL_INLINE static bool admit_tensor(Part& part, const Tensor& tensor) {
    using namespace twill::detail;
    const auto& node = *tensor.node();
    if (&node == part.tensor.node()) return true;
    if (node.form == Form::traced || node.dtype != part.tensor.dtype() || node.shape != part.tensor.shape())
      return false;
    if (part.cells == nullptr) return true;
    if (part.is_fixed || spacing_of(node.spacing == Spacing::none ? evaluated_value(tensor) : tensor) != part.spacing)
      return false;
    if (node.spacing == Spacing::strided && strides_of(tensor) != part.strides) return false;
    if (node.spacing == Spacing::dense && node.dtype == DType::f64) {
      std::memcpy(part.cells, node.data, sizeof(double) * static_cast<std::size_t>(node.size));
    } else {
      store_elements(tensor, part.cells);
    }
    if (node.size > largest_always_copied) part.tensor = is_worth_keeping(tensor) ? tensor : make_hollow(tensor);
    return true;
  }

  std::vector<Part> parts_;
  std::size_t raw_items_ = 0;                       ///< in lists of I64s or Bools, which are compared whole
  std::unordered_map<std::uint64_t, Copy> copies_;  ///< by address
};

}  // namespace twill::jit
