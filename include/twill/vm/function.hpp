// A function of a loaded unit. It is linked when it is first called.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "twill/module/format.hpp"
#include "twill/value/callable.hpp"
#include "twill/value/record.hpp"

namespace twill {

class Unit;

namespace jit {
class Profile;
}

/// A frame holds, in this order: the closure, if there are captures; the V registers; the others. Within each group
/// the parameters come first. Only the first `counted_slots` hold references.
class Function final : public Prototype {
 public:
  /// The frame that stands between C++ and the twill function it calls. Its one slot takes the result.
  Function() = default;
  TWILL_DECL Function(Unit& unit, std::size_t index, const Word* stub);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  TWILL_DECL ~Function() override;

  TWILL_DECL std::string_view name() const override;
  TWILL_DECL std::vector<std::string_view> parameter_names() const override;

  bool is_boundary() const { return unit == nullptr; }

  /// Where a call starts: a Prepare instruction, until that has run.
  const Word* entry = nullptr;
  std::uint32_t counted_slots = 1;
  std::uint32_t frame_slots = 1;
  std::uint32_t capture_count = 0;

  /// How many of the counted slots a call fills.
  std::uint32_t counted_arguments = 0;

  /// A dynamic call with this many arguments needs no conversion and no default. SIZE_MAX if every call does.
  std::size_t plain_arity = SIZE_MAX;

  /// The same for functions that native code can call alike, and 0 for one that it has to know.
  std::uint64_t signature = 0;

  /// Calls and turns of loops left before the native tier hears of this function.
  std::int64_t coldness = 0;

  /// Where native code calls it. Null until some does.
  const void* native_entry = nullptr;

  /// What the native tier knows of it, and owns.
  jit::Profile* profile = nullptr;

  Mode mode = Mode::Numeric;
  bool is_top_level = false;
  Unit* unit = nullptr;
  FunctionView view{{}};

  /// The slot of each register.
  std::vector<std::uint32_t> slots;

  /// The code as the interpreter runs it; see vm/linked_code.hpp.
  std::vector<Word> code;

  /// Where in `code` each of the module's instructions starts, markers included.
  std::vector<std::uint32_t> starts;

  /// Where `code` has a FieldCache, each of which holds a reference.
  std::vector<std::uint32_t> field_caches;
};

/// A call in progress.
struct Frame {
  const Word* pc;  ///< kept up only around calls and errors; just after the start of the running instruction, or later
  Value* base;
  Function* function;
  Word result;  ///< the byte offset of the register that awaits the callee's result, plus 1 if that is counted
};

}  // namespace twill
