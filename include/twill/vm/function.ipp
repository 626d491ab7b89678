#pragma once

#include "twill/vm/function.hpp"
#include "twill/vm/linked_code.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

namespace detail {

/// The class of the result, and the class and conversion of each parameter, as digits.
inline std::uint64_t signature_of(const FunctionView& view) {
  constexpr std::size_t most_parameters = 9;
  constexpr std::size_t most_registers = 1024;
  if (view.parameter_count() > most_parameters || view.register_count() > most_registers) return 0;
  std::uint64_t digits = 1 + static_cast<std::uint64_t>(view.result_class());
  for (std::size_t each = 0; each < view.parameter_count(); ++each) {
    digits = 4 * digits + static_cast<std::uint64_t>(view.register_class(each));
    digits = 16 * digits + static_cast<std::uint64_t>(view.parameter_type(each));
  }
  return digits;
}

static_assert(conversion_names.size() <= 16);

}  // namespace detail

TWILL_DECL Function::Function(Unit& unit, std::size_t index, const Word* stub)
    : entry(stub), mode(unit.view.mode()), is_top_level(index == 0), unit(&unit), view(unit.view.function(index)) {
  capture_count = view.capture_count();
  if (unit.machine.native_tier) coldness = unit.machine.native_tier->first_coldness();
  slots.resize(view.register_count());
  std::uint32_t next = capture_count > 0 ? 1 : 0;
  const auto place = [&](bool counted) {
    for (std::size_t each = 0; each < slots.size(); ++each) {
      if ((view.register_class(each) == RegisterClass::Value) == counted) slots[each] = next++;
    }
    return next;
  };
  counted_slots = place(true);
  frame_slots = std::max(place(false), 1U);

  signature = detail::signature_of(view);
  plain_arity = view.parameter_count();
  counted_arguments = capture_count > 0 ? 1 : 0;
  for (std::size_t each = 0; each < view.parameter_count(); ++each) {
    if (view.parameter_type(each) != Conversion::Any) plain_arity = SIZE_MAX;
    if (view.register_class(each) == RegisterClass::Value) ++counted_arguments;
  }
}

TWILL_DECL Function::~Function() {
  for (const std::uint32_t position : field_caches) Ref<Layout>::adopt(vm::FieldCache{&code[position]}.layout());
}

TWILL_DECL std::string_view Function::name() const { return unit->string(view.name()); }

TWILL_DECL std::vector<std::string_view> Function::parameter_names() const {
  std::vector<std::string_view> names;
  for (std::size_t each = 0; each < view.parameter_count(); ++each)
    names.push_back(unit->string(view.parameter_name(each)));
  return names;
}

}  // namespace twill
