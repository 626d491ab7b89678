#include "../fuzz/targets.hpp"
#include "catch.hpp"

using namespace twill;

TEST_CASE("what the fuzzers have found stays mended") {
  const std::filesystem::path corpus = std::filesystem::path(__FILE__).parent_path() / "../fuzz/corpus";
  for (const auto& file : std::filesystem::recursive_directory_iterator(corpus)) {
    if (!file.is_regular_file()) continue;
    INFO(file.path());
    const testing::Target& target = testing::targets.at(file.path().parent_path().filename().string());
    CHECK_NOTHROW(target.run(File::open(file.path(), O_RDONLY).read_rest()->view()));
  }
}

TEST_CASE("generated programs compile, and print what stage 0's code does") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    REQUIRE_NOTHROW(testing::run_generated(seed));
  }
}
