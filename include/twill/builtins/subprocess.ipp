// Running another program, never through a shell.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/child_process.hpp"
#include "twill/builtins/host_access.hpp"

namespace twill {

namespace detail::subprocess {

using Captures = std::array<ChildOutput, 2>;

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

inline ChildProcess start(std::vector<std::string> words, const Setup& setup) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back((word = system_text(word)).data());
  argv.push_back(nullptr);
  pid_t id = 0;
  const int cause = ::posix_spawnp(&id, argv.front(), &setup.actions, &setup.attributes, argv.data(), environ);
  if (cause != 0) fail_system("run", words.front(), cause);
  return ChildProcess(id);
}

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
      if (watched[index].revents != 0 && !captures[index].read_more()) watched[index].fd = -1;
    }
  }
}

inline Ref<Record> run(Machine& machine, std::vector<std::string> words, std::string_view text,
                       std::optional<std::string_view> directory) {
  if (words.empty()) fail("run_process: argv is empty");
  const File input = input_file(text);
  Captures captures{ChildOutput::open(), ChildOutput::open()};
  Setup setup;
  setup.connect(input, STDIN_FILENO);
  setup.connect(captures[0].theirs, STDOUT_FILENO);
  setup.connect(captures[1].theirs, STDERR_FILENO);
  if (directory) {
    const std::string folder = file_path(machine, *directory);
    if (::access((folder + '/').c_str(), X_OK) != 0) fail_system("chdir", folder);
    posix_spawn_file_actions_addchdir_np(&setup.actions, folder.c_str());
  }

  ChildProcess child = start(std::move(words), setup);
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
