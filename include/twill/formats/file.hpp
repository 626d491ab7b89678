// Files, and the errors that the system reports for them.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "twill/support/error.hpp"
#include "twill/value/text.hpp"

namespace twill {

/// Throws an Error such as `open /a/b: no such file or directory`.
[[noreturn]] TWILL_DECL void fail_system(std::string_view operation, std::string_view subject, int code = errno);

/// An open descriptor, and the name by which its errors speak of it.
class File {
 public:
  /// Takes over the descriptor.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  TWILL_DECL ~File();

  /// `flags` are those of open(2).
  TWILL_DECL static File open(const std::string& path, int flags);

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }

  /// Nothing for a pipe, a device or a directory.
  TWILL_DECL std::optional<std::size_t> size() const;

  /// Appends what one read gives, up to `most` bytes. False at the end.
  TWILL_DECL bool read_some(Bytes& into, std::size_t most) const;

  /// The rest, or its first `most` bytes.
  TWILL_DECL Ref<Bytes> read_rest(std::size_t most = SIZE_MAX) const;

  /// Leaves the position alone, so that threads may share the file. Gives fewer than `count` only at the end.
  TWILL_DECL std::size_t read_at(std::size_t offset, char* into, std::size_t count) const;

  TWILL_DECL void write(std::string_view bytes) const;

  /// Reports a write that fails only now, which the destructor cannot.
  TWILL_DECL void close();

 private:
  int descriptor_;
  std::string name_;
};

/// The path without links, `.` or `..`. Nothing if it leads nowhere.
TWILL_DECL std::optional<std::string> real_path(const std::string& path);

/// Random digits, for the name of something temporary.
TWILL_DECL std::string unique_suffix();

}  // namespace twill
