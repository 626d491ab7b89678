// One source file's code and variables in one machine. Each part is made when something first refers to it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "twill/module/format.hpp"
#include "twill/value/record.hpp"
#include "twill/vm/function.hpp"

namespace twill {

class Unit {
 public:
  TWILL_DECL Unit(Machine& machine, Module module, std::size_t index);

  std::string_view string(std::size_t index) const { return string_in(strings_[index]); }

  TWILL_DECL Function& function(std::size_t index);
  TWILL_DECL const Value& constant(std::size_t index);
  TWILL_DECL Layout& layout(std::size_t index);

  /// The variable, in whichever unit declares it. It is absent until it exists, and never moves.
  TWILL_DECL Value& global(std::size_t index);

  /// The function that a global starts as. Any other global is an error.
  TWILL_DECL Function& callee(std::size_t index);

  /// The variable behind one of the file's names, or null. An alias of a module has none.
  TWILL_DECL Value* find_export(std::string_view name);

  /// The file's names with their values, less those that do not exist yet.
  TWILL_DECL Value as_record();

  /// Drops every value, which may refer to the functions of any unit.
  TWILL_DECL void release_values();

  Machine& machine;
  const Module module;
  const UnitView view;
  bool has_started = false;

 private:
  struct Declaration {
    Unit* unit;
    std::size_t index;
  };

  TWILL_DECL Declaration declaration_of(std::size_t index);
  TWILL_DECL std::optional<std::size_t> find_declared(std::string_view name);
  TWILL_DECL Value make_constant(Words entry);
  TWILL_DECL Value as_record(std::unordered_map<Unit*, Value>& made);

  TableView strings_;
  TableView global_entries_;
  std::vector<std::optional<Value>> globals_;
  std::vector<std::optional<Value>> constants_;
  std::vector<Ref<Layout>> layouts_;
  std::vector<std::unique_ptr<Function>> functions_;
  std::unordered_map<std::string_view, Word> declared_;  ///< filled only if there are many
};

}  // namespace twill
