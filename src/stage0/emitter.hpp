// Turns the syntax tree into dynamic instructions.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "function_builder.hpp"
#include "twill/builtins/library.hpp"
#include "twill/builtins/registry.hpp"

namespace twill::stage0 {

class Emitter : private FunctionBuilder {
 public:
  using FunctionBuilder::FunctionBuilder;

  Entry top_level() {
    const Register result = temporary();
    for (const Node& statement : unit.file.statements) {
      if (statement.form != Form::Function) note_shared_names(statement);
      top_level_statement(statement, result);
    }
    const Node end(Form::Nothing, unit.file.tokens.back());
    emit(end, Op::Return, operand(end));
    return finish("", {});
  }

  Entry function(const Node& node) {
    const auto parameters = std::span(node.parts).first(node.parts.size() - 1);
    note_shared_names(node.parts.back());
    for (const Node& parameter : parameters) declare(parameter, temporary());
    emit(node, Op::Return, operand(node.parts.back()));
    return finish(node.form == Form::Lambda ? "anonymous" : node.text(), parameters);
  }

 private:
  struct Loop {
    Word head;
    Word next;
    Word exit;
  };

  void top_level_statement(const Node& node, Register result) {
    const Scope scope(*this);
    switch (node.form) {
      case Form::Import: return emit(node, Op::Import, unit.string(node.token->value));
      case Form::Let: return emit(node, Op::SetGlobal, unit.global({&unit.file, &node}), operand(node[0]));
      case Form::Function:
      case Form::Enum: return;
      default: return evaluate(node, result);
    }
  }

  /// A register that holds the node's value, and must not be written.
  Register operand(const Node& node) {
    const Variable* local = node.form == Form::Name ? own_variable(node.text()) : nullptr;
    return local != nullptr && !local->is_cell ? local->place : copy_of(node);
  }

  Register copy_of(const Node& node) {
    const Register result = temporary();
    evaluate(node, result);
    return result;
  }

  std::vector<Register> operands(std::span<const Node> nodes) {
    std::vector<Register> registers;
    for (const Node& node : nodes) registers.push_back(operand(node));
    return registers;
  }

  /// Emits `op out, parts...`.
  void apply(const Node& node, Op op, Register out) {
    const auto parts = operands(node.parts);
    if (parts.size() == 1) return emit(node, op, out, parts[0]);
    emit(node, op, out, parts[0], parts[1]);
  }

  void load(const Node& at, Register out, Word constant) { emit(at, Op::Load, out, constant); }
  void place(const Node& at, Word label) { emit(at, Op::Label, label); }

  void evaluate(const Node& node, Register out) {
    const Scope scope(*this);
    switch (node.form) {
      case Form::Literal: return load(node, out, constant(node));
      case Form::Name: return read(node, out);
      case Form::List: return emit(node, Op::NewList, out, operands(node.parts));
      case Form::Record: return record(node, out);
      case Form::Field: return field(node, out);
      case Form::Index: return apply(node, Op::Index, out);
      case Form::Slice: return slice(node, out);
      case Form::Call: return call(node, out);
      case Form::Try: return unwrap(node, out);
      case Form::Negate: return apply(node, Op::Negate, out);
      case Form::Not: return truth(node, out);
      case Form::Binary: return binary(node, out);
      case Form::Block: return block(node, out);
      case Form::If: return conditional(node, out);
      case Form::Match: return match(node, out);
      case Form::Lambda: return closure(node, out);
      default: execute(node); return load(node, out, unit.constant(ConstantKind::Unit));
    }
  }

  /// A statement, whose value is unit. What it declares lasts to the end of the enclosing scope.
  void execute(const Node& node) {
    if (node.form == Form::Let) return declare(node, copy_of(node[0]));
    if (node.form == Form::Function) return local_function(node);
    const Scope scope(*this);
    switch (node.form) {
      case Form::Nothing: return;
      case Form::Assign: return assign(node[0], operand(node[1]));
      case Form::While: return while_loop(node);
      case Form::For: return is_short_range(node[0]) ? range_loop(node) : sequence_loop(node);
      case Form::Return: return emit(node, Op::Return, operand(node[0]));
      case Form::Break: return emit(node, Op::Jump, innermost_loop(node).exit);
      case Form::Continue: return emit(node, Op::Jump, innermost_loop(node).next);
      case Form::Import:
      case Form::Enum: reject(node.token->at, "stage 0 takes this only at the top level");
      default: copy_of(node);
    }
  }

