#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <new>
#include <stdexcept>

#include "twill/value/case.hpp"
#include "twill/vm/calls.hpp"
#include "twill/vm/interpreter.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/trace.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

namespace detail {

inline std::array<Word, 2> stub_for(Op op) {
  return std::bit_cast<std::array<Word, 2>>(vm::handler_addresses()[static_cast<std::size_t>(op)]);
}

/// An enum case as a function. Its first argument is bound to the case without a payload.
inline constexpr auto case_constructor = Builtin{
    "case", "fn case(bare: Any, payload: Any) -> Any", 2, 2, [](Machine&, const Builtin&, Args arguments) {
      return make_case(arguments[0].as_bare_case(), std::move(arguments[1]));
    }}.pure();

/// Gives a variable another value for as long as the scope lasts.
template <class T>
class Replaced {
 public:
  Replaced(T& variable, T value) : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  Replaced(const Replaced&) = delete;
  Replaced& operator=(const Replaced&) = delete;
  ~Replaced() { variable_ = std::move(before_); }

 private:
  T& variable_;
  T before_;
};

inline std::string folder_of(std::string_view unit_name, const std::string& root) {
  const std::size_t slash = unit_name.rfind('/');
  if (slash == std::string_view::npos) return root;
  if (unit_name.starts_with('/')) return std::string(unit_name.substr(0, std::max<std::size_t>(slash, 1)));
  return join_text(root, "/", unit_name.substr(0, slash));
}

/// The address space of the last stack that a thread has finished with. Mapping it afresh, and the faults of its first
/// pages, would take most of the time that a small task does.
struct SpareStack {
  void* region = nullptr;
  std::size_t bytes = 0;
  bool thread_has_ended = false;

  void drop() {
    if (region != nullptr) munmap(std::exchange(region, nullptr), bytes);
  }
};

inline constinit thread_local SpareStack spare_stack;

inline void keep_spare_stack(void* region, std::size_t bytes) {
  thread_local const struct AtThreadExit {
    ~AtThreadExit() {
      spare_stack.drop();
      spare_stack.thread_has_ended = true;
    }
  } at_exit;
  spare_stack.drop();
  spare_stack = {region, bytes};
}

/// A stack is only address space until it is used, but `ulimit -v` counts that too, and each task has a stack.
inline std::size_t register_bytes() {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  const std::size_t share = address_space.rlim_cur / 16 / sizeof(Value) * sizeof(Value);
  return std::clamp(share, limits::register_bytes / 16, limits::register_bytes);
}

inline void* reserve_stack(std::size_t bytes) {
  if (spare_stack.region != nullptr && spare_stack.bytes == bytes) return std::exchange(spare_stack.region, nullptr);
  void* region = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (region == MAP_FAILED) fail("out of memory: cannot reserve the stack");
#ifdef MADV_NOHUGEPAGE
  madvise(region, bytes, MADV_NOHUGEPAGE);  // Clearing a huge page would take longer than a short program does.
#endif
  return region;
}

}  // namespace detail

TWILL_DECL Stack::Stack(std::size_t call_depth) {
  const std::size_t register_bytes = detail::register_bytes();
  const std::size_t frames = std::min(call_depth, register_bytes / sizeof(Frame)) + 3;
  bytes_ = frames * sizeof(Frame) + register_bytes;
  top = bottom = static_cast<Frame*>(detail::reserve_stack(bytes_));
  last_frame = bottom + frames - 1;
  auto* registers = reinterpret_cast<Value*>(bottom + frames);
  registers_end = registers + register_bytes / sizeof(Value) - vm::slots_cleared_at_once;
  *bottom = {nullptr, registers, &root_, 0};
}

/// One that has been deep holds too much memory to keep.
TWILL_DECL Stack::~Stack() {
  constexpr std::ptrdiff_t deep = 100;
  const bool is_kept = last_frame - bottom > deep && bottom[deep].base == nullptr;
  if (is_kept && !detail::spare_stack.thread_has_ended) {
    detail::keep_spare_stack(bottom, bytes_);
  } else {
    munmap(bottom, bytes_);
  }
}

TWILL_DECL void Stack::overflow() const { fail("stack overflow: the recursion is ", top - bottom - 2, " calls deep"); }

TWILL_DECL Machine::Machine(Host given)
    : stack(given.call_depth),
      steps_left(given.step_budget.value_or(0)),
      host(std::move(given)),
      native_tier(make_native_tier(*this)),
      prepare_stub_(detail::stub_for(Op::Prepare)),
      halt_stub_(detail::stub_for(Op::Halt)),
      base_directory_(host.root) {}

TWILL_DECL Machine::~Machine() {
  states_.clear();
  for (auto& [name, unit] : units_) unit->release_values();
}

TWILL_DECL Unit& Machine::load(Module module) {
  modules_.push_back(std::move(module));
  return unit(modules_.back().unit_name(0));
}

