// Handlers of jumps, loops and `match`.
#pragma once

#include <cstdint>
#include <functional>

#include "twill/value/access.hpp"
#include "twill/value/arithmetic.hpp"
#include "twill/value/case.hpp"
#include "twill/value/equality.hpp"
#include "twill/value/print.hpp"
#include "twill/vm/handlers/containers.hpp"
#include "twill/vm/handlers/registers.hpp"

namespace twill::vm {

[[gnu::cold, gnu::noinline]] inline void take_pause(Machine& machine) {
  machine.must_pause = false;
  if (machine.interrupted.exchange(false)) fail("interrupted");
  if (machine.on_pause) machine.on_pause();
}

/// Code that runs for long must jump, so this is the one place to notice an interrupt or a call for a pause.
TWILL_INLINE void jump(Context& c, Target target) {
  if (c.machine.must_pause.load(std::memory_order_relaxed)) [[unlikely]] {
    take_pause(c.machine);
  }
  c.distance = target.distance;
}

TWILL_INLINE void tick(Context& c) {
  if (--c.machine.steps_left < 0) [[unlikely]] {
    fail("the budget of steps is spent");
  }
}

TWILL_INLINE void if_true(Context& c, const Value& value, bool sense, Target target) {
  if ((__builtin_expect(value.is_bool(), true) ? value.as_bool() : is_true(value)) == sense) jump(c, target);
}

TWILL_INLINE void if_absent(Context& c, const Value& value, bool sense, Target target) {
  if (value.is_absent() == sense) jump(c, target);
}

TWILL_INLINE bool are_equal(const Value& a, const Value& b) {
  if (b.tag() == Tag::Immediate) return a.bits() == b.bits();
  if (a.is<Str>() && b.is<Str>()) {
    const Str& left = a.as<Str>();
    const Str& right = b.as<Str>();
    return left.size == right.size && (left.size == 0 || left.data[0] == right.data[0]) && left.view() == right.view();
  }
  if (a.tag() == Tag::Immediate) return false;
  if (a.is_number() && b.is_number()) return a.as_number() == b.as_number();
  return a.is_small_int() && b.is_small_int() ? a.bits() == b.bits() : equals(a, b);
}

TWILL_INLINE void if_equal(Context& c, const Value& a, const Value& b, bool sense, Target target) {
  if (are_equal(a, b) == sense) jump(c, target);
}

template <class Compare>
TWILL_INLINE void if_floats(Context& c, double a, double b, bool sense, Target target) {
  if (Compare()(a, b) == sense) jump(c, target);
}

template <class Compare>
TWILL_INLINE void if_ints(Context& c, std::int64_t a, std::int64_t b, Target target) {
  if (Compare()(a, b)) jump(c, target);
}

[[gnu::noinline]] inline bool are_in_order(Operator op, const Value& a, const Value& b, const Machine& machine) {
  return is_true(apply(op, a, b, machine.mode()));
}

template <Operator op>
TWILL_INLINE void if_order(Context& c, const Value& a, const Value& b, bool sense, Target target) {
  const double x = a.as_number();
  const double y = b.as_number();
  bool holds = false;
  if (__builtin_isunordered(x, y)) [[unlikely]] {
    holds = are_in_order(op, a, b, c.machine);
  } else {
    holds = op == Operator::Less        ? x < y
            : op == Operator::LessEqual ? x <= y
            : op == Operator::Greater   ? x > y
                                        : x >= y;
  }
  if (holds == sense) jump(c, target);
}

TWILL_INLINE void if_below_length(Context& c, std::int64_t index, const Value& container, bool sense, Target target) {
  if ((index < size_of(container)) == sense) jump(c, target);
}

TWILL_INLINE void if_case(Context& c, const Value& value, CaseId id, bool sense, Target target) {
  const bool holds = value.is<Case>() ? value.as<Case>().id() == id : value.bits() == Value::bare_case(id).bits();
  if (holds == sense) jump(c, target);
}

TWILL_INLINE void switch_case(Context& c, const Value& value, Cases cases) {
  const auto id = case_of(value);
  if (!id) return;
  const std::size_t index = static_cast<Word>(*id) - cases.lowest();
  if (index < cases.size() && cases.distance(index) != 0) c.distance = cases.distance(index);
}

TWILL_INLINE void unwrap(Context& c, Value& out, const Value& value, Target target) {
  const auto id = case_of(value);
  if (id == CaseId::Ok || id == CaseId::Some) {
    payload(c, out, value);
    jump(c, target);
  } else if (id != CaseId::Err && id != CaseId::None) {
    fail("'?' needs a Res or an Opt, not ", kind_name(value));
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_no_match(const Value& subject) {
  fail("no arm of the match fits ", brief_text(subject));
}

TWILL_INLINE void no_match(Context& /*c*/, const Value& subject) { fail_no_match(subject); }
TWILL_INLINE void raise(Context& /*c*/, std::string_view message) { fail(std::string_view(message)); }

TWILL_INLINE void next_number(Context& c, std::int64_t& counter, std::int64_t limit, Target target) {
  if ((counter = int_math::add(counter, 1)) < limit) jump(c, target);
}

TWILL_INLINE void next_number(Context& c, double& counter, double limit, Target target) {
  if (++counter < limit) jump(c, target);
}

[[gnu::noinline]] inline std::int64_t count_range(std::int64_t start, std::int64_t end, std::int64_t step) {
  if (step == 0) fail("range: the step cannot be 0");
  if (step > 0 ? start >= end : start <= end) return 0;
  const auto span =
      static_cast<std::uint64_t>(step > 0 ? int_math::subtract(end, start) : int_math::subtract(start, end));
  const auto stride = static_cast<std::uint64_t>(step > 0 ? step : int_math::subtract(0, step));
  return static_cast<std::int64_t>(std::min<std::uint64_t>((span - 1) / stride + 1, INT64_MAX));
}

TWILL_INLINE void range_count(Context& /*c*/, std::int64_t& out, std::int64_t start, std::int64_t end,
                              std::int64_t step) {
  out = count_range(start, end, step);
}

TWILL_INLINE void iterate(Context& /*c*/, Value& sequence, std::int64_t& count, Taken source) {
  sequence = source.take();
  if (!sequence.is<Arr>()) sequence = begin_iteration(std::move(sequence));
  count = size_of(sequence);
}

template <class Out>
[[gnu::noinline]] bool visit_item(Out& out, const Value& sequence, std::int64_t position, const Machine& machine) {
  Value item = iteration_item(sequence, position, machine.mode());
  if (item.is_absent()) return false;
  assign(out, std::move(item));
  return true;
}

template <class Out>
TWILL_INLINE void next_item(Context& c, Out& out, const Value& sequence, std::int64_t& position, std::int64_t count,
                            Target target) {
  const std::int64_t index = position;
  if (index >= count) return;
  position = index + 1;
  if (try_get_item(out, sequence, index) || visit_item(out, sequence, index, c.machine)) jump(c, target);
}

}  // namespace twill::vm
