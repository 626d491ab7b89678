// A twill value in one NaN-boxed word. docs/abi.md fixes the encoding.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <utility>

#include "twill/value/object.hpp"

namespace twill {

/// The top 16 bits of a value. Anything lower is a number, stored as itself.
enum class Tag : std::uint16_t {
  SmallInt = 0xfff9,  ///< 48 bits, signed
  Immediate,          ///< a Kind in bits 32 to 39, and 32 bits of payload
  Object,             ///< from here on a pointer. The commonest kinds have a tag, so that a test loads nothing
  Case,
  Str,
  Arr,
  Record,
};

constexpr Tag tag_of(Kind kind) {
  switch (kind) {
    case Kind::Case: return Tag::Case;
    case Kind::Str: return Tag::Str;
    case Kind::Arr: return Tag::Arr;
    case Kind::Record: return Tag::Record;
    default: return Tag::Object;
  }
}

/// An enum case, which is known by its name alone. See `case_named`.
enum class CaseId : std::uint32_t { None, Some, Ok, Err };

/// An I64 that does not fit in 48 bits.
struct WideInt : Object {
  static constexpr Kind own_kind = Kind::Int;
  explicit WideInt(std::int64_t value) : Object(own_kind), value(value) {}
  std::int64_t value;
};

class Value {
 public:
  static constexpr int payload_bits = 48;
  static constexpr std::uint64_t payload_mask = (std::uint64_t{1} << payload_bits) - 1;

  static constexpr std::uint64_t encode(Tag tag, std::uint64_t payload) {
    return static_cast<std::uint64_t>(tag) << payload_bits | payload;
  }
  static constexpr std::uint64_t immediate(Kind kind, std::uint32_t payload = 0) {
    return encode(Tag::Immediate, static_cast<std::uint64_t>(kind) << 32 | payload);
  }

  /// Unit.
  Value() = default;

  template <class T>
  TWILL_INLINE Value(Ref<T> object)  // NOLINT(google-explicit-constructor)
      : bits_(encode(tag_of(T::own_kind), reinterpret_cast<std::uint64_t>(static_cast<Object*>(object.leak())))) {}

  TWILL_INLINE Value(const Value& other) : bits_(other.bits_) { retain(bits_); }
  TWILL_INLINE Value(Value&& other) noexcept : bits_(other.leak()) {}
  TWILL_INLINE ~Value() { drop(bits_); }

  TWILL_INLINE Value& operator=(const Value& other) {
    retain(other.bits_);
    drop(std::exchange(bits_, other.bits_));
    return *this;
  }
  TWILL_INLINE Value& operator=(Value&& other) noexcept {
    drop(std::exchange(bits_, other.leak()));
    return *this;
  }

  /// Any double. A NaN loses its payload, which could pass for a tag.
  static Value number(double x) { return computed(x == x ? x : std::numeric_limits<double>::quiet_NaN()); }

  /// A double that arithmetic made from other values, and so has no NaN payload.
  TWILL_INLINE static Value computed(double x) { return adopt(std::bit_cast<std::uint64_t>(x)); }

  TWILL_INLINE static Value integer(std::int64_t n) {
    if (fits_small(n)) [[likely]] {
      return adopt(encode(Tag::SmallInt, static_cast<std::uint64_t>(n) & payload_mask));
    }
    return adopt(wide_bits(n));
  }

  static Value boolean(bool b) { return adopt(immediate(Kind::Bool, b ? 1 : 0)); }
  static Value absent() { return adopt(immediate(Kind::Absent)); }
  static Value bare_case(CaseId id) { return adopt(immediate(Kind::Case, static_cast<std::uint32_t>(id))); }

  /// Takes over a word whose reference has already been counted.
  TWILL_INLINE static Value adopt(std::uint64_t bits) {
    Value result;
    result.bits_ = bits;
    return result;
  }

  /// Gives up the word without releasing it, and leaves the number 0.
  TWILL_INLINE std::uint64_t leak() { return std::exchange(bits_, 0); }

