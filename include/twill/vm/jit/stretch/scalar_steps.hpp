// Runs one instruction of a rehearsal, in which a number from outside is a recorded scalar.
//
// Dynamic instructions take that as they take a tracked one. An F register may hold one too, without a reference, so
// instructions that read F registers need help.
#pragma once

#include "twill/tensor/create.hpp"
#include "twill/tensor/gather.hpp"
#include "twill/value/operator_ids.hpp"
#include "twill/value/tensor_conversion.hpp"
#include "twill/vm/jit/profile.hpp"
#include "twill/vm/jit/stretch/recorder.hpp"
#include "twill/vm/step.hpp"

namespace twill::jit {

template <Op op>
void take_step(vm::Context& c) {
  vm::step<op>(c);
}

#define TWILL_STEP_FUNCTION(name, ...) take_step<Op::name>,
inline constexpr std::array step_functions = {TWILL_OPCODES(TWILL_STEP_FUNCTION)};
#undef TWILL_STEP_FUNCTION

/// The operation that an instruction on F registers does to two numbers.
inline std::optional<ops::Id> float_operation(Op op) {
  switch (op) {
    case Op::AddFloat:
    case Op::AddFloatK: return ops::id<ops::Add>;
    case Op::SubFloat:
    case Op::KSubFloat: return ops::id<ops::Subtract>;
    case Op::MulFloat:
    case Op::MulFloatK:
    case Op::MulAddFloat: return ops::id<ops::Multiply>;
    case Op::DivFloat:
    case Op::DivFloatK:
    case Op::KDivFloat: return ops::id<ops::Divide>;
    case Op::RemFloat: return ops::id<ops::Modulo>;
    case Op::PowFloat: return ops::id<ops::Power>;
    default: return std::nullopt;
  }
}

/// The test that a jump makes of two numbers.
inline std::optional<ops::Id> jump_test(Op op) {
  switch (op) {
    case Op::IfEqual:
    case Op::IfEqualK:
    case Op::IfEqualFloat: return ops::id<ops::Equal>;
    case Op::IfLess:
    case Op::IfLessFloat: return ops::id<ops::Less>;
    case Op::IfLessEq:
    case Op::IfLessEqFloat: return ops::id<ops::LessEqual>;
    case Op::IfGreater: return ops::id<ops::Greater>;
    case Op::IfGreaterEq: return ops::id<ops::GreaterEqual>;
    default: return std::nullopt;
  }
}

inline Value& register_of(const vm::Context& c, const Site& site, std::size_t index) {
  return vm::slot_at<Value>(c.base, *site.operand(index) & ~vm::take_flag);
}

inline Value operand_of(const vm::Context& c, const Site& site, std::size_t index) {
  switch (info(site.op).operands[index]) {
    case Operand::FloatK: return Value::computed(vm::read<double>(site.operand(index)));
    case Operand::Constant: return *vm::read<const Value*>(site.operand(index));
    default: return register_of(c, site, index);
  }
}

class ScalarSteps {
 public:
  ScalarSteps(Program& program, Recorder& recorder) : program_(program), recorder_(recorder) {}

  void step(vm::Context& c, const Site& site) {
    if (!step_on_numbers(c, site)) step_by_handler(c, site);
  }

  /// A value to put in an F register.
  std::uint64_t lend(Value value) { return lent_.emplace_back(std::move(value)).bits(); }

  /// Whether rows of data are looked up at each run. Otherwise an index is guessed to stay the same, which is free.
  bool follows_indices = false;

 private:
  /// Whether this stands for what would be a plain number.
  static bool is_recorded_number(const Value& value) {
    const Tensor* tensor = is_tensor(value) ? &value.as<TensorCell>().tensor : nullptr;
    return tensor != nullptr && twill::detail::is_recorded(*tensor) && tensor->rank() == 0 &&
           tensor->dtype() == DType::f64;
  }

  static bool is_single_number(const Value& value) {
    return value.is_number() || (is_tensor(value) && twill::detail::without_traces(tensor_of(value)).rank() == 0 &&
                                 tensor_of(value).dtype() == DType::f64);
  }

  static void skip(vm::Context& c, const Site& site) { c.go_to(site.operand(info(site.op).operand_count)); }

  void set_result(vm::Context& c, const Site& site, Value result) {
    Value& out = register_of(c, site, 0);
    if (info(site.op).operands[0] == Operand::ValueOut) {
      out = std::move(result);
    } else {
      new (&out) std::uint64_t(lend(std::move(result)));
    }
  }

  /// Does arithmetic and comparisons on scalars, so that only the outcome of a test has to be the same each time.
  bool step_on_numbers(vm::Context& c, const Site& site) {
    const auto operand = [&](std::size_t index) { return operand_of(c, site, index); };
    if (const auto test = jump_test(site.op)) {
      const std::optional<bool> holds = compared(*test, operand(0), operand(1));
      if (!holds) return false;
      *holds == vm::read<bool>(site.operand(2)) ? c.go_to(c.pc + vm::read<std::int32_t>(site.operand(3)))
                                                : skip(c, site);
      return true;
    }
    Value result = result_on_numbers(c, site);
    if (result.is_absent()) return false;
    set_result(c, site, std::move(result));
    skip(c, site);
    return true;
  }

  static std::optional<bool> compared(ops::Id test, const Value& a, const Value& b) {
    if (!is_single_number(a) || !is_single_number(b)) return std::nullopt;
    return elementwise(test, tensor_of(a), tensor_of(b)).item() != 0;
  }

