#pragma once

#include <algorithm>
#include <string>

#include "twill/value/arr.hpp"
#include "twill/value/convert.hpp"
#include "twill/vm/calls.hpp"
#include "twill/vm/signature.hpp"

namespace twill::vm {

[[noreturn]] inline void fail_argument_count(std::string_view name, std::size_t least, std::size_t most,
                                             std::size_t given) {
  std::string wanted = std::to_string(least);
  if (most != least) wanted = most == Builtin::variadic ? "at least " + wanted : join_text(least, " to ", most);
  fail(name, ": expected ", wanted, wanted == "1" ? " argument" : " arguments", ", got ", given);
}

inline void convert_arguments(const Function& function, Args arguments) {
  const FunctionView& view = function.view;
  if (arguments.size() < view.required_count() || arguments.size() > view.parameter_count()) {
    fail_argument_count(function.name(), view.required_count(), view.parameter_count(), arguments.size());
  }
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    Value& argument = arguments[index];
    if (needs_no_conversion(argument, view.parameter_type(index))) continue;
    if (argument.is_absent() && index >= view.required_count()) continue;
    try {
      argument = convert(std::move(argument), view.parameter_type(index));
    } catch (const Error& cause) {
      fail(function.name(), ": argument '", function.parameter_names()[index], "': ", cause.what());
    }
  }
}

TWILL_DECL void place_converted(Value* base, const Function& function, Args arguments) {
  convert_arguments(function, arguments);
  for (std::size_t index = 0; index < function.view.parameter_count(); ++index) {
    Value* slot = base + function.slots[index];
    if (function.view.register_class(index) == RegisterClass::Int) {
      new (slot) std::int64_t(arguments[index].as_int());
    } else {
      new (slot) Value(index < arguments.size() ? std::move(arguments[index]) : Value::absent());
    }
  }
}

TWILL_DECL void enter(Stack& stack, Function& function, const Value& closure, Args arguments) {
  Value* base = stack.room_for(function);
  place_arguments(base, function, closure, arguments);
  push_frame(stack, function, base, function.counted_arguments);
}

TWILL_DECL Value invoke(Machine& machine, const Builtin& builtin, Args arguments) {
  if (arguments.size() < builtin.least_arguments || arguments.size() > builtin.most_arguments) [[unlikely]] {
    fail_argument_count(builtin.name, builtin.least_arguments, builtin.most_arguments, arguments.size());
  }
  return builtin.call(machine, builtin, arguments);
}

TWILL_DECL Value invoke(Machine& machine, const Native& native, Args arguments) {
  if (native.bound.empty()) return invoke(machine, *native.builtin, arguments);

  const Builtin& builtin = *native.builtin;
  const std::size_t bound = native.bound.size();
  if (bound + arguments.size() < builtin.least_arguments || bound + arguments.size() > builtin.most_arguments) {
    const std::size_t most = builtin.most_arguments - (builtin.most_arguments == Builtin::variadic ? 0 : bound);
    fail_argument_count(native.name, std::max(builtin.least_arguments, bound) - bound, most, arguments.size());
  }
  std::vector<Value> all;
  all.reserve(bound + arguments.size());
  all.assign(native.bound.begin(), native.bound.end());
  std::move(arguments.begin(), arguments.end(), std::back_inserter(all));
  return builtin.call(machine, builtin, all);
}

TWILL_DECL void invoke_into(Value& out, Machine& machine, const Builtin& builtin, Values arguments) {
  out = with_values(arguments, [&](Args values) { return invoke(machine, builtin, values); });
}

/// What the placing of named arguments needs to know of a callee.
struct Parameters {
  std::string_view owner;
  std::vector<std::string_view> names;
  std::size_t required;
};

inline Parameters parameters_of(const Value& callee) {
  if (const Closure* closure = callee.get_if<Closure>()) {
    const auto& function = static_cast<const Function&>(*closure->prototype);
    return {function.name(), function.parameter_names(), function.view.required_count()};
  }
  const Native& native = callee.as<Native>();
  if (!native.bound.empty() && !is_callable(native.bound.front())) return {native.name, {}, 0};
  if (!native.bound.empty()) {  // A transform's result takes what its function does, unless it has names of its own.
    const auto own = parameter_names(native.builtin->signature);
    return own.empty() ? parameters_of(native.bound.front()) : Parameters{native.name, own, own.size()};
  }
  return {native.name, parameter_names(native.builtin->signature), native.builtin->least_arguments};
}

/// For each label, the position of the first name like it, or else the number of names.
inline std::vector<std::size_t> positions_of(const Layout& labels, std::span<const std::string_view> names) {
  std::vector<std::size_t> positions(labels.size(), names.size());
  for (std::size_t position = names.size(); position-- > 0;) {
    if (const auto label = labels.find(names[position])) positions[*label] = position;
  }
  return positions;
}

/// The arguments in the order of the parameters, with absent in the gaps.
inline std::vector<Value> place_named(const Parameters& parameters, const Layout& labels, Args arguments) {
  const std::size_t positional = arguments.size() - std::min(labels.size(), arguments.size());
  std::vector<Value> placed(std::move_iterator(arguments.begin()), std::move_iterator(arguments.begin() + positional));
  const std::vector<std::size_t> positions = positions_of(labels, parameters.names);
  for (std::size_t index = positional; index < arguments.size(); ++index) {
    const std::string_view label = labels.name(index - positional);
    const std::size_t position = positions[index - positional];
    if (position == parameters.names.size()) fail(parameters.owner, ": there is no parameter '", label, "'");
    if (position >= placed.size()) placed.resize(position + 1, Value::absent());
    if (!placed[position].is_absent()) fail(parameters.owner, ": argument '", label, "' is given twice");
    placed[position] = std::move(arguments[index]);
  }
  for (std::size_t index = 0; index < std::min(parameters.required, placed.size()); ++index) {
    if (placed[index].is_absent() && index < parameters.names.size()) {
      fail(parameters.owner, ": argument '", parameters.names[index], "' is missing");
    }
  }
  return placed;
}

TWILL_DECL bool begin_call(Value& out, Machine& machine, const Value& callee, const Layout* labels, Values arguments) {
  if (!is_callable(callee)) fail_not_callable(callee);
  const Value held = callee;  // NOLINT(performance-unnecessary-copy-initialization): an argument may take the register
  return with_values(arguments, [&](Args values) {
    std::vector<Value> placed;
    if (labels != nullptr) values = placed = place_named(parameters_of(held), *labels, values);
    if (held.is<Native>()) {
      out = invoke(machine, held.as<Native>(), values);
      return false;
    }
    enter(machine.stack, static_cast<Function&>(*held.as<Closure>().prototype), held, values);
    return true;
  });
}

TWILL_DECL void fail_not_callable(const Value& callee) {
  fail("cannot call ", kind_name(callee), ": it is not a function");
}

}  // namespace twill::vm