  std::uint64_t bits() const { return bits_; }
  Tag tag() const { return static_cast<Tag>(bits_ >> payload_bits); }

  Kind kind() const {
    if (is_object()) return object()->kind;
    if (is_number()) return Kind::Number;
    return is_small_int() ? Kind::Int : static_cast<Kind>(bits_ >> 32 & 0xff);
  }

  bool is_number() const { return tag() < Tag::SmallInt; }
  bool is_small_int() const { return tag() == Tag::SmallInt; }
  bool is_int() const { return is_small_int() || is<WideInt>(); }
  bool is_bool() const { return (bits_ | 1) == immediate(Kind::Bool, 1); }
  bool is_unit() const { return bits_ == immediate(Kind::Unit); }
  bool is_absent() const { return bits_ == immediate(Kind::Absent); }
  bool is_bare_case() const { return bits_ >> 32 == immediate(Kind::Case) >> 32; }
  bool is_object() const { return tag() >= Tag::Object; }

  template <class T>
  TWILL_INLINE bool is() const {
    constexpr Tag wanted = tag_of(T::own_kind);
    return tag() == wanted && (wanted != Tag::Object || object()->kind == T::own_kind);
  }

  // Each of these requires that the value is of the kind.
  double as_number() const { return std::bit_cast<double>(bits_); }
  std::int64_t as_small_int() const { return static_cast<std::int64_t>(bits_ << 16) >> 16; }
  std::int64_t as_int() const { return is_small_int() ? as_small_int() : as<WideInt>().value; }
  bool as_bool() const { return (bits_ & 1) != 0; }
  CaseId as_bare_case() const { return static_cast<CaseId>(static_cast<std::uint32_t>(bits_)); }
  Object* object() const { return object_in(bits_); }

  template <class T>
  T& as() const {
    return *static_cast<T*>(object());
  }

  /// The object, or null if the value is of another kind.
  template <class T>
  T* get_if() const {
    return is<T>() ? &as<T>() : nullptr;
  }

  /// Whether this is an object that nothing else refers to, which may then be changed or reused unseen.
  bool is_sole_owner() const { return is_object() && object()->references == 1; }

  /// Calls `visitor` with the value as its own type. Defined in visit.hpp.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const;

  static constexpr bool fits_small(std::int64_t n) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(n) << 16) >> 16 == n;
  }

 private:
  static Object* object_in(std::uint64_t bits) {
    return reinterpret_cast<Object*>(bits << 16 >> 16);  // NOLINT(performance-no-int-to-ptr)
  }
  static bool holds_object(std::uint64_t bits) { return static_cast<Tag>(bits >> payload_bits) >= Tag::Object; }

  TWILL_INLINE static void retain(std::uint64_t bits) {
    if (holds_object(bits)) ++object_in(bits)->references;
  }
  TWILL_INLINE static void drop(std::uint64_t bits) {
    if (holds_object(bits)) release(object_in(bits));
  }

  [[gnu::noinline]] static std::uint64_t wide_bits(std::int64_t n) { return Value(make_object<WideInt>(0, n)).leak(); }

  std::uint64_t bits_ = 0xfffa'0003'0000'0000;
};

static_assert(Value::immediate(Kind::Unit) == 0xfffa'0003'0000'0000);
static_assert(sizeof(Value) == 8);

/// The arguments of a call. The callee may move from them.
using Args = std::span<Value>;

/// The name of the value's kind in messages: "I64", "Str", "a record".
TWILL_DECL std::string_view kind_name(const Value& value);

/// Constructs `make(index)` in each of `count` slots. If that throws, the rest get unit, so that their owner can be
/// freed.
template <class Make>
TWILL_INLINE void fill_slots(Value* slots, std::size_t count, Make make) {
  std::size_t index = 0;
  try {
    for (; index < count; ++index) new (slots + index) Value(make(index));
  } catch (...) {
    for (; index < count; ++index) new (slots + index) Value();
    throw;
  }
}

}  // namespace twill
