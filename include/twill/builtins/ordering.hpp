// Sorting lists.
#pragma once

#include <string_view>

#include "twill/value/arr.hpp"

namespace twill {

/// A new list of `items`, stably sorted by `keys`: one for each, and all numbers or all strings. NaN is the greatest.
TWILL_DECL Ref<Arr> sort_by_keys(std::string_view operation, const Arr& items, const Arr& keys, bool descending);

/// `sort(list, descending)`.
inline Ref<Arr> sort_list(const Arr& list, bool descending) { return sort_by_keys("sort", list, list, descending); }

}  // namespace twill
