// The table of element types, in the order of `DType`.
#pragma once

#include <array>
#include <boost/hana/tuple.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>

#include "twill/kernels/elements.hpp"

namespace twill::kernels {

inline constexpr auto element_types =
    boost::hana::tuple_t<bool, std::int8_t, std::int32_t, Half, BFloat16, float, double>;

/// An array with `row(element)` for each dtype.
template <class Row>
constexpr auto tabulate_elements(const Row& row) {
  return boost::hana::unpack(element_types,
                             [&](auto... type) { return std::array{row(typename decltype(type)::type{})...}; });
}

}  // namespace twill::kernels
