// Builtins on the text of paths.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"

namespace twill {

namespace detail::paths {

inline constexpr std::size_t nowhere = std::string_view::npos;

inline std::vector<std::string_view> kept_segments(std::string_view path) {
  std::vector<std::string_view> kept;
  for (std::size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    const std::string_view segment = path.substr(start, end - start);
    if (segment == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (segment == ".." ? !path.starts_with('/') : !segment.empty() && segment != ".") {
      kept.push_back(segment);
    }
  }
  return kept;
}

inline std::string normalised(std::string_view path) {
  std::string text = path.starts_with('/') ? "/" : "";
  const char* separator = "";
  for (const std::string_view segment : kept_segments(path)) text.append(std::exchange(separator, "/")).append(segment);
  return text.empty() ? "." : text;
}

inline std::string resolved(std::string_view folder, std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  return normalised(folder.empty() ? path : join_text(folder, '/', path));
}

inline std::string resolve_path(Machine& machine, std::string_view first, std::optional<std::string_view> second) {
  return second ? resolved(first.substr(0, first.rfind('/') + 1), *second) : resolved(machine.base_directory(), first);
}

inline std::string with_slashes(std::string_view path) {
  std::string text(path);
  std::ranges::replace(text, '\\', '/');
  return text;
}

/// Without the slashes at its end, unless it is the root.
inline std::string trimmed(std::string_view path) {
  std::string text = with_slashes(path);
  while (text.size() > 1 && text.back() == '/') text.pop_back();
  return text;
}

inline std::string normalize(std::string_view path) { return normalised(with_slashes(path)); }

inline std::string join(Args parts) {
  std::string text;
  for (const Value& part : parts) {
    if (!text_of(part)) fail("path_join: expected a Str, found ", kind_name(part));
    text.append(text.empty() ? "" : "/").append(*text_of(part));
  }
  return normalize(text);
}

inline std::string base(std::string_view path) {
  const std::string text = trimmed(path);
  return text == "/" ? text : text.substr(text.rfind('/') + 1);
}

inline std::string dir(std::string_view path) {
  const std::string text = trimmed(path);
  const std::size_t slash = text.rfind('/');
  return slash == nowhere ? "." : text.substr(0, std::max<std::size_t>(slash, 1));
}

inline std::string stem(std::string_view path) {
  const std::string name = base(path);
  const std::size_t dot = name.rfind('.');
  return dot == 0 ? name : name.substr(0, dot);
}

inline std::string ext(std::string_view path) { return base(path).substr(stem(path).size()); }
inline bool is_abs(std::string_view path) { return path.starts_with('/') || path.starts_with('\\'); }

}  // namespace detail::paths

TWILL_DECL std::string file_path(const Machine& machine, std::string_view path) {
  require_files(machine);
  return detail::paths::resolved(machine.base_directory(), system_text(path));
}

TWILL_DECL Family paths_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<paths::resolve_path>("fn resolve_path(path: Str, relative: Str = _) -> Str"),
      builtin<paths::normalize>("fn path_normalize(path: Str) -> Str"),
      builtin<paths::join>("fn path_join(...parts: Str) -> Str"),
      builtin<paths::base>("fn path_base(path: Str) -> Str"),
      builtin<paths::dir>("fn path_dir(path: Str) -> Str"),
      builtin<paths::ext>("fn path_ext(path: Str) -> Str"),
      builtin<paths::stem>("fn path_stem(path: Str) -> Str"),
      builtin<paths::is_abs>("fn path_is_abs(path: Str) -> Bool"),
  };
  return rows;
}

}  // namespace twill
