#pragma once

#include <bit>

#include "twill/value/case.hpp"
#include "twill/value/tensor_value.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

namespace detail {

inline Value float_constant(const Word* words) { return Value::number(std::bit_cast<double>(wide_operand(words))); }

inline Value tensor_constant(Words words) {
  const Words lengths = words.subspan(1, words[0]);
  std::vector<double> elements;
  for (std::size_t at = 1 + lengths.size(); at < words.size(); at += 2) {
    elements.push_back(float_constant(&words[at]).as_number());
  }
  return tensor_from_numbers(std::vector<std::int64_t>(lengths.begin(), lengths.end()), elements);
}

inline Value closure_of(Function& function) {
  return Closure::make(function, 0, [](std::size_t) { return Value(); });
}

}  // namespace detail

TWILL_DECL Unit::Unit(Machine& machine, Module module, std::size_t index)
    : machine(machine),
      module(std::move(module)),
      view(this->module.unit(index)),
      strings_(view[Section::Strings]),
      global_entries_(view[Section::Globals]),
      globals_(global_entries_.size()),
      constants_(view[Section::Constants].size()),
      layouts_(view[Section::Layouts].size()),
      functions_(view[Section::Functions].size()) {}

TWILL_DECL Function& Unit::function(std::size_t index) {
  if (!functions_[index]) functions_[index] = std::make_unique<Function>(*this, index, machine.prepare_stub());
  return *functions_[index];
}

TWILL_DECL const Value& Unit::constant(std::size_t index) {
  if (!constants_[index]) constants_[index] = make_constant(view[Section::Constants][index]);
  return *constants_[index];
}

TWILL_DECL Value Unit::make_constant(Words entry) {
  switch (static_cast<ConstantKind>(entry[0])) {
    case ConstantKind::Unit: return {};
    case ConstantKind::Absent: return Value::absent();
    case ConstantKind::Bool: return Value::boolean(entry[1] != 0);
    case ConstantKind::Int: return Value::integer(static_cast<std::int64_t>(wide_operand(&entry[1])));
    case ConstantKind::Float: return detail::float_constant(&entry[1]);
    case ConstantKind::Str: return make_str(string(entry[1]));
    case ConstantKind::Case: return Value::bare_case(case_named(string(entry[1])));
    case ConstantKind::Constructor: return machine.constructor(string(entry[1]));
    case ConstantKind::Builtin: return machine.builtin_value(string(entry[1]));
    case ConstantKind::Tensor: return detail::tensor_constant(entry.subspan(1));
  }
  return {};
}

TWILL_DECL Layout& Unit::layout(std::size_t index) {
  if (!layouts_[index]) {
    const Words entry = view[Section::Layouts][index];
    std::vector<std::string_view> names;
    for (const Word name : entry.subspan(1)) names.push_back(string(name));
    layouts_[index] = machine.shared_layout(names, entry[0] != 0);
  }
  return *layouts_[index];
}

TWILL_DECL Value& Unit::global(std::size_t index) {
  const auto [owner, own_index] = declaration_of(index);
  std::optional<Value>& variable = owner->globals_[own_index];
  if (variable) return *variable;

  const Words entry = owner->global_entries_[own_index];
  switch (static_cast<GlobalKind>(entry[1])) {
    case GlobalKind::Function: return variable.emplace(detail::closure_of(owner->function(entry[2])));
    case GlobalKind::Constant: return variable.emplace(owner->constant(entry[2]));
    default: return variable.emplace(Value::absent());
  }
}

TWILL_DECL Function& Unit::callee(std::size_t index) {
  const auto [owner, own_index] = declaration_of(index);
  const Words entry = owner->global_entries_[own_index];
  if (static_cast<GlobalKind>(entry[1]) != GlobalKind::Function) {
    fail("the module calls '", owner->string(entry[0]), "', which is no function");
  }
  return owner->function(entry[2]);
}

TWILL_DECL Unit::Declaration Unit::declaration_of(std::size_t index) {
  const Words entry = global_entries_[index];
  if (static_cast<GlobalKind>(entry[1]) != GlobalKind::Foreign) return {this, index};
  Unit& owner = machine.unit(string(entry[2]));
  const auto found = owner.find_declared(string(entry[0]));
  if (!found) fail("module '", owner.view.name(), "' has no '", string(entry[0]), "'");
  return {&owner, *found};
}

TWILL_DECL std::optional<std::size_t> Unit::find_declared(std::string_view name) {
  constexpr std::size_t most_searched = 200;
  const bool is_indexed = global_entries_.size() > most_searched;
  if (!is_indexed || declared_.empty()) {
    for (std::size_t index = 0; index < global_entries_.size(); ++index) {
      const Words entry = global_entries_[index];
      if (static_cast<GlobalKind>(entry[1]) == GlobalKind::Foreign) continue;
      if (is_indexed) {
        declared_.emplace(string(entry[0]), index);
      } else if (string(entry[0]) == name) {
        return index;
      }
    }
  }
  const auto found = declared_.find(name);
  return found == declared_.end() ? std::nullopt : std::optional(found->second);
}

TWILL_DECL Value* Unit::find_export(std::string_view name) {
  const TableView exports = view[Section::Exports];
  for (std::size_t index = 0; index < exports.size(); ++index) {
    const Words entry = exports[index];
    if (static_cast<ExportKind>(entry[1]) == ExportKind::Global && string(entry[0]) == name) return &global(entry[2]);
  }
  return nullptr;
}

TWILL_DECL Value Unit::as_record() {
  std::unordered_map<Unit*, Value> made;
  return as_record(made);
}

/// Modules may import each other, and then so do their records.
TWILL_DECL Value Unit::as_record(std::unordered_map<Unit*, Value>& made) {
  if (const auto known = made.find(this); known != made.end()) return known->second;
  const Ref<Record> record = Record::of();
  made[this] = record;

  const TableView exports = view[Section::Exports];
  for (std::size_t index = 0; index < exports.size(); ++index) {
    const Words entry = exports[index];
    const bool is_alias = static_cast<ExportKind>(entry[1]) == ExportKind::Unit;
    Value value = is_alias ? machine.unit(string(entry[2])).as_record(made) : global(entry[2]);
    if (!value.is_absent()) record->set(string(entry[0]), std::move(value));
  }
  return record;
}

TWILL_DECL void Unit::release_values() {
  globals_.clear();
  constants_.clear();
}

}  // namespace twill
