#pragma once

#include <algorithm>
#include <bit>

#include "twill/support/thread_pool.hpp"
#include "twill/tensor/pass.hpp"
#include "twill/tensor/stages.hpp"

namespace twill::detail {

/// One task's buffers, and what each step gave for the current tile.
class TileRunner {
 public:
  TileRunner(const Pass& pass, const Staging& staging)
      : pass_(pass),
        stages_(staging.stages),
        stride_(buffer_bytes(pass.tiling.tile_size())),
        bytes_(staging.buffer_count * stride_ + pass.steps.size() * sizeof(Piece) + memory::largest_pooled),
        buffers_(static_cast<std::byte*>(memory::allocate(bytes_))),
        pieces_(reinterpret_cast<Piece*>(buffers_ + staging.buffer_count * stride_)) {
    // No stage computes a constant.
    std::ranges::transform(pass.steps, pieces_, [](const Step& step) { return Piece{&step.element, true}; });
  }
  TileRunner(const TileRunner&) = delete;
  ~TileRunner() { memory::release(buffers_, bytes_); }

  void run(Index at, Index count) {
    const Index columns = pass_.tiling.columns(), first_row = at / columns, rows = count / columns;
    for (const Stage& stage : stages_) {
      const Step& step = pass_.steps[stage.ports.back()];
      const Index first = step.is_per_row ? first_row : at, length = step.is_per_row ? rows : count;
      if (stage.chain != nullptr) {
        run_chain(stage, first, length, rows);
      } else {
        pieces_[stage.ports.back()] = run_step(step, first, length);
      }
    }
  }

 private:
  /// Buffers start on cache lines, and not a whole number of pages apart, where loads would wait for unrelated stores.
  static std::size_t buffer_bytes(Index tile) { return kernels::round_up(tile * 8, 4096) + 5 * 64; }

  std::byte* buffer_of(const Step& step) const { return buffers_ + step.buffer * stride_; }

  void run_chain(const Stage& stage, Index at, Index count, Index rows) {
    std::array<std::intptr_t, Stage::most_ports> ports;
    std::intptr_t* port = ports.data();
    for (const StepIndex index : stage.reads()) {
      const Step& step = pass_.steps[index];
      const Piece& piece = pieces_[index];
      const Index length = step.is_per_row ? rows : count;
      *port++ = std::bit_cast<std::intptr_t>(step.is_scalar ? piece.data
                                                            : expanded(piece, step.dtype, length, buffer_of(step)));
      if (step.is_spaced) *port++ = piece.gap;
    }
    for (const StepIndex index : stage.writes()) {
      const Step& step = pass_.steps[index];
      pieces_[index] = {step.out != nullptr ? step.out + at * width(step.dtype) : buffer_of(step), false};
      *port++ = std::bit_cast<std::intptr_t>(pieces_[index].data);
    }
    stage.goes_by_rows ? stage.chain(ports.data(), rows, pass_.tiling.columns()) : stage.chain(ports.data(), 1, count);
  }

  TWILL_INLINE Piece run_step(const Step& step, Index at, Index count) const {
    std::byte* buffer = buffer_of(step);
    if (step.out == nullptr) return compute(step, at, count, buffer);
    if (step.action == Action::reduce) return accumulate(step, at, count, buffer);
    std::byte* out = step.out + at * width(step.dtype);
    const Piece piece = compute(step, at, count, out);
    if (expanded(piece, step.dtype, count, out) != out) std::memcpy(out, piece.data, count * width(step.dtype));
    return {out, false};
  }

  TWILL_INLINE Piece compute(const Step& step, Index at, Index count, std::byte* out) const {
    if (step.action == Action::map) [[likely]]
      return map(step, count, out);
    switch (step.action) {
      case Action::constant: return {&step.element, true};
      case Action::read: return read(step, at, count, out);
      case Action::cycle: return {step.table + at % step.period * width(step.dtype), false};
      case Action::count: step.count(out, at, count); return {out, false};
      case Action::convert: return convert(step, count, out);
      case Action::reduce_rows: return reduce_rows(step, count, out);
      default: return spread_rows(step, count, out);
    }
  }

