#include <atomic>
#include <map>
#include <thread>
#include <twill/twill.hpp>
#include <unordered_map>

#include "catch.hpp"
#include "scratch.hpp"

using twill::Handle;
using twill::ScriptError;
using twill::Tensor;
using twill::Vm;

namespace {

struct Particle {
  BOOST_HANA_DEFINE_STRUCT(Particle, (std::string, name), (std::vector<double>, position),
                           (std::optional<int>, charge));
  bool operator==(const Particle&) const = default;
};

twill::Diagnostic first_error(Vm& vm, std::string_view source) {
  try {
    vm.run(source, "script.tw");
  } catch (const ScriptError& error) {
    return error.diagnostics.at(0);
  }
  FAIL("no error from: " << source);
  return {};
}

template <class T>
bool survives_round_trip(const T& value) {
  Vm vm;
  return vm.eval("fn(x) = x").call<T>(value) == value;
}

double halve(double x) { return x / 2; }

}  // namespace

TEST_CASE("later scripts see the names of earlier ones, but not those of an eval") {
  Vm vm;
  vm.run("let count = 1\nfn bump() { count = count + 1 }");
  vm.run("bump()");
  vm.eval("let hidden = bump()");
  vm.run("count = count * 10");
  vm["bump"]();
  CHECK(vm.eval("count").as<int>() == 31);
  CHECK(vm["count"].as<int>() == 31);
  CHECK(first_error(vm, "hidden").kind == "name");
  CHECK_THROWS_WITH(vm["hidden"], ContainsSubstring("hidden"));
  CHECK(vm["sqrt"].call<double>(9.0) == 3);
}

TEST_CASE("a later script may assign any global but a systems-mode function") {
  Vm vm;
  vm.run("mode systems\nlet rate: I64 = 2\nfn share(n: I64) -> I64 = 12 / n * rate", "typed.tw");
  vm.run("fn loose() = 1\nfn both() = loose() + share(4)");
  vm.run("rate = 10\nloose = fn() = 2");
  CHECK(vm["both"].call<int>() == 32);
  CHECK_THAT(first_error(vm, "share = fn(n) = 0").message, ContainsSubstring("typed.tw is running already"));
  CHECK(vm.eval("share(6)").as<int>() == 20);
  CHECK_THROWS_WITH(vm.run("mode systems\nlet none = 0\nshare(none)"), ContainsSubstring("typed.tw:3:"));

  vm.run("mode systems\nfn share(n: I64) -> I64 = n\nfn twice() -> I64 = 2 * share(1)\nshare = fn(n: I64) -> I64 = 4");
  CHECK(vm["twice"].call<int>() == 8);
  CHECK(vm["both"].call<int>() == 32);
}

TEST_CASE("a variable that hides a systems-mode function can be assigned") {
  Vm vm;
  vm.run("mode systems\nfn total(n: I64) -> I64 = n\nfn part(n: I64) -> I64 = n\nfn whole() -> I64 = part(3)");
  vm.run("let total = 0");
  vm.run("total = 5");
  CHECK(vm["total"].as<int>() == 5);

  CHECK_THROWS(vm.run("abort(\"early\")\nlet part = 0"));
  CHECK_THAT(first_error(vm, "part = 5").message, ContainsSubstring("running already"));
  CHECK(vm["whole"].call<int>() == 3);
}

TEST_CASE("a file that was refused is read and checked again") {
  const Scratch scratch;
  const std::string path = scratch.path("part.tw");
  const std::string import_it = "import \"" + path + "\"";
  Vm vm;
  scratch.write("part.tw", "mode systems\nlet x: I64 = \"text\"");
  CHECK(first_error(vm, import_it).kind == "type");
  CHECK(first_error(vm, import_it).kind == "type");
  CHECK_THROWS_WITH(vm.run_file(path), ContainsSubstring("type error"));
  scratch.write("part.tw", "let x = )");
  CHECK_THROWS_WITH(vm.run(import_it), ContainsSubstring("syntax error"));
  scratch.write("part.tw", "mode systems\nlet x: I64 = 4");
  CHECK(vm.run(import_it + "\nx").as<int>() == 4);
}

TEST_CASE("appending to a global list neither copies it nor shows through an alias") {
  Vm vm;
  vm.run("let xs = list(0)\nlet box = { items: list() }\nlet number = 1\nlet old = xs");
  const auto before = twill::memory::pool.bytes_allocated;
  vm.run("for i in range(20000) {\nxs = append(xs, i)\nbox.items = append(box.items, i)\n}");
  CHECK(twill::memory::pool.bytes_allocated - before < 20'000'000);
  CHECK(vm.eval("list(len(xs), len(box.items), len(old))").as<std::vector<int>>() == std::vector{20001, 20000, 1});

  vm.run("fn swap() {\nold = xs\nxs = list()\n}\nxs = append(xs, swap())");
  CHECK(vm.eval("list(len(xs), len(old))").as<std::vector<int>>() == std::vector{20002, 20001});
  vm.run("fn grow() { number = append(number, 1) }");
  CHECK_THROWS_WITH(vm["grow"](), ContainsSubstring("runtime error: append: "));
  CHECK(vm["number"].as<int>() == 1);
}

