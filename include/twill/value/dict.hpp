// Dict: a hash table that keeps its keys in the order of their first insertion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "twill/value/value.hpp"

namespace twill {

/// A key is a Str or an I64. Lookups also take Bytes and numbers, and any other kind is an error.
class Dict : public Object {
 public:
  static constexpr Kind own_kind = Kind::Dict;

  struct Entry {
    Value key;  ///< absent once the entry has been erased
    Value value;
  };

  Dict() : Object(own_kind) {}
  ~Dict() { clear(); }

  static Ref<Dict> make() { return make_object<Dict>(0); }

  /// The key's value or null. The pointer is for reading, and lasts until the next change.
  TWILL_DECL const Value* find(const Value& key) const;
  TWILL_DECL const Value* find(std::string_view key) const;

  TWILL_DECL void set(const Value& key, Value value);
  TWILL_DECL void erase(const Value& key);
  TWILL_DECL void clear();

  /// The entries in order, erased ones included.
  std::span<const Entry> entries() const { return {entries_, used_}; }

  /// Calls `visit(key, value)` for each entry in order. It must not change the Dict.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const Entry& entry : entries()) {
      if (!entry.key.is_absent()) visit(entry.key, entry.value);
    }
  }

  std::size_t size = 0;

 private:
  /// A place in the open-addressed index. Keeping the hash here spares most probes a visit to the entry.
  struct Slot {
    std::uint32_t entry;  ///< its position plus one, or 0 for a free slot
    std::uint32_t hash;
  };

  template <class Key>
  Slot& slot_for(Key key, std::uint32_t hash) const;
  template <class Key>
  Entry* entry_for(Key key) const;
  template <class Key>
  void store(Key key, const Value& given, Value value);

  TWILL_DECL void grow();
  Slot* slots() const { return reinterpret_cast<Slot*>(entries_ + capacity_); }
  static std::size_t block_bytes(std::size_t capacity) { return capacity * (sizeof(Entry) + 2 * sizeof(Slot)); }

  Entry* entries_ = nullptr;  ///< followed by twice as many slots
  std::uint32_t used_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace twill
