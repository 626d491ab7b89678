// What `twill build`, `asm` and `verify` ask of the core.
#pragma once

#include <array>
#include <string>

#include "twill/builtins/bind.hpp"
#include "twill/module/text_form.hpp"
#include "twill/module/verifier.hpp"

namespace twill {

namespace detail::module_files {

/// None if the module is sound.
inline std::optional<std::string> fault_in(std::string_view bytes) {
  try {
    read_module(bytes);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

inline std::string text_of_module(std::string_view bytes) { return disassemble(read_module(bytes)); }

inline Value assembly_fault(const Error& error, std::int64_t offset) {
  return err(Record::of({{"message", make_str(error.what())}, {"offset", Value::integer(offset)}}));
}

/// `Ok(bytes)`, or `Err({message, offset})`. The offset is -1 if the fault is the verifier's.
inline Value module_of_text(std::string_view text) {
  try {
    return ok(make_str(bytes_of(assemble(text))));
  } catch (const AssemblyError& error) {
    return assembly_fault(error, static_cast<std::int64_t>(error.offset));
  } catch (const Error& error) {
    return assembly_fault(error, -1);
  }
}

}  // namespace detail::module_files

TWILL_DECL Family module_files_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<module_files::fault_in>("fn __module_fault(module: Str) -> Opt[Str]"),
      builtin<module_files::text_of_module>("fn __disassemble(module: Str) -> Str"),
      builtin<module_files::module_of_text>("fn __assemble(text: Str) -> Res[Str, Any]"),
  };
  return rows;
}

}  // namespace twill