  TWILL_INLINE Piece read(const Step& step, Index at, Index count, std::byte* out) const {
    const Reader& reader = pass_.readers[step.reader];
    return step.has_gaps ? reader.read_rows(at, count, out) : reader.read(at, count, out);
  }

  /// A step with fewer than three operands repeats its last.
  TWILL_INLINE Piece map(const Step& step, Index count, std::byte* out) const {
    const Piece &a = pieces_[step.operands[0]], &b = pieces_[step.operands[1]], &c = pieces_[step.operands[2]];
    const unsigned repeated = a.is_repeated | b.is_repeated << 1 | c.is_repeated << 2;
    step.map(out, repeated == 7 ? 1 : count, a.data, b.data, c.data, repeated & ((1U << step.arity) - 1));
    return {out, repeated == 7};
  }

  Piece convert(const Step& step, Index count, std::byte* out) const {
    const Piece& operand = pieces_[step.operands[0]];
    step.convert(out, operand.data, operand.is_repeated ? 1 : count);
    return {out, operand.is_repeated};
  }

  Piece reduce_rows(const Step& step, Index rows, std::byte* out) const {
    const Piece& operand = pieces_[step.operands[0]];
    const Index columns = pass_.tiling.columns();
    if (!operand.is_repeated) {
      step.reduce(out, operand.data, {rows, columns, 1}, false);
    } else {
      PoolVector<double> row(columns);
      step.reduce(out, expanded(operand, step.dtype, columns, row.data()), {1, columns, 1}, false);
    }
    return {out, operand.is_repeated};
  }

  Piece spread_rows(const Step& step, Index count, std::byte* out) const {
    const Piece& operand = pieces_[step.operands[0]];
    const Index columns = pass_.tiling.columns();
    const bool is_repeated = operand.is_repeated || count == columns;
    if (is_repeated) copy_element(out, operand.data, width(step.dtype));
    if (!is_repeated) repeat_elements(out, operand.data, width(step.dtype), count / columns, columns);
    return {out, is_repeated};
  }

  Piece accumulate(const Step& step, Index at, Index count, std::byte* buffer) const {
    const Tiling::Partial partial = pass_.tiling.partial(at, count);
    const void* elements = expanded(pieces_[step.operands[0]], step.dtype, count, buffer);
    step.reduce(step.out + partial.at * width(step.dtype), elements, partial.runs, partial.resumes);
    return {};
  }

  /// Consecutive elements, in `buffer` if the piece has only one.
  static const void* expanded(const Piece& piece, DType dtype, Index count, void* buffer) {
    if (piece.is_repeated) repeat_elements(buffer, piece.data, width(dtype), 1, count);
    return piece.is_repeated ? buffer : piece.data;
  }

  const Pass& pass_;
  std::span<const Stage> stages_;
  std::size_t stride_;
  std::size_t bytes_;
  std::byte* buffers_;
  Piece* pieces_;
};

TWILL_DECL void run_pass(Pass& pass, Index size) {
  // Threads share about this many additions in the time that it takes to wake them and gather their results.
  constexpr Index least_shared_work = 60'000;
  const Staging staging(pass);
  const Index tasks = pass.tiling.task_count();
  const Index grain = size * pass.cost < least_shared_work ? tasks : kernels::divide_up(tasks, 16 * thread_count());
  parallel_chunks(tasks, grain, [&](Index first, Index end) {
    TileRunner runner(pass, staging);
    for (Index task = first; task < end; ++task) {
      pass.tiling.for_each_tile(task, [&](Index at, Index count) { runner.run(at, count); });
    }
  });
}

}  // namespace twill::detail