  void block(const Node& node, Register out) {
    if (node.parts.empty()) return load(node, out, unit.constant(ConstantKind::Unit));
    for (const Node& statement : std::span(node.parts).first(node.parts.size() - 1)) execute(statement);
    evaluate(node.parts.back(), out);
  }

  Word constant(const Node& node) {
    return node.form == Form::Negate ? unit.literal(*node[0].token, true) : unit.literal(*node.token, false);
  }

  /// What `name`, `alias.name` or `Enum.Case` refers to, if it is declared at a top level.
  std::optional<Declaration> declaration(const Node& node) const {
    if (node.form == Form::Name) {
      if (sees_variable(node.text())) return std::nullopt;
      const auto found = Program::find(unit.file, node.text());
      return found ? found : unit.program.find_case(node.text());
    }
    if (node.form != Form::Field) return std::nullopt;
    const auto owner = declaration(node[0]);
    if (owner && owner->node->form == Form::Import) {
      return Program::find(*unit.program.file_named(owner->node->token->value), node.text());
    }
    return unit.program.find_case(node.text());
  }

  bool is_builtin(const Node& node) const {
    return node.form == Form::Name && !sees_variable(node.text()) && !declaration(node) &&
           find_builtin(node.text()) != nullptr;
  }

  void read(const Node& name, Register out) {
    if (const auto found = declaration(name)) return read(name, *found, out);
    if (!sees_variable(name.text())) return load(name, out, predefined(name));
    const Variable local = variable(name, name.text());
    emit(name, local.is_cell ? Op::GetCell : Op::Move, out, local.place);
  }

  void read(const Node& at, Declaration found, Register out) {
    if (found.node->form == Form::Import) reject(at.token->at, "the module ", at.text(), " has no such name");
    if (found.node->form != Form::Case) return emit(at, Op::GetGlobal, out, unit.global(found));
    load(at, out, unit.constant(found.node->parts.empty() ? ConstantKind::Case : ConstantKind::Constructor, at.text()));
  }

  Word predefined(const Node& node) {
    const std::string_view name = node.text();
    if (name == "unit") return unit.constant(ConstantKind::Unit);
    if (name == "None") return unit.constant(ConstantKind::Case, name);
    if (name == "Some" || name == "Ok" || name == "Err") return unit.constant(ConstantKind::Constructor, name);
    if (!is_builtin(node)) reject(node.token->at, "unknown name `", name, "`");
    return unit.constant(ConstantKind::Builtin, name);
  }

  void assign(const Node& target, Register value) {
    if (const auto found = declaration(target); found && found->node->form == Form::Let) {
      emit(target, Op::SetGlobal, unit.global(*found), value);
    } else if (target.form == Form::Name && sees_variable(target.text())) {
      const Variable local = variable(target, target.text());
      emit(target, local.is_cell ? Op::SetCell : Op::Move, local.place, value);
    } else if (target.form == Form::Field) {
      emit(target, Op::SetField, operand(target[0]), unit.string(target.text()), value);
    } else if (target.form == Form::Index) {
      const auto parts = operands(target.parts);
      emit(target, Op::Store, parts[0], parts[1], value);
    } else {
      reject(target.token->at, "stage 0 cannot assign to this");
    }
  }

  void record(const Node& node, Register out) {
    Entry layout{0};
    std::vector<Register> values;
    for (const Node& member : node.parts) {
      layout.push_back(unit.string(member.text()));
      values.push_back(operand(member[0]));
    }
    emit(node, Op::NewRecord, out, unit.add(Section::Layouts, layout), values);
  }

  void field(const Node& node, Register out) {
    if (const auto found = declaration(node)) return read(node, *found, out);
    const Register owner = operand(node[0]);
    emit(node, Op::GetField, out, owner, unit.string(node.text()));
  }

