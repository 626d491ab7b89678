#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "twill/module/entries.hpp"
#include "twill/module/verifier.hpp"
#include "twill/module/writer.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"

namespace twill {

namespace detail::verifier {

template <class... Parts>
TWILL_INLINE void require(bool holds, const Parts&... fault) {
  if (!holds) fail(fault...);
}

/// Runs `check`, and puts `place` before the message of its Error.
template <class Check, class... Parts>
void within(Check check, const Parts&... place) {
  try {
    check();
  } catch (const Error& error) {
    fail(place..., ": ", error.what());
  }
}

/// The entries must fill the table exactly, so that a module has only one encoding.
inline TableView table_in(Words words) {
  require(words.size() >= 2 && words[0] <= words.size() - 2, "a table is cut short");
  const Words offsets = words.subspan(1, std::size_t{words[0]} + 1);
  const bool is_filled = offsets.front() == 1 + offsets.size() && offsets.back() == words.size();
  require(is_filled && std::ranges::is_sorted(offsets), "a table's offsets are out of place");
  return TableView(words);
}

inline TableView strings_in(Words words) {
  const TableView strings = table_in(words);
  for (std::size_t index = 0; index < strings.size(); ++index) {
    const Words entry = strings[index];
    require(!entry.empty() && entry.size() - 1 == (std::size_t{entry[0]} + 3) / 4, "a string's length is wrong");
    require(entry[0] % 4 == 0 || entry.back() >> entry[0] % 4 * 8 == 0, "a string's padding is not zero");
  }
  return strings;
}

inline bool are_distinct(std::vector<std::string_view> names) {
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names) == names.end();
}

/// Checks that each part of an entry is there, and that those that index a table are in range.
class EntryChecker : public EntryWalker {
 public:
  EntryChecker(UnitView unit, Words entry) : unit_(unit), rest_(entry) {}

  Word number() final {
    require(!rest_.empty(), "it is cut short");
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  Word one_of(std::span<const std::string_view> names) final {
    const Word chosen = number();
    require(chosen < names.size(), chosen, " is none of ", names.front(), " to ", names.back());
    return chosen;
  }

  void single(Operand kind) override {
    const Word word = number();
    if (kind == Operand::IntK || kind == Operand::FloatK) number();
    if (const auto section = section_indexed_by(kind)) {
      require(word < unit_[*section].size(), "there is no ", entry_name(*section), " ", word);
    }
  }

  bool has_more() const final { return !rest_.empty(); }

 protected:
  UnitView unit_;
  Words rest_;
};

/// One pass over a function's code. The headers of all functions have been checked.
class CodeChecker final : private EntryChecker {
 public:
  CodeChecker(UnitView unit, FunctionView function) : EntryChecker(unit, function.code()), function_(function) {}

  void check() {
    for (std::size_t position = 0; has_more(); ++position) within([&] { instruction(); }, "instruction ", position);
    require(!is_reachable_, "the code can run off its end");
    for (const Label& label : labels_) require(label.is_placed || !label.is_named, "a jump goes to no label");
  }

 private:
  struct Label {
    bool is_placed = false;
    bool is_loop = false;
    bool is_named = false;
    bool is_reached = false;
  };

  void instruction() {
    const Instruction each{rest_.data()};
    require(static_cast<Op>(number()) < first_internal_op, "there is no opcode ", each.words[0]);
    number();
    op_ = each.op();
    within([&] { walk_operands(op_), check_agreement(each.operands()); }, info(op_).name);
    if (ends_flow(op_)) is_reachable_ = false;
  }

  static bool ends_flow(Op op) {
    return op == Op::Jump || op == Op::Fail || op == Op::NoMatch || (op >= Op::Return && op <= Op::ReturnBool);
  }

