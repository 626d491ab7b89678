// Single elements of f64 vectors and matrices, which is how numeric-mode loops use arrays.
#pragma once

#include <span>

#include "twill/value/tensor_cell.hpp"
#include "twill/vm/jit/lower_arithmetic.hpp"

namespace twill::jit {

using TensorNode = twill::detail::Node;

enum class Access : std::uint8_t { Read, Write };

inline bool is_plain(const TensorNode& node, Access access) {
  const bool is_private = node.form == twill::detail::Form::block && node.references == 1;
  return node.spacing == twill::detail::Spacing::dense && node.dtype == DType::f64 &&
         (access == Access::Read || is_private);
}

/// Lays the elements out in memory, and for a write in memory of their own. Gives 2, or 1 if that will not do.
inline std::uint64_t make_plain(Runtime* runtime, TensorCell* cell, Access access) noexcept {
  Tensor& tensor = cell->tensor;
  if (tensor.is_traced() || tensor.dtype() != DType::f64) return 1;
  const auto lay_out = [&] { access == Access::Read ? tensor.data<double>() : tensor.mutable_data<double>(); };
  if (!guarded(*runtime, lay_out)) return 0;
  return tensor.has_node() && is_plain(*tensor.node(), access) ? 2 : 1;
}

/// Leaves in rdx the node of a plain tensor. Uses rcx.
inline void load_plain_node(Flow& f, Slot slot, Access access) {
  f.object(slot, {Type::Tensor}, x86::rdx);
  const Label retry = f.a.newLabel();
  const Label is_not_plain = f.out_of_line([&f, slot, access, retry] {
    f.a.mov(x86::rcx, f.address(slot, x86::rcx));
    f.a.mov(x86::edx, static_cast<int>(access));
    call_fallible(f, make_plain);
    f.a.cmp(x86::eax, 1);
    f.a.je(f.wrong_guess());
    f.a.jmp(retry);
  });
  const auto require = [&](const x86::Mem& member, auto wanted) {
    f.a.cmp(member, static_cast<int>(wanted));
    f.a.jne(is_not_plain);
  };

  // A Tensor is boxed as a Value is, and one in a cell is never a plain number.
  f.a.bind(retry);
  f.load_address(x86::rdx, TWILL_MEMBER(f.address(slot, x86::rdx), TensorCell, tensor));
  require(TWILL_MEMBER(x86::rdx, TensorNode, spacing), twill::detail::Spacing::dense);
  require(TWILL_MEMBER(x86::rdx, TensorNode, dtype), DType::f64);
  if (access == Access::Read) return;
  require(TWILL_MEMBER(x86::rdx, TensorNode, form), twill::detail::Form::block);
  require(TWILL_MEMBER(x86::rdx, TensorNode, references), 1);
}

/// A short Shape is its rank and then its lengths.
inline x86::Mem shape_word(std::size_t index) {
  return x86::qword_ptr(x86::rdx, static_cast<std::int32_t>(offsetof(TensorNode, shape) + sizeof(Index) * index));
}

inline void load_index(Flow& f, const x86::Gp& into, Source index) {
  if (index.is_raw_int) return f.load_bits(into, index.slot);
  f.a.cvttsd2si(into, f.number(index.slot, x86::xmm0));
}

/// The element at one index for each axis. Uses rax, rcx, rdx and xmm0.
inline x86::Mem element_place(Flow& f, Slot tensor, std::span<const Source> indices, Access access) {
  for (const Source& index : indices) {
    if (!index.is_raw_int) f.guard(index.slot, {Type::Number});
  }
  load_plain_node(f, tensor, access);
  f.a.cmp(shape_word(0), indices.size());
  f.a.jne(f.wrong_guess());
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const x86::Gp position = axis == 0 ? x86::rax : x86::rcx;
    load_index(f, position, indices[axis]);
    f.a.cmp(position, shape_word(1 + axis));
    f.a.jae(f.wrong_guess());
    if (axis == 0) continue;
    f.a.imul(x86::rax, shape_word(1 + axis));
    f.a.add(x86::rax, position);
  }
  f.a.mov(x86::rdx, TWILL_MEMBER(x86::rdx, TensorNode, data));
  return x86::qword_ptr(x86::rdx, x86::rax, 3);
}

inline void load_element(Flow& f, Slot out, Slot tensor, std::span<const Source> indices) {
  const x86::Mem element = element_place(f, tensor, indices, Access::Read);
  f.a.movsd(f.float_for(out), element);
  set_outside_number(f, out, f.float_for(out));
}

inline bool expects_tensor(const Flow& f, const Node& node, std::size_t index) {
  return may_guess(node) && expected(f, node, index).type == Type::Tensor;
}

/// `Index` or `IndexTwice`.
inline bool lower_get_element(Flow& f, const Node& node) {
  const std::size_t last = info(node.op()).operand_count - 1U;
  if (!expects_tensor(f, node, 1) || !guard_numbers(f, node, 2, last)) return false;
  const std::array indices{node.source(2), node.source(last)};
  load_element(f, node.slot(0), node.slot(1), std::span(indices).first(last - 1));
  return true;
}

/// `Store` or `StoreDeep`.
inline bool lower_set_element(Flow& f, const Node& node) {
  const bool is_deep = node.op() == Op::StoreDeep;
  const std::size_t stored = is_deep ? 1 : 2;
  if (!expects_tensor(f, node, 0) || (is_deep && node.list.size() != 2) || !guard_numbers(f, node, 1, stored))
    return false;
  const x86::Mem element =
      element_place(f, node.slot(0), is_deep ? node.list : std::vector{node.source(1)}, Access::Write);
  f.a.movsd(element, f.number(node.slot(stored), x86::xmm0));
  return true;
}

}  // namespace twill::jit
