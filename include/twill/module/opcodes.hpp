// The instruction set. The interpreter, the verifier, the text form and the emitter's constants all follow from it.
//
// In a module an instruction is its opcode, a byte offset in the source, and its operands, in 32-bit words.
// Each register has one class for the whole of its function:
//
//   V  a value, counted        I  a raw I64        F  a number        B  a Bool
//
// An F or B register is a value that needs no counting, so it serves wherever a V is read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace twill {

using Word = std::uint32_t;

enum class RegisterClass : Word { Value, Int, Float, Bool };

/// Added to a register operand where the register is not read again, so that its reference can move.
inline constexpr Word last_use = Word{1} << 30;

/// Each takes one word, unless it says otherwise.
enum class Operand : std::uint8_t {
  ValueOut,
  ValueIn,  ///< V, F or B
  Taken,    ///< likewise, and honours `last_use`
  IntOut,
  IntIn,
  IntBoth,  ///< read, then written
  FloatOut,
  FloatIn,
  FloatBoth,
  BoolOut,
  BoolIn,
  Result,      ///< V, or of the class that the callee returns
  IntK,        ///< two words, the low one first
  FloatK,      ///< likewise
  Small,       ///< a signed 32-bit integer
  Sense,       ///< 1 to jump if the test holds, 0 to jump if it does not
  Place,       ///< defines a label
  Target,      ///< a label
  Constant,    ///< in the table of constants
  String,      ///< in the table of strings
  Field,       ///< a string: the field's name
  Case,        ///< a string: the case's name
  Builtin,     ///< a string: the builtin's name
  Global,      ///< in the table of globals
  Callee,      ///< a global that starts as a function
  Code,        ///< in the table of functions
  Layout,      ///< in the table of layouts
  Capture,     ///< a position among this function's captures
  Conversion,  ///< a twill::Conversion
  Operator,    ///< a twill::Operator
  Values,      ///< a count, then registers of any class, which are boxed. Honours `last_use`
  Arguments,   ///< likewise, but each is of its parameter's class (or F or B for a V)
  Cases,       ///< a count, then a Case and a Target for each
};

// clang-format off