  void single(Operand kind) override {
    if (const RegisterRule rule = register_rule(kind); rule.classes != 0) return check_register(number(), rule);
    if (kind == Operand::Place) return place(label(number()));
    if (kind == Operand::Target) return jump_to(label(number()));
    if (kind == Operand::Capture) return require(number() < function_.capture_count(), "there is no such capture");
    EntryChecker::single(kind);
  }

  void check_register(Word operand, RegisterRule rule) const {
    const Word index = rule.may_be_last_use ? operand & ~last_use : operand;
    require(index < function_.register_count(), "there is no register ", index);
    require(rule.allows(function_.register_class(index)), "register ", index, " is of the wrong class");
  }

  Label& label(Word index) {
    require(index < limits::spare_labels + function_.code().size(), "label ", index, " is out of range");
    if (index >= labels_.size()) labels_.resize(std::size_t{index} + 1);
    return labels_[index];
  }

  void place(Label& label) {
    require(!std::exchange(label.is_placed, true), "the label is placed twice");
    label.is_loop = op_ == Op::Loop;
    is_reachable_ = is_reachable_ || label.is_reached || label.is_loop;
  }

  void jump_to(Label& label) const {
    require(label.is_loop || !label.is_placed, "it jumps back to a label that is no Loop");
    label.is_named = true;
    label.is_reached = label.is_reached || is_reachable_;
  }

  /// What operands must have in common with each other, or with the function.
  void check_agreement(const Word* operands) const {
    switch (op_) {
      case Op::NewRecord:
        return require(operands[2] == unit_[Section::Layouts][operands[1]].size() - 1,
                       "the fields do not fit the layout");
      case Op::NewClosure:
        return require(operands[2] == unit_.function(operands[1]).capture_count(),
                       "the captures do not fit the function");
      case Op::Return: return check_result(RegisterClass::Value);
      case Op::ReturnInt: return check_result(RegisterClass::Int);
      case Op::ReturnFloat: return check_result(RegisterClass::Float);
      case Op::ReturnBool: return check_result(RegisterClass::Bool);
      default: return;
    }
  }

  /// A caller that awaits a V takes any class.
  void check_result(RegisterClass given) const {
    const RegisterClass declared = function_.result_class();
    require(given == declared || declared == RegisterClass::Value, "the function returns another class");
  }

