// A program as one straight piece of AVX code, with the workspace that it runs in.
//
//   rbx  the workspace        rcx  the position in a loop, in bytes        ymm0 to 12  the ring        the rest scratch
#pragma once

#include <deque>
#include <map>

#include "twill/kernels/native/instructions.hpp"
#include "twill/vm/jit/stretch/schedule.hpp"

namespace twill::jit {

/// A kernel with the addresses of its rows.
struct KernelCall {
  static bool run(const KernelCall* call) noexcept try {
    call->kernel(call->out, call->operands.data());
    return true;
  } catch (const std::exception&) {
    return false;
  }

  Step::Kernel kernel;
  double* out;
  std::vector<const double*> operands;
};

class RoutineWriter {
 public:
  RoutineWriter(x86::Assembler& assembler, const Program& program, const Schedule& schedule, double* cells,
                std::deque<KernelCall>& calls)
      : a(assembler), steps_(program.steps), schedule_(schedule), cells_(cells), calls_(calls) {}

  void write() {
    a.push(x86::rbx);
    a.mov(x86::rbx, reinterpret_cast<std::uintptr_t>(cells_));
    for (const Schedule::Group group : schedule_.groups) {
      std::visit([&](const auto& action) { write(action, group); }, steps_[group.front()].action);
    }
    write_return(-1);
    for (const auto& [origin, label] : stops_) {
      a.bind(label);
      write_return(origin);
    }
  }

 private:
  void write_return(std::int64_t result) {
    a.mov(x86::rax, result);
    a.vzeroupper();
    a.pop(x86::rbx);
    a.ret();
  }

  asmjit::Label stop_for(const Step& step) {
    const auto [entry, is_new] = stops_.try_emplace(step.origin);
    if (is_new) entry->second = a.newLabel();
    return entry->second;
  }

  x86::Mem place(Element element) const {
    return x86::ptr(x86::rbx, static_cast<std::int32_t>(sizeof(double) * schedule_.cell_of(element)));
  }

  /// The part of a row that this turn of its loop is for.
  x86::Mem current(Row row) const {
    x86::Mem memory = place(row.first);
    if (row.size > lanes) memory.setIndex(x86::rcx);
    return memory;
  }

  static x86::Vec vector(std::uint32_t number, const Step& step) {
    return step.size > 1 ? x86::Vec(x86::ymm(number)) : x86::xmm(number);
  }

  asmjit::Operand operand(StepId id, std::uint32_t index, bool may_be_memory) {
    const Step& step = steps_[id];
    const Row row = step.operands[index];
    if (schedule_.is_in_register(row.first.step, id)) return vector(schedule_.register_of(row.first.step), step);
    if (may_be_memory && row.size == step.size) return current(row);
    const x86::Vec scratch = vector(ring_size + index, step);
    const auto load = row.size > 1    ? x86::Inst::kIdVmovupd
                      : step.size > 1 ? x86::Inst::kIdVbroadcastsd
                                      : x86::Inst::kIdVmovsd;
    a.emit(load, scratch, current(row));
    return scratch;
  }

  void write_primitive(StepId id) {
    const Step& step = steps_[id];
    const Encoding encoding = encoding_of(std::get<Primitive>(step.action));
    const bool is_scalar_form = step.size == 1 && encoding.one_double != x86::Inst::kIdNone;
    const x86::Vec out = vector(schedule_.register_of(id), step);
    std::array<asmjit::Operand, 4> operands{out};
    std::uint32_t count = 1;
    for (std::uint32_t index = 0; index < step.operands.size(); ++index) {
      operands[count++] = operand(id, index, index == 1 && (step.size > 1 || is_scalar_form));
    }
    if (encoding.mode) operands[count++] = asmjit::Imm(*encoding.mode);
    a.emitOpArray(is_scalar_form ? encoding.one_double : encoding.doubles, operands.data(), count);
    if (!schedule_.is_in_memory(id)) return;
    a.emit(step.size > 1 ? x86::Inst::kIdVmovupd : x86::Inst::kIdVmovsd, current({{id}, step.size}), out);
  }

  void write(Primitive /*first*/, Schedule::Group group) {
    const std::uint32_t size = steps_[group.front()].size;
    has_wide_values_ |= size > 1;
    const asmjit::Label head = size > lanes ? a.newLabel() : asmjit::Label();
    if (head.isValid()) {
      a.xor_(x86::ecx, x86::ecx);
      a.bind(head);
    }
    for (const StepId id : group) write_primitive(id);
    if (!head.isValid()) return;
    a.add(x86::ecx, lanes * sizeof(double));
    a.cmp(x86::ecx, size * sizeof(double));
    a.jb(head);
  }

