// Records and structs, and the layouts that name their fields.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "twill/value/collector.hpp"
#include "twill/value/dict.hpp"
#include "twill/value/text.hpp"

namespace twill {

/// The field names that many records share, in order. Code that has seen a layout reads a field by its position.
class Layout : public Object {
 public:
  static constexpr Kind own_kind = Kind::Layout;

  Layout(std::vector<Value> names, bool is_struct)
      : Object(own_kind), field_count(names.size()), names_(std::move(names)), is_struct_(is_struct) {}

  /// `names` are distinct Strs.
  static Ref<Layout> make(std::vector<Value> names = {}, bool is_struct = false) {
    return make_object<Layout>(0, std::move(names), is_struct);
  }

  std::size_t size() const { return field_count; }
  std::span<const Value> names() const { return names_; }
  std::string_view name(std::size_t slot) const { return names_[slot].as<Str>().view(); }

  /// A struct gains no fields.
  bool is_struct() const { return is_struct_; }

  /// If not, every record of this layout was made with it, and has its fields in its own block.
  bool is_extension() const { return is_extension_; }

  TWILL_DECL std::optional<std::size_t> find(std::string_view name) const;

  /// The same names for a plain record.
  TWILL_DECL Ref<Layout> plain();

  /// Makes `layout` one that has `name` last. It changes in place if nothing else refers to it.
  TWILL_DECL static void extend(Ref<Layout>& layout, std::string_view name);

  /// Native code reads this, since it cannot see into a vector.
  std::size_t field_count;

 private:
  static constexpr std::size_t most_searched = 16;

  TWILL_DECL void append(std::string_view name);

  std::vector<Value> names_;
  bool is_struct_;
  bool is_extension_ = false;
  Ref<Layout> derived_;      ///< the last result of `plain` or `extend`, so that records built alike share a layout
  mutable Ref<Dict> index_;  ///< from name to slot, once there are more than `most_searched`
};

/// Its fields follow it in its block. Once it gains one they all move out, and an `Overflow` takes their place.
class Record : public Object {
 public:
  static constexpr Kind own_kind = Kind::Record;

  struct Overflow {
    Value* slots;
    std::uint32_t capacity;
    std::uint32_t first_count;  ///< of the fields that the record's block was made for
  };

  explicit Record(Ref<Layout> layout) : Object(own_kind), layout(std::move(layout)) {}
  TWILL_DECL ~Record();

  /// A record whose field at each slot is `field(slot)`.
  template <class Field>
  TWILL_INLINE static Ref<Record> make(Layout& layout, Field field) {
    const std::size_t count = layout.size();
    Ref<Record> result = make_object<Record>(block_size_for(count) - sizeof(Record), Ref<Layout>(layout));
    fill_slots(trailing<Value>(result.get()), count, field);
    return result;
  }

  /// A record with unit in every field.
  static Ref<Record> make(Layout& layout) {
    return make(layout, [](std::size_t) { return Value(); });
  }

  TWILL_DECL static Ref<Record> of(std::initializer_list<std::pair<std::string_view, Value>> fields = {});

  /// A shallow copy as a plain record.
  TWILL_DECL Ref<Record> plain_copy() const;

  std::size_t size() const { return layout->size(); }
  bool has_overflowed() const { return detail != 0; }

  TWILL_INLINE Value* slots() const {
    if (has_overflowed()) [[unlikely]] {
      return overflow().slots;
    }
    return trailing<Value>(this);
  }

  std::span<const Value> fields() const { return {slots(), size()}; }

  /// The field or null.
  const Value* find(std::string_view name) const {
    const auto slot = layout->find(name);
    return slot ? slots() + *slot : nullptr;
  }

  TWILL_INLINE void set_slot(std::size_t slot, Value value) {
    Collector::note_store(*this, value);
    slots()[slot] = std::move(value);
  }

  /// Replaces the field, or appends it. Appending to a struct is an error.
  TWILL_DECL void set(std::string_view name, Value value);

  static constexpr std::size_t block_size_for(std::size_t count) {
    return sizeof(Record) + std::max(count * sizeof(Value), sizeof(Overflow));
  }

  std::size_t block_size() const { return block_size_for(has_overflowed() ? overflow().first_count : size()); }

  Ref<Layout> layout;

 private:
  Overflow& overflow() const { return *trailing<Overflow>(this); }

  TWILL_DECL void extend_outside(std::string_view name, std::size_t capacity);
  TWILL_DECL void release_overflow();
};

}  // namespace twill
