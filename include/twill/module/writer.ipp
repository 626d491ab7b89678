#pragma once

#include <algorithm>
#include <limits>

#include "twill/module/writer.hpp"
#include "twill/support/error.hpp"

namespace twill {

TWILL_DECL Word size_word(std::size_t size) {
  if (size > std::numeric_limits<Word>::max()) fail("the program is too large for a module");
  return static_cast<Word>(size);
}

TWILL_DECL void append_string(Entry& words, std::string_view text) {
  words.push_back(size_word(text.size()));
  const std::size_t start = words.size();
  words.resize(start + (text.size() + sizeof(Word) - 1) / sizeof(Word));
  std::copy(text.begin(), text.end(), reinterpret_cast<char*>(words.data() + start));
}

TWILL_DECL Entry pack_string(std::string_view text) {
  Entry words;
  append_string(words, text);
  return words;
}

TWILL_DECL Entry pack_table(std::span<const Entry> entries) {
  Entry words;
  append_table(words, entries.size(), [&](std::size_t index) { append_words(words, entries[index]); });
  return words;
}

TWILL_DECL Entry pack_unit(const UnitTables& tables) {
  Entry words;
  append_table(words, tables.size(), [&](std::size_t section) { append_words(words, pack_table(tables[section])); });
  return words;
}

TWILL_DECL std::vector<Word> pack_module(std::span<const Words> units, std::span<const std::string_view> indexes) {
  Table names;
  Table index_strings;
  std::size_t unit_words = 0;
  for (std::size_t index = 0; index < units.size(); ++index) {
    names.push_back(pack_string(UnitView(units[index]).name()));
    index_strings.push_back(pack_string(indexes.empty() ? "" : indexes[index]));
    unit_words += units[index].size();
  }
  std::vector<Word> words{module_magic, format_version, abi_version, 0};
  words.reserve(unit_words + unit_words / 8);
  append_table(words, 3, [&](std::size_t part) {
    if (part != 1) return append_words(words, pack_table(part == 0 ? names : index_strings));
    append_table(words, units.size(), [&](std::size_t index) { append_words(words, units[index]); });
  });
  words[module_header_words - 1] = module_checksum(words);
  return words;
}

TWILL_DECL std::vector<Word> pack_module(std::span<const Entry> units, std::span<const std::string_view> indexes) {
  return pack_module(std::vector<Words>(units.begin(), units.end()), indexes);
}

TWILL_DECL Word module_checksum(Words module) {
  Word hash = 0x811c'9dc5;
  for (const Word word : module.subspan(module_header_words)) hash = (hash ^ word) * 0x0100'0193;
  return hash;
}

}  // namespace twill
