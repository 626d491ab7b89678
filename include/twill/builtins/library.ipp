// What the loader asks about the standard library and the files of a program.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/builtins/library.hpp"
#include "twill/formats/file.hpp"
#include "twill/module/generated_modules.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

namespace detail::library {

namespace fs = std::filesystem;

inline constexpr std::string_view prefix = "std/";

inline std::optional<std::string> file_text(const fs::path& path) {
  try {
    return std::string(File::open(path, O_RDONLY).read_rest()->view());
  } catch (const Error&) {
    return std::nullopt;
  }
}

inline std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  names.reserve(generated_modules.size());
  for (const GeneratedModule& module : generated_modules) names.emplace_back(module.name);
  std::error_code error;
  for (const auto& file : fs::recursive_directory_iterator(folder, error)) {
    fs::path name = file.path().lexically_relative(folder);
    if (name.extension() == ".tw") names.push_back(join_text(prefix, name.replace_extension().generic_string()));
  }
  return names;
}

inline std::string folder(Machine& machine) { return machine.state<LibrarySources>().folder(machine.host); }
inline bool is_embedded(Machine& machine) { return folder(machine).empty(); }

inline std::optional<std::string> source(Machine& machine, std::string_view name) {
  return machine.state<LibrarySources>().source(machine.host, name);
}

inline std::vector<std::string> names(Machine& machine) { return machine.state<LibrarySources>().names(machine.host); }

inline std::string_view index(Machine& machine, std::string_view name) {
  const auto& library = machine.host.library;
  const auto position = library && is_embedded(machine) ? library->find(name) : std::nullopt;
  return position ? library->unit_index(*position) : "";
}

inline std::optional<std::string> real_path(Machine& machine, std::string_view path) {
  if (!machine.host.allows_files || path.find('\0') != std::string_view::npos) return std::nullopt;
  return twill::real_path(std::string(path));
}

inline bool is_tty_stderr(Machine& machine) { return machine.console().err_is_terminal(); }

/// The folder of the file that calls the running builtin.
inline fs::path calling_folder(Machine& machine) {
  const Unit* caller = machine.stack.top->function->unit;
  if (caller == nullptr || is_library_name(caller->view.name())) return machine.base_directory();
  return (fs::path(machine.host.root) / caller->view.name()).parent_path();
}

inline std::optional<std::string> module_source(Machine& machine, std::string_view path) {
  if (is_library_name(path)) return source(machine, path);
  const std::string extension = fs::path(path).extension().string();
  const auto same_letter = [](char a, char b) { return (a | 0x20) == b; };
  if (std::ranges::equal(extension, std::string_view(".ra"), same_letter)) return std::nullopt;
  for (const fs::path& candidate : {calling_folder(machine) / path, fs::path(path)}) {
    if (const auto real = real_path(machine, candidate.native())) return file_text(*real);
  }
  return std::nullopt;
}

inline Res<std::string> compile_with(Machine& machine, std::string_view compiler,
                                     const std::vector<std::string>& names) {
  require_process(machine);
  return compile_library(machine.host, machine.state<LibrarySources>(), compiled_module(compiler), names);
}

}  // namespace detail::library

TWILL_DECL std::string LibrarySources::folder(const Host& host) const {
  if (folder_ || !host.allows_files || !host.allows_process) return folder_.value_or("");
  const char* chosen = std::getenv("TWILL_STD");
  return chosen == nullptr ? "" : chosen;
}

TWILL_DECL std::optional<std::string> LibrarySources::source(const Host& host, std::string_view name) const {
  for (const GeneratedModule& module : generated_modules) {
    if (name == module.name) return module.source();
  }
  if (!is_library_name(name) || name.find_first_of(std::string_view(".\0", 2)) != name.npos) return std::nullopt;
  if (const std::string root = folder(host); !root.empty()) {
    return detail::library::file_text(join_text(root, "/", name.substr(detail::library::prefix.size()), ".tw"));
  }
  const auto position = host.library ? host.library->find(name) : std::nullopt;
  return position ? std::optional<std::string>(host.library->unit(*position).source()) : std::nullopt;
}

TWILL_DECL std::vector<std::string> LibrarySources::names(const Host& host) const {
  std::vector<std::string> names;
  if (const std::string root = folder(host); !root.empty()) {
    names = detail::library::names_in(root);
  } else if (host.library) {
    for (std::size_t unit = 0; unit < host.library->unit_count(); ++unit)
      names.emplace_back(host.library->unit_name(unit));
  }
  std::ranges::sort(names, {}, [](std::string_view name) { return std::pair(name != command_unit, name); });
  return names;
}

TWILL_DECL Res<std::string> compile_library(Host host, const LibrarySources& sources, Module compiler,
                                            const std::vector<std::string>& names) {
  host.call_depth = limits::compiler_call_depth;
  Machine machine(std::move(host));
  machine.state<LibrarySources>() = sources;
  machine.load(std::move(compiler));
  Unit& unit = machine.unit(bootstrap_unit);
  machine.run(unit);
  const Value* function = unit.find_export("compile_library");
  const Value result = function == nullptr ? Value() : machine.call_with(*function, to_value(names, Mode::Systems));
  if (!result.is<Case>()) fail("the module is no compiler");
  std::string text = Converter<std::string>::from(result.as<Case>().payload);
  if (result.as<Case>().id() == CaseId::Err) return Failure{std::move(text)};
  return text;
}

TWILL_DECL Family library_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<library::module_source>("fn module_source(path: Str) -> Opt[Str]"),
      builtin<library::source>("fn __library_source(name: Str) -> Opt[Str]"),
      builtin<library::index>("fn __library_index(name: Str) -> Str"),
      builtin<library::names>("fn __library_names() -> Arr[Str]"),
      builtin<library::folder>("fn __library_folder() -> Str"),
      builtin<library::is_embedded>("fn __library_is_embedded() -> Bool"),
      builtin<library::real_path>("fn __real_path(path: Str) -> Opt[Str]"),
      builtin<library::is_tty_stderr>("fn __is_tty_stderr() -> Bool"),
      builtin<library::compile_with>("fn __compile_library_with(compiler: Str, names: Arr[Str]) -> Res[Str, Str]"),
  };
  return rows;
}

}  // namespace twill
