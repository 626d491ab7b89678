// Decides when a function is watched, compiled, compiled again and entered.
#pragma once

#include <deque>
#include <limits>
#include <unordered_set>

#include "twill/vm/jit/compiler.hpp"
#include "twill/vm/jit/stretch/stretches.hpp"
#include "twill/vm/linker.hpp"

namespace twill::jit {

/// In calls and turns of loops.
struct Thresholds {
  std::int64_t until_watched;
  std::int64_t until_compiled;
  /// In hand-overs to the interpreter, for each place where the code can stop. It doubles each time.
  std::int64_t until_recompiled;

  Stretches::Settings for_stretches;
};

/// Compiling an instruction takes about as long as interpreting it a thousand times.
inline constexpr Thresholds usual_thresholds{1000, 100, 2, {Profile::enough_runs, 3}};
inline constexpr Thresholds eager_thresholds{0, 1, 0, {1, 1}};

class Tier final : public NativeTier {
 public:
  Tier(Machine& machine, Thresholds thresholds)
      : machine_(machine), thresholds_(thresholds), stretches_(machine, thresholds.for_stretches) {
    runtime_.machine = &machine;

    // No frame is empty, so this also keeps native calls, and those inlined in them, within the depth of calls.
    const std::size_t slots = std::min(limits::native_register_bytes / sizeof(Value), machine.host.call_depth / 2);
    usual_limit_ = reinterpret_cast<std::uintptr_t>(machine.stack.bottom->base + slots);
    runtime_.limit = usual_limit_;
  }

  /// In a run that has made many functions hot, one that is called a hundred times will nearly always be called more.
  std::int64_t first_coldness() const override {
    constexpr std::int64_t times_as_soon = 8;
    return thresholds_.until_watched / (code_.size() < compilations_of_long_run ? 1 : times_as_soon);
  }

  void interrupt() override { runtime_.limit = 0; }
  [[noreturn]] void rethrow() override { std::rethrow_exception(std::exchange(runtime_.error, nullptr)); }

  Resumption observe(Value* base, const Word* pc) override {
    Profile& profile = *machine_.stack.top->function->profile;
    Site& site = profile.site_at(pc);
    if (site.stretch == nullptr) take_note(profile, site, base);
    if (const Word* end = site.stretch != nullptr ? stretches_.run(profile, site, base) : nullptr) {
      return {end, vm::read<const void*>(end)};
    }
    return {pc, vm::handler_addresses()[static_cast<std::size_t>(site.op)]};
  }

  bool reach(std::size_t point) noexcept override {
    Frame* frame = machine_.stack.top;
    const Profile* profile = frame->function->profile;
    if (profile != nullptr && profile->points[point]->leads_to_stretch) return true;
    const void* entry = profile != nullptr ? settled_entry(*profile, point) : nullptr;
    if (entry == nullptr && !guarded(runtime_, [&] { entry = prepare_entry(*frame, point); })) return false;
    return entry == nullptr || !has_room(frame->base) || run(frame, entry);
  }

  bool call(Function& function, const Value& closure, Args arguments) override {
    Frame* const caller = machine_.stack.top;
    Function* const boundary = caller->function;
    Value* const result = caller->base;
    Value* const base = result + 1;
    if (!has_room(base) || function.frame_slots > most_slots) return false;
    vm::place_arguments(base, function, closure, arguments);
    runtime_.pool = &memory::pool;
    const Outcome outcome = runtime_.enter(&runtime_, base, caller + 1, function.native_entry, &function);

    // A call that the interpreter has finished has used the frame for itself.
    caller->base = result;
    caller->function = boundary;
    if (outcome.is_unfinished != 0) rethrow();
    machine_.stack.top = caller;
    const bool is_raw = function.view.result_class() == RegisterClass::Int;
    *result = is_raw ? Value::integer(static_cast<std::int64_t>(outcome.bits)) : Value::adopt(outcome.bits);
    return true;
  }

 private:
  static constexpr int most_compilations = 12;
  static constexpr std::size_t compilations_of_long_run = 16;

  static const void* settled_entry(const Profile& profile, std::size_t point) {
    return profile.code != nullptr && profile.patience > 0 ? profile.code->entries[point] : nullptr;
  }

