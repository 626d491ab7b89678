// How the tools run a program: in a machine of its own, so that it shares no module, variable or random stream with
// them. std/tools/machine.tw wraps these.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/library.hpp"
#include "twill/builtins/remarks.hpp"
#include "twill/module/verifier.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/value/opaque.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

namespace detail::machines {

/// Keeps both streams as one text, in the order of writing.
struct CapturingConsole : Console {
  void write_out(std::string_view part) override { text += part; }
  void write_err(std::string_view part) override { text += part; }

  std::string text;
};

struct Child {
  CapturingConsole captured;
  std::unique_ptr<Machine> machine;
  std::vector<Unit*> entries;  ///< of the modules that it has loaded
};

/// A child lasts until it is closed or its parent ends, so a process that is about to exit never frees its heap.
struct Children {
  std::map<std::int64_t, Child> by_handle;
  std::int64_t last_handle = 0;
};

inline Child& child_of(Machine& parent, std::int64_t handle) {
  auto& children = parent.state<Children>().by_handle;
  const auto found = children.find(handle);
  if (found == children.end()) fail("there is no machine ", handle);
  return found->second;
}

inline Unit& entry_of(Machine& parent, std::int64_t handle) {
  const std::vector<Unit*>& entries = child_of(parent, handle).entries;
  if (entries.empty()) fail("machine ", handle, " has no module");
  return *entries.back();
}

/// While this lasts, Ctrl-C interrupts the machine. A second one ends the process, in case the first goes unheard.
class InterruptScope {
 public:
  explicit InterruptScope(Machine& machine) : machine_(machine) {
    running_ = &machine;
    has_fired_ = false;
    struct sigaction action {};
    action.sa_handler = handle;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, &before_);
    if (before_.sa_handler == SIG_IGN) sigaction(SIGINT, &before_, nullptr);  // as in a background job
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() {
    sigaction(SIGINT, &before_, nullptr);
    machine_.interrupted = false;
  }

  static bool has_fired() { return has_fired_; }

 private:
  static void handle(int /*signal*/) {
    has_fired_ = true;
    running_.load()->interrupt();
  }

  // A signal belongs to the process, and its handler gets no argument.
  static inline constinit std::atomic<Machine*> running_ = nullptr;
  static inline constinit std::atomic<bool> has_fired_ = false;

