#pragma once

#include "twill/builtins/standard_library.hpp"
#include "twill/generated_library.hpp"

namespace twill {

TWILL_DECL Module standard_library() {
  const auto& bytes = detail::generated_library;
  return Module(Words(reinterpret_cast<const Word*>(&bytes[0]), sizeof bytes / sizeof(Word)));
}

}  // namespace twill
