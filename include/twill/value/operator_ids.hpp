// The elementwise operation behind each operator that is one.
#pragma once

#include <array>

#include "twill/tensor/elementwise.hpp"
#include "twill/value/operator.hpp"

namespace twill {

inline constexpr std::array<ops::Id, operator_symbols.size()> operator_ids = {
    ops::id<ops::Add>,  ops::id<ops::Subtract>,  ops::id<ops::Multiply>, ops::id<ops::Divide>,
    ops::Id{},          ops::id<ops::Modulo>,    ops::id<ops::Power>,    ops::Id{},
    ops::id<ops::Less>, ops::id<ops::LessEqual>, ops::id<ops::Greater>,  ops::id<ops::GreaterEqual>};

}  // namespace twill
