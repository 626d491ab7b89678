#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <system_error>

#include "twill/builtins/library.hpp"
#include "twill/builtins/registry.hpp"
#include "twill/builtins/remarks.hpp"
#include "twill/builtins/standard_library.hpp"
#include "twill/embed/functions.hpp"
#include "twill/embed/session.hpp"
#include "twill/vm/calls.hpp"
#include "twill/vm/unit.hpp"

BOOST_HANA_ADAPT_STRUCT(twill::Diagnostic, is_error, kind, file, line, column, message);

namespace twill::detail {

/// What std/tools/embedding answers with.
struct CompilerReply {
  BOOST_HANA_DEFINE_STRUCT(CompilerReply, (std::optional<std::string>, module), (std::string, report),
                           (std::vector<Diagnostic>, diagnostics));
};

inline void require_name(std::string_view name) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, is_in_name)) {
    fail("'", name, "' is not a name");
  }
}

TWILL_DECL Session::Session(VmOptions options) : options_(std::move(options)) {
  Host scripts = host();
  scripts.arguments = options_.arguments;
  scripts.call_depth = options_.call_depth;
  scripts.step_budget = options_.step_budget;
  machine_ = std::make_unique<Machine>(std::move(scripts));
}

TWILL_DECL Host Session::host() {
  Host host;
  host.console = this;
  host.find_builtin = [this](std::string_view name) { return builtin_named(name); };
  host.library = standard_library();
  std::error_code error;
  host.root = std::filesystem::current_path(error);
  host.allows_files = options_.allows_files;
  host.allows_process = options_.allows_process;
  return host;
}

TWILL_DECL void Session::close() {
  // These may hold values, whose cycles only a living machine can collect.
  builtins_.clear();
  options_ = {};
  machine_.reset();
  compiler_.reset();
}

TWILL_DECL const Builtin* Session::builtin_named(std::string_view name) const {
  const auto own = builtins_.find(name);
  return own == builtins_.end() ? find_builtin(name) : own->second.get();
}

TWILL_DECL void Session::define(std::unique_ptr<HostBuiltin> row) {
  require_name(row->name);
  if (builtin_named(row->name) != nullptr) fail("there is a builtin '", row->name, "' already");
  undeclared_.push_back(row->name);
  builtins_[row->name].swap(row);
}

TWILL_DECL Value Session::ask_compiler(std::string_view function, std::vector<Value> arguments) {
  if (!compiler_) {
    Host own = host();
    own.call_depth = limits::compiler_call_depth;
    compiler_ = std::make_unique<Machine>(std::move(own));
    compiler_->state<LibrarySources>().use_embedded();
  }
  Unit& unit = compiler_->unit("std/tools/embedding");
  compiler_->run(unit);
  return compiler_->call(*unit.find_export(function), arguments);
}

TWILL_DECL Value Session::run(std::string_view path, std::optional<std::string_view> text, Names names) {
  forget_stale_interrupt();
  if (!undeclared_.empty())
    ask_compiler("declare_host_functions", {to_value(std::exchange(undeclared_, {}), Mode::Systems)});
  const auto reply = from_copy<CompilerReply>(
      ask_compiler("compile_script", {make_str(path), to_value(text, Mode::Systems), Value::boolean(options_.checks),
                                      Value::boolean(names == Names::Kept)}));
  if (!reply.module) throw ScriptError(reply.report, reply.diagnostics);
  if (!reply.report.empty()) write_err(reply.report);
  return resume([&](Machine& machine) {
    Unit& unit = machine.load(compiled_module(*reply.module));
    if (names == Names::Kept) scripts_.push_back(&unit);
    return machine.run(unit);
  });
}

TWILL_DECL void Session::explain(const RuntimeError& error) {
  const auto reply = from_copy<CompilerReply>(ask_compiler("explain_error", {remarks_of(error)}));
  throw ScriptError(reply.report, reply.diagnostics);
}

TWILL_DECL Value* Session::variable_named(std::string_view name) {
  for (auto script = scripts_.rbegin(); script != scripts_.rend(); ++script) {
    Value* variable = (*script)->find_export(name);
    if (variable != nullptr && !variable->is_absent()) return variable;
  }
  return nullptr;
}

TWILL_DECL Value Session::get(std::string_view name) {
  Machine& scripts = machine();
  if (const Value* variable = variable_named(name)) return *variable;
  if (builtin_named(name) == nullptr) fail("no script has declared '", name, "'");
  return scripts.builtin_value(name);
}

/// The first time, a script declares the variable, so that the checker learns of it and of its type.
TWILL_DECL void Session::set(std::string_view name, std::string_view type, Value value) {
  require_name(name);
  HostVariable& known = variables_[std::string(name)];
  if (known.type != type || known.place != variable_named(name)) {
    auto row = std::make_unique<HostBuiltin>(join_text("fn host_value_", builtins_.size(), "() -> ", type));
    row->call = [](Machine&, const Builtin&, Args) { return std::exchange(current().arriving_, {}); };
    const std::string declaration = join_text("let ", name, " = ", row->name, "()");
    define(std::move(row));
    arriving_ = value;
    run("<host>", declaration, Names::Kept);
    known = {std::string(type), variable_named(name)};
  }
  *known.place = std::move(value);
}

/// Holds the row for as long as any value can call it.
struct OwnedBuiltin : OpaqueData {
  explicit OwnedBuiltin(std::unique_ptr<HostBuiltin> row) : row(std::move(row)) {}
  std::string text() const override { return row->text; }
  std::string_view label() const override { return row->name; }

  std::unique_ptr<HostBuiltin> row;
};

TWILL_DECL Value anonymous_builtin(std::unique_ptr<HostBuiltin> row) {
  static constexpr Builtin forwarder{"host", "fn host(owner: Any, ...arguments: Any) -> Any", 1, Builtin::variadic,
                                     [](Machine& machine, const Builtin&, Args arguments) {
                                       const Builtin& target = *opaque_as<OwnedBuiltin>(arguments[0])->row;
                                       return vm::invoke(machine, target, arguments.subspan(1));
                                     }};
  return Native::make(forwarder, "host", {make_opaque(std::make_shared<OwnedBuiltin>(std::move(row)))});
}

}  // namespace twill::detail
