// What the builtins that reach outside the machine share: permission, paths, and faults as values.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "twill/builtins/converter.hpp"
#include "twill/vm/machine.hpp"

namespace twill {

/// The file that a program means by `path`. An error if the host allows no files.
TWILL_DECL std::string file_path(const Machine& machine, std::string_view path);

inline void require_files(const Machine& machine) {
  if (!machine.host.allows_files) fail("this program is not allowed to use files");
}

inline void require_process(const Machine& machine) {
  if (!machine.host.allows_process)
    fail("this program is not allowed to use its input, environment or other processes");
}

inline void warn(Machine& machine, std::string_view message) {
  machine.console().write_err(join_text("warning: ", message, '\n'));
}

/// `text` for the system, which would take a zero byte for its end.
inline std::string system_text(std::string_view text) {
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    fail("invalid argument: '", text.substr(0, zero), "' is followed by a zero byte");
  }
  return std::string(text);
}

/// `Ok` of what `action` gives, or `Err` of the message of the Error that it throws.
template <class Action>
Value as_res(const Machine& machine, Action action) {
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return ok();
    } else {
      return ok(to_value(action(), machine.mode()));
    }
  } catch (const Error& error) {
    return err(make_str(error.what()));
  }
}

/// A Res for `action(file)`, where `file` is what the program means by `path`.
template <class Action>
Value file_res(const Machine& machine, std::string_view path, Action action) {
  require_files(machine);
  return as_res(machine, [&] { return action(file_path(machine, path)); });
}

}  // namespace twill
