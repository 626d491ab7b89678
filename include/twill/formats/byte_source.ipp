#pragma once

#include <fcntl.h>

#include <algorithm>

#include "twill/formats/byte_source.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill {

TWILL_DECL ByteSource::ByteSource(const std::string& path)
    : path_(path), file_(File::open(path, O_RDONLY)), size_(file_->size().value_or(0)) {
  if (size_ > 0) return;
  bytes_ = file_->read_rest();
  size_ = bytes_->size;
}

TWILL_DECL void ByteSource::read(std::size_t offset, void* into, std::size_t count) const {
  auto* const bytes = static_cast<char*>(into);
  if (bytes_) {
    std::copy_n(bytes_->data + offset, count, bytes);
    return;
  }
  parallel_chunks(static_cast<std::int64_t>(count), 4 << 20, [&](std::size_t begin, std::size_t end) {
    if (file_->read_at(offset + begin, bytes + begin, end - begin) < end - begin) fail_changed();
  });
}

TWILL_DECL std::string ByteSource::text(std::size_t offset, std::size_t count) const {
  std::string piece(std::min(count, size_ - offset), '\0');
  read(offset, piece.data(), piece.size());
  return piece;
}

}  // namespace twill
