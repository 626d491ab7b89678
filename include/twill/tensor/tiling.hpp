// How a pass is cut into tasks for the threads, and each task into tiles that fit the first cache.
//
// The cuts depend only on the shape and the runs being reduced. So a sum has the same bits on any number of threads,
// and whatever else its pass computes.
#pragma once

#include <algorithm>

#include "twill/kernels/layout.hpp"

namespace twill::detail {

class Tiling {
 public:
  using Index = kernels::Index;

  /// Where a tile's part of a reduction goes among the partial results, which are `[outer, blocks, inner]`.
  struct Partial {
    kernels::Runs runs;
    Index at;
    bool resumes;
  };

  /// `columns` is the length of the last axis. A pass that reduces nothing is cut as if it reduced everything.
  Tiling(const kernels::Runs& runs, Index columns) : runs_(runs), columns_(columns) {
    const Index slab = runs.length * runs.inner;
    choose_tile(slab);
    slab <= usual_task ? share_slabs(slab) : share_blocks();
  }

  /// Whether each tile is made of whole rows, so that a row can be reduced and used again within it.
  bool has_whole_rows() const { return columns_ <= longest_row; }

  /// Whether those rows also fill the lanes of a loop that takes one at a time.
  bool has_long_rows() const { return has_whole_rows() && columns_ >= 8; }

  Index columns() const { return columns_; }
  Index tile_size() const { return tile_; }
  Index task_count() const { return kernels::divide_up(runs_.outer, slabs_per_task_) * blocks_ * bands_; }

  /// The partial results of a reduction, as runs that are left to reduce.
  kernels::Runs partials() const { return {runs_.outer, blocks_, runs_.inner}; }

  /// Calls `body(at, count)` for each tile of a task.
  template <class Body>
  void for_each_tile(Index task, const Body& body) const {
    const Index first_slab = task / (blocks_ * bands_) * slabs_per_task_;
    const Index last_slab = std::min(first_slab + slabs_per_task_, runs_.outer) - 1;
    const Index block = task / bands_ % blocks_, band = task % bands_;
    const Index first_row = first_slab * runs_.length + block * block_rows_;
    const Index end_row = last_slab * runs_.length + std::min((block + 1) * block_rows_, runs_.length);
    const Index rows_at_once = bands_ == 1 ? end_row - first_row : 1;
    for (Index row = first_row; row < end_row; row += rows_at_once) {
      const Index end = (row + rows_at_once - 1) * runs_.inner + std::min((band + 1) * band_width_, runs_.inner);
      for (Index at = row * runs_.inner + band * band_width_, count = 0; at < end; at += count) {
        count = std::min({tile_, end - at, fence_ - at % fence_});
        body(at, count);
      }
    }
  }

  Partial partial(Index at, Index count) const {
    const auto [outer, length, inner] = runs_;
    const Index slab = length * inner;
    if (slab <= tile_) return {{count / slab, length, inner}, at / length, false};
    const Index row = at % slab / inner;
    return {inner <= tile_ ? kernels::Runs{1, count / inner, inner} : kernels::Runs{1, 1, count},
            (at / slab * blocks_ + row / block_rows_) * inner + at % inner, row % block_rows_ != 0};
  }

 private:
  static constexpr Index usual_tile = 1024;
  static constexpr Index longest_row = 2048;
  static constexpr Index usual_task = 4096;

  /// A tile holds a whole number of each unit that fits in it, and does not cross the end of the next larger.
  void choose_tile(Index slab) {
    Index unit = has_whole_rows() ? columns_ : 1;
    for (const Index whole : {runs_.inner, slab}) unit = whole <= usual_tile ? std::max(unit, whole) : unit;
    tile_ = std::max<Index>(usual_tile / unit, 1) * unit;
    for (const Index whole : {slab, runs_.inner, columns_}) fence_ = whole > tile_ ? std::min(fence_, whole) : fence_;
  }

  void share_slabs(Index slab) { slabs_per_task_ = usual_task / slab; }

  /// Long runs are cut into blocks, each with a partial result, and wide slabs into bands.
  void share_blocks() {
    if (runs_.inner == 1) {
      block_rows_ = kernels::round_up(usual_task, tile_);
    } else {
      if (runs_.inner > usual_task) band_width_ = kernels::round_up(longest_row, tile_);
      bands_ = kernels::divide_up(runs_.inner, band_width_);
      const bool has_tasks_enough = runs_.outer * bands_ >= 16 && runs_.length <= 1024;
      if (!has_tasks_enough) block_rows_ = std::max({Index{16}, usual_task / runs_.inner, runs_.length / 32});
    }
    blocks_ = kernels::divide_up(runs_.length, block_rows_);
  }

  kernels::Runs runs_;
  Index columns_;
  Index tile_ = usual_tile;
  Index fence_ = runs_.elements();
  Index slabs_per_task_ = 1;
  Index block_rows_ = runs_.length;
  Index blocks_ = 1;
  Index band_width_ = runs_.inner;
  Index bands_ = 1;
};

}  // namespace twill::detail
