#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/collector.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/dict.hpp"
#include "twill/value/text.hpp"

namespace twill {

namespace detail {

/// Multiplies to 128 bits and folds the halves, so that every input bit reaches the low ones.
inline std::uint64_t scramble(std::uint64_t x) {
  const auto product = __extension__ static_cast<unsigned __int128>(x) * 0x9e37'79b9'7f4a'7c15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

inline std::uint32_t hash_key(std::int64_t key) {
  return static_cast<std::uint32_t>(scramble(static_cast<std::uint64_t>(key)));
}

template <class Word>
std::uint64_t load_word(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Most keys are short, where std::hash spends its time in a call and a loop over the last bytes.
inline std::uint32_t hash_key(std::string_view key) {
  const std::size_t size = key.size();
  const char* bytes = key.data();
  if (size > 16) return static_cast<std::uint32_t>(std::hash<std::string_view>()(key));
  std::uint64_t mixed = 0;
  if (size >= 8) {
    mixed = scramble(load_word<std::uint64_t>(bytes)) ^ load_word<std::uint64_t>(bytes + size - 8);
  } else if (size >= 4) {
    mixed = load_word<std::uint32_t>(bytes) << 32 | load_word<std::uint32_t>(bytes + size - 4);
  } else if (size > 0) {
    mixed = load_word<std::uint8_t>(bytes) << 24 | load_word<std::uint8_t>(bytes + size / 2) << 16 |
            load_word<std::uint8_t>(bytes + size - 1) << 8;
  }
  return static_cast<std::uint32_t>(scramble(mixed) + size);
}

inline bool is_key(const Value& stored, std::int64_t key) { return stored.is_int() && stored.as_int() == key; }

inline bool is_key(const Value& stored, std::string_view key) {
  if (!stored.is<Str>()) return false;
  const std::string_view text = stored.as<Str>().view();
  return text.size() == key.size() && (text.data() == key.data() || text == key);
}

inline Value stored_key(std::int64_t key, const Value& /*given*/) { return Value::integer(key); }
inline Value stored_key(std::string_view key, const Value& given) { return given.is<Str>() ? given : make_str(key); }

/// Calls `use` with the key as text or as an integer.
template <class Use>
TWILL_INLINE auto with_key(const Value& key, Use use) {
  if (const auto text = text_of(key)) return use(*text);
  if (key.is_int()) return use(key.as_int());
  if (!scalar_of(key)) fail("a dictionary key must be a Str or an I64, not ", kind_name(key));
  return use(to_int(key));
}

}  // namespace detail

/// The slot that holds `key`, or the free one where it belongs. Half the slots at least are always free.
template <class Key>
Dict::Slot& Dict::slot_for(Key key, std::uint32_t hash) const {
  const std::size_t mask = 2 * std::size_t{capacity_} - 1;
  for (std::size_t index = hash & mask;; index = (index + 1) & mask) {
    Slot& slot = slots()[index];
    if (slot.entry == 0 || (slot.hash == hash && detail::is_key(entries_[slot.entry - 1].key, key))) return slot;
  }
}

template <class Key>
Dict::Entry* Dict::entry_for(Key key) const {
  if (size == 0) return nullptr;
  const Slot& slot = slot_for(key, detail::hash_key(key));
  return slot.entry == 0 ? nullptr : &entries_[slot.entry - 1];
}

template <class Key>
void Dict::store(Key key, const Value& given, Value value) {
  if (used_ == capacity_) grow();
  const std::uint32_t hash = detail::hash_key(key);
  Slot& slot = slot_for(key, hash);
  if (slot.entry != 0) {
    entries_[slot.entry - 1].value = std::move(value);
    return;
  }
  new (entries_ + used_) Entry{detail::stored_key(key, given), std::move(value)};
  slot = {++used_, hash};
  ++size;
}

TWILL_DECL const Value* Dict::find(const Value& key) const {
  const Entry* entry = detail::with_key(key, [&](auto plain) { return entry_for(plain); });
  return entry == nullptr ? nullptr : &entry->value;
}

TWILL_DECL const Value* Dict::find(std::string_view key) const {
  const Entry* entry = entry_for(key);
  return entry == nullptr ? nullptr : &entry->value;
}

TWILL_DECL void Dict::set(const Value& key, Value value) {
  Collector::note_store(*this, value);
  detail::with_key(key, [&](auto plain) { store(plain, key, std::move(value)); });
}

TWILL_DECL void Dict::erase(const Value& key) {
  const auto find_slot = [&](auto plain) { return size == 0 ? nullptr : &slot_for(plain, detail::hash_key(plain)); };
  const Slot* found = detail::with_key(key, find_slot);
  if (found == nullptr || found->entry == 0) return;
  Entry& entry = entries_[found->entry - 1];

  // Later slots of the run move back into the hole, so that erasing leaves nothing for probes to step over.
  const std::size_t mask = 2 * std::size_t{capacity_} - 1;
  auto hole = static_cast<std::size_t>(found - slots());
  for (std::size_t index = (hole + 1) & mask; slots()[index].entry != 0; index = (index + 1) & mask) {
    if (((index - slots()[index].hash) & mask) >= ((index - hole) & mask)) {
      slots()[std::exchange(hole, index)] = slots()[index];
    }
  }
  slots()[hole] = {};
  --size;
  entry = {Value::absent(), Value()};
}

TWILL_DECL void Dict::clear() {
  if (entries_ == nullptr) return;
  Entry* entries = std::exchange(entries_, nullptr);
  size = 0;
  std::destroy_n(entries, std::exchange(used_, 0));
  memory::release(entries, block_bytes(std::exchange(capacity_, 0)));
}

/// Moves the live entries to a block with room for at least half as many again.
TWILL_DECL void Dict::grow() {
  if (size >= limits::dict_keys) fail("out of memory: a dictionary cannot have more than ", size, " keys");
  const std::size_t capacity = std::bit_ceil(std::max<std::size_t>(size + size / 2 + 1, 4));
  auto* entries = static_cast<Entry*>(memory::allocate(block_bytes(capacity)));
  auto* fresh = reinterpret_cast<Slot*>(entries + capacity);
  std::fill_n(fresh, 2 * capacity, Slot{});

  // Each old entry's value is left as its new position, for the slots to follow if any has been erased.
  std::uint32_t kept = 0;
  for (Entry& entry : std::span(entries_, used_)) {
    if (entry.key.is_absent()) continue;
    new (entries + kept) Entry(std::move(entry));
    entry.value = Value::integer(++kept);  // NOLINT(bugprone-use-after-move)
  }
  for (const Slot& slot : std::span(slots(), 2 * std::size_t{capacity_})) {
    if (slot.entry == 0) continue;
    std::size_t index = slot.hash & (2 * capacity - 1);
    while (fresh[index].entry != 0) index = (index + 1) & (2 * capacity - 1);
    fresh[index] = slot;
    if (kept != used_) fresh[index].entry = static_cast<std::uint32_t>(entries_[slot.entry - 1].value.as_small_int());
  }

  if (entries_ != nullptr) memory::release(entries_, block_bytes(capacity_));
  entries_ = entries;
  capacity_ = static_cast<std::uint32_t>(capacity);
  used_ = kept;
}

}  // namespace twill
