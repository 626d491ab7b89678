// What the interpreter knows of the native tier, which is in jit/.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "twill/vm/function.hpp"

namespace twill {

class NativeTier {
 public:
  /// An instruction, and the handler that is to run it.
  struct Resumption {
    const Word* pc;
    const void* handler;
  };

  /// Runs the top frame until it returns to C++, as the interpreter would.
  struct Understudy {
    virtual void interpret(const Word* pc) = 0;

   protected:
    ~Understudy() = default;
  };

  /// How many turns of a loop a call of `grad` or its like counts as, for the function that makes it.
  static constexpr std::int64_t warmth_of_transform = 400;

  virtual ~NativeTier() = default;

  /// What a function's `coldness` starts at.
  virtual std::int64_t first_coldness() const = 0;

  /// The running function is warm, and has reached its start (point 0) or the head of a loop. This may run any
  /// amount of it, and return from it. The interpreter goes on at the `pc` of what is then the top frame, unless this
  /// gives false, when it calls `rethrow`.
  virtual bool reach(std::size_t point) noexcept = 0;
  [[noreturn]] virtual void rethrow() = 0;

  /// Calls a function that has a `native_entry` from the top frame, and leaves the result in that frame's one slot.
  /// Gives false, having done nothing, if there is no room for native code.
  virtual bool call(Function& function, const Value& closure, Args arguments) = 0;

  /// Notes the operands of the instruction that is about to run. It may also run that, and some that follow.
  virtual Resumption observe(Value* base, const Word* pc) = 0;

  /// Makes native code hand over to the interpreter soon. Safe in a signal handler, and from any thread.
  virtual void interrupt() = 0;

  /// Unless null, it takes the calls that builtins make.
  Understudy* understudy = nullptr;
};

/// Null if this build or processor has no native tier, if TWILL_JIT is 0, or if the host needs to see every step.
TWILL_DECL std::unique_ptr<NativeTier> make_native_tier(Machine& machine);

}  // namespace twill
