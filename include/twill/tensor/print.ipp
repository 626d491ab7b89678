#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "twill/kernels/element_types.hpp"
#include "twill/support/budget.hpp"
#include "twill/support/error.hpp"
#include "twill/support/number_text.hpp"
#include "twill/tensor/level.hpp"

namespace twill {
namespace detail {

/// The fewest digits that give the element back in its dtype.
inline std::string narrow_element_text(double element, DType dtype) {
  static constexpr auto rounders = kernels::tabulate_elements(
      []<class T>(T) { return +[](double x) { return convert_element<double>(convert_element<T>(x)); }; });
  if (!std::isfinite(element) || (element == std::trunc(element) && std::abs(element) < 1e15))
    return number_text(element);
  std::array<char, 32> buffer{};
  for (int digits = 1;; ++digits) {
    char* end = std::to_chars(buffer.begin(), buffer.end(), element, std::chars_format::general, digits).ptr;
    double parsed = 0;
    std::from_chars(buffer.begin(), end, parsed);
    if (rounders[static_cast<std::size_t>(dtype)](parsed) == element) return {buffer.begin(), end};
  }
}

inline std::string element_text(const Tensor& tensor, Index position) {
  const double element = tensor.at(position);
  return tensor.dtype() == DType::f64 ? number_text(element) : narrow_element_text(element, tensor.dtype());
}

/// Brackets stop at the first axis of length 0, where each item is `[]`.
inline void append_elements(std::string& text, const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const Shape outer = shape.part(0, std::find(shape.begin(), shape.end(), 0) - shape.begin());
  text.append(outer.size(), '[');
  for (Index at = 0, count = check_fits("print", outer, DType::f64); at < count; ++at) {
    memory::require_room(text.size());
    text += tensor.size() == 0 ? "[]" : element_text(tensor, at);
    std::size_t closed = 0;
    for (Index axis = outer.size(), next = at + 1; axis-- > 0 && next % outer[axis] == 0; next /= outer[axis]) ++closed;
    text.append(closed, ']');
    if (at + 1 < count) text.append(", ").append(closed, '[');
  }
}

}  // namespace detail

TWILL_DECL std::string to_string(const Tensor& tensor) {
  if (detail::is_mapped(tensor)) return join_text("mapped(", detail::without_traces(tensor), ")");
  if (tensor.rank() == 0) return detail::element_text(tensor, 0);
  std::string text = "tensor(";
  detail::append_elements(text, tensor);
  text += join_text(", shape=", tensor.shape());
  if (tensor.dtype() != DType::f64) text += join_text(", dtype=", dtype_name(tensor.dtype()));
  return text + ")";
}

}  // namespace twill
