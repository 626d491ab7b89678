#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <tuple>

#include "twill/formats/atomic_file.hpp"

namespace twill {

namespace detail::atomic_file {

/// With its slash, or empty for the working directory.
inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

inline std::string name_beside(const std::string& target) { return folder_of(target) + ".twill-" + unique_suffix(); }

/// Where links lead, which need not exist yet. Requires that they do not loop.
inline std::string behind_links(std::string path) {
  std::array<char, PATH_MAX> link{};
  for (ssize_t size = 0; (size = ::readlink(path.c_str(), link.data(), link.size())) > 0;) {
    path = (link[0] == '/' ? "" : folder_of(path)).append(link.data(), static_cast<std::size_t>(size));
  }
  return path;
}

/// A file without a name vanishes if the process is killed. Not every system can make one, or name it later.
inline int open_unnamed([[maybe_unused]] const std::string& target) {
#ifdef O_TMPFILE
  if (::access("/proc/self/fd", X_OK) == 0) {
    return ::open((folder_of(target) + ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0644);
  }
#endif
  return -1;
}

inline void give_name(const File& file, const std::string& name) {
  const std::string source = join_text("/proc/self/fd/", file.descriptor());
  if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fail_system("write", file.name());
  }
}

/// Lets the disk work while we go on writing, so that the final flush finds little left.
inline void start_flushing([[maybe_unused]] const File& file) {
#ifdef SYNC_FILE_RANGE_WRITE
  ::sync_file_range(file.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

}  // namespace detail::atomic_file

TWILL_DECL AtomicFile::AtomicFile(const std::string& path) {
  struct stat old {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT) fail_system("open", path);
  if (exists && !S_ISREG(old.st_mode)) {
    file_.emplace(File::open(path, O_WRONLY));
    return;
  }
  open_temporary(path);

  // Where either is refused, the file system keeps no permissions, or we may not give the file away.
  if (exists) std::ignore = ::fchown(file_->descriptor(), old.st_uid, old.st_gid);
  if (exists) ::fchmod(file_->descriptor(), old.st_mode & 07777);
}

TWILL_DECL AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

TWILL_DECL void AtomicFile::open_temporary(const std::string& path) {
  target_ = detail::atomic_file::behind_links(path);
  int descriptor = detail::atomic_file::open_unnamed(target_);
  if (descriptor < 0) {
    temporary_ = detail::atomic_file::name_beside(target_);
    descriptor = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  }
  if (descriptor < 0) fail_system("open", path);
  file_.emplace(descriptor, path);
}

TWILL_DECL void AtomicFile::write(std::string_view bytes) {
  constexpr std::size_t step = std::size_t{8} << 20;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, step - unsynced_);
    file_->write(piece);
    bytes.remove_prefix(piece.size());
    unsynced_ = (unsynced_ + piece.size()) % step;
    if (unsynced_ == 0) detail::atomic_file::start_flushing(*file_);
  }
}

TWILL_DECL void AtomicFile::make_executable() {
  struct stat status {};
  if (target_.empty()) return;
  if (::fstat(file_->descriptor(), &status) != 0 ||
      ::fchmod(file_->descriptor(), (status.st_mode & 07777) | (status.st_mode & 0444) >> 2) != 0) {
    fail_system("chmod", file_->name());
  }
}

TWILL_DECL void AtomicFile::commit() {
  if (target_.empty()) return file_->close();
  if (::fsync(file_->descriptor()) != 0) fail_system("write", file_->name());
  if (temporary_.empty()) {
    std::string name = detail::atomic_file::name_beside(target_);
    detail::atomic_file::give_name(*file_, name);
    temporary_ = std::move(name);
  }
  file_->close();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_system("write", file_->name());
  temporary_.clear();
}

}  // namespace twill
