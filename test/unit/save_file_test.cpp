#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <twill/builtins/stdio_console.hpp>
#include <twill/formats/atomic_file.hpp>
#include <twill/formats/exchange.hpp>
#include <twill/formats/save_file.hpp>
#include <twill/support/limits.hpp>
#include <twill/value/case.hpp>
#include <twill/value/equality.hpp>
#include <twill/value/quantized_value.hpp>
#include <twill/value/record.hpp>
#include <twill/value/tensor_conversion.hpp>

#include "catch.hpp"
#include "scratch.hpp"

using namespace twill;
namespace fs = std::filesystem;

namespace {

Tensor counting(const Shape& shape, DType dtype = DType::f64) {
  std::vector<double> elements(shape.count());
  std::iota(elements.begin(), elements.end(), -3.5);
  return Tensor(shape, elements).to(dtype);
}

Value random_value(std::mt19937_64& random, int depth) {
  const auto below = [&](int limit) { return static_cast<Index>(random() % limit); };
  const auto name = [&] { return std::string(below(3), static_cast<char>(random())); };
  const auto filled = [&](auto container, auto add) {
    for (Index count = below(5); count > 0; --count) add(*container, random_value(random, depth - 1));
    return container;
  };
  switch (below(depth == 0 ? 8 : 12)) {
    case 0: return Value::number(std::normal_distribution()(random));
    case 1: return Value::integer(static_cast<std::int64_t>(random()) >> below(64));
    case 2: return Value::boolean(below(2) == 0);
    case 3: return make_str(name());
    case 4: return Bytes::make(name());
    case 5: return {};
    case 6: return none();
    case 7: return value_of(counting(Shape::filled(below(3), below(4)), static_cast<DType>(below(dtype_count))));
    case 8: return make_case(case_named("Wrapped"), random_value(random, depth - 1));
    case 9: return filled(Arr::make(), [](Arr& list, Value item) { list.push(item); });
    case 10: return filled(Record::of(), [&](Record& record, Value item) { record.set(name(), item); });
    default: return filled(Dict::make(), [&](Dict& dict, Value item) { dict.set(make_str(name()), item); });
  }
}

Value model() {
  const std::vector<double> rows{1, 2, 3, 4};
  return make_opaque(std::make_shared<BoostedTrees>(fit_boosted_trees(rows, rows, {.rounds = 2})));
}

Value nested(std::size_t depth) {
  Value value;
  while (depth-- > 0) value = Arr::of({value});
  return value;
}

/// Every cut of the file is an error that names it, and every changed byte is that or some value.
void damage_everywhere(const Scratch& scratch, const std::string& whole, Value (*load)(const std::string&)) {
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CHECK_THROWS_WITH(load(scratch.write("damaged", whole.substr(0, at))), ContainsSubstring("damaged"));
    for (const char replacement : {'\0', '\x7f', '\xff', '9'}) {
      try {
        load(scratch.write("damaged", std::string(whole).replace(at, 1, 1, replacement)));
      } catch (const Error& error) {
        CHECK_THAT(error.what(), ContainsSubstring("damaged"));
      }
    }
  }
}

/// While it lasts, a write that would make a file longer than `bytes` fails.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

}  // namespace

TEST_CASE("any value loads back equal, and saves again to the same bytes") {
  const Scratch scratch;
  std::mt19937_64 random(1);
  for (int round = 0; round < 10; ++round) {
    const Ref<Arr> values = Arr::make();
    while (values->size < 300) values->push(random_value(random, 4));
    values->push(value_of(counting({300, 300})));
    values->push(random_value(random, 4));
    save_value(values, scratch.path("first"));
    const Value loaded = load_value(scratch.path("first"));
    REQUIRE(equals(loaded, values));
    save_value(loaded, scratch.path("second"));
    REQUIRE(scratch.read("first") == scratch.read("second"));
  }
}

TEST_CASE("whatever can be saved can be loaded, and deeper nesting is refused both ways") {
  const Scratch scratch;
  save_value(nested(limits::saved_depth), scratch.path("deep"));
  CHECK(equals(load_value(scratch.path("deep")), nested(limits::saved_depth)));
  CHECK_THROWS_WITH(save_value(nested(limits::saved_depth + 1), scratch.path("deep")), ContainsSubstring("nested"));

  const std::string deeper = scratch.read("deep").insert(5, std::string("L\1\0\0\0", 5));
  CHECK_THROWS_WITH(load_value(scratch.write("deeper", deeper)), ContainsSubstring("nested"));
}

