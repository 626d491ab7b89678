// What the front end asks of the core. Only library modules can name these.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/registry.hpp"
#include "twill/module/verifier.hpp"
#include "twill/module/writer.hpp"

namespace twill {

namespace detail::front_end {

inline std::string_view builtin_signature(Machine& machine, std::string_view name) {
  const Builtin* row = machine.host.find_builtin(name);
  return row == nullptr ? "" : row->signature;
}

inline bool has_number_form(Machine& machine, std::string_view name) {
  return machine.builtin(name).on_number != nullptr;
}

inline std::vector<std::string_view> builtin_names() {
  std::vector<std::string_view> names;
  for (const Builtin* row : all_builtins()) names.push_back(row->name);
  return names;
}

inline Entry entry_of(const Value& numbers) {
  const Arr& list = Converter<Arr>::from(numbers);
  Entry words(list.size);
  for (std::size_t index = 0; index < list.size; ++index) {
    words[index] = static_cast<Word>(list.elements() == Elements::Int ? list.ints()[index] : to_int(list.get(index)));
  }
  return words;
}

inline Value text_of_words(Words words) { return make_str(bytes_of(words)); }

inline Entry words_of_text(std::string_view text) {
  Entry words(text.size() / sizeof(Word));
  std::copy_n(text.data(), words.size() * sizeof(Word), reinterpret_cast<char*>(words.data()));
  return words;
}

/// `sections` has every section after the strings, as lists of entries.
inline Value pack_unit(const std::vector<std::string_view>& strings, const std::vector<std::vector<Value>>& sections) {
  UnitTables tables;
  for (const std::string_view text : strings) tables[0].push_back(pack_string(text));
  for (std::size_t section = 1; section < section_count; ++section) {
    for (const Value& entry : sections.at(section - 1)) tables[section].push_back(entry_of(entry));
  }
  return text_of_words(twill::pack_unit(tables));
}

inline Value pack_module(const std::vector<std::string_view>& units, const std::vector<std::string_view>& indexes) {
  Table entries;
  for (const std::string_view unit : units) verify_unit(entries.emplace_back(words_of_text(unit)));
  if (!indexes.empty() && indexes.size() != units.size()) fail("there must be an index for each unit");
  return text_of_words(twill::pack_module(entries, indexes));
}

}  // namespace detail::front_end

TWILL_DECL Family front_end_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<front_end::builtin_signature>("fn __builtin_signature(name: Str) -> Str"),
      builtin<front_end::has_number_form>("fn __has_number_form(name: Str) -> Bool"),
      builtin<front_end::builtin_names>("fn __builtin_names() -> Arr[Str]"),
      builtin<front_end::pack_unit>("fn __pack_unit(strings: Arr[Str], sections: Arr[Arr[Arr[I64]]]) -> Str"),
      builtin<front_end::pack_module>("fn __pack_module(units: Arr[Str], indexes: Arr[Str]) -> Str"),
  };
  return rows;
}

}  // namespace twill
