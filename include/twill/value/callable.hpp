// Functions as values: closures over twill code, and builtins with the arguments bound to them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twill/value/collector.hpp"
#include "twill/value/value.hpp"

namespace twill {

class Machine;

/// What a closure shows of its code. The VM's Function adds the rest.
struct Prototype {
  virtual ~Prototype() = default;
  virtual std::string_view name() const = 0;
  virtual std::vector<std::string_view> parameter_names() const = 0;
};

struct Closure : Object {
  static constexpr Kind own_kind = Kind::Closure;

  Closure(Prototype& prototype, std::size_t count) : Object(own_kind), prototype(&prototype), count(count) {}
  ~Closure() { std::destroy_n(trailing<Value>(this), count); }

  /// A closure whose capture at each position is `capture(position)`.
  template <class Capture>
  static Ref<Closure> make(Prototype& prototype, std::size_t count, Capture capture) {
    Ref<Closure> result = make_object<Closure>(count * sizeof(Value), prototype, count);
    fill_slots(trailing<Value>(result.get()), count, capture);
    return result;
  }

  /// Each is a variable's value if that never changes, or else its Cell.
  std::span<const Value> captures() const { return {trailing<Value>(this), count}; }
  std::size_t block_size() const { return sizeof(Closure) + count * sizeof(Value); }

  Prototype* prototype;  ///< lasts as long as the machine that made the closure
  std::size_t count;
};

/// A variable that closures share.
struct Cell : Object {
  static constexpr Kind own_kind = Kind::Cell;

  explicit Cell(Value value) : Object(own_kind), value(std::move(value)) {}

  void set(Value replacement) {
    Collector::note_store(*this, replacement);
    value = std::move(replacement);
  }

  Value value;
};

/// One row of the table of builtins. builtins/bind.hpp derives it from a C++ function.
struct Builtin {
  static constexpr std::size_t variadic = SIZE_MAX;

  std::string_view name;
  std::string_view signature;  ///< in twill, for the checker and for named arguments
  std::size_t least_arguments = 0;
  std::size_t most_arguments = 0;

  /// The caller has checked the number of arguments.
  Value (*call)(Machine&, const Builtin&, Args) = nullptr;

  /// The same function on one plain number, if it is one of those. The VM then calls this directly.
  double (*on_number)(double) = nullptr;

  /// The same function without arguments, if it then gives a number. Once it has run, it cannot fail.
  double (*on_nothing)(Machine&) = nullptr;

  /// It reads and changes nothing but its arguments, and cannot tell them from copies. So a call may be rehearsed.
  bool is_pure = false;

  constexpr Builtin pure() const {
    Builtin result = *this;
    result.is_pure = true;
    return result;
  }

  constexpr Builtin with_bare_form(double (*form)(Machine&)) const {
    Builtin result = *this;
    result.on_nothing = form;
    return result;
  }

  constexpr Builtin with_number_form(double (*form)(double)) const {
    Builtin result = *this;
    result.on_number = form;
    return result;
  }
};

/// A builtin as a value. `bound` goes before the arguments of each call, as `f` does in the result of `grad(f)`.
struct Native : Object {
  static constexpr Kind own_kind = Kind::Native;

  Native(const Builtin& builtin, std::string name, std::vector<Value> bound)
      : Object(own_kind), builtin(&builtin), name(std::move(name)), bound(std::move(bound)) {}

  /// It prints as `<builtin NAME>`. `builtin` must outlive it.
  static Ref<Native> make(const Builtin& builtin, std::string_view name, std::vector<Value> bound = {}) {
    return make_object<Native>(0, builtin, std::string(name), std::move(bound));
  }

  const Builtin* builtin;
  std::string name;
  std::vector<Value> bound;
};

inline bool is_callable(const Value& value) { return value.is<Closure>() || value.is<Native>(); }

}  // namespace twill