  [[gnu::noinline]] void take_note(Profile& profile, Site& site, Value* base) {
    Profile::observe(site, base);
    stretches_.consider(profile, site, base);

    // A small callee may be inlined, so it is watched from its first call on.
    Function* callee = site.op == Op::Call ? vm::read<Function*>(site.operand(1)) : nullptr;
    if (site.op == Op::CallValue) callee = site.callee;
    if (callee != nullptr && !callee->code.empty() && callee->starts.size() < 2 * largest_inlined) watch(*callee);
  }

  Profile& watch(Function& function) {
    if (function.profile == nullptr) {
      function.profile = &profiles_.emplace_back(function);
      function.profile->patience = thresholds_.until_compiled;
    }
    return *function.profile;
  }

  /// The front end has many functions that each run for a moment, and on most programs it ends within milliseconds.
  /// So they wait longer, until so much has been compiled even so that this program must be a large one.
  bool waits_longer(Function& function) {
    constexpr std::int64_t times_as_long = 20;
    if (code_.size() >= compilations_of_long_run || !function.unit->view.name().starts_with("std/compiler/"))
      return false;
    if (!waiting_.insert(&function).second) return false;
    function.coldness = times_as_long * thresholds_.until_watched;
    return true;
  }

  void end_waiting() {
    for (Function* each : std::exchange(waiting_, {})) each->coldness = 0;
  }

  const void* prepare_entry(const Frame& frame, std::size_t point) {
    Function& function = *frame.function;
    if (function.frame_slots > most_slots || is_broken_) {
      function.coldness = std::numeric_limits<std::int64_t>::max();
      return nullptr;
    }
    if (function.profile == nullptr && waits_longer(function)) return nullptr;
    Profile& profile = watch(function);
    profile.observe_point(*profile.points[point], frame.base);
    if (--profile.patience <= 0) compile(profile);
    return settled_entry(profile, point);
  }

  void compile(Profile& profile) {
    const bool is_final = ++profile.compilations >= most_compilations;
    try {
      if (runtime_.enter == nullptr) install_stubs(runtime_, space_);
      NativeCode& code = code_.emplace_back();
      profile.function.native_entry = runtime_.interpret_stub;  // Its calls of itself then need no test.
      profile.function.native_entry = Compiler(profile, code, is_final).compile(space_);
      profile.code = &code;
      if (code_.size() == compilations_of_long_run) end_waiting();
      const std::int64_t allowance = 1 + thresholds_.until_recompiled * std::ssize(code.exits);
      profile.patience = allowance << std::min(profile.compilations - 1, 40);
    } catch (const Error&) {
      is_broken_ = true;  // The system refuses executable memory. The interpreter does as well, only slower.
    }
  }

  bool has_room(const Value* frame_base) {
    if (runtime_.limit.load(std::memory_order_relaxed) == 0) {
      runtime_.limit = usual_limit_;
      if (machine_.must_pause) runtime_.limit = 0;
    }
    const auto base = reinterpret_cast<std::uintptr_t>(frame_base);
    return base < runtime_.limit.load(std::memory_order_relaxed) && runtime_.nesting < limits::native_nesting;
  }

  bool run(Frame* frame, const void* entry) noexcept {
    const RegisterClass result_class = frame->function->view.result_class();
    Frame* const outer = std::exchange(runtime_.entry_frame, frame);
    runtime_.pool = &memory::pool;
    const Outcome outcome = runtime_.enter(&runtime_, frame->base, frame, entry, frame->function);
    runtime_.entry_frame = outer;
    if (outcome.is_unfinished != 0) return !runtime_.error;

    const Frame& caller = *(machine_.stack.top = frame - 1);
    if ((caller.result & vm::counted_flag) == 0) {
      vm::slot_at<std::uint64_t>(caller.base, caller.result) = outcome.bits;
      return true;
    }
    auto& out = vm::slot_at<Value>(caller.base, caller.result - vm::counted_flag);
    if (result_class == RegisterClass::Int) {
      return guarded(runtime_, [&] { vm::overwrite(out, static_cast<std::int64_t>(outcome.bits)); });
    }
    out = Value::adopt(outcome.bits);
    return true;
  }

  Machine& machine_;
  const Thresholds thresholds_;
  Stretches stretches_;
  std::uintptr_t usual_limit_;
  bool is_broken_ = false;
  std::unordered_set<Function*> waiting_;
  Runtime runtime_;
  CodeSpace space_{CodeSpace::Pages::Shared};
  std::deque<Profile> profiles_;
  std::deque<NativeCode> code_;
};

}  // namespace twill::jit
