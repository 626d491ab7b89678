// A module as text, and back to the same bytes. docs/abi.md describes the text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "twill/module/entries.hpp"
#include "twill/support/config.hpp"
#include "twill/support/error.hpp"

namespace twill {

TWILL_DECL std::string disassemble(const Module& module);

/// The verified module that the text describes.
TWILL_DECL std::vector<Word> assemble(std::string_view text);

/// A fault at one place in the text. The verifier's faults are plain Errors.
class AssemblyError : public Error {
 public:
  AssemblyError(const std::string& message, std::size_t offset) : Error(message), offset(offset) {}

  std::size_t offset;
};

namespace detail {

inline std::string text_form_heading() {
  return join_text("twill module format ", format_version, " abi ", abi_version);
}

/// What stands before the position of an entry in its table: `k3` is constant 3.
constexpr std::string_view index_prefix(Section section) {
  constexpr std::array<std::string_view, section_count> prefixes = {"s", "a", "k", "y", "g", "x", "fn"};
  return prefixes[static_cast<Word>(section)];
}

}  // namespace detail

}  // namespace twill
