#pragma once

#include "twill/autodiff/running.hpp"
#include "twill/vm/jit/graph.hpp"
#include "twill/vm/jit/stretch/delivery.hpp"
#include "twill/vm/jit/stretch/stretch.hpp"
#include "twill/vm/jit/stretch/understudy.hpp"

namespace twill::jit {

class CompiledStretch final : public Stretch {
 public:
  CompiledStretch(Profile& profile, const Program& program, const Schedule& schedule, Intake intake, Delivery delivery,
                  const Recorder& recorder)
      : profile_(profile),
        random_source_(recorder.random_source),
        intake_(std::move(intake)),
        routine_(program, schedule),
        delivery_(std::move(delivery)) {
    constexpr Index copied_in_one_operation = 64;
    intake_.connect(schedule, routine_, recorder.elements_read + copied_in_one_operation * recorder.savings);
    delivery_.connect(schedule, routine_);
  }

  Site* run(Value* base) noexcept override {
    if (random_source_ != nullptr) random_source_->mark();
    Site* blamed = try_to_run(base);
    if (blamed != nullptr && random_source_ != nullptr) random_source_->rewind();
    return blamed;
  }

 private:
  Site* try_to_run(Value* base) noexcept try {
    std::optional<std::uint32_t> stop = intake_.admit(base);
    if (!stop) stop = routine_.run();
    if (stop) return &profile_.sites[*stop];
    delivery_.deliver(intake_, base);
    return nullptr;
  } catch (const std::exception&) {
    return &profile_.sites.front();  // Memory is short, which the interpreter will report if it still is.
  }

  Profile& profile_;
  twill::detail::RandomSource* random_source_;
  Intake intake_;
  Routine routine_;
  Delivery delivery_;
};

/// Runs a function's instructions in a second frame, whose registers are copied from the real one as they are read.
class Rehearsal {
 public:
  Rehearsal(Machine& machine, Profile& profile, Terms terms)
      : machine_(machine),
        profile_(profile),
        function_(profile.function),
        real_frame_(machine.stack.top),
        least_savings_(terms.least_savings),
        program_(terms.most_steps),
        recorder_(program_),
        understudy_(machine, program_, *recorder_, intake_) {}

  Rehearsal(const Rehearsal&) = delete;

  ~Rehearsal() {
    for (Frame*& top = machine_.stack.top; top != real_frame_; --top) {
      std::destroy_n(top->base, top->function->counted_slots);
    }
  }

  bool is_too_long() const { return program_.is_full(); }

  void run(const Site& first, Finding& finding) {
    open_frame();
    vm::Context c{machine_, base_, first.pc};
    while (!ends_before(site_at(c.pc))) {
      Site& site = *finding.covered.emplace_back(&site_at(c.pc));
      program_.origin = static_cast<std::uint32_t>(&site - profile_.sites.data());
      understudy_.scalars.follows_indices = site.has_moving_index;
      take_operands(site);
      do understudy_.step(c);
      while (machine_.stack.top != real_frame_ + 1);
    }
    finding.end = c.pc;
    finding.savings = recorder_->savings;
    if (!pays()) return;
    Delivery delivery = plan_delivery(site_at(c.pc));
    const Schedule schedule(program_, delivery.results());
    finding.stretch = std::make_unique<CompiledStretch>(profile_, program_, schedule, std::move(intake_),
                                                        std::move(delivery), *recorder_);
  }

 private:
  Site& site_at(const Word* pc) const { return profile_.site_at(pc); }

  /// Checking a value from outside takes about a fifth as long as an operation.
  bool pays() const { return recorder_->savings - static_cast<std::int64_t>(intake_.size() / 5) >= least_savings_; }

  void open_frame() {
    base_ = machine_.stack.room_for(function_);
    std::uninitialized_fill_n(base_, function_.frame_slots, Value::computed(0));
    vm::push_frame(machine_.stack, function_, base_, 0);
    machine_.stack.top->pc = real_frame_->pc;
    if (function_.capture_count == 0) return;
    base_[0] = Closure::make(function_, function_.capture_count, [](std::size_t) { return Value::absent(); });
  }

