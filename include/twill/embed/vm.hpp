// The embedding API. docs/embedding.md is its manual.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "twill/embed/functions.hpp"
#include "twill/embed/handle.hpp"

namespace twill {

/// A twill of your own, with its variables, modules and random stream. One thread at a time may use it.
///
/// A faulty script throws a ScriptError, and one that calls `exit` throws an Exit. The Vm stays usable after both.
class Vm {
 public:
  explicit Vm(VmOptions options = {}) : session_(std::make_shared<detail::Session>(std::move(options))) {}
  Vm(Vm&&) noexcept = default;
  Vm& operator=(Vm&& other) noexcept {
    session_.swap(other.session_);
    return *this;
  }
  ~Vm() {
    if (session_) session_->close();
  }

  /// Checks and runs a script, and gives the value of its last statement. Later scripts see the names it declares.
  Handle run(std::string_view source, std::string_view path = "<script>") {
    return {session_, session_->run(path, source, Names::Kept)};
  }

  Handle run_file(std::string_view path) { return {session_, session_->run(path, std::nullopt, Names::Kept)}; }

  /// As `run`, but what the source declares is its own.
  Handle eval(std::string_view source) { return {session_, session_->run("<eval>", source, Names::Dropped)}; }

  /// A variable or function that a script has declared, or a builtin. Nothing is compiled.
  Handle operator[](std::string_view name) { return {session_, session_->get(name)}; }

  /// Declares a variable, as `let` does.
  template <class T>
  void set(std::string_view name, T&& value) {
    session_->set(name, type_name<T>(),
                  session_->enter([&](Machine& /*machine*/) { return detail::host_value(std::forward<T>(value)); }));
  }

  /// Adds a builtin, whose signature follows from the C++ one. With `parameters`, scripts may name the arguments.
  template <detail::HostCallable Callable>
  void define(std::string_view name, Callable function, const std::vector<std::string_view>& parameters = {}) {
    session_->define(std::make_unique<detail::HostFunction<Callable>>(name, std::move(function), parameters));
  }

  /// Ends the running script, if there is one, with an error. Any thread may call this.
  void interrupt() { session_->machine().interrupt(); }

 private:
  using Names = detail::Session::Names;

  std::shared_ptr<detail::Session> session_;
};

}  // namespace twill
