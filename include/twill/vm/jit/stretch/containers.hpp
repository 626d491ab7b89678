// The values that hold other values in order, seen alike.
#pragma once

#include <optional>
#include <span>

#include "twill/value/arr.hpp"
#include "twill/value/callable.hpp"
#include "twill/value/case.hpp"
#include "twill/value/record.hpp"

namespace twill::jit {

using Children = std::span<const Value>;

/// Nothing for any other value, which includes a list of raw I64s or Bools.
inline std::optional<Children> children_of(const Value& value) {
  if (!value.is_object()) return std::nullopt;
  switch (value.kind()) {
    case Kind::Record: return value.as<Record>().fields();
    case Kind::Case: return Children(&value.as<Case>().payload, 1);
    case Kind::Cell: return Children(&value.as<Cell>().value, 1);
    case Kind::Closure: return value.as<Closure>().captures();
    case Kind::Native: return value.as<Native>().bound;
    case Kind::Arr:
      if (value.as<Arr>().holds_values()) return Children(value.as<Arr>().values(), value.as<Arr>().size);
      [[fallthrough]];
    default: return std::nullopt;
  }
}

/// Whether a value differs from a container in nothing but what its children are.
inline bool is_like(const Value& model, const Value& value) {
  if (!value.is_object() || value.kind() != model.kind()) return false;
  switch (value.kind()) {
    case Kind::Record: {
      const Layout &found = *value.as<Record>().layout, &wanted = *model.as<Record>().layout;
      const auto text = [](const Value& name) { return name.as<Str>().view(); };
      return &found == &wanted || (found.is_struct() == wanted.is_struct() &&
                                   std::ranges::equal(found.names(), wanted.names(), {}, text, text));
    }
    case Kind::Case: return value.as<Case>().id() == model.as<Case>().id();
    case Kind::Closure: return value.as<Closure>().prototype == model.as<Closure>().prototype;
    case Kind::Native:
      return value.as<Native>().builtin == model.as<Native>().builtin &&
             value.as<Native>().bound.size() == model.as<Native>().bound.size();
    case Kind::Arr: return value.as<Arr>().holds_values() && value.as<Arr>().size == model.as<Arr>().size;
    default: return true;
  }
}

/// A container like the model, into which the children move.
inline Value with_children(const Value& model, Args children) {
  const auto child = [&](std::size_t at) { return std::move(children[at]); };
  switch (model.kind()) {
    case Kind::Record: return Record::make(*model.as<Record>().layout, child);
    case Kind::Case: return make_case(model.as<Case>().id(), child(0));
    case Kind::Cell: return make_object<Cell>(0, child(0));
    case Kind::Closure: return Closure::make(*model.as<Closure>().prototype, children.size(), child);
    case Kind::Native:
      return Native::make(*model.as<Native>().builtin, model.as<Native>().name, {children.begin(), children.end()});
    default: return Arr::from(children);
  }
}

/// A model of a container, which keeps none of its children alive.
inline Value emptied(const Value& container) {
  std::vector<Value> units(children_of(container)->size());
  return with_children(container, units);
}

inline Value copy_of_list(const Value& list) { return list.as<Arr>().slice(0, list.as<Arr>().size); }

}  // namespace twill::jit
