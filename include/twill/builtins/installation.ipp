// What `twill version` and `twill doctor` ask about the binary and the computer.
#pragma once

#include <sys/utsname.h>

#include <array>
#include <string>
#include <thread>

#include "twill/builtins/bind.hpp"
#include "twill/kernels/dispatch.hpp"
#include "twill/support/thread_pool.hpp"
#include "twill/support/version.hpp"

namespace twill {

namespace detail::installation {

#ifdef __clang__
inline constexpr std::string_view compiler = __VERSION__;
#else
inline constexpr std::string_view compiler = "GCC " __VERSION__;
#endif

inline std::string platform() {
  utsname system{};
  uname(&system);
  return join_text(std::string_view(system.sysname), " ", std::string_view(system.machine));
}

inline Ref<Record> describe() {
  return Record::of({{"version", make_str(version)},
                     {"compiler", make_str(compiler)},
                     {"platform", make_str(platform())},
                     {"processors", Value::integer(std::thread::hardware_concurrency())}});
}

/// Either is an error if its variable in the environment is wrong.
inline Ref<Record> kernel_settings() {
  return Record::of({{"instruction_set", make_str(kernels::name(kernels::current_isa()))},
                     {"threads", Value::integer(thread_count())}});
}

inline Res<Ref<Record>> checked_kernel_settings() {
  try {
    return kernel_settings();
  } catch (const Error& error) {
    return Failure{error.what()};
  }
}

}  // namespace detail::installation

TWILL_DECL Family installation_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<installation::describe>("fn __installation() -> Any"),
      builtin<installation::checked_kernel_settings>("fn __kernel_settings() -> Res[Any, Str]"),
  };
  return rows;
}

}  // namespace twill