  void slice(const Node& node, Register out) {
    const auto parts = operands(node.parts);
    for (const std::size_t bound : {1, 2}) {
      if (node[bound].form == Form::Nothing) load(node, parts[bound], unit.constant(ConstantKind::Absent));
    }
    emit(node, Op::Slice, out, parts[0], parts[1], parts[2]);
  }

  void call(const Node& node, Register out) {
    const Node& callee = node[0];
    const auto arguments = std::span(node.parts).subspan(1);
    if (is_builtin(callee)) {
      const Word name = unit.string(callee.text());
      return emit(node, Op::CallBuiltin, out, name, operands(arguments));
    }
    if (const auto found = declaration(callee); found && found->node->form == Form::Function) {
      if (found->node->parts.size() != node.parts.size()) reject(node.token->at, "wrong number of arguments");
      const Word global = unit.global(*found);
      return emit(node, Op::Call, out, global, operands(arguments));
    }
    const Register value = operand(callee);
    emit(node, Op::CallValue, out, value, operands(arguments));
  }

  void closure(const Node& node, Register out) {
    Emitter inner(unit, this);
    const Word index = unit.reserve_function();
    unit.define_function(index, inner.function(node));
    std::vector<Register> cells;
    for (const std::string_view name : inner.captures()) cells.push_back(variable(node, name).place);
    emit(node, Op::NewClosure, out, index, cells);
  }

  /// The variable comes first, so that the function can call itself.
  void local_function(const Node& node) {
    const Node name(Form::Name, *node.token);
    declare(name, copy_of({Form::Nothing, *node.token}));
    const Scope scope(*this);
    const Register value = temporary();
    closure(node, value);
    assign(name, value);
  }

  void unwrap(const Node& node, Register out) {
    const Register result = operand(node[0]);
    const Word success = new_label();
    emit(node, Op::Unwrap, out, result, success);
    emit(node, Op::Return, result);
    place(node, success);
  }

  static bool is_and(const Node& node) { return node.text() == "and" || node.text() == "&&"; }
  static bool is_or(const Node& node) { return node.text() == "or" || node.text() == "||"; }
  static bool is_equality(const Node& node) { return node.text() == "==" || node.text() == "!="; }

  void binary(const Node& node, Register out) {
    if (is_equality(node)) return truth(node, out);
    if (is_and(node) || is_or(node)) return short_circuit(node, out);
    const auto parts = operands(node.parts);
    const auto* symbol = std::ranges::find(operator_symbols, node.text());
    if (symbol == operator_symbols.end()) return emit(node, Op::CallBuiltin, out, unit.string(node.text()), parts);
    emit(node, Op::Operate, out, symbol - operator_symbols.begin(), parts[0], parts[1]);
  }

  void short_circuit(const Node& node, Register out) {
    const Word end = new_label();
    evaluate(node[0], out);
    emit(node, Op::IfTrue, out, is_or(node), end);
    evaluate(node[1], out);
    place(node, end);
  }

  void truth(const Node& node, Register out) {
    const Word end = new_label();
    load(node, out, unit.boolean(false));
    branch(node, false, end);
    load(node, out, unit.boolean(true));
    place(node, end);
  }

  /// Jumps if the node's truth is `sense`.
  void branch(const Node& node, bool sense, Word target) {
    const Scope scope(*this);
    if (node.form == Form::Not) return branch(node[0], !sense, target);
    if (node.form != Form::Binary || !is_equality(node)) return emit(node, Op::IfTrue, operand(node), sense, target);
    const auto parts = operands(node.parts);
    emit(node, Op::IfEqual, parts[0], parts[1], sense == (node.text() == "=="), target);
  }

  void conditional(const Node& node, Register out) {
    const Word otherwise = new_label();
    const Word end = new_label();
    branch(node[0], false, otherwise);
    evaluate(node[1], out);
    emit(node, Op::Jump, end);
    place(node, otherwise);
    evaluate(node[2], out);
    place(node, end);
  }

