// Compiles a warm function to x86-64, in one pass over its graph.
#pragma once

#include <memory>

#include "twill/vm/jit/lower_allocation.hpp"
#include "twill/vm/jit/lower_branches.hpp"
#include "twill/vm/jit/lower_builtins.hpp"

namespace twill::jit {

class Compiler {
 public:
  /// With `is_final`, instructions that have never run are compiled too, rather than left to a later compilation.
  Compiler(Profile& profile, NativeCode& code, bool is_final)
      : profile_(profile),
        code_(code),
        is_final_(is_final),
        graph_(profile, code.instances),
        f(assembly_.a, graph_, code, profile) {}

  /// Gives the address for native calls, and fills in the code's entries for the interpreter.
  const void* compile(CodeSpace& space) {
    std::vector<Label> entries(profile_.points.size());
    entries[0] = begin_function();
    for (std::uint32_t index = 1; index < graph_.nodes.size(); ++index) add_node(index);
    for (std::uint32_t index = 1; index < graph_.nodes.size(); ++index) {
      const Node& node = graph_.nodes[index];
      if (node.loop_end != 0 && node.site->runs > 0) entries[*node.words(0)] = add_loop_entry(index);
    }
    f.assemble_cold_code();

    const std::byte* start = space.install(assembly_.holder);
    for (const Label& entry : entries) {
      code_.entries.push_back(entry.isValid() ? start + assembly_.holder.labelOffset(entry) : nullptr);
    }
    return start;
  }

 private:
  Label open_entry() {
    const Label entry = f.a.newLabel();
    f.a.bind(entry);
    f.a.push(x86::rcx);  // Aligns the stack.
    f.facts = f.interpreter_facts(&profile_.function);
    return entry;
  }

  Label begin_function() {
    const Function& function = profile_.function;
    f.stand_at(code_.instances.front(), function.entry, nullptr);
    f.a.cmp(base_register, TWILL_MEMBER(runtime_register, Runtime, limit));
    f.a.jae(f.out_of_line([this] { f.a.jmp(TWILL_MEMBER(runtime_register, Runtime, interpret_stub)); }));
    const Label entry = open_entry();
    for (std::size_t index = function.view.parameter_count(); index < function.slots.size(); ++index) {
      f.vacate(function.slots[index]);
    }
    f.is_reachable = true;
    return entry;
  }

  Label add_loop_entry(std::uint32_t head) {
    const Label entry = open_entry();
    f.jump_to_head(head);
    return entry;
  }

  void add_node(std::uint32_t index) {
    const Node& node = graph_.nodes[index];
    f.arrive_at(index);
    if (!f.is_reachable || node.op() == Op::Warm) return;
    if (node.site->stretch != nullptr || ((node.site->runs == 0 || node.site->is_candidate) && !is_final_)) {
      f.a.jmp(f.exit_for(Flow::Reason::Unseen));
      f.is_reachable = false;
    } else if (!lower(node)) {
      lower_by_handler(f, node);
      f.is_reachable = node.falls_through;
    }
  }

  /// False leaves the instruction to its handler.
  bool lower(const Node& node) { return lower_exact(node) || lower_guessed(node); }

