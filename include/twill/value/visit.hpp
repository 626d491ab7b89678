// The variant view of a value.
#pragma once

#include "twill/value/arr.hpp"
#include "twill/value/callable.hpp"
#include "twill/value/case.hpp"
#include "twill/value/opaque.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tensor_cell.hpp"

namespace twill {

/// What a visitor gets for unit, and for the kinds that a program never sees.
struct UnitValue {};

/// Joins lambdas into one visitor.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

/// The visitor gets a double, an int64_t, a bool, a UnitValue, a CaseId, or a reference to the object.
template <class Visitor>
decltype(auto) Value::visit(Visitor&& visitor) const {
  switch (kind()) {
    case Kind::Number: return visitor(as_number());
    case Kind::Int: return visitor(as_int());
    case Kind::Bool: return visitor(as_bool());
    case Kind::Str: return visitor(as<Str>());
    case Kind::Bytes: return visitor(as<Bytes>());
    case Kind::Tensor: return visitor(as<TensorCell>());
    case Kind::Opaque: return visitor(as<Opaque>());
    case Kind::Arr: return visitor(as<Arr>());
    case Kind::Dict: return visitor(as<Dict>());
    case Kind::Record: return visitor(as<Record>());
    case Kind::Case: return is_object() ? visitor(as<Case>()) : visitor(as_bare_case());
    case Kind::Closure: return visitor(as<Closure>());
    case Kind::Native: return visitor(as<Native>());
    default: return visitor(UnitValue{});
  }
}

}  // namespace twill