  void match(const Node& node, Register out) {
    const Register subject = copy_of(node[0]);
    const Word end = new_label();
    for (const Node& arm : std::span(node.parts).subspan(1)) {
      const Scope scope(*this);
      const Word next = new_label();
      test(arm[0], subject, next);
      if (arm[1].form != Form::Nothing) branch(arm[1], false, next);
      evaluate(arm[2], out);
      emit(arm, Op::Jump, end);
      place(arm, next);
    }
    emit(node, Op::NoMatch, subject);
    place(node, end);
  }

  void test(const Node& pattern, Register subject, Word failure) {
    if (pattern.form == Form::Name) return bind(pattern, Op::Move, subject);
    if (pattern.form != Form::Case) return emit(pattern, Op::IfEqualK, subject, constant(pattern), false, failure);
    emit(pattern, Op::IfCase, subject, unit.string(pattern.text()), false, failure);
    if (pattern.parts.empty()) return;
    const Register payload = temporary();
    emit(pattern, Op::Payload, payload, subject);
    test(pattern[0], payload, failure);
  }

  /// Declares a variable whose value `op` makes from `source`.
  void bind(const Node& name, Op op, Register source) {
    const Register value = temporary();
    emit(name, op, value, source);
    declare(name, value);
  }

  Loop new_loop() { return {new_label(), new_label(), new_label()}; }

  const Loop& innermost_loop(const Node& at) const {
    if (loops_.empty()) reject(at.token->at, "`", at.text(), "` is outside any loop");
    return loops_.back();
  }

  /// Emits the body, and then `op operands... head`.
  template <class... Operands>
  void close_loop(const Node& node, Loop loop, Op op, Operands... operands) {
    loops_.push_back(loop);
    execute(node[1]);
    loops_.pop_back();
    place(node, loop.next);
    emit(node, op, operands..., loop.head);
    place(node, loop.exit);
  }

  void while_loop(const Node& node) {
    const Loop loop = new_loop();
    emit(node, Op::Loop, loop.head);
    branch(node[0], false, loop.exit);
    close_loop(node, loop, Op::Jump);
  }

  bool is_short_range(const Node& node) const {
    const bool has_no_step = node.parts.size() == 2 || node.parts.size() == 3;
    return node.form == Form::Call && has_no_step && node[0].text() == "range" && is_builtin(node[0]);
  }

  Register new_counter(const Node& at) {
    const Register counter = new_register(RegisterClass::Int);
    emit(at, Op::LoadInt, counter, 0, 0);
    return counter;
  }

  void range_loop(const Node& node) {
    const Loop loop = new_loop();
    const Register counter = new_counter(node);
    const Register end = new_register(RegisterClass::Int);
    if (node[0].parts.size() == 3) emit(node, Op::ToInt, counter, operand(node[0][1]));
    emit(node, Op::ToInt, end, operand(node[0].parts.back()));
    emit(node, Op::IfLessEqInt, end, counter, loop.exit);
    emit(node, Op::Loop, loop.head);
    bind(node, Op::BoxInt, counter);
    close_loop(node, loop, Op::NextInt, counter, end);
  }

  void sequence_loop(const Node& node) {
    const Loop loop = new_loop();
    const Register counter = new_counter(node);
    const Register length = new_register(RegisterClass::Int);
    const Register items = temporary();
    const Register item = temporary();
    emit(node, Op::Iterate, items, length, operand(node[0]));
    emit(node, Op::Jump, loop.next);
    emit(node, Op::Loop, loop.head);
    declare(node, item);
    close_loop(node, loop, Op::NextItem, item, items, counter, length);
  }

  std::vector<Loop> loops_;
};

inline Entry compile_unit(const Program& program, const File& file) {
  UnitBuilder unit(program, file);
  Word index = 0;
  unit.define_function(index, Emitter(unit, nullptr).top_level());
  for (const auto& [name, node] : file.declared) {
    if (node->form == Form::Function) unit.define_function(++index, Emitter(unit, nullptr).function(*node));
  }
  return unit.pack();
}

/// A module whose entry is the program's.
inline Module compile(const Program& program) {
  Table units;
  for (const File& file : program.files())
    units.push_back(in_file(file.name, [&] { return compile_unit(program, file); }));
  return compiled_module(bytes_of(pack_module(units)));
}

}  // namespace twill::stage0
