// A builtin's parameter that takes a function.
#pragma once

#include <utility>

#include "twill/builtins/converter.hpp"
#include "twill/vm/machine.hpp"

namespace twill {

/// Refers to the argument, and so lasts as long as the builtin's call.
struct Callback {
  template <class... Values>
  Value operator()(Machine& machine, Values&&... arguments) const {
    return machine.call_with(function, std::forward<Values>(arguments)...);
  }

  const Value& function;
};

template <>
struct Converter<Callback> {
  static Callback from(const Value& value) {
    if (!is_callable(value)) fail_expected("a function", value);
    return {value};
  }
};

}  // namespace twill
