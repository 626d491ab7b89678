// The console of a program that runs as a process of its own.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string_view>

#include "twill/formats/file.hpp"
#include "twill/vm/host.hpp"
#include "twill/vm/runtime_error.hpp"

namespace twill {

/// Writes through C's streams, which buffer output by the line on a terminal and by the block elsewhere.
///
/// A write that fails is an Error, and one to a closed pipe an Exit. Call `flush` at the end to hear of the last.
class StdioConsole : public Console {
 public:
  explicit StdioConsole(std::FILE* out = stdout, std::FILE* err = stderr) : out_(out), err_(err) {}

  void write_out(std::string_view text) override { check(write(text, out_), "standard output"); }
  void flush() override { check(std::fflush(out_) == 0, "standard output"); }

  /// The text is written even if earlier output cannot be, since it may be the report of just that.
  void write_err(std::string_view text) override {
    const int cause = std::fflush(out_) == 0 ? 0 : errno;
    check(write(text, err_) && std::fflush(err_) == 0, "standard error");
    check(cause == 0, "standard output", cause);
  }

  bool out_is_terminal() const override { return ::isatty(fileno(out_)) == 1; }
  bool err_is_terminal() const override { return ::isatty(fileno(err_)) == 1; }

 private:
  static bool write(std::string_view text, std::FILE* stream) {
    return text.empty() || std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  }

  static void check(bool succeeded, std::string_view stream, int cause = 0) {
    if (succeeded) return;
    if (cause == 0) cause = errno;
    if (cause == EPIPE) throw Exit{128 + SIGPIPE};
    fail_system("write", stream, cause);
  }

  std::FILE* out_;
  std::FILE* err_;
};

}  // namespace twill