/// ROW(name, handler, meaning, operands...). In a meaning, a to e are the operands in order.
#define TWILL_OPCODES(ROW) \
  ROW(Label,          nothing,        "a:", Place) \
  ROW(Loop,           nothing,        "a:, at the head of a loop. Only these are jumped to backwards", Place) \
  ROW(InlineBegin,    nothing,        "what follows is the body of function a of unit b, called here", String, String) \
  ROW(InlineEnd,      nothing,        "the inlined body ends") \
  \
  ROW(Move,           move_value,     "V[a] := V[b]", ValueOut, Taken) \
  ROW(MoveInt,        copy,           "I[a] := I[b]", IntOut, IntIn) \
  ROW(MoveFloat,      copy,           "F[a] := F[b]", FloatOut, FloatIn) \
  ROW(MoveBool,       copy,           "B[a] := B[b]", BoolOut, BoolIn) \
  ROW(Load,           load,           "V[a] := constant b", ValueOut, Constant) \
  ROW(LoadInt,        copy,           "I[a] := b", IntOut, IntK) \
  ROW(LoadFloat,      copy,           "F[a] := b", FloatOut, FloatK) \
  ROW(LoadBool,       copy,           "B[a] := b", BoolOut, Sense) \
  ROW(LoadTensor,     load_tensor,    "V[a] := a new tensor like constant b", ValueOut, Constant) \
  \
  ROW(BoxInt,         box_int,        "V[a] := I[b]", ValueOut, IntIn) \
  ROW(ToInt,          unbox,          "I[a] := V[b], converted", IntOut, ValueIn) \
  ROW(ToFloat,        unbox,          "F[a] := V[b], converted", FloatOut, ValueIn) \
  ROW(ToBool,         unbox,          "B[a] := V[b], which must be a Bool", BoolOut, ValueIn) \
  ROW(Convert,        convert_value,  "V[a] := V[b] as type c", ValueOut, Taken, Conversion) \
  ROW(IntToFloat,     int_to_float,   "F[a] := the nearest to I[b]", FloatOut, IntIn) \
  ROW(FloatToInt,     float_to_int,   "I[a] := F[b] toward zero", IntOut, FloatIn) \
  ROW(CheckByte,      check_byte,     "fail unless 0 <= I[a] <= 255", IntIn) \
  \
  ROW(AddInt,         add_int,        "I[a] := I[b] + I[c]", IntOut, IntIn, IntIn) \
  ROW(AddIntK,        add_int,        "I[a] := I[b] + c", IntOut, IntIn, IntK) \
  ROW(SubInt,         subtract_int,   "I[a] := I[b] - I[c]", IntOut, IntIn, IntIn) \
  ROW(KSubInt,        subtract_int,   "I[a] := b - I[c]", IntOut, IntK, IntIn) \
  ROW(MulInt,         multiply_int,   "I[a] := I[b] * I[c]", IntOut, IntIn, IntIn) \
  ROW(MulIntK,        multiply_int,   "I[a] := I[b] * c", IntOut, IntIn, IntK) \
  ROW(DivInt,         divide_int,     "I[a] := I[b] / I[c]", IntOut, IntIn, IntIn) \
  ROW(DivIntK,        divide_int,     "I[a] := I[b] / c", IntOut, IntIn, IntK) \
  ROW(RemInt,         remainder_int,  "I[a] := I[b] % I[c]", IntOut, IntIn, IntIn) \
  ROW(RemIntK,        remainder_int,  "I[a] := I[b] % c", IntOut, IntIn, IntK) \
  ROW(AndInt,         and_int,        "I[a] := I[b] band I[c]", IntOut, IntIn, IntIn) \
  ROW(AndIntK,        and_int,        "I[a] := I[b] band c", IntOut, IntIn, IntK) \
  ROW(OrInt,          or_int,         "I[a] := I[b] bor I[c]", IntOut, IntIn, IntIn) \
  ROW(OrIntK,         or_int,         "I[a] := I[b] bor c", IntOut, IntIn, IntK) \
  ROW(XorInt,         xor_int,        "I[a] := I[b] xor I[c]", IntOut, IntIn, IntIn) \
  ROW(XorIntK,        xor_int,        "I[a] := I[b] xor c", IntOut, IntIn, IntK) \
  ROW(ShlInt,         shift_left,     "I[a] := I[b] shl I[c]", IntOut, IntIn, IntIn) \
  ROW(ShlIntK,        shift_left,     "I[a] := I[b] shl c", IntOut, IntIn, IntK) \
  ROW(ShrInt,         shift_right,    "I[a] := I[b] shr I[c]", IntOut, IntIn, IntIn) \
  ROW(ShrIntK,        shift_right,    "I[a] := I[b] shr c", IntOut, IntIn, IntK) \
  \
  ROW(AddFloat,       on_floats<Operator::Add>,       "F[a] := F[b] + F[c]", FloatOut, FloatIn, FloatIn) \
  ROW(AddFloatK,      on_floats<Operator::Add>,       "F[a] := F[b] + c", FloatOut, FloatIn, FloatK) \
  ROW(SubFloat,       on_floats<Operator::Subtract>,  "F[a] := F[b] - F[c]", FloatOut, FloatIn, FloatIn) \
  ROW(KSubFloat,      on_floats<Operator::Subtract>,  "F[a] := b - F[c]", FloatOut, FloatK, FloatIn) \
  ROW(MulFloat,       on_floats<Operator::Multiply>,  "F[a] := F[b] * F[c]", FloatOut, FloatIn, FloatIn) \
  ROW(MulFloatK,      on_floats<Operator::Multiply>,  "F[a] := F[b] * c", FloatOut, FloatIn, FloatK) \
  ROW(DivFloat,       on_floats<Operator::Divide>,    "F[a] := F[b] / F[c]", FloatOut, FloatIn, FloatIn) \
  ROW(DivFloatK,      on_floats<Operator::Divide>,    "F[a] := F[b] / c", FloatOut, FloatIn, FloatK) \
  ROW(KDivFloat,      on_floats<Operator::Divide>,    "F[a] := b / F[c]", FloatOut, FloatK, FloatIn) \
  ROW(QuoFloat,       on_floats<Operator::Quotient>,  "F[a] := F[b] // F[c]", FloatOut, FloatIn, FloatIn) \
  ROW(RemFloat,       on_floats<Operator::Remainder>, "F[a] := F[b] % F[c]", FloatOut, FloatIn, FloatIn) \
  ROW(PowFloat,       on_floats<Operator::Power>,     "F[a] := F[b] ^ F[c]", FloatOut, FloatIn, FloatIn) \
  ROW(MulAddFloat,    multiply_add,   "F[a] := F[b] * F[c] + F[d], rounded twice", \
                      FloatOut, FloatIn, FloatIn, FloatIn) \
  ROW(NegFloat,       negate_float,   "F[a] := -F[b]", FloatOut, FloatIn) \
  ROW(SqrtFloat,      sqrt_float,     "F[a] := sqrt(F[b])", FloatOut, FloatIn) \
  ROW(MathFloat,      math_float,     "F[a] := builtin b(F[c]), which gives a number", FloatOut, Builtin, FloatIn) \
  \
  ROW(Add,            on_values<Operator::Add>,       "V[a] := V[b] + V[c]", ValueOut, Taken, Taken) \
  ROW(AddK,           on_values<Operator::Add>,       "V[a] := V[b] + c", ValueOut, Taken, FloatK) \
  ROW(KAdd,           on_values<Operator::Add>,       "V[a] := b + V[c]", ValueOut, FloatK, Taken) \
  ROW(Sub,            on_values<Operator::Subtract>,  "V[a] := V[b] - V[c]", ValueOut, Taken, Taken) \
  ROW(SubK,           on_values<Operator::Subtract>,  "V[a] := V[b] - c", ValueOut, Taken, FloatK) \
  ROW(KSub,           on_values<Operator::Subtract>,  "V[a] := b - V[c]", ValueOut, FloatK, Taken) \
  ROW(Mul,            on_values<Operator::Multiply>,  "V[a] := V[b] * V[c]", ValueOut, Taken, Taken) \
  ROW(MulK,           on_values<Operator::Multiply>,  "V[a] := V[b] * c", ValueOut, Taken, FloatK) \
  ROW(KMul,           on_values<Operator::Multiply>,  "V[a] := b * V[c]", ValueOut, FloatK, Taken) \
  ROW(Div,            on_values<Operator::Divide>,    "V[a] := V[b] / V[c]", ValueOut, Taken, Taken) \
  ROW(DivK,           on_values<Operator::Divide>,    "V[a] := V[b] / c", ValueOut, Taken, FloatK) \
  ROW(KDiv,           on_values<Operator::Divide>,    "V[a] := b / V[c]", ValueOut, FloatK, Taken) \
  ROW(Rem,            on_values<Operator::Remainder>, "V[a] := V[b] % V[c]", ValueOut, Taken, Taken) \
  ROW(Operate,        operate,        "V[a] := V[c] operator b V[d]", ValueOut, Operator, Taken, Taken) \
  ROW(Negate,         negate_value,   "V[a] := -V[b]", ValueOut, Taken) \
  ROW(Math,           math_value,     "V[a] := builtin b(V[c])", ValueOut, Builtin, Taken) \
  \
  ROW(Jump,           jump,           "go to a", Target) \
  ROW(IfTrue,         if_true,        "if (V[a] is true) == b, go to c", ValueIn, Sense, Target) \
  ROW(IfAbsent,       if_absent,      "if (V[a] is absent) == b, go to c", ValueIn, Sense, Target) \
  ROW(IfEqual,        if_equal,       "if (V[a] == V[b]) == c, go to d", ValueIn, ValueIn, Sense, Target) \
  ROW(IfEqualK,       if_equal,       "if (V[a] == constant b) == c, go to d", ValueIn, Constant, Sense, Target) \
  ROW(IfLess,         if_order<Operator::Less>,         "if (V[a] < V[b]) == c, go to d", \
                      ValueIn, ValueIn, Sense, Target) \
  ROW(IfLessEq,       if_order<Operator::LessEqual>,    "if (V[a] <= V[b]) == c, go to d", \
                      ValueIn, ValueIn, Sense, Target) \
  ROW(IfGreater,      if_order<Operator::Greater>,      "if (V[a] > V[b]) == c, go to d", \
                      ValueIn, ValueIn, Sense, Target) \
  ROW(IfGreaterEq,    if_order<Operator::GreaterEqual>, "if (V[a] >= V[b]) == c, go to d", \
                      ValueIn, ValueIn, Sense, Target) \
  ROW(IfEqualFloat,   if_floats<std::equal_to<>>,   "if (F[a] == F[b]) == c, go to d", \
                      FloatIn, FloatIn, Sense, Target) \
  ROW(IfLessFloat,    if_floats<std::less<>>,       "if (F[a] < F[b]) == c, go to d", FloatIn, FloatIn, Sense, Target) \
  ROW(IfLessEqFloat,  if_floats<std::less_equal<>>, "if (F[a] <= F[b]) == c, go to d", \
                      FloatIn, FloatIn, Sense, Target) \
  ROW(IfEqualInt,     if_ints<std::equal_to<>>,     "if I[a] == I[b], go to c", IntIn, IntIn, Target) \
  ROW(IfEqualIntK,    if_ints<std::equal_to<>>,     "if I[a] == b, go to c", IntIn, IntK, Target) \
  ROW(IfUnequalInt,   if_ints<std::not_equal_to<>>, "if I[a] != I[b], go to c", IntIn, IntIn, Target) \
  ROW(IfUnequalIntK,  if_ints<std::not_equal_to<>>, "if I[a] != b, go to c", IntIn, IntK, Target) \
  ROW(IfLessInt,      if_ints<std::less<>>,         "if I[a] < I[b], go to c", IntIn, IntIn, Target) \
  ROW(IfLessIntK,     if_ints<std::less<>>,         "if I[a] < b, go to c", IntIn, IntK, Target) \
  ROW(IfKLessInt,     if_ints<std::less<>>,         "if a < I[b], go to c", IntK, IntIn, Target) \
  ROW(IfLessEqInt,    if_ints<std::less_equal<>>,   "if I[a] <= I[b], go to c", IntIn, IntIn, Target) \
  ROW(IfBelowLength,  if_below_length, "if (I[a] < len(V[b])) == c, go to d", IntIn, ValueIn, Sense, Target) \
  ROW(IfCase,         if_case,        "if (V[a] is case b) == c, go to d", ValueIn, Case, Sense, Target) \
  ROW(Switch,         switch_case,    "go to the target in b for the case of V[a], if it has one", ValueIn, Cases) \
  ROW(Unwrap,         unwrap,         "if V[b] is Ok(x) or Some(x), V[a] := x and go to c", ValueOut, ValueIn, Target) \
  ROW(NoMatch,        no_match,       "fail: no arm fits V[a]", ValueIn) \
  ROW(Fail,           raise,          "fail with message a", String) \
  \
  ROW(NextInt,        next_number,    "I[a] += 1; if I[a] < I[b], go to c", IntBoth, IntIn, Target) \
  ROW(NextFloat,      next_number,    "F[a] += 1; if F[a] < F[b], go to c", FloatBoth, FloatIn, Target) \
  ROW(RangeCount,     range_count,    "I[a] := len(range(I[b], I[c], I[d]))", IntOut, IntIn, IntIn, IntIn) \
  ROW(Iterate,        iterate,        "V[a] := what a loop over V[c] visits; I[b] := its length", \
                      ValueOut, IntOut, Taken) \
  ROW(NextItem,       next_item,      "if I[c] < I[d], V[a] := V[b][I[c]++] and go to e", \
                      ValueOut, ValueIn, IntBoth, IntIn, Target) \
  ROW(NextItemInt,    next_item,      "likewise into I[a]", IntOut, ValueIn, IntBoth, IntIn, Target) \
  ROW(NextItemFloat,  next_item,      "likewise into F[a]", FloatOut, ValueIn, IntBoth, IntIn, Target) \
  \
  ROW(NewList,        new_list,       "V[a] := [b...]", ValueOut, Values) \
  ROW(NewRecord,      new_record,     "V[a] := a record of layout b and fields c...", ValueOut, Layout, Values) \
  ROW(NewCase,        new_case,       "V[a] := case b with payload V[c]", ValueOut, Case, Taken) \
  ROW(NewCaseInt,     new_case,       "V[a] := case b with payload I[c]", ValueOut, Case, IntIn) \
  ROW(Payload,        payload,        "V[a] := the payload of V[b]", ValueOut, ValueIn) \
  ROW(PayloadInt,     payload,        "I[a] := the payload of V[b]", IntOut, ValueIn) \
  ROW(GetField,       get_field,      "V[a] := V[b].c", ValueOut, ValueIn, Field) \
  ROW(GetFieldInt,    get_field,      "I[a] := V[b].c", IntOut, ValueIn, Field) \
  ROW(GetFieldFloat,  get_field,      "F[a] := V[b].c", FloatOut, ValueIn, Field) \
  ROW(GetFieldBool,   get_field,      "B[a] := V[b].c", BoolOut, ValueIn, Field) \
  ROW(FindField,      find_field,     "V[a] := V[b].c, or absent", ValueOut, ValueIn, Field) \
  ROW(SetField,       set_field,      "V[a].b := V[c]", ValueIn, Field, Taken) \
  ROW(SetFieldInt,    set_field,      "V[a].b := I[c]", ValueIn, Field, IntIn) \
  ROW(SetFieldFloat,  set_field,      "V[a].b := F[c]", ValueIn, Field, FloatIn) \
  ROW(Index,          index_value,    "V[a] := V[b][V[c]]", ValueOut, ValueIn, ValueIn) \
  ROW(IndexTwice,     index_twice,    "V[a] := V[b][V[c]][V[d]]", ValueOut, ValueIn, ValueIn, ValueIn) \
  ROW(GetItem,        get_item,       "V[a] := V[b][I[c] + d]", ValueOut, ValueIn, IntIn, Small) \
  ROW(GetItemInt,     get_item,       "I[a] := V[b][I[c] + d]", IntOut, ValueIn, IntIn, Small) \
  ROW(GetItemFloat,   get_item,       "F[a] := V[b][I[c] + d]", FloatOut, ValueIn, IntIn, Small) \
  ROW(GetItemBool,    get_item,       "B[a] := V[b][I[c] + d]", BoolOut, ValueIn, IntIn, Small) \
  ROW(GetByte,        get_byte,       "I[a] := V[b][I[c] + d], of a Str or Bytes", IntOut, ValueIn, IntIn, Small) \
  ROW(FindKey,        find_key,       "V[a] := the value of key V[c] in Dict V[b], or absent", \
                      ValueOut, ValueIn, ValueIn) \
  ROW(SetKey,         set_key,        "dict_set(V[a], V[b], V[c])", ValueIn, ValueIn, Taken) \
  ROW(Store,          store_value,    "V[a][V[b]] := V[c]", ValueIn, ValueIn, Taken) \
  ROW(StoreDeep,      store_deep,     "V[a][c0][c1]... := V[b]", ValueIn, Taken, Values) \
  ROW(SetItem,        set_item,       "V[a][I[b] + c] := V[d]", ValueIn, IntIn, Small, Taken) \
  ROW(SetItemInt,     set_item,       "V[a][I[b] + c] := I[d]", ValueIn, IntIn, Small, IntIn) \
  ROW(SetItemFloat,   set_item,       "V[a][I[b] + c] := F[d]", ValueIn, IntIn, Small, FloatIn) \
  ROW(SetItemBool,    set_item,       "V[a][I[b] + c] := B[d]", ValueIn, IntIn, Small, BoolIn) \
  ROW(SetByte,        set_byte,       "V[a][I[b] + c] := I[d], of Bytes", ValueIn, IntIn, Small, IntIn) \
  ROW(Push,           push_item,      "push(V[a], V[b])", ValueIn, Taken) \
  ROW(PushInt,        push_item,      "push(V[a], I[b])", ValueIn, IntIn) \
  ROW(PushFloat,      push_item,      "push(V[a], F[b])", ValueIn, FloatIn) \
  ROW(PushBool,       push_item,      "push(V[a], B[b])", ValueIn, BoolIn) \
  ROW(PushByte,       push_byte,      "bytes_push(V[a], I[b])", ValueIn, IntIn) \
  ROW(Pop,            pop_item,       "V[a] := pop(V[b])", ValueOut, ValueIn) \
  ROW(PopInt,         pop_item,       "I[a] := pop(V[b])", IntOut, ValueIn) \
  ROW(Slice,          slice,          "V[a] := V[b][V[c]:V[d]]; a bound may be absent", \
                      ValueOut, ValueIn, ValueIn, ValueIn) \
  ROW(SliceInt,       slice,          "V[a] := V[b][I[c]:I[d]]", ValueOut, ValueIn, IntIn, IntIn) \
  ROW(Length,         length,         "I[a] := len(V[b])", IntOut, ValueIn) \
  \
  ROW(GetGlobal,      get_global,     "V[a] := global b, which must exist", ValueOut, Global) \
  ROW(GetGlobalInt,   get_global,     "I[a] := global b, which must exist", IntOut, Global) \
  ROW(GetGlobalFloat, get_global,     "F[a] := global b, which must exist", FloatOut, Global) \
  ROW(FindGlobal,     find_global,    "V[a] := global b, or absent", ValueOut, Global) \
  ROW(SetGlobal,      set_global,     "global a := V[b]", Global, Taken) \
  ROW(SetGlobalInt,   set_global,     "global a := I[b]", Global, IntIn) \
  ROW(NewCell,        new_cell,       "V[a] := a new cell holding V[b]", ValueOut, Taken) \
  ROW(GetCell,        get_cell,       "V[a] := what cell V[b] holds", ValueOut, ValueIn) \
  ROW(SetCell,        set_cell,       "cell V[a] now holds V[b]", ValueIn, Taken) \
  ROW(GetCapture,     load,           "V[a] := capture b", ValueOut, Capture) \
  ROW(GetCaptureCell, get_cell,       "V[a] := what the cell in capture b holds", ValueOut, Capture) \
  ROW(NewClosure,     new_closure,    "V[a] := function b with captures c...", ValueOut, Code, Values) \
  ROW(Import,         import_unit,    "run the top level of unit a, unless that has begun", String) \
  ROW(UnitRecord,     unit_record,    "V[a] := a record of the names of unit b", ValueOut, String) \
  \
  ROW(Call,           call_function,  "a := function b(c...)", Result, Callee, Arguments) \
  ROW(CallValue,      call_value,     "V[a] := V[b](c...)", ValueOut, ValueIn, Values) \
  ROW(CallNamed,      call_named,     "V[a] := V[b](d...), the last ones named by layout c", \
                      ValueOut, ValueIn, Layout, Values) \
  ROW(CallBuiltin,    call_builtin,   "V[a] := builtin b(c...)", ValueOut, Builtin, Values) \
  ROW(Return,         return_value,   "return V[a]", Taken) \
  ROW(ReturnInt,      return_raw,     "return I[a]", IntIn) \
  ROW(ReturnFloat,    return_raw,     "return F[a]", FloatIn) \
  ROW(ReturnBool,     return_raw,     "return B[a]", BoolIn) \
  \
  ROW(Prepare,        prepare_function, "link the function that was just called, and start it") \
  ROW(ClearRaw,       clear_raw,      "zero the slots from a up to b", Small, Small) \
  ROW(Tick,           tick,           "spend one step of the budget") \
  ROW(TrapNan,        trap_nan,       "fail if V[a] is NaN", ValueIn) \
  ROW(Warm,           warm,           "count a call or a turn of a loop, and go on in native code if there is some", \
                      Small) \
  ROW(Observe,        nothing,        "stands in for another opcode while the native tier watches its operands") \
  ROW(Halt,           nothing,        "return to C++")