TEST_CASE("adding fields to a global record neither copies it nor shows through an alias") {
  Vm vm;
  vm.run("let r = { a: 0 }\nlet old = r");
  const auto before = twill::memory::pool.bytes_allocated;
  vm.run("for i in range(10000) { r = with_field(r, str(i), i) }");
  CHECK(twill::memory::pool.bytes_allocated - before < 20'000'000);
  vm.run("fn extend(name) { r = with_field(r, name, r) }\nextend(\"inner\")");
  CHECK_THROWS_WITH(vm["extend"](1), ContainsSubstring("runtime error: with_field: "));
  const auto sizes = vm.eval("map(fn(each) = len(columns(each)), list(r, r.inner, old))");
  CHECK(sizes.as<std::vector<int>>() == std::vector{10002, 10001, 1});
}

TEST_CASE("values convert both ways") {
  CHECK(survives_round_trip(2.5));
  CHECK(survives_round_trip(2.5F));
  CHECK(survives_round_trip(true));
  CHECK(survives_round_trip(std::uint8_t{200}));
  CHECK(survives_round_trip(std::numeric_limits<std::int64_t>::min()));
  CHECK(survives_round_trip(std::string("a\0b", 3)));
  CHECK(survives_round_trip(std::vector<std::vector<int>>{{1}, {}, {2, 3}}));
  CHECK(survives_round_trip(std::vector<bool>{true, false}));
  CHECK(survives_round_trip(std::map<std::string, double>{{"a", 1}, {"b", 2}}));
  CHECK(survives_round_trip(std::unordered_map<int, std::string>{{7, "seven"}}));
  CHECK(survives_round_trip(std::optional<std::string>()));
  CHECK(survives_round_trip(Particle{"muon", {1, 2}, -1}));
  CHECK(survives_round_trip(std::tuple(1, std::string("a"), std::array{0.5, 1.5})));
  using Mixed = std::variant<std::monostate, int, double, std::string>;
  CHECK(survives_round_trip(std::vector<Mixed>{{}, 2, 2.5, "two"}));
}

TEST_CASE("scripts see the host's values as their own kinds") {
  Vm vm;
  CHECK(vm["str"].call<std::string>(Particle{"muon", {1.5}, {}}) == "{name: muon, position: [1.5], charge: None}");
  CHECK(vm.eval("[1, 2]").as<std::vector<double>>() == std::vector<double>{1, 2});
  CHECK(vm.eval("{ a: 1 }").as<std::map<std::string, int>>().at("a") == 1);
  CHECK(vm.eval("value_and_grad(fn(x) = x * x)").call<std::pair<double, double>>(3.0) == std::pair(9.0, 6.0));
  CHECK(vm.eval("{ rows: list(4, 5) }")["rows"][-1].text() == "5");
}

TEST_CASE("a value that does not fit is an error") {
  Vm vm;
  CHECK_THROWS_AS(vm.eval("\"text\"").as<double>(), twill::Error);
  CHECK_THROWS_WITH(vm.eval("300").as<std::uint8_t>(), ContainsSubstring("out of range"));
  CHECK_THROWS_WITH(vm["str"](std::numeric_limits<std::uint64_t>::max()), ContainsSubstring("out of range"));
  CHECK_THROWS_WITH(vm.eval("{ name: \"x\" }").as<Particle>(), ContainsSubstring("position"));
  CHECK_THROWS_WITH((vm.eval("[1, 2]").as<std::array<double, 3>>()), ContainsSubstring("expected 3 items"));
  CHECK_THROWS_AS(vm.eval("1")(), twill::Error);
}

