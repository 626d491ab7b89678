// The code, registers and variables of one function.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "unit_builder.hpp"

namespace twill::stage0 {

using Register = Word;

class FunctionBuilder {
 public:
  struct Variable {
    std::string_view name;
    Register place;
    bool is_cell;
  };

  /// Gives back the variables and the V registers that were made during its life.
  class Scope {
   public:
    explicit Scope(FunctionBuilder& owner) : owner_(owner), used_(owner.used_), variables_(owner.variables_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      owner_.used_ = used_;
      owner_.variables_.resize(variables_);
    }

   private:
    FunctionBuilder& owner_;
    std::size_t used_;
    std::size_t variables_;
  };

  FunctionBuilder(UnitBuilder& unit, const FunctionBuilder* enclosing) : unit(unit), enclosing_(enclosing) {}

  template <class... Operands>
  void emit(const Node& at, Op op, const Operands&... operands) {
    append(op);
    append(at.token->at.offset);
    (append(operands), ...);
  }

  Word new_label() { return label_count_++; }

  Register new_register(RegisterClass kind) {
    classes_.push_back(static_cast<Word>(kind));
    return static_cast<Register>(classes_.size() - 1);
  }

  Register temporary() {
    if (used_ == pool_.size()) pool_.push_back(new_register(RegisterClass::Value));
    return pool_[used_++];
  }

  /// A variable lives in a cell if any function inside this one mentions its name.
  void note_shared_names(const Node& node, bool is_inside = false) {
    if (is_inside && node.form == Form::Name) shared_.insert(node.text());
    is_inside = is_inside || node.form == Form::Lambda || node.form == Form::Function;
    for (const Node& part : node.parts) note_shared_names(part, is_inside);
  }

  /// Makes a variable of the value in `place`.
  void declare(const Node& name, Register place) {
    const bool is_cell = shared_.contains(name.text());
    if (is_cell) emit(name, Op::NewCell, place, place);
    variables_.push_back({name.text(), place, is_cell});
  }

  const Variable* own_variable(std::string_view name) const {
    const auto found = std::find_if(variables_.rbegin(), variables_.rend(), [&](auto& v) { return v.name == name; });
    return found == variables_.rend() ? nullptr : &*found;
  }

  bool sees_variable(std::string_view name) const {
    return own_variable(name) != nullptr || (enclosing_ != nullptr && enclosing_->sees_variable(name));
  }

  /// The register of a visible variable. The cell of a captured one is fetched into a temporary.
  Variable variable(const Node& at, std::string_view name) {
    if (const Variable* own = own_variable(name)) return *own;
    const auto position = std::ranges::find(captures_, name) - captures_.begin();
    if (position == std::ssize(captures_)) captures_.push_back(name);
    const Register cell = temporary();
    emit(at, Op::GetCapture, cell, position);
    return {name, cell, true};
  }

  const std::vector<std::string_view>& captures() const { return captures_; }

  Entry finish(std::string_view name, std::span<const Node> parameters) {
    const std::size_t count = parameters.size();
    Entry words = entry(unit.string(name), RegisterClass::Value, captures_.size(), count, count, classes_.size());
    for (const Node& parameter : parameters) {
      words.insert(words.end(), {unit.string(parameter.text()), static_cast<Word>(Conversion::Any)});
    }
    words.insert(words.end(), classes_.begin(), classes_.end());
    words.insert(words.end(), code_.begin(), code_.end());
    return words;
  }

  UnitBuilder& unit;

 private:
  void append(auto operand) { code_.push_back(static_cast<Word>(operand)); }

  void append(const std::vector<Register>& registers) {
    append(registers.size());
    code_.insert(code_.end(), registers.begin(), registers.end());
  }

  const FunctionBuilder* enclosing_;
  Entry code_;
  Entry classes_;
  Word label_count_ = 0;
  std::vector<Register> pool_;
  std::size_t used_ = 0;
  std::vector<Variable> variables_;
  std::vector<std::string_view> captures_;
  std::set<std::string_view> shared_;
};

}  // namespace twill::stage0
