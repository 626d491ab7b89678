// Assembles a chain for AVX2: what never changes, and then for each row what changes with it and a loop along it.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "twill/kernels/native/chain_program.hpp"
#include "twill/kernels/native/code_space.hpp"
#include "twill/kernels/native/instructions.hpp"

namespace twill::jit {

class ChainCompiler : Assembly {
 public:
  ChainCompiler(std::span<const kernels::Link> links, DType lane)
      : program_(links), code_(program_.instructions()), is_wide_(lane == DType::f64), registers_(code_.size()) {}

  kernels::ChainLoop compile(CodeSpace& space) {
    assign_registers();
    enter();
    write_each(Pace::never, Width::element);
    write_rows();
    leave();
    return std::bit_cast<kernels::ChainLoop>(space.install(holder));
  }

 private:
  using Instruction = ChainProgram::Instruction;
  using Kind = ChainProgram::Kind;
  using Pace = ChainProgram::Pace;

  /// How much each load and store moves.
  enum class Width { element, vector };

  static constexpr int vector_bytes = 32;

  /// The first three vector registers are for operands and results that live on the stack.
  static constexpr std::uint32_t assignable = 0xfff8;

  static constexpr x86::Gpq ports = x86::rdi, rows = x86::rsi, columns = x86::rdx, scratch = x86::r11;
  static constexpr x86::Gpq position = x86::rax, row = x86::rcx, left = x86::r10;
  static constexpr std::array saved = {x86::rbx, x86::r12, x86::r13, x86::r14, x86::r15, x86::rbp};
  static constexpr std::array address_registers = {x86::r8, x86::r9, x86::rbx, x86::r12, x86::r13, x86::r14, x86::r15};

  int lanes() const { return is_wide_ ? 4 : 8; }
  bool varies(std::size_t value) const { return code_[value].pace == Pace::per_element; }

  /// The lowest register of a set, as a set, which is empty if that is.
  static std::uint32_t take(std::uint32_t& set) { return std::exchange(set, set & (set - 1)) ^ set; }

  /// Varying values take turns in the registers. Those that they never needed go to the other values.
  void assign_registers() {
    std::vector<std::size_t> last_use(code_.size());
    for (std::size_t at = 0; at < code_.size(); ++at) {
      for (const std::size_t operand : code_[at].operands) last_use[operand] = at;
    }
    std::uint32_t free = assignable, unused = assignable;
    for (std::size_t at = 0; at < code_.size(); ++at) {
      for (const std::size_t operand : code_[at].operands) free |= last_use[operand] == at ? registers_[operand] : 0;
      if (varies(at) && code_[at].kind != Kind::store) unused &= ~(registers_[at] = take(free));
    }
    for (std::size_t at = 0; at < code_.size(); ++at) registers_[at] = varies(at) ? registers_[at] : take(unused);
  }

  void enter() {
    for (const x86::Gpq& each : saved) a.push(each);
    a.mov(x86::rbp, x86::rsp);
    a.sub(x86::rsp, vector_bytes * code_.size());
    a.and_(x86::rsp, -vector_bytes);
    a.xor_(position, position);
    a.xor_(row, row);
    for (const Instruction& instruction : code_) {
      const bool streams = instruction.pace == Pace::per_element && instruction.kind != Kind::primitive;
      if (!streams || held_ports_.size() == address_registers.size()) continue;
      a.mov(address_registers[held_ports_.size()], place_of(instruction.detail));
      held_ports_.push_back(instruction.detail);
    }
  }

  void leave() {
    a.vzeroupper();
    a.mov(x86::rsp, x86::rbp);
    for (auto each = saved.rbegin(); each != saved.rend(); ++each) a.pop(*each);
    a.ret();
  }

  void write_rows() {
    const asmjit::Label top = a.newLabel(), short_row = a.newLabel(), done = a.newLabel();
    a.bind(top);
    write_each(Pace::per_row, Width::element);
    a.mov(left, columns);
    a.sub(left, lanes());
    a.jl(short_row);
    write_vectors(done);
    a.bind(short_row);
    write_elements();
    a.bind(done);
    for (const std::uint64_t port : program_.spaced_ports()) skip_gap(port);
    a.inc(row);
    a.dec(rows);
    a.jnz(top);
  }

  /// `left` counts what follows the next vector. The last one overlaps the one before it.
  void write_vectors(asmjit::Label done) {
    const asmjit::Label top = a.newLabel();
    a.align(asmjit::AlignMode::kCode, 32);
    a.bind(top);
    write_each(Pace::per_element, Width::vector);
    a.add(position, lanes());
    a.sub(left, lanes());
    a.jge(top);
    a.cmp(left, -lanes());
    a.je(done);
    a.add(position, left);
    a.xor_(left, left);
    a.jmp(top);
  }

