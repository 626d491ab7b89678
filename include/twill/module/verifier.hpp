// Proves that a module cannot make the VM misread memory.
//
// Every table, index, label and register is in range; each register is used as its class allows; no code runs off its
// end or jumps back to anything but a Loop. What depends on another unit, such as the signature of a callee, is checked
// when a function is linked, and what depends on a value is checked by its instruction.
#pragma once

#include <string_view>

#include "twill/module/format.hpp"
#include "twill/support/config.hpp"

namespace twill {

/// Throws an Error that says what is wrong and where, unless the words are a sound module of this version.
TWILL_DECL void verify_module(Words module);

/// The same for one unit.
TWILL_DECL void verify_unit(Words unit);

/// The verified module in these bytes.
TWILL_DECL Module read_module(std::string_view bytes, Module::Origin origin = Module::Origin::File);

inline std::string_view bytes_of(Words words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

}  // namespace twill
