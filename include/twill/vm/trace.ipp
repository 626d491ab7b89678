#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "twill/vm/trace.hpp"
#include "twill/vm/unit.hpp"

namespace twill::vm {

inline bool is_in_library(const Activation& call) { return is_library_name(call.unit->view.name()); }
inline Location location_of(const Activation& call) { return {call.unit->module, call.unit->view, call.offset}; }

/// A library function goes by `module.function`.
inline std::string title_of(const Activation& call) {
  const std::string_view module = call.unit->view.name();
  if (call.function.empty()) return std::string(module);
  if (!is_in_library(call)) return std::string(call.function);
  return join_text(module.substr(module.rfind('/') + 1), ".", call.function);
}

/// What one frame stands for, outermost first: its function, and those inlined at its position, or
/// `distance` instructions before that.
inline std::vector<Activation> activations_in(const Frame& frame, std::size_t distance = 0) {
  const Function& function = *frame.function;
  const Word* code = function.code.data();
  if (std::less_equal<>()(frame.pc, code) || std::greater<>()(frame.pc, code + function.code.size())) return {};

  std::vector<Activation> nested{{function.unit, function.is_top_level ? "" : function.name(), 0}};
  const auto position = static_cast<std::uint32_t>(frame.pc - code);
  Instruction each{function.view.code().data()};
  const auto begun = std::ranges::lower_bound(function.starts, position) - function.starts.begin();
  for (auto left = std::max<std::ptrdiff_t>(begun - static_cast<std::ptrdiff_t>(distance), 1); left > 0; --left) {
    if (each.op() == Op::InlineEnd && nested.size() > 1) nested.pop_back();
    nested.back().offset = each.source_offset();
    if (each.op() == Op::InlineBegin) {
      Unit& unit = *function.unit;
      nested.push_back({&unit.machine.unit(unit.string(each.operands()[1])), unit.string(each.operands()[0]), 0});
    }
    each = each.next();
  }
  return nested;
}

TWILL_DECL void UnwindingError::add_calls(const Frame* top, const Frame* caller) {
  std::unordered_map<const Word*, std::vector<Activation>> by_position;
  for (const Frame* frame = top; frame != caller; --frame) {
    if (frame->function->is_boundary()) continue;
    const auto [known, is_new] = by_position.try_emplace(frame->pc);
    if (is_new) known->second = activations_in(*frame, distance_);
    chain_.insert(chain_.end(), known->second.rbegin(), known->second.rend());
    if (std::exchange(distance_, 0) != 0) by_position.clear();
  }
}

/// Writes the notes for a chain, in which each activation but the last was called by the next.
class CallNotes {
 public:
  explicit CallNotes(std::span<const Activation> chain) : chain_(chain) {}

  std::vector<CallNote> write() {
    std::size_t call = 0;
    while (call < call_count()) {
      const auto [period, times] = repetition_at(call);
      for (std::size_t each = call; each < call + period; ++each) add_note(each, times);
      call += period * times;
    }
    abridge();
    return std::move(notes_);
  }

 private:
  static constexpr std::size_t longest_period = 16;
  static constexpr std::size_t kept_at_each_end = 40;

  std::size_t call_count() const { return chain_.size() - 1; }

  bool is_same_call(std::size_t a, std::size_t b) const {
    return chain_[a].function == chain_[b].function && chain_[a + 1] == chain_[b + 1];
  }

  /// The length of the run of calls that repeats from `call` on, and how often it stands.
  std::pair<std::size_t, std::size_t> repetition_at(std::size_t call) const {
    std::pair<std::size_t, std::size_t> best{1, 1};
    for (std::size_t period = 1; period <= longest_period; ++period) {
      std::size_t end = call + period;
      while (end < call_count() && is_same_call(end, end - period)) ++end;
      const std::size_t times = (end - call) / period;
      if (times > 1 && period * times > best.first * best.second) best = {period, times};
    }
    return best;
  }

  void add_note(std::size_t call, std::size_t times) {
    const Activation& callee = chain_[call];
    std::string text = join_text(callee.function.empty() ? "while importing " : "in the call of ", title_of(callee));
    if (times > 1) text += join_text(" (", times, " times)");
    notes_.push_back({location_of(chain_[call + 1]), std::move(text)});
  }

  void abridge() {
    if (notes_.size() <= 2 * kept_at_each_end + 1) return;
    notes_[kept_at_each_end].text =
        join_text("and ", notes_.size() - 2 * kept_at_each_end, " more calls, from this one");
    notes_.erase(notes_.begin() + kept_at_each_end + 1, notes_.end() - kept_at_each_end);
  }

  std::span<const Activation> chain_;
  std::vector<CallNote> notes_;
};

TWILL_DECL void UnwindingError::throw_located() const {
  const std::string message = what();
  if (chain_.empty()) throw Error(message);

  // An error inside the library is the mistake of the call that entered it.
  auto blamed = std::ranges::find_if_not(chain_, is_in_library);
  if (blamed == chain_.end()) blamed = chain_.begin();
  const std::string prefix = blamed == chain_.begin() ? "" : title_of(blamed[-1]) + ": ";
  throw RuntimeError(message.starts_with(prefix) ? message : prefix + message, location_of(*blamed),
                     CallNotes({blamed, chain_.end()}).write());
}

}  // namespace twill::vm
