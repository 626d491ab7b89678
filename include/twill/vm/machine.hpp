// The virtual machine. All the state of a running program hangs off one, and several may run on different threads.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "twill/value/collector.hpp"
#include "twill/value/value.hpp"
#include "twill/vm/function.hpp"
#include "twill/vm/host.hpp"
#include "twill/vm/native_tier.hpp"
#include "twill/vm/runtime_error.hpp"

namespace twill {

class Unit;

/// The registers and frames of all calls in progress, in address space that is reserved once and never moves.
class Stack {
 public:
  TWILL_DECL explicit Stack(std::size_t call_depth);
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  TWILL_DECL ~Stack();

  /// The first slot above the running frame, if a frame for `callee` fits there.
  TWILL_INLINE Value* room_for(const Function& callee) const {
    Value* base = top->base + top->function->frame_slots;
    check_room(callee, base);
    return base;
  }

  TWILL_INLINE void check_room(const Function& callee, const Value* base) const {
    if (top == last_frame || base + callee.frame_slots > registers_end) [[unlikely]] {
      overflow();
    }
  }

  Frame* top = nullptr;
  Frame* last_frame = nullptr;
  Value* registers_end = nullptr;
  Frame* bottom = nullptr;

 private:
  [[noreturn]] TWILL_DECL void overflow() const;

  Function root_;
  std::size_t bytes_;
};

class Machine {
 public:
  TWILL_DECL explicit Machine(Host host);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  TWILL_DECL ~Machine();

  /// Makes the module's units available, and gives its entry. A unit that is already loaded keeps its place.
  TWILL_DECL Unit& load(Module module);

  /// The unit of a name, from the loaded modules, the latest first, or else the library. None is an error.
  TWILL_DECL Unit& unit(std::string_view name);

  /// Runs the unit's top level unless that has begun, and gives its value.
  TWILL_DECL Value run(Unit& unit);

  /// Calls a function or builtin, moving from the arguments. An error leaves the machine as it was before the call.
  TWILL_DECL Value call(const Value& callee, Args arguments);

  template <class... Values>
  Value call_with(const Value& callee, Values&&... arguments) {
    std::array<Value, sizeof...(Values)> values{Value(std::forward<Values>(arguments))...};
    return call(callee, values);
  }

  /// The mode of the code that is running, or that called the running builtin.
  Mode mode() const { return stack.top->function->mode; }

  /// What a relative path starts from: the folder of the file whose top level is running.
  const std::string& base_directory() const { return base_directory_; }

  Console& console() { return host.console != nullptr ? *host.console : silent_console_; }

  /// This machine's one T, made on first use. Builtins keep their state here.
  template <class T>
  T& state() {
    for (const auto& [key, held] : states_) {
      if (key == &state_key<T>) return *static_cast<T*>(held.get());
    }
    return first_state<T>();
  }

  /// Stops the running code with an error at its next jump. Safe in a signal handler, and from any thread.
  void interrupt() {
    interrupted = true;
    ask_to_pause();
  }

  /// Has the running code call `on_pause` at its next jump, and then go on. Likewise safe anywhere.
  void ask_to_pause() {
    must_pause = true;
    if (native_tier) native_tier->interrupt();
  }

  std::function<void()> on_pause;

  /// Frees garbage cycles now, rather than when memory has grown enough to call for it.
  void collect_cycles() { collector_.collect(); }

  /// Renews the budget. It has an effect only if the host set one.
  void set_steps_left(std::int64_t steps) { steps_left = steps; }

  /// The builtin of a name. None is an error.
  TWILL_DECL const Builtin& builtin(std::string_view name) const;

  // Each of these gives one object for each name or list of names, whichever unit asks.
  TWILL_DECL Value builtin_value(std::string_view name);
  TWILL_DECL Value constructor(std::string_view case_name);
  TWILL_DECL Ref<Layout> shared_layout(const std::vector<std::string_view>& names, bool is_struct);

  // For the interpreter.
  Stack stack;
  std::atomic<bool> must_pause = false;
  std::atomic<bool> interrupted = false;
  std::int64_t steps_left;
  const Word* prepare_stub() const { return prepare_stub_.data(); }
  const Word* halt_stub() const { return halt_stub_.data(); }

  const Host host;

  /// Null if all code is interpreted.
  const std::unique_ptr<NativeTier> native_tier;

 private:
  template <class T>
  [[gnu::cold, gnu::noinline]] T& first_state() {
    return *static_cast<T*>(add_state(&state_key<T>, {new T(), [](void* held) { delete static_cast<T*>(held); }}));
  }

  /// Its address stands for T, and is quicker to compare than a type_index.
  template <class T>
  static inline char state_key = 0;

  using State = std::unique_ptr<void, void (*)(void*)>;

  TWILL_DECL void* add_state(const void* key, State state);
  TWILL_DECL Value call_function(Function& function, const Value& closure, Args arguments);
  TWILL_DECL std::size_t deeper_callback() const;
  [[noreturn]] TWILL_DECL void unwind_to(Frame* caller);

  Collector collector_;
  Function boundary_;
  std::array<Word, 2> prepare_stub_;
  std::array<Word, 2> halt_stub_;
  std::size_t callback_depth_ = 0;

  std::vector<Module> modules_;
  std::unordered_map<std::string_view, std::unique_ptr<Unit>> units_;
  std::unordered_map<std::string, Value> natives_;
  std::unordered_map<std::string, Ref<Layout>> layouts_;
  std::vector<std::pair<const void*, State>> states_;
  std::string base_directory_;
  Console silent_console_;
};

}  // namespace twill
