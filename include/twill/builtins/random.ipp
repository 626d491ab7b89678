// Builtins that draw random numbers.
#pragma once

#include <algorithm>
#include <array>
#include <unordered_map>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/lists.hpp"
#include "twill/builtins/random_stream.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/support/limits.hpp"

namespace twill {

namespace detail::random {

using Draw = double (RandomStream::*)();

/// The streams of `rng_open`. The global one is the machine's RandomStream.
struct OpenStreams {
  std::unordered_map<std::int64_t, RandomStream> by_handle;
  std::int64_t last_handle = 0;
};

inline void seed(Machine& machine, double value) { machine.state<RandomStream>() = RandomStream(value); }

template <Draw draw>
double draw_number(Machine& machine) {
  return (machine.state<RandomStream>().*draw)();
}

template <Draw draw>
Tensor draw_tensor(Machine& machine, Args sizes) {
  if (sizes.empty()) return draw_number<draw>(machine);
  const std::string_view operation = draw == &RandomStream::uniform ? "rand" : "randn";
  const Shape shape = shape_from(operation, sizes);
  if (shape.empty()) return draw_number<draw>(machine);

  const Index count = check_fits(operation, shape, DType::f64);
  Tensor result = Tensor::uninitialized(shape);
  auto& stream = machine.state<RandomStream>();
  std::generate_n(result.mutable_data<double>(), count, [&] { return (stream.*draw)(); });
  return result;
}

inline Ref<Arr> permutation(Machine& machine, std::int64_t count) {
  if (count < 0 || count > limits::positions)
    fail("permutation: the count must be from 0 to ", limits::positions, ", not ", count);
  auto& stream = machine.state<RandomStream>();
  return whole_list(static_cast<std::size_t>(count), machine.mode(), [&](auto* order) {
    for (std::uint32_t position = 0; position < count; ++position) {
      order[position] = position;
      std::swap(order[position], order[stream.below(position + 1)]);
    }
  });
}

inline Whole open(Machine& machine, double seed) {
  auto& streams = machine.state<OpenStreams>();
  streams.by_handle.emplace(++streams.last_handle, seed);
  return {streams.last_handle};
}

inline void close(Machine& machine, std::int64_t handle) { machine.state<OpenStreams>().by_handle.erase(handle); }

inline RandomStream& opened(Machine& machine, std::string_view operation, std::int64_t handle) {
  auto& streams = machine.state<OpenStreams>().by_handle;
  const auto found = streams.find(handle);
  if (found == streams.end()) fail(operation, ": no stream is open under the handle ", handle);
  return found->second;
}

inline double rng_f64(Machine& machine, std::int64_t handle) { return opened(machine, "rng_f64", handle).uniform(); }
inline double rng_norm(Machine& machine, std::int64_t handle) { return opened(machine, "rng_norm", handle).normal(); }
inline Whole rng_u53(Machine& machine, std::int64_t handle) {
  return {opened(machine, "rng_u53", handle).next() >> 10};
}

}  // namespace detail::random

TWILL_DECL Family random_builtins() {
  namespace random = detail::random;
  static constexpr std::array rows{
      builtin<random::seed>("fn seed(seed: Number) -> Unit"),
      builtin<random::seed>("fn rng_seed(seed: Number) -> Unit"),
      builtin<random::draw_tensor<&RandomStream::uniform>>("fn rand(...shape: Any) -> Tensor"),
      builtin<random::draw_tensor<&RandomStream::normal>>("fn randn(...shape: Any) -> Tensor"),
      builtin<random::draw_number<&RandomStream::uniform>>("fn rng_uniform() -> F64"),
      builtin<random::draw_number<&RandomStream::normal>>("fn rng_normal() -> F64"),
      builtin<random::permutation>("fn permutation(count: Number) -> Arr[I64]"),
      builtin<random::permutation>("fn rng_perm(count: Number) -> Arr[I64]"),
      builtin<random::open>("fn rng_open(seed: Number) -> I64"),
      builtin<random::close>("fn rng_close(handle: I64) -> Unit"),
      builtin<random::rng_f64>("fn rng_f64(handle: I64) -> F64"),
      builtin<random::rng_norm>("fn rng_norm(handle: I64) -> F64"),
      builtin<random::rng_u53>("fn rng_u53(handle: I64) -> I64"),
  };
  return rows;
}

}  // namespace twill
