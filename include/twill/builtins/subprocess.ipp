// Running another program, never through a shell.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/formats/file.hpp"

namespace twill {

namespace detail::subprocess {

/// One of the child's outputs, and what has come through it.
struct Capture {
  static Capture open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("open", "a pipe");
    return {File(ends[0], "a pipe"), File(ends[1], "a pipe")};
  }

  File ours;
  File theirs;
  Ref<Bytes> bytes = Bytes::make();
};

using Captures = std::array<Capture, 2>;

/// A file rather than a pipe, so that a child that never reads it can neither block nor signal us.
inline File input_file(std::string_view text) {
  if (text.empty()) return File::open("/dev/null", O_RDONLY);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::tmpfile(), std::fclose);
  if (!stream) fail_system("open", "a temporary file");
  File file(::fcntl(fileno(stream.get()), F_DUPFD_CLOEXEC, 0), "a temporary file");
  file.write(text);
  ::lseek(file.descriptor(), 0, SEEK_SET);
  return file;
}

/// How the child is to start.
struct Setup {
  Setup() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);

    // We may be ignoring this signal, and the child would inherit that.
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  }
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;
  ~Setup() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }

  void connect(const File& file, int descriptor) {
    posix_spawn_file_actions_adddup2(&actions, file.descriptor(), descriptor);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

/// A child that is killed if we leave without waiting for it.
class Child {
 public:
  Child(std::vector<std::string> words, const Setup& setup) {
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back((word = system_text(word)).data());
    argv.push_back(nullptr);
    const int cause = ::posix_spawnp(&id_, argv.front(), &setup.actions, &setup.attributes, argv.data(), environ);
    if (cause != 0) fail_system("run", words.front(), cause);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ > 0 && ::kill(id_, SIGKILL) == 0) ::waitpid(id_, nullptr, 0);
  }

  /// The exit status, or 128 plus the signal that ended it.
  int wait() {
    const pid_t id = std::exchange(id_, 0);
    int status = 0;
    while (::waitpid(id, &status, 0) < 0) {
      if (errno != EINTR) fail_system("wait for", "a process");
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  pid_t id_ = 0;
};

/// Reads both outputs to their ends, side by side, since the child may be blocked on either.
inline void drain(Captures& captures) {
  std::array<pollfd, 2> watched{};
  for (std::size_t index = 0; index < 2; ++index) {
    captures[index].theirs.close();
    watched[index] = {captures[index].ours.descriptor(), POLLIN, 0};
  }
  while (watched[0].fd >= 0 || watched[1].fd >= 0) {
    const bool is_ready = ::poll(watched.data(), watched.size(), -1) > 0;
    if (!is_ready && errno != EINTR) fail_system("read", "a pipe");
    for (std::size_t index = 0; is_ready && index < 2; ++index) {
      Capture& capture = captures[index];
      if (watched[index].revents != 0 && !capture.ours.read_some(*capture.bytes, SIZE_MAX)) watched[index].fd = -1;
    }
  }
}

inline Ref<Record> run(Machine& machine, std::vector<std::string> words, std::string_view text,
                       std::optional<std::string_view> directory) {
  if (words.empty()) fail("run_process: argv is empty");
  const File input = input_file(text);
  Captures captures{Capture::open(), Capture::open()};
  Setup setup;
  setup.connect(input, STDIN_FILENO);
  setup.connect(captures[0].theirs, STDOUT_FILENO);
  setup.connect(captures[1].theirs, STDERR_FILENO);
  if (directory) {
    const std::string folder = file_path(machine, *directory);
    if (::access((folder + '/').c_str(), X_OK) != 0) fail_system("chdir", folder);
    posix_spawn_file_actions_addchdir_np(&setup.actions, folder.c_str());
  }

  Child child(std::move(words), setup);
  drain(captures);
  return Record::of({{"status", whole_value(child.wait(), machine.mode())},
                     {"output", Str::from_buffer(captures[0].bytes)},
                     {"errors", Str::from_buffer(captures[1].bytes)}});
}

inline Value run_process(Machine& machine, std::vector<std::string> words, std::optional<std::string_view> input,
                         std::optional<std::string_view> directory) {
  require_process(machine);
  machine.console().flush();
  return as_res(machine, [&] { return run(machine, std::move(words), input.value_or(""), directory); });
}

}  // namespace detail::subprocess

TWILL_DECL Family subprocess_builtins() {
  static constexpr std::array rows{
      builtin<detail::subprocess::run_process>("fn run_process(argv: Arr[Str], input: Str = _, directory: Str = _) -> "
                                               "Res[{status: I64, output: Str, errors: Str}, Str]"),
  };
  return rows;
}

}  // namespace twill
