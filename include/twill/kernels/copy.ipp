#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "twill/kernels/copy.hpp"
#include "twill/kernels/copy_loops.hpp"
#include "twill/kernels/scratch.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::kernels {
namespace detail {

struct CopyAxis {
  Index length = 1;
  Index from_stride = 0;
  Index to_stride = 0;
};

using CopyAxes = std::span<CopyAxis>;

/// The axes from the destination's innermost outward, with neighbours that step as one merged.
inline CopyAxes merge_axes(std::span<const Index> shape, std::span<const Index> from, std::span<const Index> to,
                           CopyAxis* room) {
  CopyAxis* end = room;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (end != room && from[axis] == end[-1].from_stride * end[-1].length &&
        to[axis] == end[-1].to_stride * end[-1].length) {
      end[-1].length *= shape[axis];
    } else {
      *end++ = {shape[axis], from[axis], to[axis]};
    }
  }
  std::ranges::sort(room, end, {}, [](const CopyAxis& axis) { return std::abs(axis.to_stride); });
  while (end < room + 2) *end++ = {};
  return {room, end};
}

/// Out of line, since a compiler that knows a bound on the size writes a slower copy than the C library's.
[[gnu::noinline]] inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

/// Elements of other types pass through `T`, so every access is a `memcpy`.
template <class T>
void copy_line(const T* from, T* to, CopyAxis axis) {
  if (axis.from_stride == 1 && axis.to_stride == 1 && axis.length > 8) {
    // For more than this glibc uses an instruction that Zen 3 runs eight times slower when the copy shifts slightly.
    constexpr Index piece = 2048 / sizeof(T);
    for (Index done = 0; done < axis.length; done += piece) {
      copy_bytes(to + done, from + done, static_cast<std::size_t>(std::min(piece, axis.length - done)) * sizeof(T));
    }
    return;
  }
  Index index = 0;
  if (axis.from_stride == -1 && axis.to_stride == 1) {
    // A block of a fixed size is reversed in vector registers.
    constexpr Index block = 32 / sizeof(T);
    for (std::array<T, block> ahead, reversed; index + block <= axis.length; index += block) {
      std::memcpy(ahead.data(), from - index - (block - 1), sizeof ahead);
      for (Index at = 0; at < block; ++at) reversed[at] = ahead[block - 1 - at];
      std::memcpy(to + index, reversed.data(), sizeof reversed);
    }
  }
  for (; index < axis.length; ++index) {
    std::memcpy(to + index * axis.to_stride, from + index * axis.from_stride, sizeof(T));
  }
}

/// Lines that are in order but too short for `memcpy`, as 16-byte pieces of which the last overlaps the one before.
template <class T>
void copy_short_lines(const T* from, T* to, Index length, CopyAxis outer) {
  constexpr Index piece = 16 / sizeof(T);
  for (Index line = 0; line < outer.length; ++line, from += outer.from_stride, to += outer.to_stride) {
    for (Index at = 0; at + piece < length; at += piece) std::memcpy(to + at, from + at, 16);
    std::memcpy(to + length - piece, from + length - piece, 16);
  }
}

template <class T>
void copy_tile(const T* from, T* to, CopyAxis inner, CopyAxis outer) {
  if constexpr (std::is_floating_point_v<T>) {
    if (inner.to_stride == 1 && outer.from_stride == 1 && inner.from_stride != 1) {
      return table<CopyLoops<T>>().transpose(from, inner.from_stride, to, outer.to_stride, inner.length, outer.length);
    }
  }
  const std::size_t bytes = inner.length * sizeof(T);
  if (inner.from_stride == 1 && inner.to_stride == 1 && bytes >= 16 && bytes <= 64) {
    return copy_short_lines(from, to, inner.length, outer);
  }
  if (inner.length < 4) std::swap(inner, outer);
  for (Index line = 0; line < outer.length; ++line) {
    copy_line(from + line * outer.from_stride, to + line * outer.to_stride, inner);
  }
}

/// Cuts the first two axes into tiles that fit the first-level cache, and shares the tiles among threads.
template <class T>
void copy_tiles(const T* from, T* to, CopyAxes axes) {
  constexpr Index tile_elements = 16384 / sizeof(T);
  const auto along_source = std::find_if(axes.begin() + 1, axes.end(), [](auto axis) { return axis.from_stride == 1; });
  const bool transposing = std::abs(axes[0].from_stride) > 1 && along_source != axes.end();
  if (transposing) std::iter_swap(axes.begin() + 1, along_source);

  const Index width = std::min(axes[0].length, tile_elements / (transposing ? std::min<Index>(axes[1].length, 32) : 1));
  const Index height = std::min(axes[1].length, tile_elements / width);
  const Index across = divide_up(axes[0].length, width);
  const Index down = divide_up(axes[1].length, height);
  Index tiles = across * down;
  for (std::size_t axis = 2; axis < axes.size(); ++axis) tiles *= axes[axis].length;

  parallel_chunks(tiles, 8 * tile_elements / (width * height), [&](Index begin, Index end) {
    for (Index tile = begin; tile < end; ++tile) {
      const Index column = tile % across * width;
      const Index row = tile / across % down * height;
      const T* source = from + column * axes[0].from_stride + row * axes[1].from_stride;
      T* target = to + column * axes[0].to_stride + row * axes[1].to_stride;
      Index rest = tile / across / down;
      for (std::size_t axis = 2; axis < axes.size(); rest /= axes[axis++].length) {
        source += rest % axes[axis].length * axes[axis].from_stride;
        target += rest % axes[axis].length * axes[axis].to_stride;
      }
      copy_tile(source, target, {std::min(width, axes[0].length - column), axes[0].from_stride, axes[0].to_stride},
                {std::min(height, axes[1].length - row), axes[1].from_stride, axes[1].to_stride});
    }
  });
}

template <class T>
void copy_as(const void* from, void* to, CopyAxes axes) {
  const auto* source = static_cast<const T*>(from);
  auto* target = static_cast<T*>(to);
  if (axes.size() == 2 && axes[0].length * axes[1].length <= 1024) return copy_tile(source, target, axes[0], axes[1]);
  copy_tiles(source, target, axes);
}

}  // namespace detail

TWILL_DECL void copy_strided(std::size_t element_bytes, std::span<const Index> shape, const void* from,
                             std::span<const Index> from_strides, void* to, std::span<const Index> to_strides) {
  if (std::ranges::count(shape, 0) > 0) return;
  const Scratch<detail::CopyAxis> room(std::ssize(shape) + 2);
  const detail::CopyAxes axes = detail::merge_axes(shape, from_strides, to_strides, room.data());
  switch (element_bytes) {
    case 1: return detail::copy_as<std::uint8_t>(from, to, axes);
    case 2: return detail::copy_as<std::uint16_t>(from, to, axes);
    case 4: return detail::copy_as<float>(from, to, axes);
    default: return detail::copy_as<double>(from, to, axes);
  }
}

}  // namespace twill::kernels
