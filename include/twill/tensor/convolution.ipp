#pragma once

#include <array>
#include <string_view>

#include "twill/kernels/window.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/tensor/convolution.hpp"
#include "twill/tensor/matrices.hpp"
#include "twill/tensor/operation.hpp"
#include "twill/tensor/product.hpp"
#include "twill/tensor/rearrange.hpp"

namespace twill {
namespace detail {

/// `Σ y * conv2d(x, w)` is linear in each of its three tensors. This is its gradient for one of them, given the other
/// two in order: the convolution itself and its two adjoints, each of which has the others for derivatives.
///
/// Each tensor has rank 4, or under `vmap` the same further leading axes, along which the convolutions are separate.
struct Convolve {
  enum Role : std::size_t { images, filters, outputs };

  Role role;
  kernels::Convolution sizes;

  Role role_of(std::size_t input) const { return static_cast<Role>(input < role ? input : input + 1); }

  Shape shape_of(Role which) const {
    if (which == images) return {sizes.images, sizes.channels, sizes.down.length, sizes.across.length};
    if (which == filters) return {sizes.filters, sizes.channels, sizes.down.window, sizes.across.window};
    return {sizes.images, sizes.filters, sizes.down.steps(), sizes.across.steps()};
  }

  Tensor compute(Inputs in) const {
    const DType dtype = promote(in[0].dtype(), in[1].dtype());
    const Tensor first = for_accumulating(in[0], dtype);
    const Tensor second = for_accumulating(in[1], dtype);
    return with_lane_type(first.dtype(), [&]<class T>(T) { return run<T>(first, second); }).to(total_dtype(dtype));
  }

  Reads reads(std::size_t input) const { return {static_cast<std::uint8_t>(input == 0 ? 0b10 : 0b01), false}; }

  Tensor forward(const Call& call, Inputs tangents) const {
    return add_present(tangents[0] ? apply(*this, tangents[0], call[1]) : Tensor(),
                       tangents[1] ? apply(*this, call[0], tangents[1]) : Tensor());
  }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    for (const std::size_t input : {0U, 1U}) {
      if (!to.wants(input)) continue;
      const Convolve adjoint{role_of(input), sizes};
      const Tensor& other = call[1 - input];
      to.add(input, role < role_of(1 - input) ? apply(adjoint, g, other) : apply(adjoint, other, g));
    }
  }

  /// Examples that share their filters are simply more images.
  Tensor batch(const Batch& in) const {
    const std::size_t mapped = in.is_mapped(0) ? 0 : 1;
    if (role_of(1 - mapped) != filters || in.is_mapped(1 - mapped) || in.shape(0).size() > 4) {
      return apply(*this, in.spread(0), in.spread(1));
    }
    Convolve joined = *this;
    joined.sizes.images *= in.size;
    std::array<Tensor, 2> inputs{in[0], in[1]};
    inputs[mapped] = reshape(in[mapped], joined.shape_of(role_of(mapped)));
    return reshape(apply_all(joined, inputs), Shape{in.size} + shape_of(role));
  }

 private:
  template <class T>
  Tensor run(const Tensor& first, const Tensor& second) const {
    const Shape leading = first.shape().part(0, first.rank() - 4);
    Tensor result = Tensor::uninitialized(leading + shape_of(role), dtype_of<T>);
    if (result.size() == 0) return result;
    const auto kernel =
        std::array{kernels::convolve_to_images<T>, kernels::convolve_to_filters<T>, kernels::convolve<T>}[role];
    const T* a = first.data<T>();
    const T* b = second.data<T>();
    T* out = result.mutable_data<T>();
    const Index count = leading.count();
    const std::array steps{first.size() / count, second.size() / count, result.size() / count};
    const double work =
        static_cast<double>(shape_of(outputs).count()) * static_cast<double>(sizes.channels * sizes.taps());
    for_each_problem(count, work,
                     [&](Index at) { kernel(sizes, a + at * steps[0], b + at * steps[1], out + at * steps[2]); });
    return result;
  }
};

/// Reads the second input where the first has its windows' maxima, or as the adjoint, adds it into those places.
struct Pool {
  kernels::Windows windows;
  bool is_adjoint = false;

