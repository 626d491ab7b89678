// Builtins for records, and for trees of records and lists.
#pragma once

#include <array>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/callback.hpp"
#include "twill/value/tree.hpp"

namespace twill {

namespace detail::records {

inline Ref<Arr> columns(const Record& record) {
  Ref<Arr> names = Arr::make();
  for (const Value& name : record.layout->names()) names->push(name);
  return names;
}

inline Value field(const Record& record, std::string_view name) {
  const Value* found = record.find(name);
  if (found == nullptr) fail("field: the record has no field '", name, "'");
  return *found;
}

/// A plain record that nothing else refers to needs no copy, so that a loop builds one in linear time.
inline Ref<Record> with_field(Record& record, std::string_view name, Value value) {
  Ref<Record> result = record.references == 1 && !record.layout->is_struct() ? record : record.plain_copy();
  result->set(name, std::move(value));
  return result;
}

inline Value map_leaves(Machine& machine, Callback f, const Value& tree) {
  return rebuild_tree("map_leaves", {&tree, 1}, [&](Args leaves) { return machine.call(f.function, leaves); });
}

inline Value zip_leaves(Machine& machine, Callback f, const Arr& list) {
  if (list.size == 0) fail("zip_leaves: the list of trees is empty");
  std::vector<Value> trees;
  for (std::size_t index = 0; index < list.size; ++index) trees.push_back(list.get(index));
  return rebuild_tree("zip_leaves", trees, [&](Args leaves) { return f(machine, Arr::from(leaves)); });
}

}  // namespace detail::records

TWILL_DECL Family records_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<records::columns>("fn columns(record: Any) -> Arr[Str]"),
      builtin<records::field>("fn field(record: Any, name: Str) -> Any"),
      builtin<records::with_field>("fn with_field(record: Any, name: Str, value: Any) -> Any"),
      builtin<records::map_leaves>("fn map_leaves(f: Any, tree: Any) -> Any"),
      builtin<records::zip_leaves>("fn zip_leaves(f: Any, trees: Any) -> Any"),
  };
  return all_pure<rows>;
}

}  // namespace twill
