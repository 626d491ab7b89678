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

inline void append_numbers(Entry& words, const Value& numbers) {
  const Arr& list = Converter<Arr>::from(numbers);
  if (list.elements() == Elements::Int) {
    words.insert(words.end(), list.ints(), list.ints() + list.size);
    return;
  }
  for (std::size_t index = 0; index < list.size; ++index) words.push_back(static_cast<Word>(to_int(list.get(index))));
}

inline Value text_of_words(Words words) { return make_str(bytes_of(words)); }

/// The bytes of a Str are aligned for words.
inline Words words_of_text(std::string_view text) {
  return {reinterpret_cast<const Word*>(text.data()), text.size() / sizeof(Word)};
}

inline void append_packed(Entry& words, std::string_view text) { append_words(words, words_of_text(text)); }

inline Value pack_words(const std::vector<Value>& parts) {
  Entry words;
  for (const Value& part : parts) append_numbers(words, part);
  return text_of_words(words);
}

/// `sections` has those between the strings and the functions, as lists of entries.
inline Value pack_unit(const std::vector<std::string_view>& strings, const std::vector<std::vector<Value>>& sections,
                       const std::vector<std::string_view>& functions) {
  Entry words;
  const auto append_all = [&](const auto& items, auto append) {
    append_table(words, items.size(), [&](std::size_t index) { append(words, items[index]); });
  };
  append_table(words, section_count, [&](std::size_t section) {
    switch (static_cast<Section>(section)) {
      case Section::Strings: return append_all(strings, append_string);
      case Section::Functions: return append_all(functions, append_packed);
      default: return append_all(sections.at(section - 1), append_numbers);
    }
  });
  return text_of_words(words);
}

inline Value pack_module(const std::vector<std::string_view>& units, const std::vector<std::string_view>& indexes) {
  std::vector<Words> entries;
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
      builtin<front_end::pack_words>("fn __pack_words(parts: Arr[Arr[I64]]) -> Str"),
      builtin<front_end::pack_unit>(
          "fn __pack_unit(strings: Arr[Str], sections: Arr[Arr[Arr[I64]]], functions: Arr[Str]) -> Str"),
      builtin<front_end::pack_module>("fn __pack_module(units: Arr[Str], indexes: Arr[Str]) -> Str"),
  };
  return rows;
}

}  // namespace twill