  /// The instructions that always have a native form.
  bool lower_exact(const Node& node) {
    const Slot out = info(node.op()).operand_count > 0 ? node.slot(0) : 0;
    switch (node.op()) {
      case Op::Move:
      case Op::MoveInt:
      case Op::MoveFloat:
      case Op::MoveBool: move_slot(f, out, node.source(1)); break;
      case Op::BoxInt: move_boxed(f, out, node.source(1)); break;
      case Op::Load: lower_load(f, node); break;
      case Op::LoadInt: f.set_integer(out, int_operand(f, node, 1, f.general_for(out), false).as<x86::Gp>()); break;
      case Op::LoadFloat: f.set_number(out, float_operand(f, node, 1, f.float_for(out))); break;
      case Op::LoadBool:
        f.a.mov(x86::rax, false_bits | *node.words(1));
        f.set_value(out, Hold::Plain, {Type::Bool});
        break;
      case Op::IntToFloat: set_number_from(f, out, f.integer(node.slot(1), x86::rax)); break;
      case Op::GetCapture: lower_capture(f, node); break;

      case Op::AddInt:
      case Op::AddIntK: lower_int_operation(f, node, Inst::kIdAdd); break;
      case Op::SubInt:
      case Op::KSubInt: lower_int_operation(f, node, Inst::kIdSub); break;
      case Op::MulInt:
      case Op::MulIntK: lower_int_operation(f, node, Inst::kIdImul); break;
      case Op::AndInt:
      case Op::AndIntK: lower_int_operation(f, node, Inst::kIdAnd); break;
      case Op::OrInt:
      case Op::OrIntK: lower_int_operation(f, node, Inst::kIdOr); break;
      case Op::XorInt:
      case Op::XorIntK: lower_int_operation(f, node, Inst::kIdXor); break;
      case Op::ShlInt:
      case Op::ShlIntK: lower_shift(f, node, Inst::kIdShl); break;
      case Op::ShrInt:
      case Op::ShrIntK: lower_shift(f, node, Inst::kIdSar); break;
      case Op::MulAddFloat: lower_multiply_add(f, node); break;

      case Op::Jump: f.jump_to(node.targets[0]); break;
      case Op::IfAbsent: lower_absence(f, node); break;
      case Op::IfEqual: lower_equality(f, node); break;
      case Op::IfEqualInt:
      case Op::IfEqualIntK: lower_int_comparison(f, node, Condition::kEqual); break;
      case Op::IfUnequalInt:
      case Op::IfUnequalIntK: lower_int_comparison(f, node, Condition::kNotEqual); break;
      case Op::IfLessInt:
      case Op::IfLessIntK:
      case Op::IfKLessInt: lower_int_comparison(f, node, Condition::kSignedLT); break;
      case Op::IfLessEqInt: lower_int_comparison(f, node, Condition::kSignedLE); break;
      case Op::IfCase: lower_case_test(f, node); break;
      case Op::Switch: lower_switch(f, node); break;
      case Op::NextInt: lower_next_int(f, node); break;
      case Op::NextFloat: lower_next_float(f, node); break;
      case Op::Return:
      case Op::ReturnInt:
      case Op::ReturnFloat:
      case Op::ReturnBool: lower_return(f, node); break;
      default: return false;
    }
    return true;
  }

