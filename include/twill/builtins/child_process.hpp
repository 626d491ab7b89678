// A process that we have started, and a pipe from it.
#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "twill/formats/file.hpp"

namespace twill::detail {

/// One of a child's outputs, and what has come through it.
struct ChildOutput {
  static ChildOutput open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("open", "a pipe");
    return {File(ends[0], "a pipe"), File(ends[1], "a pipe")};
  }

  /// False at the end.
  bool read_more() const { return ours.read_some(*bytes, SIZE_MAX); }

  File ours;
  File theirs;
  Ref<Bytes> bytes = Bytes::make();
};

/// It is killed if we leave without waiting for it.
class ChildProcess {
 public:
  explicit ChildProcess(pid_t id) : id_(id) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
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
  pid_t id_;
};

}  // namespace twill::detail
