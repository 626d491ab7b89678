// Gives an error its position and its chain of calls.
#pragma once

#include <cstddef>
#include <string>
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

/// The fault of an index that is not the last of its instruction. The labels before that have the others' positions.
struct EarlierIndexError : Error {
  EarlierIndexError(const std::string& message, std::size_t later_count) : Error(message), later_count(later_count) {}

  std::size_t later_count;
};

/// An error on its way out of the machine. It gathers the calls as it leaves them, since native code fills in its
/// frames only then.
class UnwindingError : public Error {
 public:
  /// It arose so many instructions, markers included, before the one that its innermost frame is at.
  UnwindingError(const std::string& message, std::size_t distance) : Error(message), distance_(distance) {}

  /// Adds the frames from `top` down to the one above `caller`.
  TWILL_DECL void add_calls(const Frame* top, const Frame* caller);

  /// Throws it as a RuntimeError, or as a plain Error if no twill code was running.
  [[noreturn]] TWILL_DECL void throw_located() const;

 private:
  std::size_t distance_;
  std::vector<Activation> chain_;  ///< innermost first
};

}  // namespace twill::vm
