#pragma once

#include <algorithm>
#include <vector>

#include "twill/value/case.hpp"
#include "twill/vm/linked_code.hpp"
#include "twill/vm/linker.hpp"
#include "twill/vm/pairs.hpp"

namespace twill::vm {

class Linker {
 public:
  explicit Linker(Function& function) : function_(function), unit_(*function.unit), view_(function.view) {}

  void link() {
    const Words source = view_.code();
    make_room(source.size());
    starts_.reserve(source.size() / 4);
    add_prologue();
    for (Instruction each{source.data()}; each.words != source.data() + source.size();) each = add(each);
    for (const Jump& jump : jumps_) code_[jump.operand] = labels_[code_[jump.operand]] - jump.instruction;

    function_.code.assign(code_, code_ + size_);
    function_.starts = std::move(starts_);
    function_.field_caches = std::move(field_caches_);
    function_.entry = function_.code.data();
  }

 private:
  struct Jump {
    Word instruction;
    Word operand;
  };

  /// Nothing but a jump table takes more than this many words for each that it has in the module.
  static constexpr std::size_t most_growth = 3;
  static constexpr std::size_t longest_prologue = 16;

  /// Enough for so many more words of the module, which spares `put` a test.
  void make_room(std::size_t words) {
    capacity_ += most_growth * words;
    if (buffer_.size() < capacity_) buffer_.resize(2 * capacity_);
    code_ = buffer_.data();
  }

  Word here() const { return static_cast<Word>(size_); }
  void put(Word word) { code_[size_++] = word; }

  template <class T>
  void put_wide(T wide) {
    const auto bits = std::bit_cast<std::uint64_t>(wide);
    put(static_cast<Word>(bits));
    put(static_cast<Word>(bits >> 32));
  }

  void begin(Op op) {
    pair_with_last(op);
    instruction_ = here();
    put_wide(handlers_[static_cast<std::size_t>(op)]);
  }

  void pair_with_last(Op op) {
    const std::size_t pair = pair_handlers[static_cast<Word>(last_op_)][static_cast<Word>(op)];
    if (pair != 0) std::memcpy(code_ + instruction_, &handlers_[pair], sizeof(void*));
    last_op_ = op;
  }

  void add_prologue() {
    // A raw register that was never written holds what an earlier call left, which may look like a pointer.
    if (unit_.module.origin() == Module::Origin::File) {
      Word first_local = function_.counted_slots;
      for (Word index = 0; index < view_.parameter_count(); ++index) first_local += is_counted(index) ? 0 : 1;
      begin(Op::ClearRaw);
      put(first_local);
      put(function_.frame_slots);
    }
    add_tick();
  }

  /// At the start of the function and of each loop.
  void add_tick() {
    if (unit_.machine.host.step_budget) begin(Op::Tick);
    if (unit_.machine.native_tier) {
      begin(Op::Warm);
      put(warm_count_++);
    }
  }

  void add_nan_trap(Instruction instruction) {
    const Op op = instruction.op();
    if (op < Op::AddFloat || op > Op::Math) return;
    begin(Op::TrapNan);
    put(offset(instruction.operands()[0]));
  }

  /// Gives the instruction that follows.
  Instruction add(Instruction instruction) {
    const Op op = instruction.op();
    starts_.push_back(here());
    if (is_marker(op)) {
      if (op == Op::Label || op == Op::Loop) place_label(instruction.operands()[0]);
      if (op == Op::Loop) add_tick();
      return instruction.next();
    }
    begin(op);
    const Word* words = instruction.operands();
    for (const Operand kind : info(op)) {
      if (kind < Operand::Result && kind != Operand::Taken) {
        put(offset(*words++));
        continue;
      }
      add_operand(op, kind, words);
      words += operand_words(kind, words);
    }
    check(instruction);
    if (unit_.machine.host.traps_nan) add_nan_trap(instruction);
    return {words};
  }

  void place_label(Word label) {
    if (label >= labels_.size()) labels_.resize(std::max<std::size_t>(2 * std::size_t{label}, 16));
    labels_[label] = here();
  }

  void add_operand(Op op, Operand kind, const Word* words) {
    switch (kind) {
      case Operand::Taken: return put(taken(op == Op::Return ? *words | last_use : *words));
      case Operand::Result: return add_result(*words);
      case Operand::IntK: return put_wide(wide_operand(words));
      case Operand::FloatK: return put_wide(Value::number(std::bit_cast<double>(wide_operand(words))).bits());
      case Operand::Sense: return put(*words != 0 ? 1 : 0);
      case Operand::Target: return add_target(*words);
      case Operand::Constant: return put_wide(&unit_.constant(*words));
      case Operand::Field: return add_field_cache(*words);
      case Operand::Case: return put(case_id(*words));
      case Operand::Builtin: return put_wide(&unit_.machine.builtin(unit_.string(*words)));
      case Operand::Global: return add_global(*words);
      case Operand::Callee: return put_wide(callee_ = &unit_.callee(*words));
      case Operand::Code: return put_wide(&unit_.function(*words));
      case Operand::Layout: return put_wide(&unit_.layout(*words));
      case Operand::Values: return add_values({words + 1, *words});
      case Operand::Arguments: return add_arguments({words + 1, *words});
      case Operand::Cases: return add_cases({words + 1, 2 * std::size_t{*words}});
      default: return put(*words);
    }
  }