  /// An I64 from outside is most often a counter, so an instruction that works on one is left to the interpreter.
  bool ends_before(const Site& site) const {
    const bool ends_turn = site.op >= Op::NextInt && site.op <= Op::NextItemFloat;
    const bool leaves = site.op == Op::Unwrap || (site.op >= Op::Return && site.op <= Op::ReturnBool);
    if (site.is_barrier || site.op == Op::Warm || ends_turn || leaves) return true;
    for (std::size_t index = 0; index < info(site.op).operand_count; ++index) {
      if (info(site.op).operands[index] == Operand::IntIn && !written_[*site.operand(index) / sizeof(Value)])
        return true;
    }
    return false;
  }

  Variable variable_at(Slot slot) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(function_.slots, slot) - function_.slots.begin());
    switch (function_.view.register_class(index)) {
      case RegisterClass::Value: return {Variable::Home::Counted, slot};
      case RegisterClass::Int: return {Variable::Home::RawInt, slot};
      default: return {Variable::Home::Raw, slot};
    }
  }

  void take_operands(Site& site) {
    const Instance instance{&function_};
    Node node{&site, &instance};
    Graph::describe(node);
    if (site.op == Op::GetCapture || site.op == Op::GetCaptureCell) {
      take_capture(*site.operand(1));
      node.reads.reset(0);
    }
    for (Slot slot = 0; slot < function_.frame_slots; ++slot) {
      if (node.reads[slot] && !touched_[slot]) take_register(slot);
    }
    touched_ |= node.reads | node.writes;
    written_ |= node.writes;
  }

  void take_capture(std::uint32_t position) {
    const Variable capture{Variable::Home::Capture, position};
    if (capture.in(base_).is_absent()) capture.in(base_) = take(capture);
  }

  void take_register(Slot slot) {
    const Variable variable = variable_at(slot);
    const std::uint64_t bits = real_frame_->base[slot].bits();
    if (variable.home == Variable::Home::Counted) {
      base_[slot] = take(variable);
    } else if (variable.home == Variable::Home::Raw) {
      new (base_ + slot) std::uint64_t(understudy_.scalars.lend(take(variable)));
    } else {
      intake_.fix(variable, bits, program_.origin);
      new (base_ + slot) std::uint64_t(bits);
    }
  }

  Value take(Variable variable) { return intake_.take(*recorder_, variable, real_frame_->base, program_.origin); }

  SlotSet live_at(const Site& site) const {
    std::deque<Instance> instances;
    const Graph graph(profile_, instances);
    const auto is_it = [&](const Node& node) { return node.site == &site && node.instance->depth == 0; };
    return std::ranges::find_if(graph.nodes, is_it)->live_in;
  }

  Delivery plan_delivery(const Site& end) {
    Delivery delivery;
    const SlotSet live = live_at(end);
    for (Slot slot = 0; slot < function_.frame_slots; ++slot) {
      if (live[slot] && written_[slot]) delivery.assign(*recorder_, intake_, variable_at(slot), base_[slot]);
      if (!live[slot] && touched_[slot] && slot < function_.counted_slots) delivery.clear(slot);
    }
    for (const auto& [variable, global] : understudy_.globals) {
      if (global.is_written) delivery.assign(*recorder_, intake_, {Variable::Home::Global, 0, variable}, *variable);
    }
    return delivery;
  }

  Machine& machine_;
  Profile& profile_;
  Function& function_;
  Frame* const real_frame_;
  std::int64_t least_savings_;
  Value* base_ = nullptr;
  SlotSet touched_;
  SlotSet written_;

  Program program_;
  twill::detail::Running<Recorder> recorder_;
  Intake intake_;
  Understudy understudy_;
};

TWILL_DECL Finding rehearse(Machine& machine, Profile& profile, Site& first, Terms terms) {
  Finding finding;
  std::optional<Rehearsal> rehearsal;
  try {
    rehearsal.emplace(machine, profile, terms).run(first, finding);
  } catch (const std::exception& error) {
    finding.reason = error.what();
    finding.is_too_long = rehearsal && rehearsal->is_too_long();
    if (finding.reason == "interrupted")
      machine.interrupt();  // The rehearsal has taken what was meant for the program.
    finding.refused = finding.covered.empty() ? &first : finding.covered.back();
  }
  return finding;
}

}  // namespace twill::jit
