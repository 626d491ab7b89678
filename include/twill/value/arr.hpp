// Arr, which numeric mode calls a list.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "twill/value/collector.hpp"
#include "twill/value/value.hpp"

namespace twill {

/// How an Arr stores its items. The first item chooses, and one that does not fit makes it `Boxed`.
enum class Elements : std::uint16_t {
  Boxed,
  Float,  ///< numbers, which are their own boxes
  Int,    ///< raw 64-bit integers
  Bool,   ///< one byte each
};

class Arr : public Object {
 public:
  static constexpr Kind own_kind = Kind::Arr;

  Arr() : Object(own_kind) {}
  TWILL_DECL ~Arr();

  static Ref<Arr> make() { return make_object<Arr>(0); }

  /// Moves the items in.
  TWILL_DECL static Ref<Arr> from(Args items);
  TWILL_DECL static Ref<Arr> of(std::initializer_list<Value> items);

  Elements elements() const { return static_cast<Elements>(detail); }
  bool holds_values() const { return elements() <= Elements::Float; }

  // The storage, as `elements()` says it is. `values()` serves Float as well as Boxed.
  Value* values() const { return static_cast<Value*>(data); }
  double* floats() const { return static_cast<double*>(data); }
  std::int64_t* ints() const { return static_cast<std::int64_t*>(data); }
  bool* bools() const { return static_cast<bool*>(data); }

  /// Requires `index < size`, as `set` does.
  TWILL_INLINE Value get(std::size_t index) const {
    if (holds_values()) [[likely]] {
      return values()[index];
    }
    return elements() == Elements::Int ? Value::integer(ints()[index]) : Value::boolean(bools()[index]);
  }

  TWILL_DECL void set(std::size_t index, Value item);
  TWILL_DECL void push(Value item);

  /// Requires an item.
  TWILL_DECL Value pop();
  TWILL_DECL void clear();
  TWILL_DECL void reserve(std::size_t count);

  /// Makes room for one more item. An empty Arr takes on the storage; any other must have it already.
  TWILL_DECL void make_room_for(Elements storage);

  /// A new Arr of the items from `begin` up to `end`.
  TWILL_DECL Ref<Arr> slice(std::size_t begin, std::size_t end) const;

  std::size_t size = 0;
  void* data = nullptr;
  std::size_t capacity = 0;  ///< in items

 private:
  std::size_t item_bytes() const { return elements() == Elements::Bool ? 1 : 8; }

  TWILL_DECL void suit(const Value& item);
  TWILL_DECL void choose(Elements storage);
  TWILL_DECL void generalise();
  TWILL_DECL void initialise(std::size_t index, Value item);
  TWILL_DECL void replace_storage(void* storage, std::size_t count);
};

}  // namespace twill
