// Gives an error its position and its chain of calls.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "twill/vm/machine.hpp"

namespace twill::vm {

/// A call in progress as the user sees it, whether or not it has been inlined.
struct Activation {
  bool operator==(const Activation&) const = default;

  Unit* unit;
  std::string_view function;  ///< empty at a top level
  std::size_t offset;
};

/// An error on its way out of the machine. It gathers the calls as it leaves them, since native code fills in its
/// frames only then.
class UnwindingError : public Error {
 public:
  using Error::Error;

  /// Adds the frames from `top` down to the one above `caller`.
  TWILL_DECL void add_calls(const Frame* top, const Frame* caller);

  /// Throws it as a RuntimeError, or as a plain Error if no twill code was running.
  [[noreturn]] TWILL_DECL void throw_located() const;

 private:
  std::vector<Activation> chain_;  ///< innermost first
};

}  // namespace twill::vm
