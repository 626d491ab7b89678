// What stage 0 and the driver share: how a process hosts a machine, and how it ends.
#pragma once

#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>

#include "twill/builtins/registry.hpp"
#include "twill/builtins/stdio_console.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

/// `args()` is "twill" and then the words.
inline Host process_host(Console& console, std::span<char*> words) {
  Host host;
  host.console = &console;
  host.find_builtin = find_builtin;
  host.call_depth = limits::compiler_call_depth;
  host.arguments = {"twill"};
  host.arguments.insert(host.arguments.end(), words.begin(), words.end());
  return host;
}

/// Runs the unit, and then its `main`, whose result is the exit status if it is an I64.
inline int run_main(Machine& machine, Unit& unit) {
  machine.run(unit);
  const Value* main = unit.find_export("main");
  const Value status = main == nullptr ? Value() : machine.call_with(*main);
  return status.is_int() ? static_cast<int>(status.as_int() & 0xff) : 0;
}

inline std::string report_line(const Location& where, std::string_view text) {
  const auto line = 1 + std::ranges::count(where.unit.source().substr(0, where.offset), '\n');
  return join_text(where.unit.name(), ":", line, ": ", text, "\n");
}

/// What escapes the tools is a fault that no front end was there to show, so the report is plain.
inline std::string report_on(const std::exception& fault) {
  const auto* error = dynamic_cast<const RuntimeError*>(&fault);
  if (error == nullptr || std::ferror(stdout) != 0) return join_text("twill: ", fault.what(), "\n");
  std::string report = report_line(error->where, join_text("runtime error: ", error->what()));
  for (const CallNote& note : error->notes) report += report_line(note.where, note.text);
  return report;
}

template <class Work>
int status_of(Work work) {
  try {
    return work();
  } catch (const Exit& exit) {
    return exit.status;
  }
}

/// The exit status of `work`, once its output is written. The console may be what failed, so no report goes through it.
template <class Work>
int exit_status(Console& console, Work work) {
  try {
    return status_of([&] {
      const int status = status_of(work);
      console.flush();
      return status;
    });
  } catch (const std::exception& fault) {
    std::fflush(stdout);
    std::fputs(report_on(fault).c_str(), stderr);
    return 1;
  }
}

}  // namespace twill

/// A sanitizer's usual exit status is 1, which a test would take for the error that it expects.
#ifdef TWILL_SYSTEM_ALLOCATOR
extern "C" const char* __asan_default_options() {
  return "exitcode=99:allocator_may_return_null=1:print_suppressions=0";
}
extern "C" const char* __ubsan_default_options() { return "exitcode=99:print_stacktrace=1"; }

/// libedit never frees its copy of the name of a function that is bound to a key.
extern "C" const char* __lsan_default_suppressions() { return "leak:wcsdup"; }
#endif
