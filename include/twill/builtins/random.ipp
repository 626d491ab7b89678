// Builtins that draw random numbers.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/lists.hpp"
#include "twill/builtins/random_stream.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/support/limits.hpp"
#include "twill/tensor/recording.hpp"

namespace twill {

namespace detail::random {

/// The streams of `rng_open`. The global one is the machine's RandomStream.
struct OpenStreams {
  std::unordered_map<std::int64_t, RandomStream> by_handle;
  std::int64_t last_handle = 0;

  /// The last one drawn from, which is nearly always the next.
  std::pair<const std::int64_t, RandomStream>* recent = nullptr;
};

inline void seed(Machine& machine, double value) { machine.state<RandomStream>() = RandomStream(value); }

template <Distribution distribution>
double draw_from(RandomStream& stream) {
  return distribution == Distribution::uniform ? stream.uniform() : stream.normal();
}

template <Distribution distribution>
double draw_number(Machine& machine) {
  return draw_from<distribution>(machine.state<RandomStream>());
}

template <Distribution distribution>
void fill_from(RandomStream& stream, std::span<double> elements) {
  for (double& element : elements) element = draw_from<distribution>(stream);
}

/// The machine's stream, as compiled code draws from it.
struct RewindableStream final : RandomSource {
  void fill(std::span<double> elements, Distribution distribution) override {
    distribution == Distribution::uniform ? fill_from<Distribution::uniform>(*stream, elements)
                                          : fill_from<Distribution::normal>(*stream, elements);
  }

  void mark() override { marked = *stream; }
  void rewind() override { *stream = marked; }

  RandomStream* stream = nullptr;
  RandomStream marked;
};

template <Distribution distribution>
Tensor draw_tensor(Machine& machine, Args sizes) {
  RecordingLevel* recording = RecordingLevel::running();
  if (sizes.empty() && recording == nullptr) return draw_number<distribution>(machine);
  const std::string_view operation = distribution == Distribution::uniform ? "rand" : "randn";
  const Shape shape = shape_from(operation, sizes);
  const Index count = check_fits(operation, shape, DType::f64);
  auto& stream = machine.state<RandomStream>();
  if (recording != nullptr) {
    auto& source = machine.state<RewindableStream>();
    source.stream = &stream;
    return recording->draw(source, distribution, shape);
  }
  Tensor result = Tensor::uninitialized(shape);
  fill_from<distribution>(stream, {result.mutable_data<double>(), static_cast<std::size_t>(count)});
  return simplified(std::move(result));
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

inline void close(Machine& machine, std::int64_t handle) {
  auto& streams = machine.state<OpenStreams>();
  streams.recent = nullptr;
  streams.by_handle.erase(handle);
}

inline RandomStream& opened(Machine& machine, std::string_view operation, std::int64_t handle) {
  auto& streams = machine.state<OpenStreams>();
  if (streams.recent == nullptr || streams.recent->first != handle) {
    const auto found = streams.by_handle.find(handle);
    if (found == streams.by_handle.end()) fail(operation, ": no stream is open under the handle ", handle);
    streams.recent = &*found;
  }
  return streams.recent->second;
}

/// Draws just enough bits, until they make a number under the limit, which is positive.
inline std::int64_t draw_below(RandomStream& stream, std::int64_t limit) {
  const std::uint64_t mask = std::bit_ceil(static_cast<std::uint64_t>(limit)) - 1;
  while (true) {
    std::uint64_t bits = stream.next() >> 10;
    if (mask >> 53 != 0) bits = (bits << 53) + (stream.next() >> 10);
    if (const auto draw = static_cast<std::int64_t>(bits & mask); draw < limit) return draw;
  }
}

inline Whole rng_below(Machine& machine, std::int64_t handle, std::int64_t limit) {
  return {draw_below(opened(machine, "below", handle), limit)};
}

/// Draws as `draw_below` does. A draw that is too high exchanges an item with itself, for a branch would be
/// mispredicted.
inline void rng_shuffle(Machine& machine, std::int64_t handle, Arr& items) {
  RandomStream& stream = opened(machine, "shuffle", handle);
  for (std::size_t last = std::max<std::size_t>(items.size, 1) - 1; last > 0;) {
    const std::size_t draw = stream.next() >> 10 & SIZE_MAX >> std::countl_zero(last), chosen = std::min(draw, last);
    if (items.elements() == Elements::Bool) {
      std::swap(items.bools()[chosen], items.bools()[last]);
    } else {
      std::swap(items.ints()[chosen], items.ints()[last]);
    }
    last -= draw <= last;
  }
}

inline double rng_f64(Machine& machine, std::int64_t handle) { return opened(machine, "rng_f64", handle).uniform(); }
inline double rng_norm(Machine& machine, std::int64_t handle) { return opened(machine, "rng_norm", handle).normal(); }
inline Whole rng_u53(Machine& machine, std::int64_t handle) {
  return {opened(machine, "rng_u53", handle).next() >> 10};
}

/// `rng_u53` over 2^53. An integer of that size would be allocated.
inline double rng_fraction(Machine& machine, std::int64_t handle) {
  return static_cast<double>(rng_u53(machine, handle).value) * 0x1p-53;
}

}  // namespace detail::random

TWILL_DECL Family random_builtins() {
  namespace random = detail::random;
  using detail::Distribution;

  // `rand` and `randn` count as pure, since a rehearsal can undo them.
  static constexpr std::array rows{
      builtin<random::seed>("fn seed(seed: Number) -> Unit"),
      builtin<random::seed>("fn rng_seed(seed: Number) -> Unit"),
      builtin<random::draw_tensor<Distribution::uniform>>("fn rand(...shape: Any) -> Tensor")
          .with_bare_form(random::draw_number<Distribution::uniform>)
          .pure(),
      builtin<random::draw_tensor<Distribution::normal>>("fn randn(...shape: Any) -> Tensor")
          .with_bare_form(random::draw_number<Distribution::normal>)
          .pure(),
      builtin<random::draw_number<Distribution::uniform>>("fn rng_uniform() -> F64"),
      builtin<random::draw_number<Distribution::normal>>("fn rng_normal() -> F64"),
      builtin<random::permutation>("fn permutation(count: Number) -> Arr[I64]"),
      builtin<random::permutation>("fn rng_perm(count: Number) -> Arr[I64]"),
      builtin<random::open>("fn rng_open(seed: Number) -> I64"),
      builtin<random::close>("fn rng_close(handle: I64) -> Unit"),
      builtin<random::rng_f64>("fn rng_f64(handle: I64) -> F64"),
      builtin<random::rng_norm>("fn rng_norm(handle: I64) -> F64"),
      builtin<random::rng_u53>("fn rng_u53(handle: I64) -> I64"),
      builtin<random::rng_fraction>("fn __rng_fraction(handle: I64) -> F64"),
      builtin<random::rng_below>("fn __rng_below(handle: I64, limit: I64) -> I64"),
      builtin<random::rng_shuffle>("fn __rng_shuffle[T](handle: I64, items: Arr[T]) -> Unit"),
  };
  return rows;
}

}  // namespace twill
