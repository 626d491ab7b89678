// Builtins that stop the program unless something holds.
#pragma once

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/formats/float_text.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/value/equality.hpp"
#include "twill/value/print.hpp"
#include "twill/value/tensor_conversion.hpp"
#include "twill/value/tree.hpp"

namespace twill {

namespace detail::assertions {

inline void assert_true(const Value& condition, const std::optional<Value>& message) {
  if (!is_true(condition)) fail("assertion failed", message ? ": " + to_text(*message) : "");
}

/// NumPy's `isclose`, with NaN equal to NaN.
struct Tolerance {
  bool accepts(double actual, double expected) const {
    if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
    return std::isfinite(expected) && std::abs(actual - expected) <= absolute + relative * std::abs(expected);
  }

  double relative;
  double absolute;
};

inline std::string exact_text(double x) {
  std::string text;
  append_shortest(text, x, {1e-4, 1e16});
  return text;
}

/// A row-major position as an index for each axis.
inline Shape index_at(Index position, Shape shape) {
  for (Index axis = shape.size(); axis-- > 0;) position /= std::exchange(shape[axis], position % shape[axis]);
  return shape;
}

/// A scalar is compared with every element of the other side.
inline void compare_tensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance,
                            const std::string& place) {
  const Shape& shape = actual.rank() == 0 ? expected.shape() : actual.shape();
  if (expected.rank() > 0 && expected.shape() != shape) {
    fail("assert_close: the shape", place, " is ", shape, ", but ", expected.shape(), " was expected");
  }
  const std::vector<double> found = broadcast_to(stop_grad(actual), shape).to_vector();
  const std::vector<double> wanted = broadcast_to(stop_grad(expected), shape).to_vector();
  std::size_t first = 0;
  std::size_t count = 0;
  for (std::size_t position = 0; position < found.size(); ++position) {
    if (!tolerance.accepts(found[position], wanted[position]) && count++ == 0) first = position;
  }
  if (count == 0) return;
  const std::string element = shape.empty() ? "the value" : join_text("element ", index_at(Index(first), shape));
  fail("assert_close: ", element, place, " is ", exact_text(found[first]), ", but ", exact_text(wanted[first]),
       " was expected", count > 1 ? join_text(" (", count, " of ", found.size(), " elements differ)") : "");
}

inline void compare(const Value& actual, const Value& expected, Tolerance tolerance, const std::string& path,
                    std::size_t depth) {
  const std::string place = path.empty() ? "" : " of " + path;
  if (depth == limits::named_depth) fail("assert_close: the values contain themselves, or are over ", depth, " deep");
  const auto is_numeric = [](const Value& value) { return is_leaf(value) || value.is_int(); };
  const auto mismatch = [&] {
    fail("assert_close: the value", place, " is ", brief_text(actual), ", but ", brief_text(expected), " was expected");
  };

  if (actual.is<Arr>() && expected.is<Arr>()) {
    if (length_of(actual) != length_of(expected)) mismatch();
    for (std::size_t at = 0; at < actual.as<Arr>().size; ++at) {
      compare(actual.as<Arr>().get(at), expected.as<Arr>().get(at), tolerance, join_text(path, '[', at, ']'),
              depth + 1);
    }
  } else if (const Record* record = actual.get_if<Record>(); record != nullptr && expected.is<Record>()) {
    if (record->size() != expected.as<Record>().size()) mismatch();
    for (std::size_t slot = 0; slot < record->size(); ++slot) {
      const Value* other = expected.as<Record>().find(record->layout->name(slot));
      if (other == nullptr) mismatch();
      compare(record->slots()[slot], *other, tolerance, join_text(path, '.', record->layout->name(slot)), depth + 1);
    }
  } else if ((is_numeric(actual) || actual.is<Arr>()) && (is_numeric(expected) || expected.is<Arr>())) {
    compare_tensors(tensor_of(actual), tensor_of(expected), tolerance, place);
  } else if (!equals(actual, expected)) {
    mismatch();
  }
}

inline void assert_close(const Value& actual, const Value& expected, std::optional<double> rtol,
                         std::optional<double> atol) {
  compare(actual, expected, {rtol.value_or(1e-5), atol.value_or(1e-8)}, "", 0);
}

}  // namespace detail::assertions

TWILL_DECL Family assertions_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<assertions::assert_true>("fn assert(condition: Any, message: Any = _) -> Unit").pure(),
      builtin<assertions::assert_close>(
          "fn assert_close(actual: Any, expected: Any, rtol: F64 = _, atol: F64 = _) -> Unit"),
  };
  return rows;
}

}  // namespace twill
