// Replacing a file so that no failure, and no crash, leaves it half written.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "twill/formats/file.hpp"

namespace twill {

/// Writes to a temporary file beside the target, which `commit` puts in its place. Without that nothing changes.
///
/// An existing file keeps its permissions, a symbolic link is followed, and a device or pipe is written directly.
class AtomicFile {
 public:
  TWILL_DECL explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  TWILL_DECL ~AtomicFile();

  TWILL_DECL void write(std::string_view bytes);

  /// Lets whoever may read the file run it.
  TWILL_DECL void make_executable();

  TWILL_DECL void commit();

 private:
  TWILL_DECL void open_temporary(const std::string& path);

  std::optional<File> file_;
  std::string target_;     ///< empty if the file is written directly
  std::string temporary_;  ///< empty while the temporary file has no name
  std::size_t unsynced_ = 0;
};

}  // namespace twill
