#pragma once

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "twill/formats/file.hpp"

namespace twill {

namespace detail {

/// The count of bytes that `transfer` moves, which is tried again if a signal interrupts it.
template <class Transfer>
std::size_t transferred(std::string_view operation, const File& file, Transfer transfer) {
  ssize_t count = 0;
  while ((count = transfer()) < 0) {
    if (errno != EINTR) fail_system(operation, file.name());
  }
  return static_cast<std::size_t>(count);
}

}  // namespace detail

TWILL_DECL void fail_system(std::string_view operation, std::string_view subject, int code) {
  std::string reason = std::generic_category().message(code);
  reason.front() = static_cast<char>(std::tolower(reason.front()));
  fail(operation, ' ', subject, ": ", reason);
}

TWILL_DECL File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

TWILL_DECL File File::open(const std::string& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0644);
  if (descriptor < 0) fail_system("open", path);
  return {descriptor, path};
}

TWILL_DECL std::optional<std::size_t> File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

TWILL_DECL bool File::read_some(Bytes& into, std::size_t most) const {
  constexpr std::size_t least_room = 16 << 10;
  if (into.size == into.capacity) into.reserve(into.size + std::min(most, least_room));
  const std::size_t room = std::min(most, into.capacity - into.size);
  const std::size_t count =
      detail::transferred("read", *this, [&] { return ::read(descriptor_, into.data + into.size, room); });
  into.size += count;
  return count > 0;
}

TWILL_DECL Ref<Bytes> File::read_rest(std::size_t most) const {
  Ref<Bytes> bytes = Bytes::make();
  bytes->reserve(std::min(most, size().value_or(0) + 1));  // The spare byte is for the read that finds the end.
  while (read_some(*bytes, most - bytes->size)) continue;
  return bytes;
}

TWILL_DECL std::size_t File::read_at(std::size_t offset, char* into, std::size_t count) const {
  std::size_t done = 0;
  const auto read_more = [&] { return ::pread(descriptor_, into + done, count - done, off_t(offset + done)); };
  for (std::size_t step = 1; done < count && step > 0; done += step)
    step = detail::transferred("read", *this, read_more);
  return done;
}

TWILL_DECL void File::write(std::string_view bytes) const {
  const auto write_more = [&] { return ::write(descriptor_, bytes.data(), bytes.size()); };
  while (!bytes.empty()) bytes.remove_prefix(detail::transferred("write", *this, write_more));
}

TWILL_DECL void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_system("close", name_);
}

TWILL_DECL std::optional<std::string> real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(::realpath(path.c_str(), nullptr), std::free);
  return real ? std::optional<std::string>(real.get()) : std::nullopt;
}

TWILL_DECL std::string unique_suffix() {
  std::uint64_t digits = 0;
  if (::getentropy(&digits, sizeof digits) != 0) fail_system("read", "random bytes");
  return std::to_string(digits % 1'000'000'000'000);
}

}  // namespace twill
