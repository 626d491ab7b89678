// Line editing for the REPL, by libedit. That is loaded on first use, since linking it would slow every start.
#pragma once

#include <array>
#include <csignal>
#include <string>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/callback.hpp"
#include "twill/builtins/host_access.hpp"

#ifdef TWILL_LIBEDIT
#include <dlfcn.h>
#include <histedit.h>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <exception>
#include <memory>
#endif

namespace twill {

namespace detail::line_editor {

#ifdef TWILL_LIBEDIT

/// The functions of libedit. It is never unloaded.
struct Libedit {
  /// Debian numbers the library 2, and its makers 0.
  static void* load() {
    void* found = dlopen("libedit.so.2", RTLD_LAZY);
    return found != nullptr ? found : dlopen("libedit.so.0", RTLD_LAZY);
  }

  void* library = load();

#define TWILL_SYMBOL(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library == nullptr ? nullptr : dlsym(library, #name));
  TWILL_SYMBOL(el_init)
  TWILL_SYMBOL(el_end)
  TWILL_SYMBOL(el_set)
  TWILL_SYMBOL(el_get)
  TWILL_SYMBOL(el_gets)
  TWILL_SYMBOL(el_line)
  TWILL_SYMBOL(el_insertstr)
  TWILL_SYMBOL(el_source)
  TWILL_SYMBOL(history_init)
  TWILL_SYMBOL(history_end)
  TWILL_SYMBOL(history)
#undef TWILL_SYMBOL
};

class Editor : Libedit {
 public:
  Editor() = default;
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor() {
    if (line_ == nullptr) return;
    el_end(line_);
    history_end(history_);
  }

  /// False if libedit is not installed. `history_file` may be empty.
  bool open(Machine& machine, std::string history_file) {
    if (library == nullptr || line_ != nullptr) return line_ != nullptr;
    machine_ = &machine;
    history_file_ = std::move(history_file);
    std::setlocale(LC_CTYPE, "");
    open_history();
    line_ = el_init("twill", stdin, stdout, stderr);
    el_set(line_, EL_CLIENTDATA, this);
    el_set(line_, EL_EDITOR, "emacs");
    el_set(
        line_, EL_PROMPT, +[](EditLine* line) { return of(line).prompt_.data(); });
    el_set(line_, EL_HIST, history, history_);
    el_set(
        line_, EL_ADDFN, "complete", "Complete a name", +[](EditLine* line, int) { return of(line).complete(); });
    el_set(line_, EL_BIND, "^I", "complete", nullptr);
    el_set(line_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(line_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(line_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
    el_source(line_, nullptr);
    return true;
  }

  /// A case of the enum Keystrokes.
  Value read(std::string prompt, const Callback& completer) {
    if (line_ == nullptr) fail("the line editor is not open");
    prompt_ = std::move(prompt);
    completer_ = &completer;
    int count = 0;
    const char* text = read_interruptibly(count);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (text == nullptr) return Value::bare_case(case_named(count < 0 && errno == EINTR ? "Cancelled" : "InputEnded"));
    std::string line(text);
    if (line.ends_with('\n')) line.pop_back();
    remember(line);
    return make_case(case_named("Typed"), make_str(line));
  }

 private:
  static constexpr int remembered_lines = 1000;

  static Editor& of(EditLine* line) {
    void* editor = nullptr;
    static const Libedit functions;
    functions.el_get(line, EL_CLIENTDATA, &editor);
    return *static_cast<Editor*>(editor);
  }

  void open_history() {
    HistEvent event;
    history_ = history_init();
    history(history_, &event, H_SETSIZE, remembered_lines);
    history(history_, &event, H_SETUNIQUE, 1);
    if (!history_file_.empty()) history(history_, &event, H_LOAD, history_file_.c_str());
  }

  void remember(const std::string& line) {
    if (line.empty()) return;
    HistEvent event;
    history(history_, &event, H_ENTER, line.c_str());
    if (!history_file_.empty()) history(history_, &event, H_SAVE, history_file_.c_str());
  }

  /// A handler that does nothing makes Ctrl-C end the read, and not the process.
  const char* read_interruptibly(int& count) {
    struct sigaction ending_read {};
    struct sigaction before {};
    ending_read.sa_handler = [](int) {};
    sigaction(SIGINT, &ending_read, &before);
    el_set(line_, EL_PREP_TERM, 1);  // Otherwise a key pressed just as the prompt appears could be lost.
    const char* text = el_gets(line_, &count);
    sigaction(SIGINT, &before, nullptr);
    return text;
  }

  /// No exception may pass through libedit, so one ends the read and is thrown afterwards.
  unsigned char complete() noexcept {
    try {
      const LineInfo* info = el_line(line_);
      const Value insertion = (*completer_)(*machine_, make_str({info->buffer, info->cursor}));
      el_insertstr(line_, Converter<std::string>::from(insertion).c_str());
      machine_->console().flush();
      return insertion.as<Str>().size > 0 ? CC_REFRESH : CC_REDISPLAY;
    } catch (...) {
      failure_ = std::current_exception();
      return CC_EOF;
    }
  }

  Machine* machine_ = nullptr;
  EditLine* line_ = nullptr;
  History* history_ = nullptr;
  std::string history_file_;
  std::string prompt_;
  const Callback* completer_ = nullptr;
  std::exception_ptr failure_;
};

#else

struct Editor {
  bool open(Machine& /*machine*/, const std::string& /*history_file*/) { return false; }
  Value read(const std::string& /*prompt*/, const Callback& /*completer*/) { fail("the line editor is not open"); }
};

#endif

inline bool open(Machine& machine, std::string history_file) {
  require_process(machine);
  return machine.state<Editor>().open(machine, std::move(history_file));
}

/// `complete` gets the text before the cursor, and gives what to insert there. If that is nothing, it may have printed.
inline Value edit_line(Machine& machine, std::string prompt, Callback complete) {
  machine.console().flush();
  return machine.state<Editor>().read(std::move(prompt), complete);
}

/// From now on, Ctrl-C does nothing unless a machine is running or a line is being edited.
inline void outlive_interrupts(Machine& machine) {
  require_process(machine);
  std::signal(SIGINT, [](int) {});
}

}  // namespace detail::line_editor

TWILL_DECL Family line_editor_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<line_editor::open>("fn __open_line_editor(history_file: Str) -> Bool"),
      builtin<line_editor::outlive_interrupts>("fn __outlive_interrupts() -> Unit"),
      builtin<line_editor::edit_line>("fn __edit_line(prompt: Str, complete: Any) -> Any"),
  };
  return rows;
}

}  // namespace twill
