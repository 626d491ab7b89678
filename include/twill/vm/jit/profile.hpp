// What the interpreter has seen a warm function do.
//
// While an instruction is watched, its handler is `Observe`. So cold code, and code that has been watched long enough,
// pays nothing.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "twill/vm/jit/guess.hpp"
#include "twill/vm/linked_code.hpp"

namespace twill::jit {

/// What all the values that have stood in one place have in common.
class Observed {
 public:
  void add(const Value& value) {
    const Guess seen = Guess::of(value);
    if (!guess_ && seen.layout() != nullptr) layout_ = *seen.layout();
    guess_ = guess_ ? guess_->meet(seen) : seen;
  }

  /// Likewise, and keeps `number_fields` too.
  void add_with_fields(const Value& value) {
    add(value);
    if (guess_->layout() == nullptr && guess_->prototype() == nullptr) return;
    const auto fields = value.is<Record>() ? value.as<Record>().fields() : value.as<Closure>().captures();
    number_fields &= field_bit(fields.size()) - 1;
    for (std::size_t position = 0; position < fields.size() && field_bit(position) != 0; ++position) {
      if (!fields[position].is_number()) number_fields &= ~field_bit(position);
    }
  }

  Guess guess() const { return guess_.value_or(Guess{}); }

  FieldSet number_fields = ~FieldSet{0};

 private:
  std::optional<Guess> guess_;
  Ref<Layout> layout_;  ///< native code compares addresses, so this one must not be reused
};

struct Tenure;

/// One instruction. The function's start and the head of each loop are a `Warm`.
struct Site {
  const Word* operand(std::size_t index) const { return pc + vm::linked_offset(op, index); }

  Op op;
  Word* pc;
  Word source_offset = 0;
  std::uint8_t runs = 0;

  /// A guard of its native form has failed, so it is left to its handler from now on.
  bool has_failed = false;

  /// Its native form may also test its result for the instruction that reads it, until any guard of it fails.
  bool looks_ahead = true;

  /// For a dynamic call: a function that it has reached, and whether it reaches others.
  Function* callee = nullptr;
  bool is_polymorphic = false;

  /// By operand, with an I register in a list as nothing in particular; or, at a `Warm`, by slot.
  std::vector<Observed> values = {};

  // Its part in the stretches of stretch/.
  std::shared_ptr<Tenure> stretch = {};  ///< the one that starts here
  bool is_candidate = false;             ///< one may start here soon
  std::uint8_t deferrals = 0;            ///< how often it has been watched again, because its stretch is long
  bool is_covered = false;               ///< a rehearsal has been through it
  bool has_moving_index = false;         ///< its guesses have failed, perhaps because it reads other rows each time
  bool is_barrier = false;               ///< none may hold it
  bool leads_to_stretch = false;         ///< for a `Warm`: one comes before any branch

  /// Only the interpreter starts a stretch.
  bool needs_interpreter() const { return stretch != nullptr || is_candidate; }
};

/// The instructions of a linked function.
inline std::vector<Site> sites_of(const Function& function) {
  Word* code = const_cast<Word*>(function.code.data());
  std::vector<Site> sites{{Op::Warm, code + function.starts.front() - vm::linked_offset(Op::Warm, 1)}};
  sites.reserve(1 + function.starts.size());
  Instruction each{function.view.code().data()};
  for (std::size_t index = 0; index < function.starts.size(); ++index, each = each.next()) {
    if (is_marker(each.op()) && each.op() != Op::Loop) continue;
    sites.push_back(
        {each.op() == Op::Loop ? Op::Warm : each.op(), code + function.starts[index], each.source_offset()});
  }
  return sites;
}

struct NativeCode;

class Profile {
 public:
  static constexpr std::uint8_t enough_runs = 24;

  /// Starts to watch a linked function.
  explicit Profile(Function& function) : function(function), sites(sites_of(function)) {
    for (Site& site : sites) site.op == Op::Warm ? points.push_back(&site) : watch(site);
  }

