// What a Vm throws when a script is at fault.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "twill/support/error.hpp"

namespace twill {

/// One error or warning.
struct Diagnostic {
  bool is_error = true;
  std::string kind;  ///< one word: file, syntax, name, type, call, match, shape, unit, runtime
  std::string file;
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::string message;
};

/// A syntax, check or runtime error. `what()` is the whole report, as `twill run` would print it.
class ScriptError : public Error {
 public:
  ScriptError(const std::string& report, std::vector<Diagnostic> diagnostics)
      : Error(report), diagnostics(std::move(diagnostics)) {}

  std::vector<Diagnostic> diagnostics;
};

}  // namespace twill