  Machine& machine_;
  struct sigaction before_ {};
};

/// How `work` ended, as a case of the enum Ending.
template <class Work>
Value ending_of(Machine& machine, Work work) {
  const InterruptScope interrupts(machine);
  try {
    return make_case(case_named("Finished"), work());
  } catch (const Exit& exit) {
    return make_case(case_named("Exited"), Value::integer(exit.status));
  } catch (const RuntimeError& error) {
    return make_case(case_named(InterruptScope::has_fired() ? "Interrupted" : "Crashed"), remarks_of(error));
  } catch (const Error& error) {
    return make_case(case_named("Refused"), make_str(error.what()));
  }
}

inline std::int64_t open(Machine& parent, std::string root, std::vector<std::string> arguments, bool captures,
                         bool traps_nan) {
  if (!parent.host.allows_process) fail("this machine may not start another");
  auto& children = parent.state<Children>();
  Child& child = children.by_handle[++children.last_handle];
  Host host = parent.host;
  host.root = std::move(root);
  host.arguments = std::move(arguments);
  host.call_depth = limits::call_depth;
  host.traps_nan = traps_nan;
  set_trap_nan(traps_nan);
  if (captures) host.console = &child.captured;
  child.machine = std::make_unique<Machine>(std::move(host));
  return children.last_handle;
}

inline void close(Machine& parent, std::int64_t handle) { parent.state<Children>().by_handle.erase(handle); }

inline std::string_view load(Machine& parent, std::int64_t handle, std::string_view bytes, bool is_file) {
  Child& child = child_of(parent, handle);
  child.entries.push_back(&child.machine->load(is_file ? read_module(bytes) : compiled_module(bytes)));
  return child.entries.back()->view.name();
}

inline Value run_top_level(Machine& parent, std::int64_t handle) {
  Unit& entry = entry_of(parent, handle);
  return ending_of(entry.machine, [&] { return entry.machine.run(entry); });
}

inline const Value* main_of(Unit& unit) {
  const Value* main = unit.view.mode() == Mode::Systems ? unit.find_export("main") : nullptr;
  const Closure* closure = main == nullptr ? nullptr : main->get_if<Closure>();
  return closure != nullptr && closure->prototype->parameter_names().empty() ? main : nullptr;
}

/// The top level and then `main`, unless a `return` ended the top level, which then gives a Bool.
inline Value run_program(Machine& parent, std::int64_t handle) {
  Unit& entry = entry_of(parent, handle);
  return ending_of(entry.machine, [&] {
    const Value* main = entry.machine.run(entry).is_bool() ? nullptr : main_of(entry);
    return main == nullptr ? Value() : entry.machine.call_with(Value(*main));
  });
}

/// A record of the names of all its entries, each with the value that it has in the latest.
inline Value names(Machine& parent, std::int64_t handle) {
  const Ref<Record> all = Record::of();
  for (Unit* entry : child_of(parent, handle).entries) {
    const Value own = entry->as_record();
    const Record& fields = own.as<Record>();
    for (std::size_t slot = 0; slot < fields.size(); ++slot) all->set(fields.layout->name(slot), fields.slots()[slot]);
  }
  return all;
}

inline std::string output(Machine& parent, std::int64_t handle) {
  return std::exchange(child_of(parent, handle).captured.text, {});
}

inline void collect_cycles(Machine& machine) { machine.collect_cycles(); }

inline std::string_view kind_of(const Value& value) {
  switch (value.kind()) {
    case Kind::Number: return "number";
    case Kind::Int: return "I64";
    case Kind::Bool: return "Bool";
    case Kind::Str: return "Str";
    case Kind::Bytes: return "Bytes";
    case Kind::Tensor: return "tensor";
    case Kind::Opaque: return "opaque";
    case Kind::Arr: return "list";
    case Kind::Dict: return "Dict";
    case Kind::Record: return "record";
    case Kind::Case: return "case";
    case Kind::Closure: return "function";
    case Kind::Native: return "builtin";
    default: return "unit";
  }
}

/// What tells a function, a builtin, a case or an opaque value from others of its kind.
inline std::string label_of(const Value& value) {
  if (const Closure* closure = value.get_if<Closure>()) {
    return join_text(closure->prototype->name(), "/", closure->prototype->parameter_names().size());
  }
  if (const Native* native = value.get_if<Native>()) return native->name;
  if (const auto id = case_of(value)) return std::string(case_name(*id));
  return value.is<Opaque>() ? std::string(value.as<Opaque>().data->label()) : "";
}

}  // namespace detail::machines

TWILL_DECL Family machines_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<machines::open>(
          "fn __machine_open(root: Str, arguments: Arr[Str], captures: Bool, traps_nan: Bool) -> I64"),
      builtin<machines::close>("fn __machine_close(machine: I64) -> Unit"),
      builtin<machines::load>("fn __machine_load(machine: I64, module: Str, is_file: Bool) -> Str"),
      builtin<machines::run_top_level>("fn __machine_run_top_level(machine: I64) -> Any"),
      builtin<machines::run_program>("fn __machine_run_program(machine: I64) -> Any"),
      builtin<machines::names>("fn __machine_names(machine: I64) -> Any"),
      builtin<machines::output>("fn __machine_output(machine: I64) -> Str"),
      builtin<machines::collect_cycles>("fn __collect_cycles() -> Unit"),
      builtin<machines::kind_of>("fn __kind_of(value: Any) -> Str"),
      builtin<machines::label_of>("fn __label_of(value: Any) -> Str"),
  };
  return rows;
}

}  // namespace twill
