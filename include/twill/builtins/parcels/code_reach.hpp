// Finds the globals and units that some functions may come to use, by reading their code.
#pragma once

#include <cstddef>
#include <unordered_set>
#include <vector>

#include "twill/module/opcodes.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/unit.hpp"

namespace twill::detail::parcels {

class CodeReach {
 public:
  struct Global {
    Unit* unit;
    std::size_t index;
  };

  /// Adds what the function, and any that it names, refers to.
  void add(Function& root) {
    note(root);
    while (!unread_.empty()) {
      Function* function = unread_.back();
      unread_.pop_back();
      read(*function);
    }
  }

  /// Both only grow, and hold nothing twice.
  const std::vector<Global>& globals() const { return globals_; }
  const std::vector<Unit*>& units() const { return units_; }

 private:
  bool is_new(const void* address) { return seen_.insert(address).second; }

  void note(Function& function) {
    if (is_new(&function)) unread_.push_back(&function);
  }

  Unit& note(Unit& unit) {
    if (is_new(&unit)) units_.push_back(&unit);
    return unit;
  }

  Unit& note_unit(Unit& user, Word name) { return note(user.machine.unit(user.string(name))); }

  void note_global(Unit& unit, Word index) {
    if (!is_new(&unit.global(index))) return;
    globals_.push_back({&unit, index});
    const Words entry = unit.view[Section::Globals][index];
    if (static_cast<GlobalKind>(entry[1]) == GlobalKind::Foreign) note_unit(unit, entry[2]);
  }

  void note_exports(Unit& unit) {
    if (!exported_.insert(&unit).second) return;
    const TableView exports = unit.view[Section::Exports];
    for (std::size_t index = 0; index < exports.size(); ++index) {
      const Words entry = exports[index];
      const bool is_alias = static_cast<ExportKind>(entry[1]) == ExportKind::Unit;
      is_alias ? note_exports(note_unit(unit, entry[2])) : note_global(unit, entry[2]);
    }
  }

  void read(Function& function) {
    Unit& unit = note(*function.unit);
    const Words code = function.view.code();
    for (Instruction each{code.data()}; each.words != code.data() + code.size(); each = each.next()) {
      read_units(unit, each);
      const Word* words = each.operands();
      for (const Operand kind : info(each.op())) {
        if (kind == Operand::Global) note_global(unit, *words);
        if (kind == Operand::Callee) note(unit.callee(*words));
        if (kind == Operand::Code) note(unit.function(*words));
        words += operand_words(kind, words);
      }
    }
  }

  void read_units(Unit& unit, Instruction instruction) {
    const Word* operands = instruction.operands();
    if (instruction.op() == Op::InlineBegin) note_unit(unit, operands[1]);
    if (instruction.op() == Op::UnitRecord) note_exports(note_unit(unit, operands[1]));
    if (instruction.op() != Op::Import) return;
    if (Unit& imported = note_unit(unit, operands[0]); !imported.has_started) note(imported.function(0));
  }

  std::unordered_set<const void*> seen_;
  std::unordered_set<const void*> exported_;
  std::vector<Function*> unread_;
  std::vector<Global> globals_;
  std::vector<Unit*> units_;
};

}  // namespace twill::detail::parcels