  static bool is_recorded_data(const Value& value) {
    return is_tensor(value) && twill::detail::is_recorded(tensor_of(value)) && tensor_rank(value) > 0;
  }

  static Value row_at(const Value& data, const Value& index) {
    if (!is_recorded_data(data) || !is_recorded_number(index)) return Value::absent();
    return value_of(read_rows({"index", 0, true}, tensor_of(data), tensor_of(index)));
  }

  /// Only the number of rows is guessed.
  static Value rows_between(const Value& data, const Value& begin, const Value& end) {
    if (!is_recorded_data(data) || !is_recorded_number(begin) || !is_recorded_number(end)) return Value::absent();
    const Tensor first = floor(tensor_of(begin));
    const double count = where(less(first, 0.0), 0.0, floor(tensor_of(end)) - first).item();
    if (!(count > 0 && count <= limits::recorded_tensor_size)) return Value::absent();
    return value_of(gather(tensor_of(data), first + arange(count)));
  }

  /// Absent if the instruction is of another kind.
  Value result_on_numbers(const vm::Context& c, const Site& site) {
    const auto operand = [&](std::size_t index) { return operand_of(c, site, index); };
    if (const auto id = float_operation(site.op)) {
      const Tensor result = elementwise(*id, tensor_of(operand(1)), tensor_of(operand(2)));
      return value_of(site.op == Op::MulAddFloat ? result + tensor_of(operand(3)) : result);
    }
    if (follows_indices && site.op == Op::Index) return row_at(operand(1), operand(2));
    if (follows_indices && site.op == Op::Slice) return rows_between(operand(1), operand(2), operand(3));
    if (site.op == Op::NegFloat) return value_of(-tensor_of(operand(1)));
    if (site.op == Op::SqrtFloat) return value_of(sqrt(tensor_of(operand(1))));
    if ((site.op == Op::MathFloat || site.op == Op::Math) && is_recorded_number(operand(2))) {
      const auto function = vm::read<const Builtin*>(site.operand(1))->on_number;
      const Tensor x = tensor_of(operand(2));
      return value_of(
          recorder_.number(function(x.node()->source.item()), program_.call(function, {recorder_.row_of(x)})));
    }
    const auto op = site.op == Op::Operate ? vm::read<Operator>(site.operand(1)) : Operator::Add;
    const auto holds =
        is_ordering(op) ? compared(operator_ids[static_cast<std::size_t>(op)], operand(2), operand(3)) : std::nullopt;
    return holds ? Value::boolean(*holds) : Value::absent();
  }

  /// Puts the plain number in each register that has to hold one, which guards that it stays the same.
  static void fix_numbers(const vm::Context& c, const Site& site) {
    const OpInfo& row = info(site.op);
    const bool is_index = site.op >= Op::Index && site.op <= Op::Length;
    const bool is_operator = (site.op >= Op::Add && site.op <= Op::Operate) || jump_test(site.op);
    const auto is_dynamic = [](Operand kind) { return kind == Operand::Taken || kind == Operand::ValueIn; };

    // Beside an I64, a whole number counts as one too.
    bool meets_integer = false;
    for (std::size_t index = 0; is_operator && index < row.operand_count; ++index) {
      meets_integer |= is_dynamic(row.operands[index]) && register_of(c, site, index).is_int();
    }
    for (std::size_t index = 0; index < row.operand_count; ++index) {
      const Operand kind = row.operands[index];
      const bool is_needed = kind == Operand::FloatIn || kind == Operand::FloatBoth ||
                             (kind == Operand::ValueIn && is_index) ||
                             (is_dynamic(kind) && meets_integer && c.mode() == Mode::Numeric);
      if (!is_needed || !is_recorded_number(register_of(c, site, index))) continue;
      Value& place = register_of(c, site, index);
      const Value number = Value::number(tensor_of(place).item());
      &place < c.base + c.frame().function->counted_slots ? void(place = number) : void(new (&place) Value(number));
    }
  }

  /// Whether all that it reads of a tensor is a scalar, which it gives as a number.
  static bool converts_scalar(const Site& site) {
    if (site.op == Op::Convert) return vm::read<Conversion>(site.operand(2)) == Conversion::Float;
    if (site.op == Op::Math || site.op == Op::CallBuiltin)
      return vm::read<const Builtin*>(site.operand(1))->name == "item";
    return site.op == Op::ToFloat || site.op == Op::GetFieldFloat || site.op == Op::GetItemFloat ||
           site.op == Op::GetGlobalFloat || site.op == Op::NextItemFloat;
  }

  void step_by_handler(vm::Context& c, const Site& site) {
    if (site.op == Op::ReturnFloat) {
      if (((c.machine.stack.top - 1)->result & vm::counted_flag) != 0) Value(register_of(c, site, 0)).leak();
    } else if (site.op != Op::MoveFloat) {
      fix_numbers(c, site);
    }
    std::optional<Row> converted;
    recorder_.conversion = converts_scalar(site) ? &converted : nullptr;
    step_functions[static_cast<std::size_t>(site.op)](c);
    recorder_.conversion = nullptr;
    if (converted) set_result(c, site, value_of(recorder_.number(register_of(c, site, 0).as_number(), *converted)));
  }

  Program& program_;
  Recorder& recorder_;
  std::vector<Value> lent_;
};

}  // namespace twill::jit
