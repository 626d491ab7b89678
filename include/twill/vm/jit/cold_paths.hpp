// What follows a function's body in native code: its rare paths, its exits and its constants.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "twill/vm/jit/facts.hpp"
#include "twill/vm/jit/stubs.hpp"

namespace twill::jit {

using asmjit::Label;

class ColdPaths {
 public:
  using Reason = SideExit::Reason;

  ColdPaths(x86::Assembler& assembler, const Graph& graph, NativeCode& code, Profile& root)
      : a(assembler), facts(graph.slot_count), homes_(graph), code_(code), root_(root) {}

  /// Says where the interpreter would go on from here, and what a failed guard is blamed on.
  void stand_at(const Instance& instance, const Word* pc, Site* blamed, bool has_looked_ahead = false) {
    place_ = {&instance, pc, blamed, has_looked_ahead};
    guard_exit_.reset();
  }

  /// Where to jump to stop with the facts as they are now.
  Label exit_for(Reason reason) {
    const bool is_error = reason == Reason::Error || reason == Reason::CalleeError;
    const SideExit* exit =
        &code_.exits.emplace_back(SideExit{reason, place_.instance, place_.pc + (is_error ? 1 : 0), place_.blamed,
                                           place_.has_looked_ahead, &root_, repairs()});
    const Label label = a.newLabel();
    exits_.emplace_back(label, exit);
    return label;
  }

  /// Where to jump when a guess is wrong. Guards come before anything that the instruction changes.
  Label wrong_guess() {
    if (!guard_exit_) guard_exit_ = exit_for(Reason::Guard);
    return *guard_exit_;
  }

  /// Assembles `body` after the rest, with the facts as they are now. Gives its label.
  Label out_of_line(std::function<void()> body) {
    const Label label = a.newLabel();
    cold_.push_back({label, facts, place_, std::move(body)});
    return label;
  }

  /// A constant in the code's own memory.
  x86::Mem constant(std::uint64_t bits) {
    const auto [entry, is_new] = constants_.try_emplace(bits);
    if (is_new) entry->second = a.newLabel();
    return x86::qword_ptr(entry->second);
  }

  void assemble_cold_code() {
    for (std::size_t index = 0; index < cold_.size(); ++index) {
      Cold next = std::move(cold_[index]);
      a.bind(next.label);
      facts = std::move(next.facts);
      stand_at(*next.place.instance, next.place.pc, next.place.blamed, next.place.has_looked_ahead);
      next.body();
    }
    for (const auto& [label, done] : frees_) {
      a.bind(label);
      a.call(TWILL_MEMBER(runtime_register, Runtime, free_stub));
      a.jmp(done);
    }
    for (const auto& [label, exit] : exits_) {
      a.bind(label);
      a.mov(x86::rax, reinterpret_cast<std::uintptr_t>(exit));
      a.jmp(TWILL_MEMBER(runtime_register, Runtime, exit_stub));
    }
    a.align(asmjit::AlignMode::kData, 8);
    for (const auto& [bits, label] : constants_) {
      a.bind(label);
      a.embedUInt64(bits);
    }
  }

  x86::Assembler& a;
  Facts facts;

 protected:
  /// Where to jump to have the shared stub free the object at rcx, and go on at `done`.
  Label shared_free(const Label& done) { return frees_.emplace_back(a.newLabel(), done).first; }

  Homes homes_;

  /// Guards share an exit until the facts change.
  std::optional<Label> guard_exit_;

 private:
  struct Place {
    const Instance* instance = nullptr;
    const Word* pc = nullptr;
    Site* blamed = nullptr;
    bool has_looked_ahead = false;
  };

  struct Cold {
    Label label;
    Facts facts;
    Place place;
    std::function<void()> body;
  };

  std::vector<SideExit::Repair> repairs() const {
    using enum SideExit::Repair::Action;
    std::vector<SideExit::Repair> list;
    list.reserve(place_.instance->end());
    for (std::uint16_t slot = 0; std::cmp_less(slot, place_.instance->end()); ++slot) {
      const Fact& fact = facts[slot];
      if (fact.hold == Hold::Vacant) {
        list.push_back({slot, Clear, 0});
      } else if (fact.hold == Hold::Borrowed) {
        list.push_back({slot, fact.in_memory ? Retain : FromAddress, homes_.general[slot]});
      } else if (!fact.in_memory) {
        const bool is_number = fact.guess.type == Type::Number;
        list.push_back(
            {slot, is_number ? FromFloat : FromGeneral, is_number ? homes_.floating[slot] : homes_.general[slot]});
      }
    }
    return list;
  }

  NativeCode& code_;
  Profile& root_;
  Place place_;
  std::vector<Cold> cold_;
  std::map<std::uint64_t, Label> constants_;
  std::vector<std::pair<Label, Label>> frees_;
  std::vector<std::pair<Label, const SideExit*>> exits_;
};

}  // namespace twill::jit
