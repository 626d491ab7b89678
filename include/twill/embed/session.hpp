// The state behind a Vm: a machine that runs scripts, and another that compiles them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "twill/embed/errors.hpp"
#include "twill/embed/options.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/signature.hpp"

namespace twill::detail {

/// A row that the host has added to the table of builtins.
struct HostBuiltin : Builtin {
  explicit HostBuiltin(std::string declaration) : text(std::move(declaration)) {
    signature = text;
    name = name_in(text);
  }
  HostBuiltin(const HostBuiltin&) = delete;
  HostBuiltin& operator=(const HostBuiltin&) = delete;
  virtual ~HostBuiltin() = default;

  std::string text;  ///< what `name` and `signature` refer to
};

/// Handles share a session, so that one that outlives its Vm fails cleanly.
class Session final : public std::enable_shared_from_this<Session>, private Console {
 public:
  /// Whether the names that a script declares are there for later ones.
  enum class Names : bool { Dropped, Kept };

  TWILL_DECL explicit Session(VmOptions options);

  /// Frees the machines and the host's functions.
  TWILL_DECL void close();

  /// Compiles and runs a script. Without a text, `path` is read.
  TWILL_DECL Value run(std::string_view path, std::optional<std::string_view> text, Names names);

  /// The value of a name that a script has declared, or of a builtin.
  TWILL_DECL Value get(std::string_view name);

  TWILL_DECL void set(std::string_view name, std::string_view type, Value value);
  TWILL_DECL void define(std::unique_ptr<HostBuiltin> row);

  Machine& machine() {
    if (!machine_) fail("the Vm has been destroyed");
    return *machine_;
  }

  /// Runs `work` for the host. Converters find the session through `current` meanwhile.
  template <class Work>
  TWILL_INLINE auto enter(Work work) {
    forget_stale_interrupt();
    return resume(work);
  }

  static Session& current() { return *current_; }

 private:
  /// An interrupt that came while nothing ran was meant for a script that has ended.
  TWILL_INLINE void forget_stale_interrupt() {
    if (depth_ == 0) machine().interrupted.store(false, std::memory_order_relaxed);
  }

  /// As `enter`, for work that began with compiling, and may have been interrupted meanwhile.
  template <class Work>
  TWILL_INLINE auto resume(Work work) {
    const Entry entry(*this);
    try {
      return work(*machine_);
    } catch (const RuntimeError& error) {
      if (depth_ > 1) throw;
      memory::pool.budget = entry.outer_budget;
      explain(error);
    }
  }

  /// The outermost one renews the budgets.
  struct Entry {
    TWILL_INLINE explicit Entry(Session& session) : session(session) {
      Machine& machine = session.machine();
      current_ = &session;
      if (session.depth_++ > 0) return;
      machine.set_steps_left(session.options_.step_budget.value_or(0));
      if (const auto bytes = session.options_.memory_budget) {
        const std::int64_t live = memory::pool.live_bytes();
        memory::pool.budget = live + std::min(*bytes, outer_budget - std::max<std::int64_t>(live, 0));
      }
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    TWILL_INLINE ~Entry() {
      --session.depth_;
      current_ = outer;
      memory::pool.budget = outer_budget;
    }

    Session& session;
    Session* const outer = current_;
    const std::int64_t outer_budget = memory::pool.budget;
  };

  struct HostVariable {
    std::string type;
    Value* place = nullptr;
  };

  void write_out(std::string_view text) override {
    if (options_.out) options_.out(text);
  }

  void write_err(std::string_view text) override {
    if (options_.err) options_.err(text);
  }

  TWILL_DECL Host host();
  TWILL_DECL Value* variable_named(std::string_view name);
  TWILL_DECL const Builtin* builtin_named(std::string_view name) const;

  /// Calls a function of std/tools/embedding.
  TWILL_DECL Value ask_compiler(std::string_view function, std::vector<Value> arguments);

  /// Throws the error as a ScriptError.
  [[noreturn]] TWILL_DECL void explain(const RuntimeError& error);

  static inline constinit thread_local Session* current_ = nullptr;

  VmOptions options_;
  std::map<std::string_view, std::unique_ptr<HostBuiltin>> builtins_;
  std::vector<std::string_view> undeclared_;  ///< the builtins that the compiler has yet to hear of
  std::unique_ptr<Machine> machine_;
  std::unique_ptr<Machine> compiler_;  ///< made when it is first needed
  std::vector<Unit*> scripts_;         ///< those whose names are kept
  std::map<std::string, HostVariable> variables_;
  Value arriving_;  ///< for the variable that `set` is declaring
  int depth_ = 0;
};

}  // namespace twill::detail
