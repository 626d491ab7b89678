// safetensors: the size of a JSON header, that header, which places each named tensor, and the elements.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <unordered_set>
#include <vector>

#include "twill/formats/exchange.hpp"
#include "twill/formats/foreign_types.hpp"
#include "twill/formats/header_text.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tensor_conversion.hpp"
#include "twill/value/tree.hpp"

namespace twill {

namespace detail::exchange {

inline constexpr std::string_view metadata_name = "__metadata__";

struct NamedTensor {
  std::string name;
  Tensor tensor;
  const ForeignType* type = nullptr;
  Shape shape;
  Shape offsets;  ///< where its bytes begin and end, counted from the end of the header
};

using NamedTensors = std::vector<NamedTensor>;

/// The tensors in another order than that of the header.
template <class Key>
std::vector<NamedTensor*> ordered_by(NamedTensors& tensors, Key key) {
  std::vector<NamedTensor*> order;
  for (NamedTensor& entry : tensors) order.push_back(&entry);
  std::ranges::sort(order, {}, [&](const NamedTensor* entry) { return std::pair(key(*entry), entry); });
  return order;
}

inline void flatten(const Value& tree, const std::string& name, std::size_t depth, NamedTensors& leaves) {
  if (depth == limits::named_depth) fail("save_safetensors: the tree contains itself, or is over ", depth, " deep");
  const auto descend = [&](const Value& part, const auto& step) {
    flatten(part, join_text(name, depth == 0 ? "" : ".", step), depth + 1, leaves);
  };
  if (const Record* record = tree.get_if<Record>()) {
    for (std::size_t slot = 0; slot < record->size(); ++slot)
      descend(record->slots()[slot], record->layout->name(slot));
  } else if (const Arr* list = tree.get_if<Arr>()) {
    for (std::size_t index = 0; index < list->size; ++index) descend(list->get(index), index);
  } else if (depth == 0) {
    fail("save_safetensors: expected a record or a list, found ", kind_name(tree));
  } else if (is_leaf(tree) || tree.is_int()) {
    const Tensor tensor = tensor_of(tree);
    leaves.push_back({name, tensor, &foreign_type(tensor.dtype()), tensor.shape(), {}});
  } else {
    fail("save_safetensors: '", name, "' is ", kind_name(tree), ", but only tensors and numbers can be stored");
  }
}

inline std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char next : text) {
    const bool is_plain = static_cast<unsigned char>(next) >= ' ' && next != '"' && next != '\\';
    quoted += is_plain ? std::string{next} : join_text("\\u00", next >> 4, "0123456789abcdef"[next & 15]);
  }
  return quoted + '"';
}

inline std::string json_list(const Shape& numbers) {
  std::string text = to_string(numbers);
  std::erase(text, ' ');
  return text;
}

inline std::string safetensors_header(const NamedTensors& tensors) {
  std::unordered_set<std::string> taken;
  taken.insert(std::string(metadata_name));
  std::string text = "{";
  for (const NamedTensor& entry : tensors) {
    if (!taken.insert(entry.name).second) fail("save_safetensors: the name '", entry.name, "' is taken");
    if (valid_utf8_size(entry.name) < entry.name.size()) fail("save_safetensors: a name is not UTF-8");
    text +=
        join_text(text.size() > 1 ? "," : "", json_string(entry.name), R"(:{"dtype":")", entry.type->safetensors_name,
                  R"(","shape":)", json_list(entry.shape), R"(,"data_offsets":)", json_list(entry.offsets), '}');
  }
  text += '}';
  text.append(-text.size() % 8, ' ');
  return little_endian<std::uint64_t>(text.size()) + text;
}

inline NamedTensor read_entry(BinaryReader& in, HeaderText& text, const std::string& name) {
  NamedTensor entry{name, {}, nullptr, {}, {}};
  text.entries([&](std::string_view property) {
    if (property == "dtype") {
      entry.type = &foreign_type(in, &ForeignType::safetensors_name, text.string());
    } else if (property == "shape" || property == "data_offsets") {
      (property == "shape" ? entry.shape : entry.offsets) = text.integers();
    } else {
      text.refuse();
    }
  });
  if (entry.type == nullptr || entry.offsets.size() != 2) in.refuse("'", name, "' lacks a dtype or its offsets");
  return entry;
}

