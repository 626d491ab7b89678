#pragma once

#include "twill/embed/handle.hpp"
#include "twill/value/access.hpp"
#include "twill/value/print.hpp"

namespace twill {

TWILL_DECL Handle Handle::operator[](std::string_view name) const {
  return session_->enter([&](Machine& /*machine*/) -> Handle {
    if (!value_.is<Record>()) return {session_, item_at(value_, make_str(name), Mode::Numeric)};
    const Value* field = value_.as<Record>().find(name);
    if (field == nullptr) fail("the record has no field '", name, "'");
    return {session_, *field};
  });
}

TWILL_DECL Handle Handle::operator[](std::int64_t index) const {
  return session_->enter(
      [&](Machine& /*machine*/) { return Handle(session_, item_at(value_, Value::integer(index), Mode::Numeric)); });
}

TWILL_DECL std::string Handle::text() const {
  return session_->enter([&](Machine& /*machine*/) { return to_text(value_); });
}

}  // namespace twill
