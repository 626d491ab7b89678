// Where the sources of the standard library come from, and how a compiler is run over them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twill/builtins/converter.hpp"
#include "twill/module/verifier.hpp"
#include "twill/vm/machine.hpp"

namespace twill {

/// The library's sources, as one machine sees them: `machine.state<LibrarySources>()`.
class LibrarySources {
 public:
  /// Overrides both TWILL_STD and the host's library.
  void read_from(std::string folder) { folder_ = std::move(folder); }
  void use_embedded() { read_from(""); }

  /// The folder that stands for `std/`. It is empty if the sources are those in the host's library.
  TWILL_DECL std::string folder(const Host& host) const;

  TWILL_DECL std::optional<std::string> source(const Host& host, std::string_view name) const;

  /// Every module's name, in order, but for `command_unit`, which is first and so the entry of the compiled library.
  TWILL_DECL std::vector<std::string> names(const Host& host) const;

 private:
  std::optional<std::string> folder_;
};

/// The unit whose `main` is the twill command.
inline constexpr std::string_view command_unit = "std/tools/main";

/// The unit that holds `compile_library`, which is all of a compiler that a bootstrap needs.
inline constexpr std::string_view bootstrap_unit = "std/compiler/bootstrap";

/// Has `compiler` compile the named modules and all that they import, in a machine of its own.
/// It gives a module's bytes, or the diagnostics.
TWILL_DECL Res<std::string> compile_library(Host host, const LibrarySources& sources, Module compiler,
                                            const std::vector<std::string>& names);

/// The module in bytes that the compiler has just made. It is verified too, which costs little beside making it.
inline Module compiled_module(std::string_view bytes) { return read_module(bytes, Module::Origin::Compiler); }

}  // namespace twill