TEST_CASE("the checker knows the signatures of the host's functions") {
  Vm vm;
  int calls = 0;
  vm.define("halve", halve);
  vm.define("label", [&](std::string text, int number) { return ++calls, text + std::to_string(number); },
            {"text", "n"});
  vm.define("or_zero", [](std::optional<double> x) { return x.value_or(0); });
  vm.define("total", [](const std::vector<double>& xs) { return xs.at(0) + xs.at(1); });
  CHECK(vm.eval("label(n: halve(8), text: \"a\")").as<std::string>() == "a4");
  CHECK(vm.eval("or_zero(Some(2)) + or_zero(None) + total([1, 2])").as<double>() == 5);

  CHECK(first_error(vm, "label(\"b\", 1)\nhalve(1, 2)").line == 2);
  CHECK(first_error(vm, "mode systems\nlabel(\"b\", 1)\nhalve(\"x\")").kind == "type");
  CHECK(first_error(vm, "label(\"b\", 1)\nhalve([1, 2])").kind == "type");
  CHECK_THAT(first_error(vm, "total(\"x\")").message, ContainsSubstring("of `total` must be `Arr[F64]`"));
  CHECK(calls == 1);

  CHECK_THROWS_WITH(vm.define("sum", halve), ContainsSubstring("already"));
  CHECK_THROWS_WITH(vm.define("no name", halve), ContainsSubstring("not a name"));
}

TEST_CASE("functions pass in both directions") {
  Vm vm;
  vm.define("apply_twice", [](const std::function<double(double)>& f, double x) { return f(f(x)); });
  CHECK(vm.eval("apply_twice(fn(x) = x * 3, 2)").as<double>() == 18);
  CHECK(vm.eval("fn(f) = map(f, [2, 4])").call([](double x) { return x + 1; }).text() == "[3, 5]");
  CHECK(vm.eval("fn(a, b) = a + b").as<std::function<std::string(const char*, const char*)>>()("a", "b") == "ab");

  vm.define("nested", [&vm](std::string_view source) { return vm.eval(source); });
  CHECK(vm.eval("nested(\"1 + 1\") + 1").as<int>() == 3);
}

TEST_CASE("the host sets variables") {
  Vm vm;
  vm.set("rate", 0.5);
  vm.run("fn interest(x) = x * rate");
  vm.set("rate", 0.25);
  CHECK(vm["interest"].call<double>(8.0) == 2);
  vm.set("rate", "high");
  CHECK(vm.eval("rate + \"er\"").as<std::string>() == "higher");
}

TEST_CASE("a borrowed tensor is not copied, and never written") {
  Vm vm;
  const std::vector<double> elements(1000, 2.0);
  const Tensor borrowed = Tensor::borrow({1000}, elements.data());
  CHECK(vm.eval("fn(t) = t").call<Tensor>(borrowed).data<double>() == elements.data());
  CHECK(vm.eval("fn(t) { t[0] = 7\n sum(t) }").call<double>(borrowed) == 2005);
  CHECK(elements[0] == 2);
}

TEST_CASE("errors carry their place, and leave the Vm usable") {
  Vm vm;
  vm.run("let kept = 5\nfn at(xs, i) = xs[i]", "first.tw");
  vm.define("refuse", [] { throw std::out_of_range("the host refuses"); });

  const twill::Diagnostic syntax = first_error(vm, "let x =\n  )");
  CHECK(std::tuple(syntax.kind, syntax.file, syntax.line, syntax.column) == std::tuple("syntax", "script.tw", 2, 3));
  CHECK(first_error(vm, "[1, 2] + [1, 2, 3]").kind == "shape");
  CHECK(first_error(vm, "refuse()").message == "the host refuses");
  CHECK_THROWS_WITH(vm["at"](std::vector<int>{1}, 3), ContainsSubstring("first.tw:2:18: runtime error"));
  CHECK_THROWS_AS(vm.run("exit(3)"), twill::Exit);
  CHECK_THROWS_WITH(vm.run_file("no such file.tw"), ContainsSubstring("no such file"));
  CHECK(vm.eval("kept").as<int>() == 5);
}

TEST_CASE("any other exception passes through a script, even from native code") {
  Vm vm;
  vm.define("give_up", [] { throw 3; });
  CHECK_THROWS_AS(vm.run("for i in range(100000) { if i == 90000 { give_up() } }"), int);
  CHECK(vm.eval("1").as<int>() == 1);
}

TEST_CASE("output goes where the host says") {
  std::string out;
  std::string err;
  Vm vm({.out = [&](std::string_view text) { out += text; }, .err = [&](std::string_view text) { err += text; }});
  vm.run("print(1, \"a\")\nwrite_err(\"oh\")");
  CHECK(out == "1 a\n");
  CHECK(err == "oh");
}

TEST_CASE("the host can deny files and processes") {
  const Scratch scratch;
  const std::string path = scratch.write("answer.tw", "let answer = 42");
  const std::string quoted = "\"" + path + "\"";

  Vm open;
  open.run("import " + quoted);
  CHECK(open["answer"].as<int>() == 42);

  Vm closed({.allows_files = false, .allows_process = false});
  for (const std::string& source : {"import " + quoted, "read_file(" + quoted + ")", "write_file(" + quoted + ", \"\")",
                                    std::string("env(\"HOME\")"), std::string("stdin_all()")}) {
    CHECK_THROWS_AS(closed.run(source), ScriptError);
  }
  CHECK(closed.eval("module_source(" + quoted + ")").text() == "None");
  CHECK(closed.eval("import \"std/text\"\n1").as<int>() == 1);
}