  /// A vector is put together in a register, since loading it from several recent stores would stall.
  void write(Step::Gather /*action*/, Schedule::Group group) {
    const PoolVector<Row>& sources = steps_[group.front()].operands;
    has_wide_values_ = true;
    for (std::uint32_t first = 0; first < sources.size(); first += lanes) {
      const auto source = [&](std::size_t lane) { return sources[std::min(first + lane, sources.size() - 1)].first; };
      bool is_row = true, is_repeated = true;
      for (std::size_t lane = 1; lane < lanes && first + lane < sources.size(); ++lane) {
        is_row &= source(lane) == sources[first][lane];
        is_repeated &= source(lane) == source(0);
      }
      if (is_repeated) {
        a.vbroadcastsd(x86::ymm0, place(source(0)));
      } else if (is_row) {
        a.vmovupd(x86::ymm0, place(source(0)));
      } else {
        for (const std::uint32_t half : {0, 1}) {
          a.vmovsd(x86::xmm(half), place(source(2 * half)));
          a.vmovhpd(x86::xmm(half), x86::xmm(half), place(source(2 * half + 1)));
        }
        a.vinsertf128(x86::ymm0, x86::ymm0, x86::xmm1, 1);
      }
      a.vmovupd(place({group.front(), first}), x86::ymm0);
    }
  }

  /// The callee may be SSE code, which is slow while the upper halves of registers are in use.
  void call(std::uintptr_t address) {
    if (std::exchange(has_wide_values_, false)) a.vzeroupper();
    a.mov(x86::rax, address);
    a.call(x86::rax);
  }

  void write(Step::Function function, Schedule::Group group) {
    std::uint32_t count = 0;
    for (const Row& argument : steps_[group.front()].operands) a.vmovsd(x86::xmm(count++), place(argument.first));
    call(function.address);
    a.vmovsd(place({group.front()}), x86::xmm0);
  }

  void write(const Step::Kernel& kernel, Schedule::Group group) {
    const Step& step = steps_[group.front()];
    KernelCall& bound = calls_.emplace_back(KernelCall{kernel, cells_ + schedule_.cell_of({group.front()}), {}});
    for (const Row& row : step.operands) bound.operands.push_back(cells_ + schedule_.cell_of(row.first));
    bound.operands.resize(std::max<std::size_t>(bound.operands.size(), 3));
    a.mov(x86::rdi, reinterpret_cast<std::uintptr_t>(&bound));
    call(reinterpret_cast<std::uintptr_t>(KernelCall::run));
    a.test(x86::al, x86::al);
    a.jz(stop_for(step));
  }

  void write(Step::Guard guard, Schedule::Group group) {
    const Step& step = steps_[group.front()];
    a.mov(x86::rax, guard.bits);
    a.cmp(x86::rax, place(step.operands[0].first));
    a.jne(stop_for(step));
  }

  // These are in no group.
  void write(const Step::Input& /*action*/, Schedule::Group /*group*/) {}
  void write(const Step::Constant& /*action*/, Schedule::Group /*group*/) {}

  x86::Assembler& a;
  const std::vector<Step>& steps_;
  const Schedule& schedule_;
  double* cells_;
  std::deque<KernelCall>& calls_;
  std::map<std::uint32_t, asmjit::Label> stops_;
  bool has_wide_values_ = false;
};

class Routine {
 public:
  /// A row that starts within another may be read a little past the end of that.
  Routine(const Program& program, const Schedule& schedule) : workspace_(schedule.cell_count / lanes + 2) {
    for (StepId id = 0; id < program.steps.size(); ++id) {
      const std::vector<double>* values = program.steps[id].given();
      if (values == nullptr || !schedule.is_in_memory(id)) continue;

      // Padding with a real element keeps the kernels off their slow paths for zeros and NaNs.
      std::fill_n(cell(schedule.cell_of({id})), padded(program.steps[id].size), values->back());
      std::ranges::copy(*values, cell(schedule.cell_of({id})));
    }
    Assembly assembly;
    RoutineWriter(assembly.a, program, schedule, cell(0), calls_).write();
    entry_ = reinterpret_cast<std::int64_t (*)()>(const_cast<std::byte*>(space_.install(assembly.holder)));
  }

  double* cell(std::uint32_t index) { return reinterpret_cast<double*>(workspace_.data()) + index; }

  /// Gives the origin of the step that stopped the run, if one did.
  std::optional<std::uint32_t> run() const {
    const std::int64_t stop = entry_();
    return stop < 0 ? std::nullopt : std::optional(static_cast<std::uint32_t>(stop));
  }

 private:
  struct alignas(lanes * sizeof(double)) Vector {
    std::array<double, lanes> elements;
  };

  std::vector<Vector> workspace_;
  std::deque<KernelCall> calls_;
  CodeSpace space_;
  std::int64_t (*entry_)() = nullptr;
};

}  // namespace twill::jit
