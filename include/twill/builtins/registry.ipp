#pragma once

#include <algorithm>
#include <vector>

#include "twill/builtins/registry.hpp"

namespace twill {

/// Only the twill command uses these, and it is never header-only.
#ifdef TWILL_COMPILED
#define TWILL_COMMAND_FAMILIES(FAMILY) FAMILY(module_files) FAMILY(installation) FAMILY(line_editor)
#else
#define TWILL_COMMAND_FAMILIES(FAMILY)
#endif

/// Each file of builtins/ defines one `NAME_builtins()`, which gives its rows.
// clang-format off
#define TWILL_FAMILIES(FAMILY) \
  TWILL_COMMAND_FAMILIES(FAMILY) \
  FAMILY(library) \
  FAMILY(front_end) \
  FAMILY(general) \
  FAMILY(sequences) \
  FAMILY(records) \
  FAMILY(scalars) \
  FAMILY(number_text) \
  FAMILY(strings) \
  FAMILY(containers) \
  FAMILY(console) \
  FAMILY(process) \
  FAMILY(paths) \
  FAMILY(files) \
  FAMILY(subprocess) \
  FAMILY(format) \
  FAMILY(random) \
  FAMILY(data_files) \
  FAMILY(assertions) \
  FAMILY(boosting) \
  FAMILY(tasks) \
  FAMILY(isolates) \
  FAMILY(machines) \
  FAMILY(meta) \
  FAMILY(tensors) \
  FAMILY(elementwise) \
  FAMILY(reductions) \
  FAMILY(rearranging) \
  FAMILY(transforms) \
  FAMILY(byte_scans) \
  FAMILY(products) \
  FAMILY(sorting) \
  FAMILY(linear_algebra) \
  /* end of the list */
// clang-format on

#define TWILL_DECLARE_FAMILY(name) TWILL_DECL std::span<const Builtin> name##_builtins();
TWILL_FAMILIES(TWILL_DECLARE_FAMILY)
#undef TWILL_DECLARE_FAMILY

TWILL_DECL std::span<const Builtin* const> all_builtins() {
  // Never destroyed, since a task may still be running while the process ends.
  static const auto& sorted = *new std::vector<const Builtin*>([] {
    std::vector<const Builtin*> rows;
#define TWILL_ADD_FAMILY(name) \
  for (const Builtin& row : name##_builtins()) rows.push_back(&row);
    TWILL_FAMILIES(TWILL_ADD_FAMILY)
#undef TWILL_ADD_FAMILY
    std::ranges::sort(rows, {}, &Builtin::name);
    return rows;
  }());
  return sorted;
}

TWILL_DECL const Builtin* find_builtin(std::string_view name) {
  const auto rows = all_builtins();
  const auto found = std::ranges::lower_bound(rows, name, {}, &Builtin::name);
  return found != rows.end() && (*found)->name == name ? *found : nullptr;
}

}  // namespace twill
