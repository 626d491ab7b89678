// Builtins for the running process: its arguments, environment, clocks and memory, and the devices that it lacks.
#pragma once

#include <array>
#include <chrono>
#include <cstdlib>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"

namespace twill {

namespace detail::process {

inline std::vector<std::string> args(Machine& machine) { return machine.host.arguments; }

inline std::optional<std::string_view> env(Machine& machine, const std::string& name) {
  require_process(machine);
  const char* value = name.find('\0') == std::string::npos ? std::getenv(name.c_str()) : nullptr;
  return value == nullptr ? std::nullopt : std::optional<std::string_view>(value);
}

inline void exit(std::int64_t status) { throw Exit{static_cast<int>(status & 0xff)}; }

template <class Clock, class Step>
std::int64_t now() {
  return std::chrono::duration_cast<Step>(Clock::now().time_since_epoch()).count();
}

inline Whole clock_now_ms() { return {now<std::chrono::system_clock, std::chrono::milliseconds>()}; }
inline std::int64_t mono_ns() { return now<std::chrono::steady_clock, std::chrono::nanoseconds>(); }

constexpr Builtin needs_gpu(std::string_view signature) {
  const auto refuse = [](Machine&, const Builtin& row, Args) -> Value { fail(row.name, ": no GPU is available"); };
  return {name_in(signature), signature, 0, Builtin::variadic, refuse};
}

}  // namespace detail::process

TWILL_DECL Family process_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<process::args>("fn args() -> Arr[Str]"),
      builtin<process::env>("fn env(name: Str) -> Opt[Str]"),
      builtin<process::exit>("fn exit(status: I64) -> Never"),
      builtin<process::clock_now_ms>("fn clock_now_ms() -> I64"),
      builtin<process::mono_ns>("fn mono_ns() -> I64"),

      builtin<[] { return true; }>("fn mem_counters_available() -> Bool"),
      builtin<[] { return memory::pool.allocations; }>("fn mem_allocs() -> I64"),
      builtin<[] { return memory::pool.bytes_allocated; }>("fn mem_bytes() -> I64"),
      builtin<[] { return memory::pool.live_bytes(); }>("fn mem_live_bytes() -> I64"),
      builtin<[] { return std::int64_t{-1}; }>("fn mem_tensors() -> I64"),

      builtin<[] { return false; }>("fn gpu_available() -> Bool"),
      builtin<[] { return Whole{0}; }>("fn gpu_device_count() -> I64"),
      process::needs_gpu("fn gpu_device_open(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_device_info(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_device_info_i64(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_device_close(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_alloc(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_free(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_write(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_read(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_copy(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_program_build(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_kernel(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_set_arg_buffer(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_set_arg_local(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_set_arg_i64(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_set_arg_f64(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_launch(...arguments: Any) -> Any"),
      process::needs_gpu("fn gpu_finish(...arguments: Any) -> Any"),
  };
  return rows;
}

}  // namespace twill