// clang-format on

#define TWILL_ENUMERATOR(name, ...) name,
enum class Op : Word { TWILL_OPCODES(TWILL_ENUMERATOR) };
#undef TWILL_ENUMERATOR

/// The VM makes the opcodes from here on for itself. No module holds one.
inline constexpr Op first_internal_op = Op::Prepare;

/// These only mark a place, and take no time.
constexpr bool is_marker(Op op) { return op <= Op::InlineEnd; }

struct OpInfo {
  constexpr OpInfo(std::string_view name, std::string_view meaning, std::initializer_list<Operand> kinds)
      : name(name), meaning(meaning) {
    for (const Operand kind : kinds) operands[operand_count++] = kind;
  }

  constexpr const Operand* begin() const { return operands.data(); }
  constexpr const Operand* end() const { return operands.data() + operand_count; }

  std::string_view name;
  std::string_view meaning;
  std::array<Operand, 5> operands{};
  std::uint8_t operand_count = 0;
};

inline constexpr auto opcode_table = [] {
  using enum Operand;
#define TWILL_INFO(name, handler, meaning, ...) OpInfo(#name, meaning, {__VA_ARGS__}),
  return std::to_array({TWILL_OPCODES(TWILL_INFO)});
#undef TWILL_INFO
}();

constexpr const OpInfo& info(Op op) { return opcode_table[static_cast<std::size_t>(op)]; }

/// How many words the operand at `words` takes in a module.
constexpr std::size_t operand_words(Operand kind, const Word* words) {
  switch (kind) {
    case Operand::IntK:
    case Operand::FloatK: return 2;
    case Operand::Values:
    case Operand::Arguments: return 1 + std::size_t{*words};
    case Operand::Cases: return 1 + 2 * std::size_t{*words};
    default: return 1;
  }
}

/// One instruction of a function that is known to be well formed.
struct Instruction {
  Op op() const { return static_cast<Op>(words[0]); }
  Word source_offset() const { return words[1]; }
  const Word* operands() const { return words + 2; }

  Instruction next() const {
    const Word* cursor = operands();
    for (const Operand kind : info(op())) cursor += operand_words(kind, cursor);
    return {cursor};
  }

  const Word* words;
};

}  // namespace twill
