// Packs tables into units, and units into modules, as format.hpp lays them out.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "twill/module/format.hpp"
#include "twill/support/config.hpp"

namespace twill {

using Entry = std::vector<Word>;
using Table = std::vector<Entry>;
using UnitTables = std::array<Table, section_count>;

TWILL_DECL Entry pack_string(std::string_view text);
TWILL_DECL Entry pack_table(std::span<const Entry> entries);
TWILL_DECL Entry pack_unit(const UnitTables& tables);

/// `indexes` has a string for each unit, or is empty.
TWILL_DECL std::vector<Word> pack_module(std::span<const Entry> units, std::span<const std::string_view> indexes = {});

/// FNV-1a, a word at a time, of what follows the header.
TWILL_DECL Word module_checksum(Words module);

}  // namespace twill
