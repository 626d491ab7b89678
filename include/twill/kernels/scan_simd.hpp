#pragma once

#include <limits>

#include "twill/kernels/lanes.hpp"
#include "twill/kernels/scan_loops.hpp"

namespace twill::kernels {
namespace detail {

template <Scan kind, class T, class Arch>
struct ScanKernels {
  using Batch = xsimd::batch<T, Arch>;
  static constexpr Index width = lanes<Batch>;
  static constexpr bool selects = kind == Scan::max || kind == Scan::min;

  /// Combining with it changes nothing, not even the sign of a zero.
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  static constexpr T identity = std::array{-T{0}, T{1}, -infinity, infinity}[static_cast<std::size_t>(kind)];

  static void along(const T* in, T* out, Index count, Index length) {
    for (; count > 0; --count, in += length, out += length) {
      // Regrouped factors could overflow where the running product does not.
      Index at = kind == Scan::product || length < 8 * width ? 0 : scan_batches(in, out, length);
      for (T total = at == 0 ? identity : out[at - 1]; at < length; ++at) out[at] = total = combine(total, in[at]);
    }
  }

  static void down(const T* in, T* out, Index length, Index stride, Index columns) {
    if (in != out) std::copy_n(in, columns, out);
    for (Index row = 1; row < length; ++row, out += stride) {
      in += stride;
      Index at = 0;
      for (; at + width <= columns; at += width) {
        combine(Batch::load_unaligned(out + at), Batch::load_unaligned(in + at)).store_unaligned(out + stride + at);
      }
      for (; at < columns; ++at) out[stride + at] = combine(out[at], in[at]);
    }
  }

  static void carry(T before, T* out, Index length) {
    Index at = 0;
    for (; at + width <= length; at += width) {
      combine(Batch(before), Batch::load_unaligned(out + at)).store_unaligned(out + at);
    }
    for (; at < length; ++at) out[at] = combine(before, out[at]);
  }

 private:
  TWILL_INLINE static T choose(bool condition, T a, T b) { return condition ? a : b; }
  TWILL_INLINE static Batch choose(typename Batch::batch_bool_type condition, Batch a, Batch b) {
    return xsimd::select(condition, a, b);
  }

  template <class Value>
  TWILL_INLINE static Value combine(Value earlier, Value later) {
    if constexpr (kind == Scan::sum) return earlier + later;
    if constexpr (kind == Scan::product) return earlier * later;
    const Value kept = choose(kind == Scan::max ? later > earlier : later < earlier, later, earlier);
    return choose(later == later, kept, later);
  }

  /// Each round gives the upper half of every block of lanes the last result of its lower half.
  template <Index half = 1>
  TWILL_INLINE static Batch scan_lanes(Batch batch) {
    constexpr auto source = [](Index lane) { return lane & half ? (lane & -half) - 1 : width + lane; };
    batch = combine(shuffle<source>(batch, Batch(identity)), batch);
    if constexpr (2 * half < width) return scan_lanes<2 * half>(batch);
    return batch;
  }

  /// Returns how many elements it has done.
  static Index scan_batches(const T* in, T* out, Index length) {
    constexpr auto last = [](Index) { return width - 1; };
    Batch total(identity);
    Index at = 0;
    for (; at + width <= length; at += width) {
      const Batch next = Batch::load_unaligned(in + at);
      if (selects && xsimd::all(kind == Scan::max ? next <= total : next >= total)) {
        total.store_unaligned(out + at);
        continue;
      }
      const Batch scanned = scan_lanes(next);
      combine(total, scanned).store_unaligned(out + at);
      total = combine(total, shuffle<last>(scanned, scanned));
    }
    return at;
  }
};

template <Scan kind, class T, class Arch>
constexpr typename ScanLoops<T>::OfKind scan_loops() {
  using Kernels = ScanKernels<kind, T, Arch>;
  return {.along = Kernels::along, .down = Kernels::down, .carry = Kernels::carry};
}

}  // namespace detail

template <class T>
template <class Arch>
constexpr ScanLoops<T> ScanLoops<T>::build() {
  return {{detail::scan_loops<Scan::sum, T, Arch>(), detail::scan_loops<Scan::product, T, Arch>(),
           detail::scan_loops<Scan::max, T, Arch>(), detail::scan_loops<Scan::min, T, Arch>()}};
}

}  // namespace twill::kernels