inline NamedTensors read_safetensors_header(BinaryReader& in) {
  const auto size = in.number<std::uint64_t>();
  if (size > in.left()) in.refuse("not a safetensors file, or a cut one: its header claims ", size, " bytes");
  HeaderText text(in, size);
  NamedTensors tensors;
  std::unordered_set<std::string> taken;
  text.entries([&](const std::string& name) {
    if (!taken.insert(name).second) in.refuse("the name '", name, "' comes twice");
    if (name != metadata_name) return tensors.push_back(read_entry(in, text, name));
    if (!text.take("null")) text.entries([&](std::string_view) { text.string(); });
  });
  return tensors;
}

/// The tensors must follow one another without a gap, as the format demands.
inline void read_elements(BinaryReader& in, NamedTensors& tensors) {
  const std::size_t start = in.position();
  const auto place = [](const NamedTensor& entry) { return std::pair(entry.offsets[0], entry.offsets[1]); };
  for (NamedTensor* entry : ordered_by(tensors, place)) {
    const auto begin = static_cast<Index>(in.position() - start);
    entry->tensor = read_foreign(in, entry->shape, *entry->type);
    if (entry->offsets != Shape{begin, static_cast<Index>(in.position() - start)}) {
      in.refuse("the offsets ", entry->offsets, " of '", entry->name, "' do not fit its shape and the other tensors");
    }
  }
}

/// False if a name leads through a tensor, or to a record, as `a` and `a.b` together do.
inline bool place_at(Record& root, std::string_view name, Value leaf) {
  if (std::cmp_greater_equal(std::ranges::count(name, '.'), limits::named_depth)) return false;
  Record* inner = &root;
  for (std::size_t dot = 0; (dot = name.find('.')) != std::string_view::npos; name.remove_prefix(dot + 1)) {
    const std::string_view step = name.substr(0, dot);
    if (inner->find(step) == nullptr) inner->set(step, Record::of());
    inner = inner->find(step)->get_if<Record>();
    if (inner == nullptr) return false;
  }
  if (inner->find(name) != nullptr) return false;
  inner->set(name, std::move(leaf));
  return true;
}

/// Turns each record whose names are 0, 1, 2 and so on, in any order, into a list.
inline Value with_lists(Value tree) {
  Record* record = tree.get_if<Record>();
  if (record == nullptr || record->size() == 0) return tree;
  for (std::size_t slot = 0; slot < record->size(); ++slot) record->set_slot(slot, with_lists(record->slots()[slot]));

  Ref<Arr> list = Arr::make();
  while (const Value* item = record->find(std::to_string(list->size))) list->push(*item);
  return list->size == record->size() ? Value(list) : tree;
}

inline Value unflatten(const NamedTensors& tensors) {
  Ref<Record> root = Record::of();
  const auto place = [&](const NamedTensor& entry) { return place_at(*root, entry.name, value_of(entry.tensor)); };
  if (std::ranges::all_of(tensors, place)) return with_lists(root);

  Ref<Record> flat = Record::of();
  for (const NamedTensor& entry : tensors) flat->set(entry.name, value_of(entry.tensor));
  return flat;
}

}  // namespace detail::exchange

TWILL_DECL void save_safetensors(const Value& tree, const std::string& path) {
  using namespace detail::exchange;
  NamedTensors tensors;
  flatten(tree, "", 0, tensors);

  // With the widest elements first, every tensor is aligned.
  BinaryWriter out;
  Index end = 0;
  for (NamedTensor* entry : ordered_by(tensors, [](const NamedTensor& entry) { return ~entry.type->size; })) {
    entry->offsets = {end, end + entry->tensor.size() * static_cast<Index>(entry->type->size)};
    end = entry->offsets[1];
    out.tensor(entry->tensor);
  }
  out.save(path, safetensors_header(tensors));
}

TWILL_DECL Value load_safetensors(const std::string& path) {
  using namespace detail::exchange;
  BinaryReader in("load_safetensors", ByteSource(path));
  NamedTensors tensors = read_safetensors_header(in);
  read_elements(in, tensors);
  return unflatten(tensors);
}

}  // namespace twill
