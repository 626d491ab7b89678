// All that docs/abi.md fixes, written out as text and compared with the record for the current version numbers.

#include <filesystem>
#include <fstream>
#include <sstream>

#include "catch.hpp"
#include "twill/module/text_form.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/case.hpp"
#include "twill/value/record.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/unit.hpp"

#pragma GCC diagnostic ignored "-Winvalid-offsetof"

using namespace twill;

namespace {

/// It has an entry of every kind, and a function whose registers are of every class.
constexpr std::string_view sample = R"(
unit
  index "i"
  about a0 "main.tw" "source" Systems
  constant k0 Int -2
  constant k1 Tensor 1 1 elements 0.5
  layout y0 Struct "x"
  global g0 "f" Function fn1
  export x0 "f" Global g0
  function fn0 "" Value captures 0 required 0 parameters 0 registers 1 classes v
    Call v0 g0 v0! @1
    Return v0 @2
  function fn1 "f" Int captures 0 required 2 parameters 2 registers 5 "a" Int "b" Any classes i v f v b
    ReturnInt i0 @3
)";

template <class Enum>
void describe_enum(std::ostream& text, std::string_view title) {
  text << title << ':';
  for (const std::string_view name : enumerator_names<Enum>) text << ' ' << name;
  text << '\n';
}

void describe_values(std::ostream& text) {
  const auto describe = [&](std::string_view name, const Value& value) {
    text << name << ' ' << (value.is_object() ? value.bits() & ~Value::payload_mask : value.bits()) << '\n';
  };
  text << std::hex;
  describe("1.5", Value::number(1.5));
  describe("NaN", Value::number(std::bit_cast<double>(~std::uint64_t{0})));
  describe("-2", Value::integer(-2));
  describe("2^47", Value::integer(std::int64_t{1} << 47));
  describe("true", Value::boolean(true));
  describe("unit", {});
  describe("absent", Value::absent());
  describe("None", none());
  describe("Some", some({}));
  describe("Str", make_str(""));
  describe("Arr", Arr::make());
  describe("Record", Record::of());
  text << std::dec;
  describe_enum<Kind>(text, "kinds");
  describe_enum<CaseId>(text, "cases");
  describe_enum<Elements>(text, "elements");
}

void describe_layouts(std::ostream& text) {
#define FIELD(type, field) text << #type "." #field " at " << offsetof(type, field) << " of " << sizeof(type) << '\n'
  FIELD(Object, references);
  FIELD(Object, kind);
  FIELD(Object, flags);
  FIELD(Object, detail);
  FIELD(WideInt, value);
  FIELD(Str, size);
  FIELD(Str, data);
  FIELD(Bytes, size);
  FIELD(Bytes, data);
  FIELD(Bytes, capacity);
  FIELD(Arr, size);
  FIELD(Arr, data);
  FIELD(Arr, capacity);
  FIELD(Record, layout);
  FIELD(Record::Overflow, slots);
  FIELD(Case, payload);
  FIELD(Closure, prototype);
  FIELD(Closure, count);
  FIELD(Cell, value);
#undef FIELD
}

void describe_format(std::ostream& text) {
  describe_enum<Section>(text, "sections");
  describe_enum<ConstantKind>(text, "constants");
  describe_enum<GlobalKind>(text, "globals");
  describe_enum<ExportKind>(text, "exports");
  describe_enum<RegisterClass>(text, "classes");
  describe_enum<Conversion>(text, "conversions");
  describe_enum<Operator>(text, "operators");
  describe_enum<Mode>(text, "modes");
  for (Word op = 0; static_cast<Op>(op) < first_internal_op; ++op) {
    text << op << ' ' << opcode_table[op].name;
    for (const Operand kind : opcode_table[op]) text << ' ' << enumerator_names<Operand>[static_cast<Word>(kind)];
    text << '\n';
  }
}

void describe_sample(std::ostream& text) {
  const Module module(assemble(detail::text_form_heading() + std::string(sample)), Module::Origin::File);
  Machine machine({});
  text << "slots:";
  for (const std::uint32_t slot : machine.load(module).function(1).slots) text << ' ' << slot;
  text << "\nsample:" << std::hex;
  for (std::size_t at = 0; at < module.words().size(); ++at) text << (at % 16 == 0 ? '\n' : ' ') << module.words()[at];
  text << '\n';
}

}  // namespace

TEST_CASE("nothing that the versions fix has changed without them") {
  std::ostringstream actual;
  for (const auto describe : {describe_values, describe_layouts, describe_format, describe_sample}) describe(actual);

  const std::string name = join_text("abi_", format_version, "_", abi_version, ".txt");
  std::ostringstream recorded;
  recorded << std::ifstream(std::filesystem::path(__FILE__).parent_path() / name).rdbuf();
  const bool is_unchanged = actual.str() == recorded.str();
  if (!is_unchanged) std::ofstream(name) << actual.str();
  INFO("Raise a version in format.hpp, and put " << std::filesystem::absolute(name) << " beside this test.");
  CHECK(is_unchanged);
}
