#include <cmath>
#include <cstdio>
#include <random>
#include <twill/formats/table.hpp>
#include <twill/value/equality.hpp>
#include <twill/value/print.hpp>
#include <twill/value/tensor_conversion.hpp>

#include "catch.hpp"
#include "scratch.hpp"

using namespace twill;

namespace {

/// The frame in a text and then its warnings, or else its error.
std::string outcome(std::string_view text) {
  const Scratch scratch;
  std::string warnings;
  try {
    const Value frame = read_frame(scratch.write("t", text), "utf-8", [&](auto message) { warnings += message; });
    return to_text(frame) + warnings;
  } catch (const Error& error) {
    return error.what();
  }
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

std::string awkward_text(std::mt19937_64& random) {
  constexpr std::array pieces{"1", "2,5", "\"", ",",    ";",  "\t", "|", " ", "\n", "\r",     "#",
                              "-", "=",   "'",  "sep=", "NA", "é",  "$", "%", "a",  "\ufeff", "."};
  std::string text;
  for (auto count = random() % 4; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

double any_finite(std::mt19937_64& random) {
  const double x = random() % 2 == 0 ? std::bit_cast<double>(random()) : static_cast<double>(random() % 100'000) / 1000;
  return std::isnan(x) ? 0 : x;
}

Ref<Record> random_frame(std::mt19937_64& random, Index rows) {
  Ref<Record> frame = Record::of();
  for (auto columns = 1 + random() % 4; columns > 0; --columns) {
    const bool is_text = random() % 2 == 0;
    const Value cells = Arr::make();
    for (Index row = 0; row < rows; ++row) {
      cells.as<Arr>().push(is_text ? make_str(awkward_text(random)) : Value::number(any_finite(random)));
    }
    frame->set(awkward_text(random), is_text ? cells : tensor_from_list(cells));
  }
  return frame;
}

}  // namespace

TEST_CASE("a written frame reads back equal, however awkward its names and text") {
  const Scratch scratch;
  std::mt19937_64 random(1);
  for (int round = 0; round < 400; ++round) {
    const Ref<Record> frame = random_frame(random, round % 100 == 0 ? 60'000 : 1 + round % 3);
    write_frame(*frame, scratch.path("t"));
    INFO(scratch.read("t").substr(0, 200));
    const Value back = read_frame(scratch.path("t"), "utf-8", [](std::string_view message) {
      CHECK_THAT(std::string(message), ContainsSubstring("header holds only numbers"));
    });
    REQUIRE(equals(back, frame));
  }
}

TEST_CASE("decimals of every length round as the C library rounds them") {
  const Scratch scratch;
  std::mt19937_64 random(2);
  const auto digits = [&](std::size_t count) {
    return std::to_string(random() | 1ULL << 63).substr(19 - count, count);
  };
  std::string text;
  std::vector<double> expected;
  for (std::size_t row = 0; row < 20'000; ++row) {
    const std::string number = (row % 2 == 0 ? "-" : "") + digits(1 + row % 11) + "." + digits(row % 13);
    text += number + "\n";
    expected.push_back(std::strtod(number.c_str(), nullptr));
  }
  CHECK(read_csv(scratch.write("t", text), "utf-8").to_vector() == expected);
  std::ranges::replace(text, '.', ',');
  CHECK(read_csv(scratch.write("t", "sep=;\n" + text), "utf-8").to_vector() == expected);
}

TEST_CASE("lines are counted through a large file, quoted line ends included") {
  const std::string top = "a,b\r\n" + repeated("\"x\r\n1,2\r\n3,\"\"\",5\r\n", 100'000);
  CHECK_THAT(outcome(top + "y,6,7\r\n"), ContainsSubstring("line 300002: the row has 3 cells"));
  CHECK_THAT(outcome(top + "y,six\r\n"), ContainsSubstring("line 300002, column 2: \"six\""));
  CHECK_THAT(outcome(top + "y,\xff\r\n"), ContainsSubstring("line 300002: the text is not in the encoding"));
  CHECK_THAT(outcome(top + "y,\"6\r\n" + repeated("7,8\r\n", 400'000)), ContainsSubstring("line 300002, column 2"));
}

TEST_CASE("a cell or a head may be longer than the pieces in which a file is read") {
  const std::string cell = repeated("1,2\n", 600'000);
  CHECK((outcome("a,b\n\"" + cell + "\",3\nz,4\n") == "{a: [" + cell + ", z], b: tensor([3, 4], shape=[2])}"));
  CHECK(outcome(repeated("# note\n", 300'000) + "a;b\n1;2\n") == outcome("a,b\n1,2"));
}

TEST_CASE("tables that people save in other ways hold the same frame") {
  const std::string expected = outcome("a,b\n1234.5,-2\n0.25,3000\n");
  const std::string text =
      GENERATE(as<std::string>(), "a|b\n1234.5|-2\n0.25|3e3", "a;b\r1.234,5;-2\r0,25;3.000\r",
               "a;b\n1 234,5;\u22122\n,25;3\u00a0000\n", "a\tb\n1'234.5\t-2\n0.25\t3,000\n",
               "sep=:\na:b\n1234.5:-2\n.25:+3000\n", "  a    b\n1234.5  -2\n0x1p-2\t3000  \n",
               "\"a\" , \"b\"\n\"1,234.5\",\"-2\"\n\"0.25\",\"3000\"\n",
               "Report,\nMarch,\n,\na,b\n1234.5,-2\n0.25,3000\n,\n", "a,b\n#1,\"2\n1234.5,-2\n#3,4\n0.25 3000\n");
  CHECK(outcome(text) == expected);
}

TEST_CASE("what could be misread is refused, or draws a warning") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"", "no rows"},
      {"a,b\n1,\"2\"x\n", "line 2, column 2: text follows the closing quote"},
      {"a,b\n1\n", "line 2: the row has 1 cell, but the first row has 2"},
      {"Title\n1;2\n3;4\n", "line 2: the row below the title holds only numbers"},
      {"1,2\n3,4\n", "line 1: the header holds only numbers"},
      {"a;b\n1.5;1\n2,5;2\n", "line 3, column 1: \"2,5\" is not a number"},
      {"a;b\n1,23,456;1\n7;2\n", "line 2, column 1: \"1,23,456\" is not a number"},
      {"a,b\n-$5,1\n(6),2\n", "line 2, column 1: \"-$5\" is not a number"},
      {"a,b\n1,2\n#DIV/0!,3\n", "line 3, column 1: \"#DIV/0!\" is not a number"},
      {"a|b|c\n1,5|2.5|3,000\n", "line 2, column 3: \"3,000\" may have a decimal comma"},
      {std::string("a\0,\0b\0\n\0", 8), "encoding"},
  }));
  CHECK_THAT(outcome(text), ContainsSubstring(message));
}

TEST_CASE("any text is a table or an error about its content") {
  const Scratch scratch;
  std::mt19937_64 random(3);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto count = random() % 30; count > 0; --count) text += awkward_text(random);
    INFO(text);
    const std::string path = scratch.write("t", text);
    try {
      round % 2 == 0 ? void(read_csv(path, "utf-8")) : void(read_frame(path, "utf-8", [](std::string_view) {}));
    } catch (const Error& error) {
      REQUIRE_THAT(error.what(), ContainsSubstring(", line ") || ContainsSubstring("the file has no"));
    }
  }
}
