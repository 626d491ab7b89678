// Builtins for files and directories.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/formats/atomic_file.hpp"

namespace twill {

namespace detail::files {

using Path = std::string_view;

inline bool is_ok(const Value& res) { return case_of(res) == CaseId::Ok; }

inline Value read_file(Machine& machine, Path path) {
  return file_res(machine, path,
                  [](const std::string& file) { return Str::from_buffer(File::open(file, O_RDONLY).read_rest()); });
}

/// `read_file` where Bytes are expected.
inline Value read_bytes(Machine& machine, Path path) {
  const Value res = read_file(machine, std::move(path));
  return case_of(res) == CaseId::Ok ? ok(convert(res.as<Case>().payload, Conversion::Bytes)) : res;
}

inline Value read_file_at(Machine& machine, Path path, std::int64_t offset, std::int64_t count) {
  return file_res(machine, path, [&](const std::string& name) {
    if (offset < 0 || count < 0) fail("read ", name, ": negative offset or count: ", offset, ", ", count);
    const File file = File::open(name, O_RDONLY);
    if (file.size() > 0U && file.size() <= static_cast<std::size_t>(offset)) return make_str("");
    if (offset > 0 && ::lseek(file.descriptor(), offset, SEEK_SET) < 0) fail_system("seek", name);
    return Value(Str::from_buffer(file.read_rest(static_cast<std::size_t>(count))));
  });
}

template <int how>
Value write_file(Machine& machine, Path path, std::string_view text) {
  return file_res(machine, path, [&](const std::string& name) {
    File file = File::open(name, O_WRONLY | O_CREAT | how);
    file.write(text);
    file.close();
  });
}

inline Value write_atomic(Machine& machine, Path path, std::string_view text, std::optional<bool> executable) {
  return file_res(machine, path, [&](const std::string& name) {
    AtomicFile file(name);
    if (executable.value_or(false)) file.make_executable();
    file.write(text);
    file.commit();
  });
}

inline Value read_text_or(Machine& machine, Path path, std::string_view fallback) {
  const Value res = read_file(machine, path);
  const Value& payload = res.as<Case>().payload;
  if (is_ok(res)) return payload;

  // The caller might go on to replace a file that it takes for missing.
  if (const std::string_view reason = payload.as<Str>().view(); reason.starts_with("out of memory")) fail(reason);
  return make_str(fallback);
}

inline bool write_text_or(Machine& machine, Path path, std::string_view text) {
  return is_ok(write_file<O_TRUNC>(machine, path, text));
}

inline std::optional<struct stat> status_of(const Machine& machine, Path path) {
  require_files(machine);
  struct stat status {};
  if (path.find('\0') != Path::npos || ::stat(file_path(machine, path).c_str(), &status) != 0) return std::nullopt;
  return status;
}

inline bool path_exists(Machine& machine, Path path) { return status_of(machine, path).has_value(); }

inline bool path_is_dir(Machine& machine, Path path) {
  const auto status = status_of(machine, path);
  return status && S_ISDIR(status->st_mode);
}

inline Whole file_size(Machine& machine, Path path) {
  const auto status = status_of(machine, path);
  return {status && !S_ISDIR(status->st_mode) ? status->st_size : -1};
}

inline std::int64_t mtime(Machine& machine, Path path) {
  const auto status = status_of(machine, path);
  return status ? status->st_mtime : -1;
}

/// Here and in `remove_tree`, GCC 12's directory iterators would end the process if memory ran out.
inline Value list_dir(Machine& machine, Path path) {
  return file_res(machine, path, [](const std::string& folder) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
    if (!listing) fail_system("open", folder);
    for (errno = 0; const dirent* entry = ::readdir(listing.get()); errno = 0) {
      if (const Path name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
    }
    if (errno != 0) fail_system("read", folder);
    std::ranges::sort(names);
    return names;
  });
}

inline void make_directory(const std::string& folder) {
  if (::mkdir(folder.c_str(), 0755) == 0) return;
  const int cause = errno == EEXIST ? ENOTDIR : errno;
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) fail_system("mkdir", folder, cause);
}

inline Value mkdir_all(Machine& machine, Path path) {
  return file_res(machine, path, [](const std::string& folder) {
    for (auto slash = folder.find('/', 1); slash != Path::npos; slash = folder.find('/', slash + 1)) {
      make_directory(folder.substr(0, slash));
    }
    make_directory(folder);
  });
}

inline Value remove_file(Machine& machine, Path path) {
  return file_res(machine, path, [](const std::string& file) {
    if (::unlink(file.c_str()) != 0) fail_system("remove", file);
  });
}

inline void require_directory(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) fail_system("remove", path);
  if (!S_ISDIR(status.st_mode)) fail_system("remove", path, ENOTDIR);
}

