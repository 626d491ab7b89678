// The containers against simple models, and the freeing of long chains and cycles.

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "catch.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/case.hpp"
#include "twill/value/equality.hpp"
#include "twill/value/print.hpp"
#include "twill/value/record.hpp"

using namespace twill;

namespace {

Value random_item(std::mt19937_64& random, std::uint64_t kinds) {
  switch (random() % kinds) {
    case 0: return Value::integer(static_cast<std::int64_t>(random()) >> random() % 64);
    case 1: return Value::boolean(random() % 2 == 0);
    case 2: return Value::number(static_cast<double>(random() % 100) / 4);
    default: return make_str(std::to_string(random() % 100));
  }
}

Value nested_lists(int depth) {
  Value chain;
  for (int level = 0; level < depth; ++level) chain = Arr::of({some(std::move(chain))});
  return chain;
}

}  // namespace

TEST_CASE("an integer survives its box on both sides of 48 bits") {
  constexpr std::int64_t edge = std::int64_t{1} << 47;
  for (const std::int64_t n : {std::int64_t{0}, edge - 1, edge, -edge, -edge - 1, INT64_MIN, INT64_MAX}) {
    CHECK(Value::integer(n).as_int() == n);
    CHECK(Value::integer(n).is_object() == (n >= edge || n < -edge));
  }
}

TEST_CASE("an Arr holds what a vector does, whatever its storage") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    const Ref<Arr> list = Arr::make();
    std::vector<Value> model;
    for (int step = 0; step < 60; ++step) {
      const Value item = random_item(random, 1 + static_cast<std::uint64_t>(step / 15));
      if (model.empty() || random() % 2 == 0) {
        list->push(model.emplace_back(item));
      } else if (const std::size_t index = random() % model.size(); random() % 3 == 0) {
        list->set(index, model[index] = item);
      } else {
        REQUIRE(is_same(list->pop(), model.back()));
        model.pop_back();
      }
    }
    REQUIRE(list->size == model.size());
    for (std::size_t index = 0; index < model.size(); ++index) REQUIRE(is_same(list->get(index), model[index]));
  }
}

TEST_CASE("a Dict keeps its keys in order through erasing and growing") {
  std::mt19937_64 random(2);
  const Ref<Dict> dict = Dict::make();
  std::map<std::string, std::int64_t> values;
  std::vector<std::string> order;
  for (std::int64_t step = 0; step < 5000; ++step) {
    const std::string key = std::string(random() % 20, 'k') + std::to_string(random() % 20);
    if (random() % 3 == 0) {
      dict->erase(make_str(key));
      values.erase(key);
      std::erase(order, key);
    } else {
      dict->set(make_str(key), Value::integer(step));
      if (values.insert_or_assign(key, step).second) order.push_back(key);
    }
  }
  std::vector<std::string> keys;
  dict->for_each([&](const Value& key, const Value&) { keys.push_back(to_text(key)); });
  CHECK(keys == order);
  for (const auto& [key, value] : values) REQUIRE(dict->find(key)->as_int() == value);
}

TEST_CASE("strings that share a buffer do not see each other's ends") {
  const Ref<Str> stem = Str::join(*Str::join(*Str::make(std::string(300, 'a')), "b"), "c");
  const Ref<Str> first = Str::join(*stem, "1");
  const Ref<Str> second = Str::join(*stem, "2");
  CHECK(first->data == stem->data);
  CHECK(stem->view().ends_with("abc"));
  CHECK(first->view().ends_with("abc1"));
  CHECK(second->view().ends_with("abc2"));
}

TEST_CASE("records built alike share a layout, and one that grows leaves the others alone") {
  const Ref<Record> first = Record::of({{"a", Value::number(1)}});
  const Ref<Record> second = first->plain_copy();
  const Ref<Record> third = first->plain_copy();
  second->set("b", Value::number(2));
  third->set("b", Value::number(3));
  CHECK(second->layout.get() == third->layout.get());
  for (int field = 0; field < 100; ++field) third->set(std::to_string(field), Value::integer(field));
  CHECK(to_text(first) + to_text(second) == "{a: 1}{a: 1, b: 2}");
  CHECK(third->find("73")->as_int() == 73);
}

TEST_CASE("a long chain is compared and freed without deep recursion") {
  const std::int64_t before = memory::pool.live_bytes();
  CHECK(equals(nested_lists(200'000), nested_lists(200'000)));
  CHECK_FALSE(equals(nested_lists(200'000), nested_lists(200'001)));
  CHECK(memory::pool.live_bytes() == before);
}

TEST_CASE("the collector frees a cycle only once nothing outside holds it") {
  Collector collector;
  const Collector::Scope scope(collector);
  const std::int64_t before = memory::pool.live_bytes();
  Ref<Arr> list = Arr::make();
  list->push(Record::of({{"back", some(list)}}));

  collector.collect();
  CHECK(to_text(list) == "[{back: Some(...)}]");
  list = {};
  CHECK(memory::pool.live_bytes() > before);
  collector.collect();
  CHECK(memory::pool.live_bytes() == before);
}

TEST_CASE("a record that cannot grow for want of memory stays whole") {
  for (std::int64_t allowed = 0; allowed < 3; ++allowed) {
    const Ref<Record> record = Record::of({{"a", make_str("kept")}});
    const Ref<Record> sibling = record->plain_copy();
    memory::pool.doomed_allocation = memory::pool.allocations + allowed;
    CHECK_THROWS(record->set("b", Value::number(2)));
    CHECK_FALSE(record->has_overflowed());
    CHECK(equals(record, sibling));
  }
}
