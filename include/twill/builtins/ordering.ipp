#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "twill/builtins/ordering.hpp"
#include "twill/support/error.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/text.hpp"

namespace twill {

namespace detail::ordering {

/// A key is sorted by its rank: a word that orders as it does, though different keys may share one.
struct Ranked {
  std::uint64_t rank;
  std::size_t position;
};

inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

inline std::uint64_t rank_of(double x) {
  if (std::isnan(x)) return ~std::uint64_t{0};
  const auto bits = std::bit_cast<std::uint64_t>(x + 0.0);  // Adding zero turns -0 into 0.
  return x < 0 ? ~bits : bits | sign_bit;
}

inline std::uint64_t rank_of(std::string_view text) {
  std::uint64_t rank = 0;
  for (std::size_t at = 0; at < 8; ++at) rank = rank << 8 | (at < text.size() ? std::uint8_t(text[at]) : 0);
  return rank;
}

inline std::uint64_t rank_at(std::string_view operation, const Arr& keys, std::size_t position, bool of_text) {
  if (keys.elements() == Elements::Int) return static_cast<std::uint64_t>(keys.ints()[position]) ^ sign_bit;
  const Value key = keys.get(position);
  if (const auto text = text_of(key); text && of_text) return rank_of(*text);
  if (const auto x = scalar_of(key); x && !of_text) return rank_of(*x);
  fail(operation, ": expected only numbers or only strings, found ", kind_name(key), " at position ", position);
}

/// Stable. It goes byte by byte from the lowest, past those in which all ranks agree.
inline void radix_sort(std::vector<Ranked>& entries) {
  std::uint64_t differing = 0;
  for (const Ranked& entry : entries) differing |= entry.rank ^ entries.front().rank;
  std::vector<Ranked> spare(entries.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 0xff) == 0) continue;
    std::array<std::size_t, 256> starts{};
    for (const Ranked& entry : entries) ++starts[entry.rank >> shift & 0xff];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (const Ranked& entry : entries) spare[starts[entry.rank >> shift & 0xff]++] = entry;
    entries.swap(spare);
  }
}

/// Orders two keys of one rank: strings that start alike, or integers too large for a number to tell apart.
inline std::partial_ordering compare_fully(const Value& a, const Value& b) {
  if (const auto text = text_of(a)) return *text <=> *text_of(b);
  const auto exact = [](const Value& key) -> long double {
    return key.is_int() ? static_cast<long double>(key.as_int()) : *scalar_of(key);
  };
  return exact(a) <=> exact(b);
}

inline void sort_entries(std::vector<Ranked>& entries, const Arr& keys, bool descending) {
  const auto precedes = [&](const Ranked& a, const Ranked& b) {
    if (a.rank != b.rank) return a.rank < b.rank;
    if (keys.elements() == Elements::Boxed) {
      const auto order = compare_fully(keys.values()[a.position], keys.values()[b.position]);
      if (order < 0 || order > 0) return (order < 0) != descending;
    }
    return a.position < b.position;
  };
  constexpr std::size_t least_for_radix = 256;
  if (entries.size() < least_for_radix) return std::sort(entries.begin(), entries.end(), precedes);

  radix_sort(entries);
  if (keys.elements() != Elements::Boxed) return;
  for (auto run = entries.begin(), end = run; run != entries.end(); run = end) {
    end = std::find_if(run, entries.end(), [&](const Ranked& entry) { return entry.rank != run->rank; });
    if (!std::is_sorted(run, end, precedes)) std::sort(run, end, precedes);
  }
}

}  // namespace detail::ordering

TWILL_DECL Ref<Arr> sort_by_keys(std::string_view operation, const Arr& items, const Arr& keys, bool descending) {
  using namespace detail::ordering;
  const bool of_text = keys.size > 0 && text_of(keys.get(0));
  std::vector<Ranked> entries(keys.size);
  for (std::size_t position = 0; position < keys.size; ++position) {
    const std::uint64_t rank = rank_at(operation, keys, position, of_text);
    entries[position] = {descending ? ~rank : rank, position};
  }
  sort_entries(entries, keys, descending);

  Ref<Arr> sorted = Arr::make();
  sorted->reserve(entries.size());
  for (const Ranked& entry : entries) sorted->push(items.get(entry.position));
  return sorted;
}

}  // namespace twill
