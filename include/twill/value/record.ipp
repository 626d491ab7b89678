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
    layout->names_.push_back(make_str(name));
    layout->derived_ = {};
    return;
  }
  Ref<Layout> longer = make(layout->names_);
  longer->names_.push_back(make_str(name));

  // Remembering every step of a long chain would keep a quadratic number of names alive.
  if (longer->size() <= most_searched) layout->derived_ = longer;
  layout = std::move(longer);
}

TWILL_DECL Record::~Record() {
  std::destroy_n(slots, size());
  release_outgrown_slots();
}

TWILL_DECL Ref<Record> Record::of(std::initializer_list<std::pair<std::string_view, Value>> fields) {
  std::vector<Value> names;
  for (const auto& field : fields) names.push_back(make_str(field.first));
  return make(*Layout::make(std::move(names)), [&](std::size_t slot) { return fields.begin()[slot].second; });
}

TWILL_DECL Ref<Record> Record::plain_copy() const {
  return make(*layout->plain(), [&](std::size_t slot) { return slots[slot]; });
}

TWILL_DECL void Record::set(std::string_view name, Value value) {
  if (const auto slot = layout->find(name)) return set_slot(*slot, std::move(value));
  if (layout->is_struct()) fail("the struct has no field '", name, "'");

  Collector::note_store(*this, value);
  const std::size_t count = size();
  if (count == capacity) {
    const std::size_t larger = std::max<std::size_t>(2 * count, 4);
    auto* moved = static_cast<Value*>(memory::allocate(larger * sizeof(Value)));
    std::uninitialized_move_n(slots, count, moved);
    release_outgrown_slots();
    slots = moved;
    capacity = static_cast<std::uint32_t>(larger);
  }
  Layout::extend(layout, name);
  new (slots + count) Value(std::move(value));
}

TWILL_DECL void Record::release_outgrown_slots() {
  if (capacity != inline_capacity) memory::release(slots, capacity * sizeof(Value));
}

}  // namespace twill
