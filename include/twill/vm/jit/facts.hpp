// What is known of each slot at one point of native code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "twill/vm/jit/graph.hpp"

namespace twill::jit {

enum class Hold : std::uint8_t {
  Vacant,  ///< it holds nothing, and its memory may hold anything
  Plain,   ///< no object

  /// Perhaps an object, for which it has no reference. Some other holder keeps that alive, so before anything is
  /// released every borrowed slot takes a reference of its own. Most are dead by then, and so cost nothing.
  Borrowed,

  Owned,  ///< perhaps an object, as in the interpreter
};

struct Fact {
  static Fact boxed(Hold hold, Guess guess = {}) { return {guess, hold, false, true}; }
  static Fact unboxed(Type type, bool in_register) { return {{type}, Hold::Plain, in_register, !in_register}; }

  bool may_be_object() const { return hold >= Hold::Borrowed; }
  bool is_unboxed() const { return guess.type == Type::RawInt || guess.type == Type::Number; }

  /// Whether code that expects `other` can follow with nothing in between.
  bool serves_as(const Fact& other) const {
    if (other.hold == Hold::Vacant) return hold != Hold::Owned;
    const bool is_held_right = hold == other.hold || hold == Hold::Plain;
    return is_held_right && guess.implies(other.guess) && in_register >= other.in_register &&
           in_memory >= other.in_memory;
  }

  /// A fact that paths with either of the two can be made to serve as, with no guard and no release.
  Fact meet(const Fact& other) const {
    if (hold == Hold::Vacant && other.hold == Hold::Vacant) return {};
    if (hold == Hold::Vacant) return other.is_unboxed() ? other : boxed(other.hold);
    if (other.hold == Hold::Vacant) return other.meet(*this);
    const Guess shared = guess.meet(other.guess);
    if (shared.type == Type::Unknown) return boxed(std::max(hold, other.hold));
    const bool either_in_register = in_register || other.in_register;
    const Hold both = std::max(hold, other.hold);
    return {shared, both, either_in_register, both == Hold::Owned || (in_memory && other.in_memory)};
  }

  bool operator==(const Fact&) const = default;

  [[no_unique_address]] Guess guess;
  Hold hold = Hold::Vacant;

  /// Its home has the integer, the number, or the object's address. Memory lacks only what is at home and has
  /// no reference.
  bool in_register = false;
  bool in_memory = false;
};

/// Every jump copies the facts, and most of the time for compiling would go into larger ones.
static_assert(sizeof(Fact) == 16);

using Facts = std::vector<Fact>;

/// A dead slot keeps any reference that it has until it is written again, and gives up its home.
inline void drop_dead(Facts& facts, const SlotSet& live) {
  for (Slot slot = 0; slot < facts.size(); ++slot) {
    Fact& fact = facts[slot];
    if (fact.hold == Hold::Vacant || live[slot]) continue;
    fact = fact.hold == Hold::Owned ? Fact::boxed(Hold::Owned, fact.guess) : Fact{};
  }
}

}  // namespace twill::jit
