// Enum values. One without a payload is an immediate; one with a payload is a Case.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "twill/value/value.hpp"

namespace twill {

/// Its id is its `detail`, which keeps it to two words. An id that is too large for that follows it in its block.
struct Case : Object {
  static constexpr Kind own_kind = Kind::Case;
  static constexpr auto first_large_id = static_cast<CaseId>(UINT16_MAX);

  Case(CaseId id, Value payload) : Object(own_kind), payload(std::move(payload)) {
    detail = static_cast<std::uint16_t>(std::min(id, first_large_id));
    if (id >= first_large_id) new (trailing<CaseId>(this)) CaseId(id);
  }

  CaseId id() const {
    if (has_large_id()) [[unlikely]] {
      return *trailing<CaseId>(this);
    }
    return static_cast<CaseId>(detail);
  }

  bool has_large_id() const { return static_cast<CaseId>(detail) == first_large_id; }
  std::size_t block_size() const { return sizeof(Case) + (has_large_id() ? sizeof(CaseId) : 0); }

  Value payload;
};

/// Ids are dense, and the same on every thread for the life of the process.
TWILL_DECL CaseId case_named(std::string_view name);
TWILL_DECL std::string_view case_name(CaseId id);

[[gnu::noinline]] inline Value make_large_case(CaseId id, Value payload) {
  return make_object<Case>(sizeof(CaseId), id, std::move(payload));
}

TWILL_INLINE Value make_case(CaseId id, Value payload) {
  if (id >= Case::first_large_id) [[unlikely]] {
    return make_large_case(id, std::move(payload));
  }
  return make_object<Case>(0, id, std::move(payload));
}

inline Value none() { return Value::bare_case(CaseId::None); }
inline Value some(Value payload) { return make_case(CaseId::Some, std::move(payload)); }
inline Value ok(Value payload = {}) { return make_case(CaseId::Ok, std::move(payload)); }
inline Value err(Value payload) { return make_case(CaseId::Err, std::move(payload)); }

/// The case of an enum value, with or without a payload.
TWILL_INLINE std::optional<CaseId> case_of(const Value& value) {
  if (value.is<Case>()) return value.as<Case>().id();
  if (value.is_bare_case()) return value.as_bare_case();
  return std::nullopt;
}

}  // namespace twill
