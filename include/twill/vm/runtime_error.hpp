// The ways in which running code ends early.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "twill/module/format.hpp"
#include "twill/support/error.hpp"

namespace twill {

/// A place in a source file.
struct Location {
  Module module;  ///< keeps the unit's memory
  UnitView unit;
  std::size_t offset;  ///< in bytes. A module file may hold one that is past the end of its source
};

/// One link in the chain of calls.
struct CallNote {
  Location where;
  std::string text;
};

/// An Error that has reached the machine, which adds where it arose and the calls that led there, innermost first.
class RuntimeError : public Error {
 public:
  RuntimeError(const std::string& message, Location where, std::vector<CallNote> notes)
      : Error(message), where(std::move(where)), notes(std::move(notes)) {}

  Location where;
  std::vector<CallNote> notes;
};

/// Thrown by `exit`. It is no Error, so that nothing takes it for one.
struct Exit {
  int status;
};

}  // namespace twill
