#pragma once

#include <algorithm>
#include <cstdint>

#include "twill/tensor/reader.hpp"

namespace twill::detail {

/// An element of some width, moved without regard to its type.
template <class Integer>
struct [[gnu::may_alias]] RawElement {
  Integer bits;
};

template <class Body>
void with_raw_element(std::size_t width, const Body& body) {
  switch (width) {
    case 8: return body(RawElement<std::uint64_t>{});
    case 4: return body(RawElement<std::uint32_t>{});
    case 2: return body(RawElement<std::uint16_t>{});
    default: return body(RawElement<std::uint8_t>{});
  }
}

/// Blocks of a fixed size become vector stores. The last overlaps the one before it.
template <class Bits>
TWILL_INLINE void fill_raw(Bits* to, Bits element, Index count) {
  constexpr Index block = 32 / sizeof(Bits);
  if (count < block) return void(std::fill_n(to, count, element));
  for (Index at = 0; at < count; at += block) {
    Bits* start = to + std::min(at, count - block);
    for (Index next = 0; next < block; ++next) start[next].bits = element.bits;
  }
}

template <class Bits>
TWILL_INLINE void copy_raw(Bits* to, const Bits* from, Index stride, Index count) {
  constexpr Index block = 32 / sizeof(Bits);
  if (stride == 0) return fill_raw(to, *from, count);
  if (stride == 1 && count >= block) {
    for (Index at = 0; at + block < count; at += block) std::memcpy(to + at, from + at, 32);
    std::memcpy(to + count - block, from + count - block, 32);
    return;
  }
  for (Index at = 0; at < count; ++at) to[at] = from[at * stride];
}

TWILL_DECL void repeat_elements(void* to, const void* from, std::size_t width, Index elements, Index count) {
  with_raw_element(width, [=]<class Bits>(Bits) {
    for (Index at = 0; at < elements; ++at) {
      fill_raw(static_cast<Bits*>(to) + at * count, static_cast<const Bits*>(from)[at], count);
    }
  });
}

TWILL_DECL Reader::Reader(const Tensor& tensor, const Shape& shape)
    : data_(first_element(tensor)), width_(static_cast<Index>(width(tensor.dtype()))) {
  const Shape& read_as = tensor.size() == shape.count() ? tensor.shape() : shape;
  const Strides strides = broadcast_strides(tensor, read_as);
  for (Index axis = 0; axis < read_as.size(); ++axis) {
    if (read_as[axis] == 1) continue;
    if (!lengths_.empty() && strides_.back() == strides[axis] * read_as[axis]) {
      lengths_.back() *= read_as[axis];
      strides_.back() = strides[axis];
    } else {
      lengths_.push_back(read_as[axis]);
      strides_.push_back(strides[axis]);
    }
  }
  if (lengths_.empty()) {
    lengths_ = {1};
    strides_ = {0};
  }
}

/// Goes a plane of the last two axes at a time, so that only the start of each takes divisions.
template <class Bits>
void Reader::gather_as(Index at, Index count, Bits* out) const {
  const Index rank = lengths_.size(), columns = lengths_.back(), stride = strides_.back();
  const Index rows = rank > 1 ? lengths_[rank - 2] : 1, row_stride = rank > 1 ? strides_[rank - 2] : 0;
  for (const Index end = at + count; at < end;) {
    Index column = at % columns;
    const Bits* row_start = reinterpret_cast<const Bits*>(address(at - column));
    for (Index row = at / columns % rows; row < rows && at < end; ++row, row_start += row_stride, column = 0) {
      const Index length = std::min(columns - column, end - at);
      copy_raw(out, row_start + column * stride, stride, length);
      out += length;
      at += length;
    }
  }
}

TWILL_DECL void Reader::gather(Index at, Index count, void* out) const {
  with_raw_element(width_, [&]<class Bits>(Bits) { gather_as(at, count, static_cast<Bits*>(out)); });
}

}  // namespace twill::detail