TEST_CASE("budgets end a script, and are renewed for the next") {
  Vm vm({.step_budget = 100'000, .memory_budget = 4 << 20});
  CHECK_THAT(first_error(vm, "while true {}").message, ContainsSubstring("steps"));
  CHECK_THAT(first_error(vm, "let s = \"x\"\nwhile true { s = s + s }").message, ContainsSubstring("memory"));
  for (const char* source :
       {"let xs = list()\nfor i in range(50) { xs = list(xs, xs) }\nprint(xs)",
        "print(broadcast_to(ones(1), [20000, 20000]))", "gbm_fit(ones(2, 1), ones(2), { rounds: 1000000000 })"}) {
    CHECK_THAT(first_error(vm, source).message, ContainsSubstring("budget"));
  }
  for (int turn = 0; turn < 3; ++turn)
    CHECK(vm.eval("let n = 0\nfor i in range(60000) { n += 1 }\nn").as<int>() == 60000);
}

TEST_CASE("another thread can interrupt a script") {
  Vm vm;
  std::thread watcher;
  vm.define("started", [&] { watcher = std::thread([&] { vm.interrupt(); }); });
  CHECK(first_error(vm, "started()\nwhile true {}").message == "interrupted");
  watcher.join();

  vm.interrupt();
  CHECK(vm.eval("let n = 0\nfor i in range(9) { n += 1 }\nn").as<int>() == 9);
}

TEST_CASE("a handle that outlives its Vm, or strays to another, fails cleanly") {
  std::optional<Vm> first(std::in_place);
  const Handle function = first->eval("let xs = list()\npush(xs, xs)\nfn() = xs");
  CHECK_THROWS_WITH(Vm()["str"](function), ContainsSubstring("another Vm"));
  first.reset();
  CHECK_THROWS_WITH(function(), ContainsSubstring("destroyed"));
}

TEST_CASE("a Vm gives back all its memory") {
  const auto use = [] {
    Vm vm;
    vm.define("keep", [held = std::vector<Handle>()](Handle value) mutable { held.push_back(std::move(value)); });
    vm.run("let r = { self: 0 }\nr.self = r\nkeep(r)\nkeep(grad(fn(x) = sum(x * x))([1, 2]))");
  };
  use();
  const std::int64_t before = twill::memory::pool.live_bytes();
  use();
  CHECK(twill::memory::pool.live_bytes() == before);
}

TEST_CASE("many Vms run on many threads") {
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 8; ++id) {
    threads.emplace_back([id, &right] {
      Vm vm;
      vm.set("id", static_cast<double>(id));
      vm.run("enum Own { Case" + std::to_string(id) + " }\nfn f(x) = sum(x * x) * id");
      right += static_cast<int>(vm.eval("sum(grad(f)(ones(100000)))").as<double>() == 200'000.0 * id);
    });
  }
  threads.clear();
  CHECK(right == 8);
}

TEST_CASE("cases keep apart when a process has met more names than fit in an object's header") {
  constexpr int first_large = static_cast<int>(twill::Case::first_large_id);
  for (int filler = 0; static_cast<int>(twill::case_named("Filler" + std::to_string(filler))) < first_large - 3;)
    ++filler;
  Vm vm;
  vm.run(R"(mode systems
    enum Late { LateA(I64), LateB(I64), LateC(I64), LateD(I64), LateE(I64), LateF(I64), LateG }
    fn make(n: I64) -> Late {
      match n % 7 { 0 => LateA(n), 1 => LateB(n), 2 => LateC(n), 3 => LateD(n), 4 => LateE(n), 5 => LateF(n), _ => LateG }
    }
    fn place(late: Late) -> I64 {
      match late { LateA(_) => 0, LateB(_) => 1, LateC(_) => 2, LateD(_) => 3, LateE(_) => 4, LateF(_) => 5, LateG => 6 }
    }
    fn is_fifth(late: Late) -> Bool = match late { LateE(_) => true, _ => false }
    fn count_right(turns: I64) -> I64 {
      let right = 0
      for n in range(turns) {
        if place(make(n)) == n % 7 and is_fifth(make(n)) == (n % 7 == 4) { right += 1 }
      }
      right
    })");
  CHECK(vm["count_right"].call<int>(20000) == 20000);
  CHECK(vm.eval("str(make(5))").as<std::string>() == "LateF(5)");
}
