// Stands in for the interpreter during a rehearsal, and refuses any instruction that would have an effect.
#pragma once

#include <map>
#include <unordered_map>

#include "twill/vm/jit/stretch/intake.hpp"
#include "twill/vm/jit/stretch/scalar_steps.hpp"
#include "twill/vm/jit/stretch/stretch.hpp"

namespace twill::jit {

constexpr bool may_change_a_value(Op op) {
  const bool stores = (op >= Op::SetField && op <= Op::SetFieldFloat) || (op >= Op::SetKey && op <= Op::PopInt);
  return stores || op == Op::SetCell || (op >= Op::CallValue && op <= Op::CallBuiltin);
}

/// Functions are compared by identity, which a copy does not keep.
inline bool may_hold_function(const Value& value) {
  std::vector<const Value*> parts{&value};
  for (std::size_t next = 0; next < parts.size(); ++next) {
    if (is_callable(*parts[next]) || parts[next]->is<Dict>() || parts.size() > limits::recorded_values) return true;
    const Children children = children_of(*parts[next]).value_or(Children());
    for (const Value& child : children) parts.push_back(&child);
  }
  return false;
}

class Understudy final : public NativeTier::Understudy {
 public:
  Understudy(Machine& machine, Program& program, Recorder& recorder, Intake& intake)
      : scalars(program, recorder),
        machine_(machine),
        program_(program),
        recorder_(recorder),
        intake_(intake),
        outermost_(machine.stack.top) {
    machine.native_tier->understudy = this;
  }

  Understudy(const Understudy&) = delete;

  ~Understudy() {
    machine_.native_tier->understudy = nullptr;
    for (auto& [variable, global] : globals) *variable = std::move(global.real_value);
  }

  void interpret(const Word* pc) override {
    vm::Context c{machine_, machine_.stack.top->base, pc};
    while (c.pc != machine_.halt_stub()) step(c);
  }

  void step(vm::Context& c) {
    Function& function = *c.frame().function;
    if (c.pc == machine_.prepare_stub()) return take_step<Op::Prepare>(c);
    c.frame().pc = c.pc + 1;
    check_effort();
    const Site site{op_at(function, c.pc), const_cast<Word*>(c.pc)};
    if (site.op == Op::Warm) return c.go_to(site.operand(1));
    check_effects(c, site);
    scalars.step(c, site);
    if (may_change_a_value(site.op)) intake_.check_unchanged();
  }

  ScalarSteps scalars;

  /// While it runs, each global that it has touched holds a copy.
  struct Global {
    Value real_value;
    bool is_written = false;
  };

  std::map<Value*, Global> globals;

 private:
  /// Scalar code is better off as a loop, so a rehearsal soon gives up if it meets nothing else.
  static constexpr int most_idle_instructions = 1000;

  void check_effort() {
    idle_ = std::exchange(last_savings_, recorder_.savings) == recorder_.savings ? idle_ + 1 : 0;
    if (idle_ > most_idle_instructions) refuse("it is scalar code");
    if (machine_.stack.top - outermost_ > deepest_recorded_call) refuse("its calls go deep");
  }

  Op op_at(const Function& function, const Word* pc) {
    std::vector<Op>& ops = ops_[&function];
    if (ops.empty()) {
      ops.resize(function.code.size(), Op::Warm);
      if (function.unit->module.origin() == Module::Origin::File) ops[0] = Op::ClearRaw;
      for (const Site& site : sites_of(function))
        ops[static_cast<std::size_t>(site.pc - function.code.data())] = site.op;
    }
    return ops[static_cast<std::size_t>(pc - function.code.data())];
  }

  /// No builtin with an effect becomes a value here, so neither a dynamic call nor `map` can reach one.
  void check_effects(const vm::Context& c, const Site& site) {
    const Builtin* builtin = nullptr;
    for (std::size_t index = 0; index < info(site.op).operand_count; ++index) {
      const Operand kind = info(site.op).operands[index];
      if (kind == Operand::Builtin) builtin = vm::read<const Builtin*>(site.operand(index));
      if (kind == Operand::Global) touch(*vm::read<Value*>(site.operand(index)), index == 0);
      if (kind != Operand::Constant) continue;
      if (const Native* native = vm::read<const Value*>(site.operand(index))->get_if<Native>())
        builtin = native->builtin;
    }
    if (builtin != nullptr && !builtin->is_pure) refuse("it calls ", builtin->name);
    const bool is_equality = site.op == Op::IfEqual || site.op == Op::IfEqualK;
    if (is_equality && may_hold_function(operand_of(c, site, 0)) && may_hold_function(operand_of(c, site, 1))) {
      refuse("it compares functions");
    }
    if (site.op == Op::UnitRecord) refuse("it reads a whole module");
    if (site.op == Op::Import && !machine_.unit(vm::decode<Operand::String>(c, site.operand(0))).has_started) {
      refuse("it starts a module");
    }
  }

  void touch(Value& variable, bool is_write) {
    const auto [entry, is_new] = globals.try_emplace(&variable, Global{variable});
    entry->second.is_written |= is_write;
    if (!is_new || is_write) return;
    variable = intake_.take(recorder_, {Variable::Home::Global, 0, &variable}, nullptr, program_.origin);
  }

  Machine& machine_;
  Program& program_;
  Recorder& recorder_;
  Intake& intake_;
  const Frame* outermost_;
  std::unordered_map<const Function*, std::vector<Op>> ops_;  ///< by position in the linked code
  std::int64_t last_savings_ = 0;
  int idle_ = 0;
};

}  // namespace twill::jit
