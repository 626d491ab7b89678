// A stretch: consecutive instructions of one function that work on small tensors, compiled with all that they call.
//
// It is found by a rehearsal, which runs the instructions on copies and stops short of anything with an effect. So
// printing and storing stay with the interpreter, between stretches. A run whose guard fails has done nothing but draw
// random numbers, which are put back, and the interpreter starts at the same instruction.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "twill/vm/jit/profile.hpp"

namespace twill::jit {

/// How deep the calls in a stretch may go.
inline constexpr std::ptrdiff_t deepest_recorded_call = 64;

class Stretch {
 public:
  virtual ~Stretch() = default;

  /// Does the work of all its instructions. Otherwise it does nothing, and gives the one whose guess was wrong.
  virtual Site* run(Value* base) noexcept = 0;
};

/// What a rehearsal found.
struct Finding {
  /// Null if it would not pay, or was refused.
  std::unique_ptr<Stretch> stretch;

  /// Roughly how many of the engine's operations a run spares.
  std::int64_t savings = 0;

  /// The instructions that it went through, and the next one.
  std::vector<Site*> covered;
  const Word* end = nullptr;

  /// The instruction that cannot be part of a stretch, if it met one.
  Site* refused = nullptr;
  std::string reason;
  bool is_too_long = false;
};

struct Terms {
  /// The fewest operations of the engine that are worth a stretch.
  std::int64_t least_savings;
  std::size_t most_steps;
};

/// Rehearses from the instruction that the top frame is about to run.
TWILL_DECL Finding rehearse(Machine& machine, Profile& profile, Site& first, Terms terms);

}  // namespace twill::jit