  void write_elements() {
    const asmjit::Label top = a.newLabel();
    a.mov(left, columns);
    a.bind(top);
    write_each(Pace::per_element, Width::element);
    a.inc(position);
    a.dec(left);
    a.jnz(top);
  }

  void write_each(Pace pace, Width width) {
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (code_[at].pace != pace) continue;
      write(code_[at], register_of(at, 0), width);
      if (registers_[at] == 0 && code_[at].kind != Kind::store) a.vmovaps(slot_of(at), x86::ymm0);
    }
  }

  void write(const Instruction& instruction, x86::Ymm result, Width width) {
    switch (instruction.kind) {
      case Kind::literal: return write_literal(std::bit_cast<double>(instruction.detail), result);
      case Kind::primitive: return write_primitive(instruction, result);
      case Kind::store: return write_store(instruction, width);
      default: return write_load(instruction, result, width);
    }
  }

  void write_literal(double number, x86::Ymm result) {
    a.mov(scratch, is_wide_ ? std::bit_cast<std::uint64_t>(number) : std::bit_cast<std::uint32_t>(float(number)));
    a.vmovq(result.xmm(), scratch);
    broadcast(result, result.xmm());
  }

  void write_primitive(const Instruction& instruction, x86::Ymm result) {
    const Encoding encoding = encoding_of(static_cast<Primitive>(instruction.detail));
    std::vector<asmjit::Operand> operands = {result};
    for (const std::size_t operand : instruction.operands) operands.push_back(fetch(operand, operands.size() - 1));
    if (encoding.mode) operands.push_back(asmjit::Imm(*encoding.mode));
    a.emitOpArray(is_wide_ ? encoding.doubles : encoding.floats, operands.data(), operands.size());
  }

  void write_load(const Instruction& instruction, x86::Ymm result, Width width) {
    const x86::Mem source = element_of(instruction);
    if (width == Width::vector) {
      instruction.moves_integers ? a.vcvtdq2pd(result, source) : a.vmovups(result, source);
    } else if (instruction.moves_integers) {
      a.vbroadcastss(result.xmm(), source);
      a.vcvtdq2pd(result, result.xmm());
    } else {
      broadcast(result, source);
    }
  }

  void write_store(const Instruction& instruction, Width width) {
    x86::Vec value = fetch(instruction.operands[0], 0);
    if (instruction.moves_integers) a.vcvttpd2dq(x86::xmm0, std::exchange(value, x86::xmm0));
    const x86::Mem target = element_of(instruction);
    if (width == Width::vector) return void(a.vmovups(target, value));
    moves_doubles(instruction) ? a.vmovsd(target, value.xmm()) : a.vmovss(target, value.xmm());
  }

  bool moves_doubles(const Instruction& access) const { return is_wide_ && !access.moves_integers; }

  void broadcast(x86::Ymm result, const asmjit::Operand& element) {
    a.emit(is_wide_ ? x86::Inst::kIdVbroadcastsd : x86::Inst::kIdVbroadcastss, result, element);
  }

  x86::Ymm register_of(std::size_t value, std::size_t otherwise) const {
    return x86::ymm(registers_[value] != 0 ? std::countr_zero(registers_[value]) : otherwise);
  }

  x86::Ymm fetch(std::size_t value, std::size_t spare) {
    if (registers_[value] == 0) a.vmovaps(register_of(value, spare), slot_of(value));
    return register_of(value, spare);
  }

  static x86::Mem slot_of(std::size_t value) { return x86::ptr(x86::rsp, static_cast<int>(vector_bytes * value)); }
  static x86::Mem place_of(std::uint64_t port) { return x86::ptr(ports, static_cast<int>(8 * port)); }

  /// The register with a port's address, which is `scratch` unless it has its own.
  x86::Gpq address_of(std::uint64_t port) {
    const auto held = std::ranges::find(held_ports_, port);
    if (held != held_ports_.end()) return address_registers[held - held_ports_.begin()];
    a.mov(scratch, place_of(port));
    return scratch;
  }

  x86::Mem element_of(const Instruction& access) {
    return x86::ptr(address_of(access.detail), access.pace == Pace::per_row ? row : position,
                    moves_doubles(access) ? 3 : 2);
  }

  void skip_gap(std::uint64_t port) {
    const x86::Gpq address = address_of(port);
    a.add(address, place_of(port + 1));
    if (address == scratch) a.mov(place_of(port), scratch);
  }

  ChainProgram program_;
  std::span<const Instruction> code_;
  bool is_wide_;
  std::vector<std::uint32_t> registers_;   // Each value's, as a set. Without one it lives on the stack.
  std::vector<std::uint64_t> held_ports_;  // Those whose addresses are in registers.
};

}  // namespace twill::jit