  /// The instructions whose native form depends on what their operands are, or have been.
  bool lower_guessed(const Node& node) {
    switch (node.op()) {
      case Op::ToInt: return lower_truncation(f, node) || lower_unboxing(f, node);
      case Op::ToFloat:
      case Op::ToBool: return lower_unboxing(f, node);
      case Op::FloatToInt: return lower_truncation(f, node);
      case Op::Convert: return lower_conversion(f, node);
      case Op::CheckByte: return lower_byte_check(f, node);
      case Op::DivInt: return lower_division(f, node, false);
      case Op::RemInt: return lower_division(f, node, true);
      case Op::DivIntK: return lower_constant_division(f, node, false);
      case Op::RemIntK: return lower_constant_division(f, node, true);

      case Op::AddFloat:
      case Op::AddFloatK:
      case Op::AddK:
      case Op::KAdd: return lower_float_operation(f, node, addition);
      case Op::Add: return lower_float_operation(f, node, addition) || lower_join(f, node);
      case Op::SubFloat:
      case Op::KSubFloat:
      case Op::Sub:
      case Op::SubK:
      case Op::KSub: return lower_float_operation(f, node, subtraction);
      case Op::MulFloat:
      case Op::MulFloatK:
      case Op::Mul:
      case Op::MulK:
      case Op::KMul: return lower_float_operation(f, node, multiplication);
      case Op::DivFloat:
      case Op::DivFloatK:
      case Op::KDivFloat:
      case Op::Div:
      case Op::DivK:
      case Op::KDiv: return lower_float_operation(f, node, division);
      case Op::RemFloat:
      case Op::Rem: return lower_float_remainder(f, node);
      case Op::PowFloat: return lower_float_call(f, node, 1, float_math::power);
      case Op::QuoFloat: return lower_quotient(f, node, 1);
      case Op::Operate: return lower_operator(f, node);
      case Op::CallBuiltin: return lower_builtin_call(f, node);
      case Op::NegFloat:
      case Op::Negate: return lower_sign_change(f, node, 1, Inst::kIdXorps, std::uint64_t{1} << 63);
      case Op::SqrtFloat: return lower_square_root(f, node, 1);
      case Op::MathFloat:
      case Op::Math: return lower_math(f, node);

      case Op::IfTrue: return lower_truth(f, node);
      case Op::IfEqualK: return lower_constant_equality(f, node);
      case Op::IfEqualFloat: return lower_float_equality(f, node);
      case Op::IfLess:
      case Op::IfLessFloat:
        return lower_float_order(f, node, 1, Condition::kA) || lower_text_order(f, node, Condition::kSignedLT);
      case Op::IfLessEq:
      case Op::IfLessEqFloat:
        return lower_float_order(f, node, 1, Condition::kAE) || lower_text_order(f, node, Condition::kSignedLE);
      case Op::IfGreater:
        return lower_float_order(f, node, 0, Condition::kA) || lower_text_order(f, node, Condition::kSignedGT);
      case Op::IfGreaterEq:
        return lower_float_order(f, node, 0, Condition::kAE) || lower_text_order(f, node, Condition::kSignedGE);
      case Op::IfBelowLength: return lower_below_length(f, node);
      case Op::Unwrap: return lower_unwrap(f, node);
      case Op::Iterate: return lower_iterate(f, node);
      case Op::NextItem:
      case Op::NextItemInt:
      case Op::NextItemFloat: return lower_next_item(f, node);

      case Op::Payload:
      case Op::PayloadInt: return lower_payload(f, node);
      case Op::GetField:
      case Op::GetFieldInt:
      case Op::GetFieldFloat:
      case Op::GetFieldBool:
      case Op::FindField: return lower_get_field(f, node);
      case Op::SetField:
      case Op::SetFieldInt:
      case Op::SetFieldFloat: return lower_set_field(f, node);
      case Op::Index: return lower_get_item(f, node) || lower_get_element(f, node) || lower_find_key(f, node);
      case Op::GetItem:
      case Op::GetItemInt:
      case Op::GetItemFloat:
      case Op::GetItemBool: return lower_get_item(f, node);
      case Op::IndexTwice: return lower_index_twice(f, node) || lower_get_element(f, node);
      case Op::GetByte: return lower_get_byte(f, node);
      case Op::Store: return lower_set_item(f, node) || lower_set_element(f, node) || lower_set_key(f, node);
      case Op::StoreDeep: return lower_store_twice(f, node) || lower_set_element(f, node);
      case Op::SetItem:
      case Op::SetItemInt:
      case Op::SetItemFloat:
      case Op::SetItemBool: return lower_set_item(f, node);
      case Op::SetByte: return lower_set_byte(f, node);
      case Op::Push:
      case Op::PushInt:
      case Op::PushFloat:
      case Op::PushBool: return lower_push(f, node);
      case Op::PushByte: return lower_push_byte(f, node);
      case Op::Pop:
      case Op::PopInt: return lower_pop(f, node);
      case Op::FindKey: return lower_find_key(f, node);
      case Op::SetKey: return lower_set_key(f, node);
      case Op::NewList: return lower_new_list(f, node);
      case Op::NewCase:
      case Op::NewCaseInt: return lower_new_case(f, node);
      case Op::NewRecord: return lower_new_record(f, node);
      case Op::SliceInt: return lower_text_slice(f, node);
      case Op::Length: return lower_length(f, node);

      case Op::GetGlobal:
      case Op::GetGlobalInt:
      case Op::GetGlobalFloat:
      case Op::FindGlobal: return lower_get_global(f, node);
      case Op::SetGlobal:
      case Op::SetGlobalInt: return lower_set_global(f, node);
      case Op::GetCell:
      case Op::GetCaptureCell: return lower_get_cell(f, node);
      case Op::SetCell: return lower_set_cell(f, node);
      case Op::Call:
      case Op::CallValue: return lower_call(f, node);
      default: return false;
    }
  }

  Profile& profile_;
  NativeCode& code_;
  bool is_final_;
  Assembly assembly_;
  Graph graph_;
  Flow f;
};

}  // namespace twill::jit
