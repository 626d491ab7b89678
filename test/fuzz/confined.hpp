// Compiles and runs input that may be anything, where it can harm nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "twill/builtins/library.hpp"
#include "twill/builtins/registry.hpp"
#include "twill/builtins/standard_library.hpp"
#include "twill/vm/unit.hpp"

namespace twill::testing {

inline Host confined_host() {
  Host host;
  host.find_builtin = find_builtin;
  host.library = standard_library();
  host.allows_files = false;
  host.allows_process = false;
  return host;
}

/// Calls a function of the front end. One machine serves all calls, so that its code is linked once.
template <class... Values>
Value front_end(std::string_view module, std::string_view function, Values&&... arguments) {
  static Machine& machine = *[] {
    Host host = confined_host();
    host.call_depth = limits::compiler_call_depth;
    return new Machine(std::move(host));
  }();
  Unit& unit = machine.unit(join_text("std/compiler/", module));
  machine.run(unit);
  return machine.call_with(*unit.find_export(function), std::forward<Values>(arguments)...);
}

inline const Value& field(const Value& record, std::string_view name) { return *record.as<Record>().find(name); }

/// The module, unless the source has an error. It throws if the compiler fails, or makes what the verifier refuses.
inline std::optional<Module> compile(std::string_view source, bool checks = true) {
  const Value program = front_end("loader", "new_program");
  const Value entry = front_end("loader", "load_text", program, make_str("input.tw"), make_str(source));
  const Value no = Value::boolean(false);
  const auto options =
      Record::of({{"checks", Value::boolean(checks)}, {"keeps_globals", no}, {"includes_library", no}});
  const Value compilation = front_end("compile", "compile_entry", program, entry, options);
  front_end("render", "render_all", field(compilation, "diagnostics"), no);
  const auto bytes = Converter<std::optional<std::string>>::from(field(compilation, "module"));
  return bytes ? std::optional(compiled_module(*bytes)) : std::nullopt;
}

/// The module, unless it is refused.
inline std::optional<Module> load(std::string_view bytes) {
  try {
    return read_module(bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Whether `work` ends without an error, within a small budget of memory.
template <class Work>
bool succeeds(Work work) {
  struct Budget {
    ~Budget() { memory::pool.budget = before; }
    std::int64_t before = std::exchange(memory::pool.budget, memory::pool.live_bytes() + (8 << 20));
  } budget;
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  } catch (const Exit&) {
    return false;
  }
}

inline bool run_top_level(Host host, const Module& module) {
  Machine machine(std::move(host));
  return succeeds([&] { machine.run(machine.load(module)); });
}

/// Whether the module's top level ends without an error, within a small budget of steps.
inline bool run_confined(const Module& module) {
  Host host = confined_host();
  host.step_budget = 2000;
  return run_top_level(std::move(host), module);
}

}  // namespace twill::testing
