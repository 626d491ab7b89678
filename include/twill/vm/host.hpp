// What the program that runs a machine gives it, and allows it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twill/module/format.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/callable.hpp"

namespace twill {

/// Where the program's text goes. This one drops it.
struct Console {
  virtual ~Console() = default;
  virtual void write_out(std::string_view /*text*/) {}
  virtual void write_err(std::string_view /*text*/) {}
  virtual void flush() {}
  virtual bool out_is_terminal() const { return false; }
  virtual bool err_is_terminal() const { return false; }
};

struct Host {
  /// Null drops all output. It must outlive the machine.
  Console* console = nullptr;

  /// The builtin of a name, or null.
  std::function<const Builtin*(std::string_view)> find_builtin;

  /// Where a unit is looked for when no loaded module has it.
  std::optional<Module> library;

  /// The folder of the program's entry file, as an absolute path.
  std::string root;

  /// What `args()` gives.
  std::vector<std::string> arguments;

  bool allows_files = true;

  /// Standard input, the environment and other processes.
  bool allows_process = true;

  /// Whether arithmetic on numbers stops with an error when it gives NaN.
  bool traps_nan = false;

  std::size_t call_depth = limits::call_depth;

  /// How many calls and turns of loops may be made. See Machine::set_steps_left.
  std::optional<std::int64_t> step_budget;
};

}  // namespace twill