  RegisterClass class_of(Word operand) const { return view_.register_class(operand & ~last_use); }
  bool is_counted(Word operand) const { return class_of(operand) == RegisterClass::Value; }
  Word offset(Word operand) const { return function_.slots[operand & ~last_use] * sizeof(Value); }
  Word case_id(Word name) const { return static_cast<Word>(case_named(unit_.string(name))); }

  Word taken(Word operand) const {
    return offset(operand) | ((operand & last_use) != 0 && is_counted(operand) ? take_flag : 0);
  }

  void add_result(Word operand) {
    put(offset(operand) | (is_counted(operand) ? counted_flag : 0));
    put(function_.frame_slots);
  }

  void add_target(Word label) {
    jumps_.push_back({instruction_, here()});
    put(label);
  }

  void add_field_cache(Word name) {
    field_caches_.push_back(here());
    put_wide(std::uint64_t{0});
    put(0);
    put(name);
  }

  void add_global(Word index) {
    put_wide(&unit_.global(index));
    put(unit_.view[Section::Globals][index][0]);
  }

  void add_values(Words registers) {
    put(static_cast<Word>(registers.size()));
    for (const Word each : registers) put(class_of(each) == RegisterClass::Int ? offset(each) | box_flag : taken(each));
  }

  void add_arguments(Words registers) {
    check_arguments(registers);
    const Word counts = here();
    put(0);
    put(0);
    for (const bool raw : {false, true}) {
      for (std::size_t index = 0; index < registers.size(); ++index) {
        if ((callee_->view.register_class(index) != RegisterClass::Value) != raw) continue;
        put(taken(registers[index]));
        ++code_[counts + (raw ? 1 : 0)];
      }
    }
  }

  void add_cases(Words pairs) {
    std::vector<Word> ids;
    for (std::size_t index = 0; index < pairs.size(); index += 2) ids.push_back(case_id(pairs[index]));
    const auto [lowest, highest] = ids.empty() ? std::ranges::minmax_result<Word>{} : std::ranges::minmax(ids);
    put(highest - lowest + 1);
    put(lowest);
    const Word table = here();
    make_room(highest - lowest + 1);
    for (Word id = lowest; id <= highest; ++id) put(0);
    std::vector<bool> has_target(highest - lowest + 1);
    for (std::size_t index = 0; index < ids.size(); ++index) {
      const Word position = ids[index] - lowest;
      if (has_target[position]) continue;
      has_target[position] = true;
      code_[table + position] = pairs[2 * index + 1];
      jumps_.push_back({instruction_, table + position});
    }
  }

  void check_arguments(Words registers) const {
    bool fits = registers.size() == callee_->view.parameter_count() && callee_->capture_count == 0;
    for (std::size_t index = 0; fits && index < registers.size(); ++index) {
      const RegisterClass wanted = callee_->view.register_class(index);
      const RegisterClass given = class_of(registers[index]);
      fits = given == wanted || (wanted == RegisterClass::Value && given != RegisterClass::Int);
    }
    if (!fits) fail_mismatch();
  }

  void check(Instruction instruction) const {
    const Word* operands = instruction.operands();
    if (instruction.op() == Op::Call) {
      if (!is_counted(operands[0]) && class_of(operands[0]) != callee_->view.result_class()) fail_mismatch();
    } else if (instruction.op() == Op::Math || instruction.op() == Op::MathFloat) {
      const Builtin& builtin = unit_.machine.builtin(unit_.string(operands[1]));
      if (builtin.on_number == nullptr) fail("the module takes '", builtin.name, "' for a function of one number");
    }
  }

  [[noreturn]] void fail_mismatch() const {
    fail("the module was built for another signature of '", callee_->name(), "': build it again");
  }

  Function& function_;
  Unit& unit_;
  const FunctionView view_;
  const void* const* handlers_ = handler_addresses();

  static inline thread_local std::vector<Word> buffer_;
  Word* code_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = longest_prologue;

  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> field_caches_;
  std::vector<Word> labels_;
  std::vector<Jump> jumps_;
  Word instruction_ = 0;
  Op last_op_ = Op::Label;
  Word warm_count_ = 0;
  Function* callee_ = nullptr;
};

TWILL_DECL void link(Function& function) { Linker(function).link(); }

}  // namespace twill::vm
