// The few functions through which the rest of the library reaches tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "twill/value/arr.hpp"
#include "twill/value/operator.hpp"
#include "twill/value/value.hpp"

namespace twill {

inline bool is_tensor(const Value& value) { return value.tag() == Tag::Object && value.object()->kind == Kind::Tensor; }

/// Whether a value may stand where a tensor is needed: a tensor, number or I64, or a list, which is stacked.
inline bool serves_as_tensor(const Value& value) {
  return is_tensor(value) || value.is_number() || value.is_int() || value.is<Arr>();
}

/// `left op right`, where each side is a tensor, number, I64 or list, and they are not both plain scalars.
/// An operand that is the sole owner of its cell may lend it to the result. Orderings of scalars give a Bool.
TWILL_DECL Value tensor_operator(Operator op, Value left, Value right);

/// `-operand`, for a tensor or a list.
TWILL_DECL Value tensor_negate(Value operand);

/// `tensor(items)`: the items of a list, stacked. Derivatives pass through.
TWILL_DECL Value tensor_from_list(const Value& items);

/// An f64 tensor of rank 1 or more, for a literal.
TWILL_DECL Value tensor_from_numbers(std::span<const std::int64_t> shape, std::span<const double> elements);

// The first parameter of each of the rest is a tensor.

/// A new cell with the same contents.
TWILL_DECL Value tensor_copy(const Value& tensor);

TWILL_DECL std::size_t tensor_rank(const Value& tensor);

/// The length of axis 0, or 1 for a scalar.
TWILL_DECL std::int64_t tensor_length(const Value& tensor);

/// The element of a rank-0 tensor, without its derivative; nothing for any other rank.
TWILL_DECL std::optional<double> tensor_scalar(const Value& tensor);

/// Whether a transform that is still running follows this value.
TWILL_DECL bool tensor_is_tracked(const Value& tensor);

/// Its truth as a condition.
TWILL_DECL bool tensor_truth(const Value& tensor);

/// `tensor == other`, where `other` is a tensor too.
TWILL_DECL bool tensor_equals(const Value& tensor, const Value& other);

/// Appends what `print` shows.
TWILL_DECL void tensor_print(const Value& tensor, std::string& text);

/// All elements in row-major order as plain numbers.
TWILL_DECL Ref<Arr> tensor_elements(const Value& tensor);

/// What the turn `position` of a `for` loop visits. Requires `position < tensor_length`.
TWILL_DECL Value tensor_item(const Value& tensor, std::int64_t position);

/// `tensor[index]`, where `index` is a scalar, or a tensor or list of positions, or a mask.
TWILL_DECL Value tensor_index(const Value& tensor, const Value& index);

/// `tensor[i][j]...` without the rows on the way, if that is simply one number in memory. Nothing otherwise.
TWILL_DECL std::optional<double> tensor_element(const Value& tensor, std::span<const Value> indices);

/// `tensor[begin:end]`, with `0 <= begin <= end <= tensor_length` already checked.
TWILL_DECL Value tensor_slice(const Value& tensor, std::int64_t begin, std::int64_t end);

/// `tensor[i][j]... = stored`, in place, with one index for each bracket.
TWILL_DECL void tensor_store(const Value& tensor, std::span<const Value> indices, Value stored);

}  // namespace twill