  FunctionView function_;
  Op op_ = Op::Label;
  std::vector<Label> labels_;
  bool is_reachable_ = true;
};

/// Whether what a dynamic call makes of an argument suits the parameter's register.
inline bool suits(Conversion type, RegisterClass kind) {
  switch (kind) {
    case RegisterClass::Int: return type == Conversion::Int || type == Conversion::Byte;
    case RegisterClass::Float: return type == Conversion::Float;
    case RegisterClass::Bool: return type == Conversion::Bool;
    default: return true;
  }
}

inline void check_function_header(UnitView unit, Words entry) {
  EntryChecker(unit, entry).walk_function_header();
  const FunctionView function(entry);
  require(function.register_count() <= limits::register_bytes / sizeof(Value), "it has too many registers");
  require(function.parameter_count() <= function.register_count(), "it has fewer registers than parameters");
  require(function.required_count() <= function.parameter_count(), "it requires more parameters than it has");
  for (Word index = 0; index < function.parameter_count(); ++index) {
    const RegisterClass kind = function.register_class(index);
    const bool is_always_given = index < function.required_count();
    require(suits(function.parameter_type(index), kind) && (is_always_given || kind == RegisterClass::Value),
            "parameter ", index, " is in a register of the wrong class");
  }
}

inline void check_tensor(Words words) {
  const Words lengths = words.subspan(1, words[0]);
  std::size_t count = (words.size() - 1 - lengths.size()) / 2;
  for (const Word length : lengths) count = length != 0 && count % length == 0 ? count / length : 0;
  require(!lengths.empty() && count == 1, "the elements do not fill the shape");
}

inline void check_field_names(UnitView unit, Words indices) {
  std::vector<std::string_view> names;
  for (const Word index : indices) names.push_back(unit.string(index));
  require(are_distinct(std::move(names)), "a field is named twice");
}

inline void check_entry(UnitView unit, Section section, Words entry) {
  EntryChecker checker(unit, entry);
  checker.walk(section);
  require(!checker.has_more(), "it is too long");
  if (section == Section::Constants && ConstantKind{entry[0]} == ConstantKind::Tensor) check_tensor(entry.subspan(1));
  if (section == Section::Layouts) check_field_names(unit, entry.subspan(1));
  if (section == Section::Globals && GlobalKind{entry[1]} == GlobalKind::Function) {
    require(unit.function(entry[2]).capture_count() == 0, "its function needs captures");
  }
}

template <class Check>
void for_each_entry(UnitView unit, Section section, Check check) {
  const TableView table = unit[section];
  for (std::size_t index = 0; index < table.size(); ++index) {
    within([&] { check(table[index]); }, entry_name(section), " ", index);
  }
}

inline void check_versions(Words module) {
  require(module.size() >= module_header_words && module[0] == module_magic, "this is not a twill module");
  const auto check = [](std::string_view name, Word found, Word wanted) {
    require(found == wanted, "the module has ", name, " version ", found, ", but this twill has ", wanted,
            ": build it again");
  };
  check("format", module[1], format_version);
  check("ABI", module[2], abi_version);
}

inline void check_units(Words module) {
  require(module[module_header_words - 1] == module_checksum(module), "its checksum is wrong");
  const TableView parts = table_in(module.subspan(module_header_words));
  require(parts.size() == 3, "it does not have three parts");
  const TableView names = strings_in(parts[0]);
  const TableView units = table_in(parts[1]);
  require(units.size() > 0, "it has no unit");
  require(names.size() == units.size() && strings_in(parts[2]).size() == units.size(), "its parts differ in length");

  std::vector<std::string_view> seen;
  for (std::size_t index = 0; index < units.size(); ++index) {
    seen.push_back(string_in(names[index]));
    within([&] { verify_unit(units[index]); }, "unit '", seen.back(), "'");
    require(UnitView(units[index]).name() == seen.back(), "unit ", index, " is listed under another name");
  }
  require(are_distinct(std::move(seen)), "two units have one name");
}

}  // namespace detail::verifier

TWILL_DECL void verify_unit(Words words) {
  using namespace detail::verifier;
  const TableView sections = table_in(words);
  require(sections.size() == section_count, "it has ", sections.size(), " sections");
  strings_in(sections[0]);
  for (std::size_t section = 1; section < section_count; ++section) table_in(sections[section]);

  const UnitView unit(words);
  require(unit[Section::About].size() == 1, "it must have one `about`");
  require(unit[Section::Functions].size() > 0, "it has no top level");
  for_each_entry(unit, Section::Functions, [&](Words entry) { check_function_header(unit, entry); });
  const FunctionView top_level = unit.function(0);
  require(top_level.capture_count() == 0 && top_level.parameter_count() == 0, "its top level needs values");
  for (const Section section : detail::plain_sections) {
    for_each_entry(unit, section, [&](Words entry) { check_entry(unit, section, entry); });
  }
  for_each_entry(unit, Section::Functions, [&](Words entry) { CodeChecker(unit, FunctionView(entry)).check(); });
}

TWILL_DECL void verify_module(Words module) {
  detail::verifier::check_versions(module);
  detail::verifier::within([&] { detail::verifier::check_units(module); }, "the module is damaged");
}

TWILL_DECL Module read_module(std::string_view bytes, Module::Origin origin) {
  std::vector<Word> words((bytes.size() + sizeof(Word) - 1) / sizeof(Word));
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  verify_module(words);
  if (bytes.size() % sizeof(Word) != 0) fail("the module is damaged: it is cut short");
  return {std::move(words), origin};
}

}  // namespace twill
