// Builtins for standard input, output and error.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/formats/file.hpp"

namespace twill {

namespace detail::console {

/// Standard input, and what has been read from it but not yet given out.
class Input {
 public:
  static Input& of(Machine& machine) {
    require_process(machine);
    return machine.state<Input>();
  }

  std::string_view pending() const { return buffer_.view().substr(start_); }

  Value take(std::size_t count) {
    const std::string_view taken = pending().substr(0, count);
    start_ += taken.size();
    return make_str(taken);
  }

  /// False at the end. Output is flushed first, since whoever we wait for may be waiting for that.
  bool read_more(Machine& machine) {
    machine.console().flush();
    if (file_.descriptor() >= 0) await_input(machine);
    if (start_ > 0) std::memmove(buffer_.data, buffer_.data + start_, buffer_.size - start_);
    buffer_.size -= std::exchange(start_, 0);
    return file_.descriptor() >= 0 && file_.read_some(buffer_, SIZE_MAX);
  }

 private:
  /// Unlike a read, which is tried again, this gives way to Ctrl-C.
  void await_input(Machine& machine) const {
    pollfd input{file_.descriptor(), POLLIN, 0};
    while (!machine.interrupted && ::poll(&input, 1, -1) < 0 && errno == EINTR) continue;
    if (machine.interrupted.exchange(false)) fail("interrupted");
  }

  File file_{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input"};
  Bytes buffer_;
  std::size_t start_ = 0;
};

inline Value read_input(Machine& machine, std::int64_t count) {
  Input& input = Input::of(machine);
  const auto wanted = static_cast<std::size_t>(std::max<std::int64_t>(count, 0));
  while (input.pending().size() < wanted && input.read_more(machine)) continue;
  return input.take(wanted);
}

inline Value stdin_all(Machine& machine) { return read_input(machine, INT64_MAX); }

inline std::optional<Value> read_line(Machine& machine) {
  Input& input = Input::of(machine);
  std::size_t end = input.pending().find('\n');
  while (end == std::string_view::npos) {
    const std::size_t searched = input.pending().size();
    if (!input.read_more(machine)) return searched == 0 ? std::nullopt : std::optional(input.take(searched));
    end = input.pending().find('\n', searched);
  }
  const bool has_return = input.pending().substr(0, end).ends_with('\r');
  Value line = input.take(has_return ? end - 1 : end);
  input.take(has_return ? 2 : 1);
  return line;
}

inline bool input_arrives(Machine& machine, std::int64_t milliseconds) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return !Input::of(machine).pending().empty() || ::poll(&input, 1, static_cast<int>(milliseconds)) != 0;
}

inline void write_out(Machine& machine, std::string_view text) { machine.console().write_out(text); }
inline void write_err(Machine& machine, std::string_view text) { machine.console().write_err(text); }
inline void flush(Machine& machine) { machine.console().flush(); }

inline void emit_line(Machine& machine, std::string_view text) {
  write_out(machine, text);
  write_out(machine, "\n");
}

inline bool is_tty_stdin(Machine& machine) { return machine.host.allows_process && ::isatty(STDIN_FILENO) == 1; }
inline bool is_tty_stdout(Machine& machine) { return machine.console().out_is_terminal(); }

inline Ref<Record> window_size(Machine& machine) {
  winsize size{};
  if (is_tty_stdout(machine)) ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return Record::of(
      {{"cols", whole_value(size.ws_col, machine.mode())}, {"rows", whole_value(size.ws_row, machine.mode())}});
}

}  // namespace detail::console

TWILL_DECL Family console_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<console::write_out>("fn write_out(text: Str) -> Unit"),
      builtin<console::write_err>("fn write_err(text: Str) -> Unit"),
      builtin<console::emit_line>("fn emit_line(text: Str) -> Unit"),
      builtin<console::flush>("fn flush() -> Unit"),
      builtin<console::stdin_all>("fn stdin_all() -> Str"),
      builtin<console::read_line>("fn read_line() -> Opt[Str]"),
      builtin<console::read_input>("fn __read_input(count: I64) -> Str"),
      builtin<console::input_arrives>("fn __input_arrives(within_milliseconds: I64) -> Bool"),
      builtin<console::is_tty_stdin>("fn __is_tty_stdin() -> Bool"),
      builtin<console::is_tty_stdout>("fn is_tty_stdout() -> Bool"),
      builtin<console::window_size>("fn window_size() -> {cols: I64, rows: I64}"),
  };
  return rows;
}

}  // namespace twill
