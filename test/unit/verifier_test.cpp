#include "twill/module/verifier.hpp"

#include <string>

#include "catch.hpp"
#include "twill/module/text_form.hpp"
#include "twill/module/writer.hpp"

using namespace twill;

namespace {

/// A unit with these entries, and a function of registers v0, i1, f2 and b3 with this code.
std::string unit_with(const std::string& code, const std::string& entries = "", const std::string& result = "Value") {
  return detail::text_form_heading() + "\nunit\nabout a0 \"main.tw\" \"\" Systems\n" + entries +
         "\nfunction fn0 \"\" " + result + " captures 0 required 0 parameters 0 registers 4 classes v i f b\n" + code +
         "\n";
}

const std::string done = "\nReturn v0 @0";

void check_refused(const std::string& text, const std::string& reason) {
  CHECK_THROWS_WITH(assemble(text), ContainsSubstring(reason));
}

}  // namespace

TEST_CASE("registers are used as their class allows") {
  CHECK_NOTHROW(assemble(unit_with("Move v0 f2 @0\nNewList v0 v0! i1 f2 b3 @0" + done)));
  check_refused(unit_with("Move v0 i1 @0" + done), "function 0: instruction 0: Move: register 1 is of the wrong class");
  check_refused(unit_with("Move f2 v0 @0" + done), "wrong class");
  check_refused(unit_with("AddFloat f2 f2 v0 @0" + done), "wrong class");
  check_refused(unit_with("ToInt i1! v0 @0" + done), "no register");
  check_refused(unit_with("Return v0 @0", "", "Int"), "returns another class");
  check_refused(unit_with("ReturnFloat f2 @0", "", "Int"), "returns another class");
}

TEST_CASE("indices stay inside their tables") {
  check_refused(unit_with("Load v0 k0 @0" + done), "no constant 0");
  check_refused(unit_with("GetGlobal v0 g0 @0" + done), "no global 0");
  check_refused(unit_with("Fail s9 @0"), "no string 9");
  check_refused(unit_with("GetCapture v0 0 @0" + done), "no such capture");
  check_refused(unit_with(done, "global g0 \"f\" Function fn1"), "no function 1");
}

TEST_CASE("control stays inside the function") {
  CHECK_NOTHROW(assemble(unit_with("Loop L0 @0\nJump L0 @0\nLabel L1 @0")));
  check_refused(unit_with(""), "run off its end");
  check_refused(unit_with("Jump L0 @0\nLabel L0 @0"), "run off its end");
  check_refused(unit_with("Jump L0 @0"), "no label");
  check_refused(unit_with("Label L0 @0\nJump L0 @0"), "no Loop");
  check_refused(unit_with("Label L0 @0\nLabel L0 @0" + done), "placed twice");
  check_refused(unit_with("Label L4000000000 @0" + done), "out of range");
  check_refused(unit_with("Halt @0"), "cannot start a line");
}

TEST_CASE("what is made has the size that its maker expects") {
  const std::string closure =
      "\nfunction fn1 \"f\" Value captures 1 required 0 parameters 0 registers 1 classes v" + done;
  check_refused(unit_with("NewRecord v0 y0 v0 @0" + done, "layout y0 Record \"a\" \"b\""), "do not fit the layout");
  check_refused(unit_with(done, "layout y0 Record \"a\" \"a\""), "named twice");
  check_refused(unit_with("NewClosure v0 fn1 @0" + done + closure), "do not fit the function");
  check_refused(unit_with(done + closure, "global g0 \"f\" Function fn1"), "needs captures");
  check_refused(unit_with(done, "constant k0 Tensor 2 2 2 elements 1 2 3"), "do not fill the shape");
}

TEST_CASE("a parameter's register suits what a dynamic call puts in it") {
  const auto with = [](const std::string& header) {
    return unit_with(done + "\nfunction fn1 \"f\" Value captures 0 " + header + "\nFail \"\" @0");
  };
  CHECK_NOTHROW(assemble(with("required 1 parameters 1 registers 1 \"n\" Byte classes i")));
  check_refused(with("required 1 parameters 1 registers 1 \"n\" Any classes f"), "wrong class");
  check_refused(with("required 0 parameters 1 registers 1 \"n\" Int classes i"), "wrong class");
  check_refused(with("required 1 parameters 1 registers 0 \"n\" Any classes"), "fewer registers");
}

TEST_CASE("a module of another version, or a damaged one, is refused") {
  const std::vector<Word> sound = assemble(unit_with(done));
  const auto changed = [&](std::size_t position) {
    std::vector<Word> words = sound;
    ++words[position];
    return words;
  };
  CHECK_THROWS_WITH(verify_module(changed(0)), ContainsSubstring("not a twill module"));
  CHECK_THROWS_WITH(verify_module(changed(1)), ContainsSubstring("format version"));
  CHECK_THROWS_WITH(verify_module(changed(2)), ContainsSubstring("ABI version"));
  CHECK_THROWS_WITH(verify_module(changed(sound.size() - 1)), ContainsSubstring("checksum"));
  for (std::size_t length = 0; length < bytes_of(sound).size(); ++length) {
    CHECK_THROWS_AS(read_module(bytes_of(sound).substr(0, length)), Error);
  }
}

TEST_CASE("the text form keeps every bit") {
  const std::vector<Word> words = assemble(unit_with(
      "LoadFloat f2 0x7ff4000000000001 @1\nLoadFloat f2 -0 @2\nLoadFloat f2 -inf @3\nLoadFloat f2 5e-324 @4\n"
      "LoadInt i1 -9223372036854775808 @5\nGetItem v0 v0 i1 -1 @6\nSwitch v0 \"Some\" L1 \"None\" L1 @7\nLabel L1 @8\n"
      "Fail \"\\x00\\xff # \\\"\\\\\\n\" @9\nFail s2 @4294967295",
      "string s2 \"main.tw\""));
  CHECK(assemble(disassemble(Module(words))) == words);
}

TEST_CASE("the assembler says where the text is wrong") {
  const std::string text = unit_with("LoadInt i1 ten @0" + done);
  try {
    assemble(text);
    FAIL();
  } catch (const AssemblyError& error) {
    CHECK(error.offset == text.find("ten"));
  }
  check_refused("", "ends too soon");
  check_refused("twill module format 0 abi 0", "expected `twill module");
  check_refused(unit_with("Fail \"open @0"), "never closed");
  check_refused(unit_with("Return i0 @0"), "no register i0");
}