template <bool only_directory>
Value remove_tree(Machine& machine, Path path) {
  return file_res(machine, path, [&](std::string root) {
    if (path.empty()) fail("remove: the path is empty");
    while (root.size() > 1 && root.back() == '/') root.pop_back();  // The system would follow a link before a slash.
    if (only_directory) require_directory(root);
    constexpr int open_folders = 64;
    const auto remove = [](const char* file, const struct stat*, int, FTW*) { return std::remove(file); };
    if (::nftw(root.c_str(), remove, open_folders, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT) {
      fail_system("remove", root);
    }
  });
}

inline Value rename(Machine& machine, Path from, Path to) {
  return file_res(machine, from, [&](const std::string& source) {
    const std::string target = file_path(machine, to);
    const int cause = std::rename(source.c_str(), target.c_str()) == 0 ? 0 : errno;
    if (cause != 0) fail_system("rename", join_text(source, ' ', target), cause);
  });
}

inline Value temp_dir(Machine& machine, std::string_view prefix) {
  const char* chosen = std::getenv("TMPDIR");
  const std::filesystem::path parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  require_files(machine);
  return as_res(machine, [&] {
    if (prefix.find('/') != Path::npos) fail("temp_dir: the prefix '", prefix, "' holds a path separator");
    std::string folder = std::filesystem::absolute(parent / (system_text(prefix) + unique_suffix()));
    if (::mkdir(folder.c_str(), 0700) != 0) fail_system("mkdir", folder);
    return folder;
  });
}

inline Value cwd(Machine& machine) {
  require_files(machine);
  return as_res(machine, [] {
    const auto folder = real_path(".");
    if (!folder) fail_system("getwd", ".");
    return *folder;
  });
}

}  // namespace detail::files

TWILL_DECL Family files_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<files::read_file>("fn read_file(path: Str) -> Res[Str, Str]"),
      builtin<files::read_bytes>("fn __read_bytes(path: Str) -> Res[Bytes, Str]"),
      builtin<files::read_file_at>("fn read_file_at(path: Str, offset: I64, count: I64) -> Res[Str, Str]"),
      builtin<files::write_file<O_TRUNC>>("fn write_file(path: Str, text: Str) -> Res[Unit, Str]"),
      builtin<files::write_file<O_APPEND>>("fn __append_file(path: Str, text: Str) -> Res[Unit, Str]"),
      builtin<files::write_atomic>("fn __write_atomic(path: Str, text: Str, executable: Bool = _) -> Res[Unit, Str]"),
      builtin<files::read_text_or>("fn read_text_or(path: Str, fallback: Str) -> Str"),
      builtin<files::write_text_or>("fn write_text_or(path: Str, text: Str) -> Bool"),
      builtin<files::path_exists>("fn path_exists(path: Str) -> Bool"),
      builtin<files::path_is_dir>("fn path_is_dir(path: Str) -> Bool"),
      builtin<files::file_size>("fn file_size(path: Str) -> I64"),
      builtin<files::mtime>("fn mtime(path: Str) -> I64"),
      builtin<files::list_dir>("fn list_dir(path: Str) -> Res[Arr[Str], Str]"),
      builtin<files::mkdir_all>("fn mkdir_all(path: Str) -> Res[Unit, Str]"),
      builtin<files::remove_file>("fn remove_file(path: Str) -> Res[Unit, Str]"),
      builtin<files::remove_tree<true>>("fn remove_dir(path: Str) -> Res[Unit, Str]"),
      builtin<files::remove_tree<false>>("fn remove_all(path: Str) -> Res[Unit, Str]"),
      builtin<files::rename>("fn rename(from: Str, to: Str) -> Res[Unit, Str]"),
      builtin<files::temp_dir>("fn temp_dir(prefix: Str) -> Res[Str, Str]"),
      builtin<files::cwd>("fn cwd() -> Res[Str, Str]"),
  };
  return rows;
}

}  // namespace twill
