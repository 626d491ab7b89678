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

/// A count or an offset as a word. One that does not fit is an error.
TWILL_DECL Word size_word(std::size_t size);

inline void append_words(Entry& words, Words more) { words.insert(words.end(), more.begin(), more.end()); }
TWILL_DECL void append_string(Entry& words, std::string_view text);

/// Appends a table, each of whose entries is what `append_entry(index)` appends.
template <class AppendEntry>
void append_table(Entry& words, std::size_t count, AppendEntry append_entry) {
  const std::size_t start = words.size();
  words.resize(start + count + 2);
  words[start] = size_word(count);
  words[start + 1] = size_word(count + 2);
  for (std::size_t index = 0; index < count; ++index) {
    append_entry(index);
    words[start + index + 2] = size_word(words.size() - start);
  }
}

TWILL_DECL Entry pack_string(std::string_view text);
TWILL_DECL Entry pack_table(std::span<const Entry> entries);
TWILL_DECL Entry pack_unit(const UnitTables& tables);

/// `indexes` has a string for each unit, or is empty.
TWILL_DECL std::vector<Word> pack_module(std::span<const Words> units, std::span<const std::string_view> indexes = {});
TWILL_DECL std::vector<Word> pack_module(std::span<const Entry> units, std::span<const std::string_view> indexes = {});

/// FNV-1a, a word at a time, of what follows the header.
TWILL_DECL Word module_checksum(Words module);

}  // namespace twill
