// What it costs to start a Vm and to call across the boundary, beside Lua 5.4's C API.

#include <benchmark/benchmark.h>

#include <lua.hpp>
#include <memory>
#include <stdexcept>
#include <twill/twill.hpp>

namespace {

constexpr int calls_per_loop = 10'000;

using Lua = std::unique_ptr<lua_State, decltype(&lua_close)>;

Lua new_lua() {
  Lua lua(luaL_newstate(), lua_close);
  luaL_openlibs(lua.get());
  return lua;
}

void run(lua_State* lua, const char* source) {
  if (luaL_dostring(lua, source)) throw std::runtime_error(lua_tostring(lua, -1));
}

void start_twill(benchmark::State& state) {
  for (auto _ : state) twill::Vm vm;
}

void start_lua(benchmark::State& state) {
  for (auto _ : state) new_lua();
}

void start_and_run_twill(benchmark::State& state) {
  for (auto _ : state) twill::Vm().run("let x = 1 + 2");
}

void start_and_run_lua(benchmark::State& state) {
  for (auto _ : state) run(new_lua().get(), "x = 1 + 2");
}

void eval_twill(benchmark::State& state) {
  twill::Vm vm;
  for (auto _ : state) vm.eval("1 + 2");
}

void host_calls_twill(benchmark::State& state) {
  twill::Vm vm;
  const twill::Handle add = vm.eval("fn(a, b) = a + b");
  double total = 0;
  for (auto _ : state) benchmark::DoNotOptimize(total = add.call(total, 1.0).as<double>());
}

/// A protected call, since a call of twill reports its errors too.
void host_calls_lua(benchmark::State& state) {
  const Lua owner = new_lua();
  lua_State* lua = owner.get();
  run(lua, "return function(a, b) return a + b end");
  double total = 0;
  for (auto _ : state) {
    lua_pushvalue(lua, -1);
    lua_pushnumber(lua, total);
    lua_pushnumber(lua, 1.0);
    lua_pcall(lua, 2, 1, 0);
    benchmark::DoNotOptimize(total = lua_tonumber(lua, -1));
    lua_pop(lua, 1);
  }
}

void twill_calls_host(benchmark::State& state) {
  twill::Vm vm;
  vm.define("plus", [](double a, double b) { return a + b; });
  const twill::Handle loop = vm.eval("fn(n) { let total = 0; for i in range(n) { total = plus(total, 1) } }");
  while (state.KeepRunningBatch(calls_per_loop)) loop(calls_per_loop);
}

void lua_calls_host(benchmark::State& state) {
  const Lua owner = new_lua();
  lua_State* lua = owner.get();
  lua_register(lua, "plus", [](lua_State* caller) {
    lua_pushnumber(caller, luaL_checknumber(caller, 1) + luaL_checknumber(caller, 2));
    return 1;
  });
  run(lua, "return function(n) local t = 0; for i = 1, n do t = plus(t, 1) end end");
  while (state.KeepRunningBatch(calls_per_loop)) {
    lua_pushvalue(lua, -1);
    lua_pushinteger(lua, calls_per_loop);
    lua_pcall(lua, 1, 0, 0);
  }
}

BENCHMARK(start_twill);
BENCHMARK(start_lua);
BENCHMARK(start_and_run_twill);
BENCHMARK(start_and_run_lua);
BENCHMARK(eval_twill);
BENCHMARK(host_calls_twill);
BENCHMARK(host_calls_lua);
BENCHMARK(twill_calls_host);
BENCHMARK(lua_calls_host);

}  // namespace

BENCHMARK_MAIN();
