// The contents of a file, for readers that take it piece by piece and never hold all of it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "twill/formats/file.hpp"

namespace twill {

/// Threads may share one. A pipe or a device, which cannot be read twice, is read into memory first.
class ByteSource {
 public:
  TWILL_DECL explicit ByteSource(const std::string& path);
  ByteSource(std::string path, Ref<Bytes> bytes)
      : path_(std::move(path)), bytes_(std::move(bytes)), size_(bytes_->size) {}

  const std::string& path() const { return path_; }
  std::size_t size() const { return size_; }

  /// Requires that the bytes lie within `size()`. A large read is shared among the threads.
  TWILL_DECL void read(std::size_t offset, void* into, std::size_t count) const;

  /// Up to `count` bytes, or fewer at the end.
  TWILL_DECL std::string text(std::size_t offset, std::size_t count) const;

  /// For a reader that finds what an earlier look at the same bytes has ruled out.
  [[noreturn]] void fail_changed() const { fail(path_, ": the file changed while it was being read"); }

 private:
  std::string path_;
  std::optional<File> file_;
  Ref<Bytes> bytes_;
  std::size_t size_ = 0;
};

}  // namespace twill