  static void watch(const Site& site) { set_handler(site, Op::Observe); }

  std::size_t index_at(const Word* pc) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(sites, pc, std::less<>(), &Site::pc) - sites.begin());
  }

  /// The start of a stretch is asked for all the time. Any other is mostly a little after the one before.
  Site& site_at(const Word* pc) {
    for (Site* start : stretch_starts_) {
      if (start->pc == pc) return *start;
    }
    const std::size_t end = std::min(last_asked_ + 4, sites.size());
    while (last_asked_ < end && sites[last_asked_].pc < pc) ++last_asked_;
    if (last_asked_ == end || sites[last_asked_].pc != pc) last_asked_ = index_at(pc);
    return sites[last_asked_];
  }

  /// After a stretch has been added or removed.
  void note_stretches() {
    stretch_starts_.clear();
    bool is_ahead = false;
    for (auto site = sites.rbegin(); site != sites.rend(); ++site) {
      if (site->stretch != nullptr && stretch_starts_.size() < most_remembered) stretch_starts_.push_back(&*site);
      if (site->op == Op::Warm) site->leads_to_stretch = is_ahead;
      const bool is_straight = site->op < Op::Jump || (site->op > Op::NextItemFloat && site->op < Op::Return);
      is_ahead = site->stretch != nullptr || (is_ahead && is_straight);
    }
  }

  static void observe(Site& site, Value* base) {
    const OpInfo& row = info(site.op);
    for (std::size_t index = 0; index < row.operand_count; ++index) {
      const Operand kind = row.operands[index];
      if (kind != Operand::ValueIn && kind != Operand::Taken && kind != Operand::Values) continue;
      if (site.values.empty()) site.values.resize(row.operand_count);
      if (kind == Operand::Values) {
        observe_list(site, {base, site.operand(index)});
      } else {
        site.values[index].add(vm::Taken{base, *site.operand(index)}.get());
      }
    }
    if (site.op == Op::CallValue) observe_callee(site, vm::slot_at<Value>(base, *site.operand(1)));
    if (++site.runs == enough_runs || (site.values.empty() && site.op != Op::Call)) set_handler(site, site.op);
  }

  void observe_point(Site& point, const Value* base) const {
    point.runs = 1;
    if (&point == points.front()) return;  // Only the head of a loop is guarded.
    point.values.resize(function.counted_slots);
    for (std::size_t slot = 0; slot < function.counted_slots; ++slot) point.values[slot].add_with_fields(base[slot]);
  }

  Function& function;
  std::vector<Site> sites;
  std::vector<Site*> points;

  /// The latest, or null.
  NativeCode* code = nullptr;
  int compilations = 0;

  /// How many more times the interpreter may have to stand in before the function is compiled, or compiled again.
  std::int64_t patience = 0;

 private:
  static constexpr std::size_t most_remembered = 8;
  static constexpr std::size_t most_listed = 4;

  static void observe_callee(Site& site, const Value& callee) {
    if (callee.is<Closure>()) site.callee = static_cast<Function*>(callee.as<Closure>().prototype);
    site.is_polymorphic |= site.values[1].guess().prototype() == nullptr;
  }

  /// A list comes last, so its first items take the places from its own on.
  static void observe_list(Site& site, vm::Values list) {
    const std::size_t first = info(site.op).operand_count - 1U;
    const std::size_t count = std::min(list.size(), most_listed);
    site.values.resize(first + std::max<std::size_t>(count, 1));
    for (std::size_t index = 0; index < count; ++index) {
      const Word operand = list.words[1 + index];
      site.values[first + index].add((operand & vm::box_flag) != 0 ? Value() : vm::Taken{list.base, operand}.get());
    }
  }

  static void set_handler(const Site& site, Op op) {
    std::memcpy(site.pc, &vm::handler_addresses()[static_cast<std::size_t>(op)], sizeof(void*));
  }

  std::vector<Site*> stretch_starts_;
  std::size_t last_asked_ = 0;
};

}  // namespace twill::jit
