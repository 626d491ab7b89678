// Enum values. One without a payload is an immediate; one with a payload is a Case.
#pragma once

#include <optional>
#include <string_view>

#include "twill/value/value.hpp"

namespace twill {

struct Case : Object {
  static constexpr Kind own_kind = Kind::Case;

  Case(CaseId id, Value payload) : Object(own_kind), id(id), payload(std::move(payload)) {}

  CaseId id;
  Value payload;
};

/// Ids are dense, and the same on every thread for the life of the process.
TWILL_DECL CaseId case_named(std::string_view name);
TWILL_DECL std::string_view case_name(CaseId id);

TWILL_INLINE Value make_case(CaseId id, Value payload) { return make_object<Case>(0, id, std::move(payload)); }

inline Value none() { return Value::bare_case(CaseId::None); }
inline Value some(Value payload) { return make_case(CaseId::Some, std::move(payload)); }
inline Value ok(Value payload = {}) { return make_case(CaseId::Ok, std::move(payload)); }
inline Value err(Value payload) { return make_case(CaseId::Err, std::move(payload)); }

/// The case of an enum value, with or without a payload.
TWILL_INLINE std::optional<CaseId> case_of(const Value& value) {
  if (value.is<Case>()) return value.as<Case>().id;
  if (value.is_bare_case()) return value.as_bare_case();
  return std::nullopt;
}

}  // namespace twill
