#pragma once

#include <algorithm>

#include "twill/support/error.hpp"
#include "twill/value/record.hpp"

namespace twill {

TWILL_DECL std::optional<std::size_t> Layout::find(std::string_view wanted) const {
  if (size() <= most_searched) {
    for (std::size_t slot = 0; slot < size(); ++slot) {
      if (name(slot) == wanted) return slot;
    }
    return std::nullopt;
  }
  if (!index_) index_ = Dict::make();
  for (std::size_t slot = index_->size; slot < size(); ++slot) {
    index_->set(names_[slot], Value::integer(static_cast<std::int64_t>(slot)));
  }
  const Value* slot = index_->find(wanted);
  return slot == nullptr ? std::nullopt : std::optional<std::size_t>(slot->as_int());
}

TWILL_DECL Ref<Layout> Layout::plain() {
  if (!is_struct_) return *this;
  if (!derived_) derived_ = make(names_);
  return derived_;
}

TWILL_DECL void Layout::extend(Ref<Layout>& layout, std::string_view name) {
  if (Ref<Layout> known = layout->derived_; known && known->name(known->size() - 1) == name) {
    layout = std::move(known);
    return;
  }
  if (layout->references == 1) {
    layout->append(name);
    layout->derived_ = {};
    return;
  }
  Ref<Layout> longer = make(layout->names_);
  longer->append(name);

  // Remembering every step of a long chain would keep a quadratic number of names alive.
  if (longer->size() <= most_searched) layout->derived_ = longer;
  layout = std::move(longer);
}

TWILL_DECL void Layout::append(std::string_view name) {
  names_.push_back(make_str(name));
  field_count = names_.size();
  is_extension_ = true;
}

TWILL_DECL Record::~Record() {
  std::destroy_n(slots(), size());
  release_overflow();
}

TWILL_DECL Ref<Record> Record::of(std::initializer_list<std::pair<std::string_view, Value>> fields) {
  std::vector<Value> names;
  for (const auto& field : fields) names.push_back(make_str(field.first));
  return make(*Layout::make(std::move(names)), [&](std::size_t slot) { return fields.begin()[slot].second; });
}

TWILL_DECL Ref<Record> Record::plain_copy() const {
  return make(*layout->plain(), [&](std::size_t slot) { return slots()[slot]; });
}

TWILL_DECL void Record::set(std::string_view name, Value value) {
  if (const auto slot = layout->find(name)) return set_slot(*slot, std::move(value));
  if (layout->is_struct()) fail("the struct has no field '", name, "'");

  Collector::note_store(*this, value);
  const std::size_t count = size();
  if (has_overflowed() && count < overflow().capacity) {
    Layout::extend(layout, name);
  } else {
    extend_outside(name, std::max<std::size_t>(2 * count, 4));
  }
  new (slots() + count) Value(std::move(value));
}

/// The fields move only once nothing can fail, since a layout that is no extension promises that they have not.
TWILL_DECL void Record::extend_outside(std::string_view name, std::size_t capacity) {
  const auto count = static_cast<std::uint32_t>(size());
  auto* moved = static_cast<Value*>(memory::allocate(capacity * sizeof(Value)));
  try {
    Layout::extend(layout, name);
  } catch (...) {
    memory::release(moved, capacity * sizeof(Value));
    throw;
  }
  std::uninitialized_move_n(slots(), count, moved);
  const Overflow larger{moved, static_cast<std::uint32_t>(capacity), has_overflowed() ? overflow().first_count : count};
  release_overflow();
  new (trailing<Overflow>(this)) Overflow(larger);
  detail = 1;
}

TWILL_DECL void Record::release_overflow() {
  if (has_overflowed()) memory::release(overflow().slots, overflow().capacity * sizeof(Value));
}

}  // namespace twill
