// The files of `save` and `load`. docs/data.md describes them.
#pragma once

#include <string>
#include <string_view>

#include "twill/formats/boosted_trees.hpp"
#include "twill/value/value.hpp"

namespace twill {

/// Writes the first version of the format that can hold the value, atomically.
TWILL_DECL void save_value(const Value& value, const std::string& path);

/// A damaged file is an error that names the cause.
TWILL_DECL Value load_value(const std::string& path);

/// The same two in memory. `path` is only for messages.
TWILL_DECL std::string saved_bytes(const Value& value, const std::string& path);
TWILL_DECL Value value_from_saved(std::string_view bytes, const std::string& path);

namespace detail::save_file {

inline constexpr std::string_view first_header = "RSTR\1";
inline constexpr std::string_view second_header = "TWIL\2";

/// The byte that starts each value.
enum class Mark : char {
  Doubles = 'T',
  Int = 'I',
  Bool = 'B',
  Str = 'S',
  Unit = 'U',
  List = 'L',
  Record = 'R',
  Trees = 'G',
  Narrow = 'N',
  Bytes = 'Y',
  Dict = 'D',
  Case = 'E',
  Quantized = 'Q',
};

constexpr bool needs_second_version(Mark mark) {
  return mark == Mark::Narrow || mark == Mark::Bytes || mark == Mark::Dict || mark == Mark::Case ||
         mark == Mark::Quantized;
}

inline constexpr std::size_t trees_header_bytes = 28;
inline constexpr std::size_t tree_node_bytes = 28;

/// A tree is stored as one array for each field of its nodes, in this order.
template <class Visit>
void for_each_node_field(Visit visit) {
  visit(&TreeNode::feature);
  visit(&TreeNode::threshold);
  visit(&TreeNode::left);
  visit(&TreeNode::right);
  visit(&TreeNode::weight);
}

}  // namespace detail::save_file

}  // namespace twill
