// What the entries of each section hold, written once for the verifier, the printer and the assembler.
#pragma once

#include <span>
#include <string_view>

#include "twill/module/format.hpp"
#include "twill/support/enumerators.hpp"

namespace twill::detail {

/// Passes over the parts of an entry in order, to check, print or parse each.
class EntryWalker {
 public:
  virtual ~EntryWalker() = default;

  /// A word that is a position in `names`.
  virtual Word one_of(std::span<const std::string_view> names) = 0;

  /// A word that may be anything.
  virtual Word number() = 0;

  /// An operand that is none of the lists.
  virtual void single(Operand kind) = 0;

  virtual bool has_more() const = 0;

  /// One entry of any section but the strings and the functions.
  void walk(Section section) {
    switch (section) {
      case Section::About: return about();
      case Section::Constants: return constant();
      case Section::Layouts: return layout();
      case Section::Globals: return global();
      default: return exported_name();
    }
  }

  /// A function, up to its code.
  void walk_function_header() {
    single(Operand::String);
    choice<RegisterClass>();
    note("captures");
    number();
    note("required");
    number();
    note("parameters");
    const Word parameters = number();
    note("registers");
    const Word registers = number();
    for (Word index = 0; index < parameters; ++index) parameter();
    note("classes");
    for (Word index = 0; index < registers; ++index) one_of(class_letters);
  }

  void walk_operands(Op op) {
    for (const Operand kind : info(op)) operand(kind);
  }

  static constexpr std::array<std::string_view, 4> class_letters = {"v", "i", "f", "b"};

 protected:
  /// A word of the text form that only helps the reader.
  virtual void note(std::string_view /*label*/) {}

  /// The count that a list starts with.
  virtual Word list_size(std::size_t /*operands_each*/) { return number(); }

 private:
  template <class Enum>
  Enum choice() {
    return static_cast<Enum>(one_of(enumerator_names<Enum>));
  }

  void operand(Operand kind) {
    switch (kind) {
      case Operand::Conversion: choice<Conversion>(); return;
      case Operand::Operator: choice<Operator>(); return;
      case Operand::Sense: return truth();
      case Operand::Values:
      case Operand::Arguments: return list({kind});
      case Operand::Cases: return list({Operand::Case, Operand::Target});
      default: return single(kind);
    }
  }

  void list(std::initializer_list<Operand> item) {
    for (Word count = list_size(item.size()); count > 0; --count) {
      for (const Operand kind : item) single(kind);
    }
  }

  void truth() { one_of(std::to_array<std::string_view>({"false", "true"})); }

  void parameter() {
    single(Operand::String);
    choice<Conversion>();
  }

  void about() {
    single(Operand::String);
    single(Operand::String);
    choice<Mode>();
  }

  void constant() {
    switch (choice<ConstantKind>()) {
      case ConstantKind::Unit:
      case ConstantKind::Absent: return;
      case ConstantKind::Bool: return truth();
      case ConstantKind::Int: return single(Operand::IntK);
      case ConstantKind::Float: return single(Operand::FloatK);
      case ConstantKind::Tensor: return tensor();
      default: return single(Operand::String);
    }
  }

  void tensor() {
    for (Word rank = number(); rank > 0; --rank) number();
    note("elements");
    while (has_more()) single(Operand::FloatK);
  }

  void layout() {
    one_of(std::to_array<std::string_view>({"Record", "Struct"}));
    while (has_more()) single(Operand::Field);
  }

  void global() {
    single(Operand::String);
    switch (choice<GlobalKind>()) {
      case GlobalKind::Variable: number(); return;
      case GlobalKind::Function: return single(Operand::Code);
      case GlobalKind::Constant: return single(Operand::Constant);
      case GlobalKind::Foreign: return single(Operand::String);
    }
  }

  void exported_name() {
    single(Operand::String);
    single(choice<ExportKind>() == ExportKind::Global ? Operand::Global : Operand::String);
  }
};

/// The sections that `EntryWalker::walk` knows.
inline constexpr std::array plain_sections = {Section::About, Section::Constants, Section::Layouts, Section::Globals,
                                              Section::Exports};

/// The table that an operand is a position in.
constexpr std::optional<Section> section_indexed_by(Operand kind) {
  switch (kind) {
    case Operand::String:
    case Operand::Field:
    case Operand::Case:
    case Operand::Builtin: return Section::Strings;
    case Operand::Constant: return Section::Constants;
    case Operand::Layout: return Section::Layouts;
    case Operand::Global:
    case Operand::Callee: return Section::Globals;
    case Operand::Code: return Section::Functions;
    default: return std::nullopt;
  }
}

/// The registers that an operand may name.
struct RegisterRule {
  bool allows(RegisterClass kind) const { return (classes >> static_cast<Word>(kind) & 1) != 0; }

  Word classes = 0;  ///< a bit for each RegisterClass; none if the operand is no register
  bool may_be_last_use = false;
};

constexpr RegisterRule register_rule(Operand kind) {
  constexpr Word value = 1, integer = 2, real = 4, boolean = 8;
  switch (kind) {
    case Operand::ValueOut: return {value};
    case Operand::ValueIn:
    case Operand::Taken: return {value | real | boolean, true};
    case Operand::IntOut:
    case Operand::IntIn:
    case Operand::IntBoth: return {integer};
    case Operand::FloatOut:
    case Operand::FloatIn:
    case Operand::FloatBoth: return {real};
    case Operand::BoolOut:
    case Operand::BoolIn: return {boolean};
    case Operand::Result: return {value | integer | real | boolean};
    case Operand::Values:
    case Operand::Arguments: return {value | integer | real | boolean, true};
    default: return {};
  }
}

/// What the text form and the verifier's messages call an entry of each section.
inline constexpr std::array<std::string_view, section_count> entry_names = {"string", "about",  "constant", "layout",
                                                                            "global", "export", "function"};

constexpr std::string_view entry_name(Section section) { return entry_names[static_cast<Word>(section)]; }

}  // namespace twill::detail
