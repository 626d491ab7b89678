#pragma once

#include <algorithm>
#include <limits>

#include "twill/module/writer.hpp"
#include "twill/support/error.hpp"

namespace twill {

namespace detail {

inline Word checked_size(std::size_t size) {
  if (size > std::numeric_limits<Word>::max()) fail("the program is too large for a module");
  return static_cast<Word>(size);
}

}  // namespace detail

TWILL_DECL Entry pack_string(std::string_view text) {
  Entry words(1 + (text.size() + sizeof(Word) - 1) / sizeof(Word));
  words[0] = detail::checked_size(text.size());
  std::copy(text.begin(), text.end(), reinterpret_cast<char*>(words.data() + 1));
  return words;
}

TWILL_DECL Entry pack_table(std::span<const Entry> entries) {
  Entry words{detail::checked_size(entries.size()), detail::checked_size(entries.size() + 2)};
  for (const Entry& entry : entries) words.push_back(detail::checked_size(words.back() + entry.size()));
  words.reserve(words.back());
  for (const Entry& entry : entries) words.insert(words.end(), entry.begin(), entry.end());
  return words;
}

TWILL_DECL Entry pack_unit(const UnitTables& tables) {
  Table sections;
  for (const Table& table : tables) sections.push_back(pack_table(table));
  return pack_table(sections);
}

TWILL_DECL std::vector<Word> pack_module(std::span<const Entry> units, std::span<const std::string_view> indexes) {
  Table names;
  Table index_strings;
  for (std::size_t index = 0; index < units.size(); ++index) {
    names.push_back(pack_string(UnitView(units[index]).name()));
    index_strings.push_back(pack_string(indexes.empty() ? "" : indexes[index]));
  }
  std::vector<Word> words = pack_table(std::array{pack_table(names), pack_table(units), pack_table(index_strings)});
  words.insert(words.begin(), {module_magic, format_version, abi_version, 0});
  words[module_header_words - 1] = module_checksum(words);
  return words;
}

TWILL_DECL Word module_checksum(Words module) {
  Word hash = 0x811c'9dc5;
  for (const Word word : module.subspan(module_header_words)) hash = (hash ^ word) * 0x0100'0193;
  return hash;
}

}  // namespace twill
