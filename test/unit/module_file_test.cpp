#include <random>

#include "../fuzz/confined.hpp"
#include "catch.hpp"
#include "twill/module/text_form.hpp"
#include "twill/module/writer.hpp"

using namespace twill;

namespace {

constexpr std::string_view sample = R"(mode systems
enum Shape { Dot, Square(I64), Disc(F64) }
struct Tally { count: I64, area: F64, names: Dict[Str, I64] }

fn area(shape: Shape) -> F64 = match shape { Dot => 0.0, Square(n) => f64(n * n), Disc(r) => 3.0 * r * r }
fn first(xs: Arr[I64]) -> Opt[I64] = if len(xs) > 0 { Some(xs[0]) } else { None }
fn doubled(xs: Arr[I64]) -> Opt[I64] = Some(first(xs)? * 2)

let tally = Tally { count: 0, area: 0.0, names: {} }
let note = fn(shape: Shape) {
  tally.count += 1
  tally.area += area(shape)
  tally.names[str(shape)[:3]] = tally.count
}
for shape in [Dot, Square(2), Disc(1.5)] { note(shape) }
let weights: Tensor = [[1.0, 2.0], [3.0, 4.0]]
print(tally, doubled([21]), sum(weights))
)";

std::vector<Word> compiled_sample() {
  const Module module = testing::compile(sample).value();
  return {module.words().begin(), module.words().end()};
}

/// Changes a few words, mostly to the small numbers of which a sound module is made, and mends the checksum.
void mutate(std::vector<Word>& words, std::mt19937& random) {
  const Words source = Module(words).unit(0)[Section::Strings][0];
  for (auto changes = 1 + random() % 3; changes > 0; --changes) {
    Word& word = words[module_header_words + random() % (words.size() - module_header_words)];
    const std::array<Word, 5> choices{word + 1, word - 1, Word(random() % 160), word ^ last_use, Word(random())};
    if (&word < source.data() || &word >= source.data() + source.size()) word = choices[random() % choices.size()];
  }
  words[module_header_words - 1] = module_checksum(words);
}

}  // namespace

TEST_CASE("the whole compiled library is sound, and its text form gives the same bytes") {
  const Module library = standard_library();
  CHECK_NOTHROW(verify_module(library.words()));
  CHECK(std::ranges::equal(assemble(disassemble(library)), library.words()));
}

TEST_CASE("compiling twice gives the same bytes") { CHECK(compiled_sample() == compiled_sample()); }

TEST_CASE("a mutated module is refused, or runs without a crash") {
  const std::vector<Word> original = compiled_sample();
  REQUIRE(testing::run_confined(Module(original)).succeeded);

  std::mt19937 random(2027);
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::vector<Word> words = original;
    mutate(words, random);
    if (const auto module = testing::load(bytes_of(words))) {
      REQUIRE(assemble(disassemble(*module)) == words);
      testing::run_confined(*module);
      ++accepted;
    }
  }
  CHECK(accepted > 1000);
  CHECK(accepted < 19'000);
}