TEST_CASE("a damaged file of any format is an error that names it") {
  const Scratch scratch;
  const Value weights = Record::of({{"w", value_of(counting({2, 3}, DType::f16))}, {"b", Arr::of({Value::number(1)})}});
  const Ref<Dict> dict = Dict::make();
  dict->set(Value::integer(7), some(Bytes::make("seven")));

  save_value(Arr::of({weights, dict, model(), make_quantized({counting({2, 3}), 4})}), scratch.path("whole"));
  damage_everywhere(scratch, scratch.read("whole"), load_value);
  save_npy(value_of(counting({2, 3})), scratch.path("whole"));
  damage_everywhere(scratch, scratch.read("whole"), load_npy);
  save_safetensors(weights, scratch.path("whole"));
  damage_everywhere(scratch, scratch.read("whole"), load_safetensors);
}

TEST_CASE("a write that fails at any byte leaves the old file, and nothing beside it") {
  const Scratch scratch;
  const Value value = Arr::of({make_str("before"), value_of(counting({5000})), make_str("after")});
  save_value(value, scratch.path("file"));
  const std::size_t size = scratch.read("file").size();
  scratch.write("file", "old");

  for (std::size_t limit = 0; limit < size; limit += limit < 50 || limit + 1000 > size ? 1 : 997) {
    const auto save_within_limit = [&] {
      const FileSizeLimit guard(limit);
      save_value(value, scratch.path("file"));
    };
    REQUIRE_THROWS_WITH(save_within_limit(), ContainsSubstring("file: file too large"));
    REQUIRE(scratch.read("file") == "old");
    REQUIRE(scratch.file_count() == 1);
  }
}

TEST_CASE("a process that is killed while writing leaves the old file") {
  const Scratch scratch;
  const std::string path = scratch.write("file", "old");
  const pid_t child = fork();
  if (child == 0) {
    AtomicFile file(path);
    file.write(std::string(100'000, 'x'));
    std::raise(SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  REQUIRE(WIFSIGNALED(status));
  CHECK(scratch.read("file") == "old");
}

TEST_CASE("saving keeps permissions, follows links, and writes a pipe directly") {
  const Scratch scratch;
  const std::string saved_unit("RSTR\1U");
  fs::permissions(scratch.write("private", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("private", scratch.path("link"));
  fs::create_symlink("absent", scratch.path("dangling"));
  save_value({}, scratch.path("link"));
  save_value({}, scratch.path("dangling"));
  CHECK(fs::is_symlink(scratch.path("link")));
  CHECK(fs::status(scratch.path("private")).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(scratch.read("private") == saved_unit);
  CHECK(scratch.read("absent") == saved_unit);

  fs::create_symlink("loop", scratch.path("loop"));
  CHECK_THROWS_WITH(save_value({}, scratch.path("loop")), ContainsSubstring("symbolic links"));

  mkfifo(scratch.path("pipe").c_str(), 0600);
  const File pipe = File::open(scratch.path("pipe"), O_RDONLY | O_NONBLOCK);
  save_value({}, scratch.path("pipe"));
  CHECK(pipe.read_rest()->view() == saved_unit);
}

TEST_CASE("the console orders its streams, reports a failed write, and ends quietly at a closed pipe") {
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const Scratch scratch;
  const Stream out(std::fopen(scratch.path("log").c_str(), "a"), std::fclose);
  const Stream err(std::fopen(scratch.path("log").c_str(), "a"), std::fclose);
  StdioConsole console(out.get(), err.get());
  console.write_out("first ");
  console.write_err("second");
  CHECK(scratch.read("log") == "first second");

  console.write_out("third");
  const auto flush_within_limit = [&] {
    const FileSizeLimit guard(1);
    console.flush();
  };
  CHECK_THROWS_WITH(flush_within_limit(), ContainsSubstring("standard output"));

  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  close(ends[0]);
  std::signal(SIGPIPE, SIG_IGN);
  const Stream unread(fdopen(ends[1], "w"), std::fclose);
  CHECK_THROWS_AS(StdioConsole(unread.get(), err.get()).write_out(std::string(100'000, 'x')), Exit);
}