  Tensor compute(Inputs in) const {
    const auto& [down, across] = windows;
    const Shape leading = in[0].shape().part(0, in[0].rank() - 2);
    const Shape shape = is_adjoint ? in[0].shape() : leading + Shape{down.steps(), across.steps()};
    const DType lane = promote(lane_dtype(in[0].dtype()), lane_dtype(in[1].dtype()));
    check_fits("maxpool2d", shape, lane);
    Tensor result = Tensor::uninitialized(shape, lane);
    if (result.size() == 0) return result.to(in[1].dtype());
    with_lane_type(lane, [&]<class T>(T) {
      const auto kernel = is_adjoint ? kernels::pool_spread<T> : kernels::pool_select<T>;
      kernel(windows, leading.count(), in[0].to(lane).data<T>(), in[1].to(lane).data<T>(), result.mutable_data<T>());
    });
    return result.to(in[1].dtype());
  }

  Reads reads(std::size_t /*input*/) const { return {0b01, false}; }
  Tensor forward(const Call& call, Inputs tangents) const { return apply(*this, call[0], tangents[1]); }

  void backward(const Call& call, const Tensor& g, Gradients& to) const {
    to.add(1, apply(Pool{windows, !is_adjoint}, call[0], g));
  }

  Tensor batch(const Batch& in) const { return apply(*this, in.spread(0), in.spread(1)); }
};

inline kernels::Windows check_windows(std::string_view operation, const Shape& images, Extent window, Extent stride,
                                      Extent pad) {
  constexpr Index longest = limits::window_step;
  const auto shown = [](Extent extent) { return Shape{extent.down, extent.across}; };
  if (std::min(stride.down, stride.across) < 1 || std::max(stride.down, stride.across) > longest) {
    fail(operation, ": the stride ", shown(stride), " must be from 1 to ", longest);
  }
  if (std::min(pad.down, pad.across) < 0 || std::max(pad.down, pad.across) > longest) {
    fail(operation, ": the padding ", shown(pad), " must be from 0 to ", longest);
  }
  const kernels::Slide down{images[images.size() - 2], window.down, stride.down, pad.down};
  const kernels::Slide across{images.back(), window.across, stride.across, pad.across};
  if (down.window > down.padded() || across.window > across.padded()) {
    fail(operation, ": a window of ", shown(window), " is larger than the images of shape ", images);
  }
  return {down, across};
}

}  // namespace detail

TWILL_DECL Tensor conv2d(const Tensor& images, const Tensor& filters, Extent stride, Extent pad) {
  const Shape& x = images.shape();
  const Shape& w = filters.shape();
  if (x.size() < 3 || w.size() != 4 || x[x.size() - 3] != w[1]) {
    fail("conv2d: expected images [..., C, H, W] and filters [O, C, KH, KW], found ", x, " and ", w);
  }
  const Shape leading = x.part(0, x.size() - 3);
  const kernels::Windows windows = detail::check_windows("conv2d", x, {w[2], w[3]}, stride, pad);
  const Shape shape = leading + Shape{w[0], windows.down.steps(), windows.across.steps()};
  check_fits("conv2d", shape, accumulator_dtype(promote(images.dtype(), filters.dtype())));

  if (std::max(pad.down, pad.across) > 0) {
    check_fits("conv2d", x.part(0, x.size() - 2) + Shape{windows.down.padded(), windows.across.padded()}, DType::f32);
  }

  const detail::Convolve convolve{detail::Convolve::outputs, {windows, leading.count(), w[1], w[0]}};
  return reshape(apply(convolve, reshape(images, convolve.shape_of(detail::Convolve::images)), filters), shape);
}

TWILL_DECL Tensor maxpool2d(const Tensor& images, Extent window, Extent stride, Extent pad) {
  const Shape& x = images.shape();
  if (x.size() < 3) fail("maxpool2d: expected images [..., C, H, W], found shape ", x);
  if (const Index least = std::min(window.down, window.across); least < 1) {
    fail("maxpool2d: the window must be at least 1, not ", least);
  }
  const kernels::Windows windows = detail::check_windows("maxpool2d", x, window, stride, pad);
  if (pad.down >= window.down || pad.across >= window.across || windows.plane() == 0) {
    fail("maxpool2d: with a padding of ", Shape{pad.down, pad.across}, ", a window would hold no element of shape ", x);
  }
  return apply(detail::Pool{windows}, stop_grad(images), images);
}

}  // namespace twill
