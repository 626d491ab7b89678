// A runtime error as twill values, for std/tools/machine.tw to render.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "twill/value/arr.hpp"
#include "twill/value/record.hpp"
#include "twill/vm/runtime_error.hpp"

namespace twill {

inline Value remark_at(const Location& where, std::string_view text) {
  const std::size_t offset = std::min(where.offset, where.unit.source().size());
  return Record::of({{"unit_name", make_str(where.unit.name())},
                     {"source", make_str(where.unit.source())},
                     {"offset", Value::integer(static_cast<std::int64_t>(offset))},
                     {"text", make_str(text)}});
}

/// The error and then its notes.
inline Value remarks_of(const RuntimeError& error) {
  Ref<Arr> remarks = Arr::of({remark_at(error.where, error.what())});
  for (const CallNote& note : error.notes) remarks->push(remark_at(note.where, note.text));
  return remarks;
}

}  // namespace twill
