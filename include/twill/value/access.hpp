// Indexing, slicing and iterating values of any kind.
#pragma once

#include <cstdint>
#include <span>

#include "twill/value/operator.hpp"
#include "twill/value/value.hpp"

namespace twill {

/// A size, a position or a byte as the mode has it: an I64 in a systems file, and otherwise a number.
inline Value whole_value(std::int64_t n, Mode mode) {
  return mode == Mode::Systems ? Value::integer(n) : Value::computed(static_cast<double>(n));
}

/// `len(value)`.
TWILL_DECL std::int64_t length_of(const Value& value);

/// `container[index]`.
TWILL_DECL Value item_at(const Value& container, const Value& index, Mode mode);

/// `container[begin:end]`. A bound that was left out is absent.
TWILL_DECL Value slice_of(const Value& container, const Value& begin, const Value& end);

/// `container[i][j]... = stored`, with one index for each bracket.
TWILL_DECL void store_at(const Value& container, std::span<const Value> indices, Value stored, Mode mode);

/// `push(container, item)`, for a list or Bytes.
TWILL_DECL void push_onto(const Value& container, Value item);

/// `pop(container)`, likewise.
TWILL_DECL Value pop_from(const Value& container, Mode mode);

/// What a `for` loop over `value` goes through: a list, Str or Bytes itself, a tensor as it is now, a Dict's keys.
TWILL_DECL Value begin_iteration(Value value);

/// The item at `position` of what `begin_iteration` gave, or absent if that has shrunk. Requires a position that it
/// had.
TWILL_DECL Value iteration_item(const Value& sequence, std::int64_t position, Mode mode);

}  // namespace twill
