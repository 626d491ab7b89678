// Handlers that make, read and change lists, strings, records and cases.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "twill/value/access.hpp"
#include "twill/value/arithmetic.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/case.hpp"
#include "twill/value/record.hpp"
#include "twill/vm/calls.hpp"
#include "twill/vm/handlers/registers.hpp"
#include "twill/vm/trace.hpp"

namespace twill::vm {

[[gnu::noinline]] inline void make_list(Value& out, Values items) {
  out = with_values(items, [](Args values) { return Value(Arr::from(values)); });
}

TWILL_INLINE void new_list(Context& /*c*/, Value& out, Values items) {
  if (items.size() > 0) return make_list(out, items);
  out = Arr::make();
}

TWILL_INLINE void new_record(Context& /*c*/, Value& out, Layout& layout, Values fields) {
  out = Record::make(layout, [fields](std::size_t slot) { return fields.take(slot); });
}

template <class In>
TWILL_INLINE void new_case(Context& /*c*/, Value& out, CaseId id, In operand) {
  out = make_case(id, boxed(operand));
}

template <class Out>
TWILL_INLINE void payload(Context& /*c*/, Out& out, const Value& value) {
  if (value.is<Case>()) [[likely]] {
    assign(out, value.as<Case>().payload);
  } else {
    assign(out, Value());
  }
}

// Fields.

inline std::string_view field_name(FieldCache cache, const Machine& machine) {
  return machine.stack.top->function->unit->string(cache.name());
}

/// The record, if the value is one of the cache's layout. Its tag is the highest, so one addition tests and drops that.
TWILL_INLINE Record* cached_record(const Value& value, FieldCache cache) {
  static_assert(static_cast<std::uint16_t>(Tag::Record) == UINT16_MAX);
  std::uintptr_t address = 0;
  if (!__builtin_add_overflow(value.bits(), -Value::encode(Tag::Record, 0), &address)) [[unlikely]] {
    return nullptr;
  }
  auto* record = reinterpret_cast<Record*>(address);  // NOLINT(performance-no-int-to-ptr)
  return record->layout.get() == cache.layout() ? record : nullptr;
}

/// Points the cache at the record's layout, if that has the field.
[[gnu::noinline]] inline bool refill(const Value& record, FieldCache cache, const Machine& machine) {
  if (!record.is<Record>()) return false;
  Ref<Layout> layout = record.as<Record>().layout;
  const auto slot = layout->find(field_name(cache, machine));
  if (!slot) return false;

  auto* words = const_cast<Word*>(cache.words);
  const Ref<Layout> previous = Ref<Layout>::adopt(cache.layout());
  const Layout* held = layout.leak();
  std::memcpy(words, &held, sizeof held);  // NOLINT(bugprone-sizeof-expression)
  words[2] = static_cast<Word>(*slot);
  return true;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_field(const Value& record, FieldCache cache,
                                                              const Machine& machine) {
  const std::string_view name = field_name(cache, machine);
  if (!record.is<Record>()) fail("cannot use the field '", name, "' of ", kind_name(record), ": it is not a record");
  std::string names;
  for (const Value& each : record.as<Record>().layout->names()) {
    if (names.size() < 200) names.append(names.empty() ? "; it has " : ", ").append(each.as<Str>().view());
  }
  fail("the record has no field '", name, "'", names);
}

template <class Out>
[[gnu::noinline]] void get_uncached_field(Out& out, const Value& record, FieldCache cache, const Machine& machine) {
  if (!refill(record, cache, machine)) fail_field(record, cache, machine);
  assign(out, record.as<Record>().slots()[cache.slot()]);
}

template <class Out>
TWILL_INLINE void get_field(Context& c, Out& out, const Value& value, FieldCache cache) {
  if (const Record* record = cached_record(value, cache)) [[likely]] {
    assign(out, record->slots()[cache.slot()]);
  } else {
    get_uncached_field(out, value, cache, c.machine);
  }
}

TWILL_INLINE void find_field(Context& c, Value& out, const Value& record, FieldCache cache) {
  if (record.is<Record>() && (cached_record(record, cache) != nullptr || refill(record, cache, c.machine))) {
    out = record.as<Record>().slots()[cache.slot()];
  } else {
    out = Value::absent();
  }
}

template <class In>
[[gnu::noinline]] void set_uncached_field(const Value& record, FieldCache cache, In operand, const Machine& machine) {
  if (!record.is<Record>()) fail_field(record, cache, machine);
  const Ref<Record> held = record.as<Record>();
  if (refill(record, cache, machine)) {
    held->set_slot(cache.slot(), boxed(operand));
  } else {
    held->set(field_name(cache, machine), boxed(operand));
  }
}

template <class In>
TWILL_INLINE void set_field(Context& c, const Value& value, FieldCache cache, In operand) {
  Record* record = cached_record(value, cache);
  if (record == nullptr) [[unlikely]] {
    return set_uncached_field(value, cache, operand, c.machine);
  }
  if constexpr (std::is_same_v<In, Taken>) {
    if ((record->flags & Object::suspect) == 0) Collector::note_store(*record, operand.get());
  }
  overwrite(record->slots()[cache.slot()], operand);
}

// Items.

TWILL_INLINE std::int64_t size_of(const Value& container) {
  if (container.is<Arr>()) return static_cast<std::int64_t>(container.as<Arr>().size);
  if (container.is<Str>()) return static_cast<std::int64_t>(container.as<Str>().size);
  return length_of(container);
}

TWILL_INLINE void length(Context& /*c*/, std::int64_t& out, const Value& container) { out = size_of(container); }

/// The storage that suits a register or an operand of type T.
template <class T>
inline constexpr Elements storage_for = std::is_same_v<T, std::int64_t>                          ? Elements::Int
                                        : std::is_same_v<T, double>                              ? Elements::Float
                                        : std::is_same_v<T, bool> || std::is_same_v<T, BoolSlot> ? Elements::Bool
                                                                                                 : Elements::Boxed;

template <class T>
TWILL_INLINE auto& stored_item(const Arr& list, std::size_t index) {
  if constexpr (storage_for<T> == Elements::Int) return list.ints()[index];
  if constexpr (storage_for<T> == Elements::Float) return list.floats()[index];
  if constexpr (storage_for<T> == Elements::Bool) return list.bools()[index];
  if constexpr (storage_for<T> == Elements::Boxed) return list.values()[index];
}

TWILL_INLINE bool has_item(const Value& container, std::int64_t index) {
  return __builtin_expect(container.is<Arr>() && static_cast<std::size_t>(index) < container.as<Arr>().size, true);
}

template <class T>
TWILL_INLINE bool is_stored_as(const Value& container) {
  return __builtin_expect(container.as<Arr>().elements() == storage_for<T>, true);
}

template <class Out>
TWILL_INLINE bool try_get_item(Out& out, const Value& container, std::int64_t index) {
  if (!has_item(container, index)) return false;
  if constexpr (std::is_same_v<Out, Value>) {
    out = container.as<Arr>().get(static_cast<std::size_t>(index));
  } else {
    if (!is_stored_as<Out>(container)) return false;
    out = stored_item<Out>(container.as<Arr>(), static_cast<std::size_t>(index));
  }
  return true;
}

template <class In>
TWILL_INLINE bool try_set_item(const Value& container, std::int64_t index, In operand) {
  if (!has_item(container, index)) return false;
  Arr& list = container.as<Arr>();
  if constexpr (std::is_same_v<In, Taken>) {
    if (list.elements() != (operand.get().is_number() ? Elements::Float : Elements::Boxed)) return false;
    Collector::note_store(list, operand.get());
    list.values()[index] = operand.take();
  } else {
    if (!is_stored_as<In>(container)) return false;
    stored_item<In>(list, static_cast<std::size_t>(index)) = operand;
  }
  return true;
}

template <class Out>
[[gnu::noinline]] void get_any_item(Out& out, const Value& container, const Value& index, const Machine& machine) {
  assign(out, item_at(container, index, machine.mode()));
}

template <class Out>
[[gnu::noinline]] void get_any_item(Out& out, const Value& container, std::int64_t index, const Machine& machine) {
  get_any_item(out, container, Value::integer(index), machine);
}

/// The container and the index are copies, since the operand may take the register of either.
template <class In>
[[gnu::noinline]] void set_any_item(const Value& container, Value index, In operand, const Machine& machine) {
  store_at(Value(container), {&index, 1}, boxed(operand), machine.mode());
}

template <class In>
[[gnu::noinline]] void set_any_item(const Value& container, std::int64_t index, In operand, const Machine& machine) {
  set_any_item(container, Value::integer(index), operand, machine);
}

/// A dynamic index as a position, or -1 where it is not plainly one.
TWILL_INLINE std::int64_t plain_position(const Value& index) {
  const double x = index.as_number();
  if (x >= 0 && x < 0x1p62) return static_cast<std::int64_t>(x);
  return index.is_small_int() ? index.as_small_int() : -1;
}

TWILL_INLINE void index_value(Context& c, Value& out, const Value& container, const Value& index) {
  if (!try_get_item(out, container, plain_position(index))) get_any_item(out, container, index, c.machine);
}

/// Runs `access`, which goes through all the indices. If it fails at one before the last, the error says so.
template <class Access>
void access_in_steps(const Value& container, std::span<const Value> indices, Mode mode, Access access) {
  try {
    access();
  } catch (const Error&) {
    Value inner = container;
    for (; indices.size() > 1; indices = indices.subspan(1)) {
      try {
        inner = item_at(inner, indices.front(), mode);
      } catch (const Error& cause) {
        throw EarlierIndexError(cause.what(), indices.size() - 1);
      }
    }
    throw;
  }
}

/// An element of a matrix is read without a copy of its row.
[[gnu::noinline]] inline void get_inner_item(Value& out, const Value& container, const Value& outer, const Value& inner,
                                             Mode mode) {
  const std::array indices{outer, inner};
  access_in_steps(container, indices, mode, [&] {
    const auto element = is_tensor(container) ? tensor_element(container, indices) : std::nullopt;
    out = element ? Value::number(*element) : item_at(item_at(container, outer, mode), inner, mode);
  });
}

TWILL_INLINE void index_twice(Context& c, Value& out, const Value& container, const Value& outer, const Value& inner) {
  const std::int64_t row = plain_position(outer);
  if (has_item(container, row) && is_stored_as<Value>(container) &&
      try_get_item(out, container.as<Arr>().values()[row], plain_position(inner))) {
    return;
  }
  get_inner_item(out, container, outer, inner, c.mode());
}

template <class Out>
TWILL_INLINE void get_item(Context& c, Out& out, const Value& container, std::int64_t index, std::int64_t shift) {
  index = int_math::add(index, shift);
  if (!try_get_item(out, container, index)) get_any_item(out, container, index, c.machine);
}

TWILL_INLINE void get_byte(Context& c, std::int64_t& out, const Value& text, std::int64_t index, std::int64_t shift) {
  const auto position = static_cast<std::size_t>(int_math::add(index, shift));
  if (text.is<Str>() && position < text.as<Str>().size) [[likely]] {
    out = static_cast<unsigned char>(text.as<Str>().data[position]);
  } else if (text.is<Bytes>() && position < text.as<Bytes>().size) {
    out = static_cast<unsigned char>(text.as<Bytes>().data[position]);
  } else {
    get_any_item(out, text, static_cast<std::int64_t>(position), c.machine);
  }
}

TWILL_INLINE Dict& dict_in(const Value& value) {
  if (!value.is<Dict>()) [[unlikely]] {
    fail("expected a Dict, found ", kind_name(value));
  }
  return value.as<Dict>();
}

TWILL_INLINE void find_key(Context& /*c*/, Value& out, const Value& dict, const Value& key) {
  if (const Value* found = dict_in(dict).find(key)) {
    out = *found;
  } else {
    out = Value::absent();
  }
}

/// The value is held before it is taken, since its register may be the key's or the Dict's.
[[gnu::noinline]] inline void store_key(const Value& dict, const Value& key, Taken stored) {
  dict_in(dict).set(key, stored.get());
  stored.take();
}

TWILL_INLINE void set_key(Context& /*c*/, const Value& dict, const Value& key, Taken stored) {
  store_key(dict, key, stored);
}

TWILL_INLINE void store_value(Context& c, const Value& container, const Value& index, Taken stored) {
  if (!try_set_item(container, plain_position(index), stored)) set_any_item(container, index, stored, c.machine);
}

[[gnu::noinline]] inline void store_through(const Value& container, Taken stored, Values indices, Mode mode) {
  const Value held = container;  // NOLINT(performance-unnecessary-copy-initialization): an operand may take it
  Value item = stored.take();
  if (indices.size() == 0) fail("an assignment to an element needs an index");
  with_values(indices, [&](Args values) {
    access_in_steps(held, values, mode, [&] { store_at(held, values, std::move(item), mode); });
  });
}

TWILL_INLINE void store_deep(Context& c, const Value& container, Taken stored, Values indices) {
  store_through(container, stored, indices, c.mode());
}

template <class In>
TWILL_INLINE void set_item(Context& c, const Value& container, std::int64_t index, std::int64_t shift, In operand) {
  index = int_math::add(index, shift);
  if (!try_set_item(container, index, operand)) set_any_item(container, index, operand, c.machine);
}

TWILL_INLINE void set_byte(Context& c, const Value& bytes, std::int64_t index, std::int64_t shift, std::int64_t byte) {
  const auto position = static_cast<std::size_t>(int_math::add(index, shift));
  if (bytes.is<Bytes>() && position < bytes.as<Bytes>().size && static_cast<std::uint64_t>(byte) < 256) [[likely]] {
    bytes.as<Bytes>().data[position] = static_cast<char>(byte);
  } else {
    set_any_item(bytes, static_cast<std::int64_t>(position), byte, c.machine);
  }
}

template <class In>
[[gnu::noinline]] void push_any_item(const Value& container, In operand) {
  const Value held = container;  // NOLINT(performance-unnecessary-copy-initialization): the operand may take it
  push_onto(held, boxed(operand));
}

/// Makes room in a list that stores the operand as a T, or that is empty and would. False if it is no such list.
template <class T>
TWILL_INLINE bool make_room_in(Arr& list, T operand) {
  if (list.elements() == storage_for<T> && list.size < list.capacity) [[likely]] {
    return true;
  }
  if (list.elements() != storage_for<T> && list.size > 0) return false;
  if constexpr (std::is_same_v<T, Taken>) {
    if (!operand.get().is_object() || operand.get().is_int()) return false;
  }
  list.make_room_for(storage_for<T>);
  return true;
}

template <class In>
TWILL_INLINE void push_item(Context& /*c*/, const Value& container, In operand) {
  if (!container.is<Arr>() || !make_room_in(container.as<Arr>(), operand)) return push_any_item(container, operand);
  Arr& list = container.as<Arr>();
  if constexpr (std::is_same_v<In, Taken>) {
    Collector::note_store(list, operand.get());
    new (list.values() + list.size) Value(operand.take());
  } else {
    stored_item<In>(list, list.size) = operand;
  }
  ++list.size;
}

template <class Out>
[[gnu::noinline]] void pop_any_item(Out& out, const Value& container, const Machine& machine) {
  assign(out, pop_from(container, machine.mode()));
}

template <class Out>
TWILL_INLINE void pop_item(Context& c, Out& out, const Value& container) {
  if constexpr (std::is_same_v<Out, std::int64_t>) {
    if (has_item(container, 0) && is_stored_as<Out>(container)) {
      out = container.as<Arr>().ints()[--container.as<Arr>().size];
      return;
    }
  } else if (has_item(container, 0) && is_stored_as<Out>(container)) {
    out = std::move(container.as<Arr>().values()[--container.as<Arr>().size]);
    return;
  }
  pop_any_item(out, container, c.machine);
}

TWILL_INLINE void push_byte(Context& /*c*/, const Value& bytes, std::int64_t byte) {
  if (!bytes.is<Bytes>()) fail("bytes_push: expected Bytes, found ", kind_name(bytes));
  bytes.as<Bytes>().push(static_cast<char>(byte));
}

[[gnu::noinline]] inline void slice_into(Value& out, const Value& container, const Value& begin, const Value& end) {
  out = slice_of(container, begin, end);
}

[[gnu::noinline]] inline void slice_into(Value& out, const Value& container, std::int64_t begin, std::int64_t end) {
  const Str* text = container.get_if<Str>();
  if (text != nullptr && 0 <= begin && begin <= end && static_cast<std::size_t>(end) <= text->size) {
    out = make_str({text->data + begin, static_cast<std::size_t>(end - begin)});
  } else {
    slice_into(out, container, Value::integer(begin), Value::integer(end));
  }
}

template <class Bound>
TWILL_INLINE void slice(Context& /*c*/, Value& out, const Value& container, const Bound& begin, const Bound& end) {
  slice_into(out, container, Bound(begin), Bound(end));
}

}  // namespace twill::vm
