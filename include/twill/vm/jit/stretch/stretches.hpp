// Decides where stretches are tried, and gives one up when its guesses are wrong too often.
#pragma once

#include <algorithm>
#include <memory>

#include "twill/kernels/native/code_space.hpp"
#include "twill/tensor/level.hpp"
#include "twill/value/tensor_value.hpp"
#include "twill/vm/jit/graph.hpp"
#include "twill/vm/jit/stretch/stretch.hpp"

namespace twill::jit {

/// A stretch in use.
struct Tenure {
  Finding finding;
  std::int64_t runs = 0;

  /// Goes up with each run and down with each wrong guess.
  int credit = 12;
};

class Stretches {
 public:
  struct Settings {
    /// How often an instruction is watched before a stretch is tried from it.
    std::uint8_t runs_until_tried;

    /// The fewest operations of the engine that are worth a stretch.
    std::int64_t least_savings;

    /// Whether to say on standard error what is compiled, and why something is not.
    bool explains = false;
  };

  Stretches(Machine& machine, Settings settings) : machine_(machine), settings_(settings) {}

  /// Takes note of an instruction that is being watched, and may start a stretch there.
  void consider(Profile& profile, Site& site, Value* base) {
    const bool is_free = !site.is_covered && !site.is_barrier && profile.function.frame_slots <= most_slots;
    site.is_candidate = is_free && works_on_tensors(site, base) && twill::detail::Level::innermost() == nullptr;
    if (!site.is_candidate || site.runs < settings_.runs_until_tried) return;
    if (site.deferrals > 0 && site.deferrals < most_deferrals) return defer(site);
    site.is_candidate = false;
    if (processor().hasAVX()) try_from(profile, site);
  }

  /// Runs the stretch that starts at an instruction, and gives the instruction after it. Null if it did not run.
  TWILL_INLINE const Word* run(Profile& profile, Site& site, Value* base) {
    if (machine_.must_pause.load(std::memory_order_relaxed)) return nullptr;
    if (machine_.stack.last_frame - machine_.stack.top <= deepest_recorded_call) return nullptr;
    Tenure& tenure = *site.stretch;
    if (Site* blamed = tenure.finding.stretch->run(base)) [[unlikely]] {
      if ((tenure.credit -= cost_of_wrong_guess) < 0) give_up(profile, site, *blamed);
      return nullptr;
    }
    ++tenure.runs;
    tenure.credit = std::min(tenure.credit + 1, most_credit);
    return tenure.finding.end;
  }

 private:
  static constexpr int cost_of_wrong_guess = 2;
  static constexpr int most_credit = 100;

  /// If a stretch has paid for itself, a wrong guess means only that the program has moved on.
  static bool has_repaid(const Tenure& tenure) { return (tenure.runs - 100) * tenure.finding.savings >= 10'000; }

  /// Compiling takes as long as up to a hundred runs do. For a long stretch that shows, so it is watched several times.
  static constexpr std::size_t most_steps_at_first = 2000;
  static constexpr std::uint8_t most_deferrals = 4;

  /// Whether an operand is a tensor, a transformed function, or a function for a builtin to transform.
  static bool works_on_tensors(const Site& site, Value* base) {
    const bool is_call = site.op >= Op::Call && site.op <= Op::CallBuiltin;
    if (!is_call && (site.op < Op::Add || site.op > Op::Math)) return false;
    const auto is_telling = [&](const Value& value) {
      if (value.is<Closure>()) return site.op == Op::CallBuiltin;
      return value.is<Native>() ? !value.as<Native>().bound.empty() : is_tensor(value);
    };
    const OpInfo& row = info(site.op);
    for (std::size_t index = 0; index < row.operand_count; ++index) {
      const Operand kind = row.operands[index];
      const Word* words = site.operand(index);
      const Words registers = kind == Operand::Values ? Words(words + 1, words[0])
                              : kind == Operand::Arguments
                                  ? Words(words + 2, words[0])
                                  : Words(words, kind == Operand::Taken || kind == Operand::ValueIn);
      for (const Word each : registers) {
        if ((each & vm::box_flag) == 0 && is_telling(vm::Taken{base, each}.get())) return true;
      }
    }
    return false;
  }

  static void defer(Site& site) {
    ++site.deferrals;
    site.runs = 1;
    site.is_candidate = true;
    Profile::watch(site);
  }

  void try_from(Profile& profile, Site& first) {
    const bool is_brief = first.deferrals == 0 && settings_.runs_until_tried > 1;
    const Terms terms{settings_.least_savings, is_brief ? most_steps_at_first : limits::recorded_steps};
    Finding finding;
    do {
      if (finding.refused != nullptr) finding.refused->is_barrier = true;
      finding = first.is_barrier ? Finding() : rehearse(machine_, profile, first, terms);
      if (finding.is_too_long && is_brief) return defer(first);
      if (finding.refused != nullptr) explain(profile, *finding.refused, "left to the interpreter: ", finding.reason);
    } while (finding.refused != nullptr);

    for (Site* site : finding.covered) {
      site->is_covered = true;
      site->is_candidate = false;
    }
    if (finding.stretch == nullptr) return;
    explain(profile, first, "compiled, up to line ", line_of(profile, *finding.covered.back()));
    first.stretch = std::make_shared<Tenure>(Tenure{std::move(finding)});
    profile.watch(first);
    profile.note_stretches();
  }

  /// Its instructions are watched and tried again.
  void give_up(Profile& profile, Site& first, Site& blamed) const {
    const std::shared_ptr<Tenure> tenure = std::exchange(first.stretch, nullptr);
    explain(profile, blamed, "given up after ", tenure->runs, " runs: something here keeps changing");
    if (!has_repaid(*tenure)) {
      blamed.is_barrier = blamed.has_moving_index;  // It gets a second chance, with its indices followed.
      blamed.has_moving_index = true;
    }
    for (Site* site : tenure->finding.covered) {
      site->is_covered = false;
      site->runs = site == &first ? 2 : 1;  // The others are yet to run in this turn, and must not be tried first.
      profile.watch(*site);
    }
    profile.note_stretches();
  }

  static std::ptrdiff_t line_of(const Profile& profile, const Site& site) {
    return 1 + std::ranges::count(profile.function.unit->view.source().substr(0, site.source_offset), '\n');
  }

  void explain(const Profile& profile, const Site& site, const auto&... parts) const {
    if (!settings_.explains) return;
    machine_.console().write_err(
        join_text(profile.function.unit->view.name(), ":", line_of(profile, site), ": ", parts..., "\n"));
  }

  Machine& machine_;
  Settings settings_;
};

}  // namespace twill::jit
