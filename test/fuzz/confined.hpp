// Compiles and runs input that may be anything, where it can harm nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "twill/builtins/library.hpp"
#include "twill/builtins/registry.hpp"
#include "twill/builtins/standard_library.hpp"
#include "twill/vm/coverage.hpp"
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

/// Where the front end's instructions are counted, if anywhere. Those of an input have new addresses each time.
inline vm::Coverage* front_end_coverage = nullptr;

/// Calls a function of the front end. One machine serves all calls, so that its code is linked once.
template <class... Values>
Value front_end(std::string_view module, std::string_view function, Values&&... arguments) {
  static Machine machine([] {
    Host host = confined_host();
    host.call_depth = limits::compiler_call_depth;
    if (front_end_coverage != nullptr) host.step_budget = INT64_MAX;  // Native code would not be counted.
    return host;
  }());
  struct Counting {
    Counting() { vm::coverage = front_end_coverage; }
    ~Counting() { vm::coverage = nullptr; }
  } counting;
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
  const memory::Allowance allowance(8 << 20);
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  } catch (const Exit&) {
    return false;
  }
}

/// What a module's top level prints, and how it ends.
struct Outcome {
  std::string output;
  bool succeeded = false;

  bool operator==(const Outcome&) const = default;
};

/// Under a budget of steps, all code is interpreted. Without one, it may be native.
inline Outcome run_confined(const Module& module, std::optional<std::int64_t> steps = std::nullopt) {
  struct Transcript : Console {
    void write_out(std::string_view part) override { text += part; }
    std::string text;
  } console;
  Host host = confined_host();
  host.console = &console;
  host.step_budget = steps;
  Machine machine(std::move(host));
  const bool succeeded = succeeds([&] { machine.run(machine.load(module)); });
  return {std::move(console.text), succeeded};
}

/// Interprets a module that may never end. If it does end, it is safe to run again as native code.
inline void try_in_both_tiers(const Module& module) {
  if (run_confined(module, 2000).succeeded) run_confined(module);
}

}  // namespace twill::testing