TWILL_DECL Unit& Machine::unit(std::string_view name) {
  if (const auto known = units_.find(name); known != units_.end()) return *known->second;
  const auto open = [&](const Module& module) -> Unit* {
    const auto index = module.find(name);
    if (!index) return nullptr;
    return (units_[module.unit_name(*index)] = std::make_unique<Unit>(*this, module, *index)).get();
  };
  for (auto module = modules_.rbegin(); module != modules_.rend(); ++module) {
    if (Unit* found = open(*module)) return *found;
  }
  Unit* found = host.library ? open(*host.library) : nullptr;
  if (found == nullptr) fail("there is no module '", name, "'");
  return *found;
}

TWILL_DECL Value Machine::run(Unit& unit) {
  if (std::exchange(unit.has_started, true)) return {};
  const std::string_view name = unit.view.name();
  if (is_library_name(name)) return call_function(unit.function(0), {}, {});
  const detail::Replaced folder(base_directory_, detail::folder_of(name, host.root));
  return call_function(unit.function(0), {}, {});
}

TWILL_DECL Value Machine::call(const Value& callee, Args arguments) {
  if (const Closure* closure = callee.get_if<Closure>()) {
    return call_function(static_cast<Function&>(*closure->prototype), callee, arguments);
  }
  if (!callee.is<Native>()) vm::fail_not_callable(callee);
  const Ref<Native> held = callee.as<Native>();
  const detail::Replaced depth(callback_depth_, deeper_callback());
  const Collector::Scope collecting(collector_);
  return vm::invoke(*this, *held, arguments);
}

TWILL_DECL void* Machine::add_state(const void* key, State state) {
  return states_.emplace_back(key, std::move(state)).second.get();
}

TWILL_DECL std::size_t Machine::deeper_callback() const {
  if (callback_depth_ >= limits::callback_depth) {
    fail("stack overflow: the recursion through builtins or imports is ", callback_depth_, " calls deep");
  }
  return callback_depth_ + 1;
}

TWILL_DECL Value Machine::call_function(Function& function, const Value& closure, Args arguments) {
  const detail::Replaced depth(callback_depth_, deeper_callback());
  const Collector::Scope collecting(collector_);
  Frame* const caller = stack.top;
  Value* const result = stack.room_for(boundary_);
  vm::push_frame(stack, boundary_, result, 0);
  stack.top->pc = halt_stub_.data();
  stack.top->result = vm::counted_flag;
  try {
    NativeTier::Understudy* understudy = native_tier ? native_tier->understudy : nullptr;
    if (function.native_entry == nullptr || understudy != nullptr || !native_tier->call(function, closure, arguments)) {
      vm::enter(stack, function, closure, arguments);
      understudy == nullptr ? vm::interpret(*this, function.entry) : understudy->interpret(function.entry);
    }
  } catch (...) {
    unwind_to(caller);
  }
  stack.top = caller;
  return std::move(*result);
}

/// Rethrows the exception being handled, and ends the calls above `caller`. An error learns of those calls.
TWILL_DECL void Machine::unwind_to(Frame* caller) {
  struct Unwinding {
    Stack& stack;
    Frame* caller;
    ~Unwinding() {
      for (; stack.top != caller; --stack.top) std::destroy_n(stack.top->base, stack.top->function->counted_slots);
    }
  } unwinding{stack, caller};

  const auto leave = [&](vm::UnwindingError& error) {
    error.add_calls(stack.top, caller);
    if (caller == stack.bottom) error.throw_located();
  };
  try {
    throw;
  } catch (vm::UnwindingError& error) {
    leave(error);
    throw;
  } catch (const RuntimeError&) {
    throw;
  } catch (const std::exception& cause) {
    const bool is_memory =
        dynamic_cast<const std::bad_alloc*>(&cause) || dynamic_cast<const std::length_error*>(&cause);
    const auto* index_fault = dynamic_cast<const vm::EarlierIndexError*>(&cause);
    vm::UnwindingError error(is_memory ? "out of memory" : cause.what(), index_fault ? index_fault->later_count : 0);
    leave(error);
    throw error;
  }
}

TWILL_DECL const Builtin& Machine::builtin(std::string_view name) const {
  const Builtin* found = host.find_builtin(name);
  if (found == nullptr) fail("there is no builtin '", name, "'");
  return *found;
}

TWILL_DECL Value Machine::builtin_value(std::string_view name) {
  Value& native = natives_[std::string(name)];
  if (native.is_unit()) native = Native::make(builtin(name), name);
  return native;
}

TWILL_DECL Value Machine::constructor(std::string_view case_name) {
  Value& native = natives_[join_text(".", case_name)];
  if (native.is_unit())
    native = Native::make(detail::case_constructor, case_name, {Value::bare_case(case_named(case_name))});
  return native;
}

TWILL_DECL Ref<Layout> Machine::shared_layout(const std::vector<std::string_view>& names, bool is_struct) {
  std::string key = is_struct ? "s" : "r";
  for (const std::string_view name : names) key.append(std::to_string(name.size())).append(":").append(name);
  Ref<Layout>& layout = layouts_[key];
  if (!layout) {
    std::vector<Value> strings(names.size());
    std::ranges::transform(names, strings.begin(), make_str);
    layout = Layout::make(std::move(strings), is_struct);
  }
  return layout;
}

}  // namespace twill
