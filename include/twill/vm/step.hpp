// Runs one instruction: decodes its operands as its row says, and calls its handler.
#pragma once

#include <boost/hana/range.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>

#include "twill/vm/coverage.hpp"
#include "twill/vm/handlers/arithmetic.hpp"
#include "twill/vm/handlers/calls.hpp"
#include "twill/vm/handlers/containers.hpp"
#include "twill/vm/handlers/control.hpp"
#include "twill/vm/handlers/native.hpp"
#include "twill/vm/handlers/registers.hpp"
#include "twill/vm/handlers/variables.hpp"

namespace twill::vm {

template <Op op>
struct Handler;

#define TWILL_HANDLER(name, handler, ...)                              \
  template <>                                                          \
  struct Handler<Op::name> {                                           \
    template <class... Operands>                                       \
    TWILL_INLINE static void run(Context& c, Operands&&... operands) { \
      handler(c, operands...);                                         \
    }                                                                  \
  };
TWILL_OPCODES(TWILL_HANDLER)
#undef TWILL_HANDLER

/// The positions of an opcode's operands, as a type. Only types pass through Hana, which leaves no calls to inline.
template <std::size_t... position>
struct Positions {};

template <Op op>
using PositionsOf = decltype(boost::hana::unpack(boost::hana::range_c<std::size_t, 0, info(op).operand_count>,
                                                 [](auto... each) { return Positions<decltype(each)::value...>(); }));

template <Op op, std::size_t position>
inline constexpr std::size_t operand_offset = linked_offset(op, position);

template <Op op, std::size_t... position>
TWILL_INLINE void step(Context& c, Positions<position...> /*positions*/) {
  note_coverage(c.pc);
  c.distance = static_cast<std::ptrdiff_t>(linked_length<op>(c.pc));
  Handler<op>::run(c, decode<info(op).operands[position]>(c, c.pc + operand_offset<op, position>)...);
  c.pc = c.next();
}

/// Runs the instruction at `c.pc`, which is an `op`, and leaves `c` at the next one to run.
template <Op op>
TWILL_INLINE void step(Context& c) {
  if constexpr (!is_marker(op)) step<op>(c, PositionsOf<op>());
}

}  // namespace twill::vm
