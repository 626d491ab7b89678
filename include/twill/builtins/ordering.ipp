#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "twill/builtins/ordering.hpp"
#include "twill/kernels/sort.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/text.hpp"

namespace twill {

namespace detail::ordering {

/// The first 62 bits of a text as a double, which is finite and orders as they do.
inline double rank_of(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < 8; ++at) bits = bits << 8 | (at < text.size() ? std::uint8_t(text[at]) : 0);
  return std::bit_cast<double>(bits >> 2);
}

/// For each key a number that orders as it does, though different keys may share one.
inline std::vector<double> ranks_of(std::string_view operation, const Arr& keys) {
  if (keys.elements() == Elements::Float) return {keys.floats(), keys.floats() + keys.size};
  const bool of_text = text_of(keys.get(0)).has_value();
  std::vector<double> ranks(keys.size);
  for (std::size_t position = 0; position < keys.size; ++position) {
    const Value key = keys.get(position);
    if (of_text ? !text_of(key) : !scalar_of(key)) {
      fail(operation, ": expected only numbers or only strings, found ", kind_name(key), " at position ", position);
    }
    ranks[position] = of_text ? rank_of(*text_of(key)) : *scalar_of(key);
  }
  return ranks;
}

/// For keys of one rank: strings that start alike, or integers too large for a double to tell apart.
inline bool is_less(const Value& a, const Value& b) {
  if (const auto text = text_of(a)) return *text < *text_of(b);
  const auto exact = [](const Value& key) -> long double {
    return key.is_int() ? static_cast<long double>(key.as_int()) : *scalar_of(key);
  };
  return exact(a) < exact(b);
}

inline void settle_ties(std::span<std::int32_t> order, const std::vector<double>& ranks, const Arr& keys,
                        bool descending) {
  const auto precedes = [&](std::int32_t a, std::int32_t b) {
    return descending ? is_less(keys.get(b), keys.get(a)) : is_less(keys.get(a), keys.get(b));
  };
  for (auto run = order.begin(), end = run; run != order.end(); run = end) {
    end = std::find_if(run + 1, order.end(), [&](std::int32_t position) { return ranks[position] != ranks[*run]; });
    if (!std::is_sorted(run, end, precedes)) std::stable_sort(run, end, precedes);
  }
}

}  // namespace detail::ordering

TWILL_DECL Ref<Arr> sort_by_keys(std::string_view operation, const Arr& items, const Arr& keys, bool descending) {
  Ref<Arr> sorted = Arr::make();
  if (keys.size == 0) return sorted;
  if (keys.size > limits::positions) fail(operation, ": a list of ", keys.size, " items is too long to sort");

  const std::vector<double> ranks = detail::ordering::ranks_of(operation, keys);
  std::vector<std::int32_t> order(keys.size);
  kernels::argsort(ranks.data(), order.data(), {1, std::ssize(order), 1}, std::ssize(order),
                   descending ? kernels::Direction::descending : kernels::Direction::ascending);
  if (keys.elements() != Elements::Float) detail::ordering::settle_ties(order, ranks, keys, descending);

  sorted->reserve(order.size());
  for (const std::int32_t position : order) sorted->push(items.get(static_cast<std::size_t>(position)));
  return sorted;
}

}  // namespace twill
