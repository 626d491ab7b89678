// Joining, slicing and comparing strings.
#pragma once

#include <bit>
#include <cstring>

#include "twill/vm/jit/lower_containers.hpp"

namespace twill::jit {

/// Leaves in rcx and rdx the strings in two operands from `first` on, if they are expected to be strings.
inline bool load_texts(Flow& f, const Node& node, std::size_t first) {
  if (expected(f, node, first).type != Type::Str || expected(f, node, first + 1).type != Type::Str) return false;
  f.guard(node.slot(first), {Type::Str});
  f.guard(node.slot(first + 1), {Type::Str});
  f.load_address(x86::rcx, node.slot(first));
  f.load_address(x86::rdx, node.slot(first + 1));
  return true;
}

inline bool lower_join(Flow& f, const Node& node) {
  if (!load_texts(f, node, 1)) return false;
  call_fallible(f, join_texts);
  f.set_value(node.slot(0), Hold::Owned, {Type::Str});
  return true;
}

inline bool lower_text_slice(Flow& f, const Node& node) {
  if (!may_guess(node) || expected(f, node, 1).type != Type::Str) return false;
  const x86::Gp text = f.object(node.slot(1), {Type::Str}, x86::rcx);
  const x86::Gp begin = f.integer(node.slot(2), x86::rax);
  f.load_bits(x86::rdx, node.slot(3));
  f.a.cmp(x86::rdx, size_in(text));
  f.a.ja(f.wrong_guess());
  f.a.sub(x86::rdx, begin);
  f.a.jb(f.wrong_guess());
  f.a.mov(x86::rcx, data_in(text));
  f.a.add(x86::rcx, begin);
  call_fallible(f, make_text);
  f.set_value(node.slot(0), Hold::Owned, {Type::Str});
  return true;
}

/// Jumps unless the strings at rcx and rdx are equal.
inline void compare_texts(Flow& f, const Label& differs) {
  f.a.mov(x86::rax, size_in(x86::rcx));
  f.a.cmp(x86::rax, size_in(x86::rdx));
  f.a.jne(differs);
  f.call_preserving(same_text);
  f.a.test(x86::eax, x86::eax);
  f.a.jz(differs);
}

/// Jumps unless the string at rcx is this one. The last piece may overlap the one before it.
inline void compare_with_text(Flow& f, std::string_view text, const Label& differs) {
  f.a.cmp(size_in(x86::rcx), text.size());
  f.a.jne(differs);
  f.a.mov(x86::rcx, data_in(x86::rcx));
  const std::size_t width = std::min(std::bit_floor(text.size()), sizeof(std::int32_t));
  for (std::size_t done = 0; done < text.size(); done += width) {
    const std::size_t at = std::min(done, text.size() - width);
    std::uint32_t piece = 0;
    std::memcpy(&piece, text.data() + at, width);
    f.a.cmp(x86::ptr(x86::rcx, static_cast<std::int32_t>(at), static_cast<std::uint32_t>(width)), piece);
    f.a.jne(differs);
  }
}

}  // namespace twill::jit
