#pragma once

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "twill/value/arr.hpp"
#include "twill/value/case.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/equality.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {

namespace detail {

inline bool int_equals_number(std::int64_t n, double x) {
  return static_cast<double>(n) == x && x < 0x1p63 && static_cast<std::int64_t>(x) == n;
}

inline bool has_parts(const Value& value) {
  return value.is<Arr>() || value.is<Record>() || value.is<Case>() || value.is<Dict>();
}

/// Equality where one side at least has no parts.
inline bool simple_equals(const Value& left, const Value& right) {
  if (const auto text = text_of(left)) return text == text_of(right);
  if (left.is_int() && right.is_int()) return left.as_int() == right.as_int();
  if (is_tensor(left) && is_tensor(right)) return tensor_equals(left, right);
  const auto x = scalar_of(left);
  const auto y = scalar_of(right);
  if (!x || !y) return left.bits() == right.bits();
  if (left.is_int()) return int_equals_number(left.as_int(), *y);
  return right.is_int() ? int_equals_number(right.as_int(), *x) : *x == *y;
}

/// Compares from a list of pending pairs, since data may nest deeper than the C++ stack allows.
class Comparison {
 public:
  bool equal(const Value& left, const Value& right) {
    if (!same_parts(left, right)) return false;
    while (!pending_.empty()) {
      const auto [a, b] = std::move(pending_.back());
      pending_.pop_back();
      if (is_new(a, b) && !same_parts(a, b)) return false;
    }
    return true;
  }

 private:
  /// Only a large comparison can be going round a cycle, and only through an object that is shared.
  bool is_new(const Value& left, const Value& right) {
    constexpr std::uint32_t owner_and_this_list = 2;
    if (++compared_ < 256) return true;
    if (std::max(left.object()->references, right.object()->references) <= owner_and_this_list) return true;
    return seen_.emplace(left.bits(), right.bits()).second;
  }

  /// False if they differ at once. Containers are left for later.
  bool may_equal(const Value& left, const Value& right) {
    if (!has_parts(left) || !has_parts(right)) return simple_equals(left, right);
    pending_.emplace_back(left, right);
    return true;
  }

  bool may_equal(const Value& left, const Value* right) { return right != nullptr && may_equal(left, *right); }

  bool same_parts(const Value& left, const Value& right) {
    if (left.kind() != right.kind()) return false;
    if (left.is<Arr>()) return same_items(left.as<Arr>(), right.as<Arr>());
    if (left.is<Record>()) return same_fields(left.as<Record>(), right.as<Record>());
    if (left.is<Dict>()) return same_entries(left.as<Dict>(), right.as<Dict>());
    return left.as<Case>().id() == right.as<Case>().id() &&
           may_equal(left.as<Case>().payload, right.as<Case>().payload);
  }

  bool same_items(const Arr& left, const Arr& right) {
    bool same = left.size == right.size;
    for (std::size_t index = 0; same && index < left.size; ++index) same = may_equal(left.get(index), right.get(index));
    return same;
  }

  bool same_fields(const Record& left, const Record& right) {
    const bool alike = left.layout.get() == right.layout.get();
    bool same = left.size() == right.size();
    for (std::size_t slot = 0; same && slot < left.size(); ++slot) {
      same = may_equal(left.slots()[slot], alike ? right.slots() + slot : right.find(left.layout->name(slot)));
    }
    return same;
  }

  bool same_entries(const Dict& left, const Dict& right) {
    bool same = left.size == right.size;
    left.for_each([&](const Value& key, const Value& value) { same = same && may_equal(value, right.find(key)); });
    return same;
  }

  std::vector<std::pair<Value, Value>> pending_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen_;
  std::size_t compared_ = 0;
};

}  // namespace detail

TWILL_DECL bool equals(const Value& left, const Value& right) {
  if (!detail::has_parts(left) || !detail::has_parts(right)) return detail::simple_equals(left, right);
  return detail::Comparison().equal(left, right);
}

TWILL_DECL bool is_same(const Value& left, const Value& right) {
  if (left.kind() != right.kind()) return false;
  const bool by_value = left.is_number() || left.is_int() || left.is<Str>();
  return by_value ? equals(left, right) : left.bits() == right.bits();
}

}  // namespace twill
