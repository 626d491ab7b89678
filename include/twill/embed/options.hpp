// What a host gives a Vm, and allows it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twill/support/limits.hpp"

namespace twill {

struct VmOptions {
  /// Gets what scripts print. Without it, that is dropped.
  std::function<void(std::string_view)> out = {};

  /// Gets what scripts write to standard error, and the checker's warnings.
  std::function<void(std::string_view)> err = {};

  /// What `args()` gives.
  std::vector<std::string> arguments = {};

  /// Whether a script that the checker finds fault with is refused.
  bool checks = true;

  /// Reading, writing and importing files.
  bool allows_files = true;

  /// Standard input, the environment and other processes.
  bool allows_process = true;

  /// How many calls and turns of loops one `run`, `eval` or `call` may make.
  std::optional<std::int64_t> step_budget = {};

  /// How many bytes one `run`, `eval` or `call` may add to the heap.
  std::optional<std::int64_t> memory_budget = {};

  std::size_t call_depth = limits::call_depth;
};

}  // namespace twill
