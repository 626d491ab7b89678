// What an operation comes down to, so that a recording of it can be compiled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "twill/kernels/layout.hpp"

namespace twill {

namespace kernels {
enum class Reduction : std::uint8_t;
namespace ops {
enum class Id : std::uint8_t;
}
}  // namespace kernels

namespace outline {

/// Only its `compute` knows. This suits any operation.
struct Opaque {};

/// Its `compute` is written in other operations.
struct Composite {};

/// Each element of the result is one of an input. Inputs after the first `sources` only say which.
struct Move {
  std::size_t sources = SIZE_MAX;
};

/// 1 where the input is not zero.
struct Nonzero {};

// The rest compute in f64.

struct Map {
  kernels::ops::Id id;
};

struct Reduce {
  kernels::Reduction kind;
  kernels::Runs runs;
};

/// The factors, where they lie.
struct Product {
  kernels::Matrix<const double> left;
  kernels::Matrix<const double> right;
};

}  // namespace outline

using Outline = std::variant<outline::Opaque, outline::Composite, outline::Move, outline::Nonzero, outline::Map,
                             outline::Reduce, outline::Product>;

}  // namespace twill
