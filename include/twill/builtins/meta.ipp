// What std/meta needs of the core: a sealed machine for code that runs at compile time, and enum cases by name.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/library.hpp"
#include "twill/builtins/remarks.hpp"
#include "twill/value/case.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

namespace detail::meta {

inline std::int64_t refuse_clock() { fail("there is no clock to read"); }

/// A host with no console, files, environment or clock, so that the same source always compiles to the same module.
inline Host sealed(const Host& outer, std::int64_t steps) {
  static constexpr Builtin clock = builtin<refuse_clock>("fn mono_ns() -> I64");
  Host host;
  host.find_builtin = [find = outer.find_builtin](std::string_view name) {
    return name == "mono_ns" || name == "clock_now_ms" ? &clock : find(name);
  };
  host.library = outer.library;
  host.allows_files = false;
  host.allows_process = false;
  host.step_budget = steps;
  return host;
}

/// `Ok` of the text that a module's top level gives, or `Err` of the remarks of its runtime error.
inline Value run_sealed(Machine& parent, std::string_view module, std::int64_t steps, std::int64_t bytes) {
  Machine machine(sealed(parent.host, steps));
  try {
    Unit& entry = machine.load(compiled_module(module));
    const memory::Allowance allowance(bytes);
    return ok(machine.run(entry));
  } catch (const RuntimeError& error) {
    return err(remarks_of(error));
  } catch (const Exit&) {
    return err(Arr::make());
  }
}

inline std::string_view name_of_case(const Value& value) {
  const auto id = case_of(value);
  if (!id) fail("expected an enum value, found ", kind_name(value));
  return case_name(*id);
}

inline Value payload_of(const Value& value) { return value.is<Case>() ? value.as<Case>().payload : Value(); }

inline Value case_called(std::string_view name, std::optional<Value> payload) {
  return payload ? make_case(case_named(name), *payload) : Value::bare_case(case_named(name));
}

}  // namespace detail::meta

TWILL_DECL Family meta_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<meta::run_sealed>("fn __run_sealed(module: Str, steps: I64, bytes: I64) -> Res[Str, Arr[Any]]"),
      builtin<meta::name_of_case>("fn __case_name(value: Any) -> Str"),
      builtin<meta::payload_of>("fn __case_payload(value: Any) -> Any"),
      builtin<meta::case_called>("fn __case_called(name: Str, payload: Any = _) -> Any"),
  };
  return rows;
}

}  // namespace twill
