// Builtins that make lists from lists and tensors, and never change their arguments.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/callback.hpp"
#include "twill/builtins/lists.hpp"
#include "twill/builtins/ordering.hpp"
#include "twill/value/arithmetic.hpp"

namespace twill {

namespace detail::sequences {

inline Ref<Arr> range(Machine& machine, std::int64_t first, std::optional<std::int64_t> second,
                      std::optional<std::int64_t> stride) {
  const std::int64_t start = second ? first : 0;
  const std::int64_t end = second.value_or(first);
  const std::int64_t step = stride.value_or(1);
  if (step == 0) fail("range: the step cannot be 0");

  // The distance may not fit in an I64.
  const auto [low, high] = step > 0 ? std::pair(start, end) : std::pair(end, start);
  const std::uint64_t distance = std::uint64_t(high) - std::uint64_t(low);
  const std::uint64_t count = low < high ? (distance - 1) / (step > 0 ? step : -std::uint64_t(step)) + 1 : 0;
  return whole_list(count, machine.mode(), [&](auto* items) {
    std::int64_t next = start;
    std::generate_n(items, count, [&] { return std::exchange(next, int_math::add(next, step)); });
  });
}

inline Ref<Arr> append(Sequence items, Value item) {
  Ref<Arr> list = std::move(items).into_list();
  list->push(std::move(item));
  return list;
}

inline Ref<Arr> map(Machine& machine, Callback f, const Sequence& items) {
  Ref<Arr> results = Arr::make();
  results->reserve(static_cast<std::size_t>(items.size()));
  items.for_each([&](Value item) { results->push(f(machine, std::move(item))); });
  return results;
}

inline Ref<Arr> filter(Machine& machine, Callback keep, const Sequence& items) {
  Ref<Arr> kept = Arr::make();
  items.for_each([&](Value item) {
    if (is_true(keep(machine, item))) kept->push(std::move(item));
  });
  return kept;
}

inline Value fold(Machine& machine, Callback f, Value total, const Sequence& items) {
  items.for_each([&](Value item) { total = f(machine, std::move(total), std::move(item)); });
  return total;
}

/// Whether the loop that the emitter writes beside a call of one of the three above should run in its place.
/// A stretch would end at the loop, so its rehearsal takes the call.
inline bool suits_loop(Machine& machine, const Value& f, const Value& items) {
  const bool is_rehearsal = machine.native_tier && machine.native_tier->understudy != nullptr;
  return f.is<Closure>() && items.is<Arr>() && !is_rehearsal;
}

inline Ref<Arr> sort_by(Machine& machine, Callback key, Sequence items, const std::optional<Value>& descending) {
  const Ref<Arr> list = std::move(items).into_list();
  const Ref<Arr> keys = map(machine, key, Sequence(list));
  return sort_by_keys("sort_by", *list, *keys, descending && is_true(*descending));
}

inline Ref<Arr> zip(Args arguments) {
  std::vector<Sequence> columns;
  for (Value& argument : arguments) {
    if (!argument.is<Arr>() && !is_tensor(argument))
      fail("zip: expected lists or tensors, found ", kind_name(argument));
    columns.emplace_back(std::move(argument));
  }
  const std::int64_t count = columns.empty() ? 0 : std::ranges::min_element(columns, {}, &Sequence::size)->size();

  Ref<Arr> rows = Arr::make();
  for (std::int64_t position = 0; position < count; ++position) {
    for (std::size_t column = 0; column < columns.size(); ++column) arguments[column] = columns[column][position];
    rows->push(Arr::from(arguments));
  }
  return rows;
}

inline Ref<Arr> enumerate(Machine& machine, const Sequence& items) {
  Ref<Arr> pairs = Arr::make();
  items.for_each([&](Value item) {
    std::array pair{whole_value(static_cast<std::int64_t>(pairs->size), machine.mode()), std::move(item)};
    pairs->push(Arr::from(pair));
  });
  return pairs;
}

inline Value unpack(Value items, std::int64_t count) {
  const bool is_sequence = items.is<Arr>() || (is_tensor(items) && tensor_rank(items) > 0);
  if (!is_sequence) fail("cannot destructure ", is_tensor(items) ? "a scalar" : kind_name(items), " as a list");
  if (length_of(items) != count) fail("cannot destructure ", length_of(items), " items into ", count, " names");
  return items.is<Arr>() ? std::move(items) : Sequence(std::move(items)).into_list();
}

}  // namespace detail::sequences

TWILL_DECL Family sequences_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<Arr::from>("fn list(...items: Any) -> Arr[Any]"),
      builtin<sequences::range>("fn range(start: Number, end: Number = _, step: Number = _) -> Arr[I64]"),
      builtin<sequences::append>("fn append(items: Any, item: Any) -> Any"),
      builtin<sequences::map>("fn map(f: Any, items: Any) -> Any"),
      builtin<sequences::filter>("fn filter(f: Any, items: Any) -> Any"),
      builtin<sequences::fold>("fn fold(f: Any, init: Any, items: Any) -> Any"),
      builtin<sequences::suits_loop>("fn __suits_loop(f: Any, items: Any) -> Bool"),
      builtin<sequences::sort_by>("fn sort_by(key: Any, items: Any, descending: Any = _) -> Any"),
      builtin<sequences::zip>("fn zip(...sequences: Any) -> Any"),
      builtin<sequences::enumerate>("fn enumerate(items: Any) -> Any"),
      builtin<sequences::unpack>("fn __unpack(items: Any, count: I64) -> Arr[Any]"),
  };
  return all_pure<rows>;
}

}  // namespace twill
