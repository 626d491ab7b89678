// Preloaded into twill by write_faults_test.py. Of the calls that change a file, it fails the one whose number is
// FAULT_AT, or if FAULT is "kill" ends the process there. A write is half made first.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

/// The programs that twill starts are left alone.
[[gnu::constructor]] void stop_inheritance() { unsetenv("LD_PRELOAD"); }

bool is_doomed() {
  static std::atomic<long> calls = 0;
  return calls++ == std::atol(std::getenv("FAULT_AT"));
}

int strike() {
  std::fputs("(the fault has struck)\n", stderr);
  if (std::string_view(std::getenv("FAULT")) == "kill") std::raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

template <class Result = int, class... Arguments>
Result pass_on(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

bool is_being_written(int file) {
  struct stat status {};
  return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY;
}

}  // namespace

extern "C" {

ssize_t write(int file, const void* bytes, size_t count) {
  if (!is_being_written(file) || !is_doomed()) return pass_on<ssize_t>("write", file, bytes, count);
  pass_on<ssize_t>("write", file, bytes, count / 2);
  return strike();
}

int close(int file) {
  const bool fails = is_being_written(file) && is_doomed();
  const int result = pass_on("close", file);
  return fails ? strike() : result;
}

int fsync(int file) { return is_doomed() ? strike() : pass_on("fsync", file); }

int rename(const char* from, const char* to) noexcept { return is_doomed() ? strike() : pass_on("rename", from, to); }

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return is_doomed() ? strike() : pass_on("linkat", from_folder, from, to_folder, to, flags);
}
}
