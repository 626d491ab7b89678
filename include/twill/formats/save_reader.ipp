// The reading half of save_file.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "twill/formats/binary.hpp"
#include "twill/formats/save_file.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/case.hpp"
#include "twill/value/quantized_value.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tensor_conversion.hpp"

namespace twill {

namespace detail::save_file {

class Reader {
 public:
  explicit Reader(ByteSource source) : in_("load", std::move(source)) {}

  Value load() {
    read_header();
    begin();
    while (!open_.empty()) advance();
    return std::move(parts_.back());
  }

 private:
  /// A container whose parts lie on `parts_` from `first` on. Those of a record or a Dict are keys and values in turn.
  struct Open {
    Mark kind;
    std::size_t first;
    std::size_t count;
    CaseId id = CaseId::None;
  };

  void read_header() {
    const std::string_view start = in_.bytes(std::min(in_.left(), first_header.size() - 1));
    is_second_version_ = second_header.starts_with(start);
    if (!is_second_version_ && !first_header.starts_with(start)) in_.refuse("not a save file: its magic is wrong");
    const int version = in_.number<std::uint8_t>();
    if (version != (is_second_version_ ? second_header : first_header).back()) in_.refuse("unknown version ", version);
  }

  /// A count of items that take at least `size` bytes each.
  std::size_t length(std::size_t size = 1) {
    const auto count = in_.number<std::int32_t>();
    if (count < 0) in_.refuse("negative length ", count);
    in_.require(static_cast<std::size_t>(count), size);
    return static_cast<std::size_t>(count);
  }

  std::string_view text() { return in_.bytes(length()); }
  bool flag() { return in_.number<std::uint8_t>() != 0; }

  /// Reads a value without parts, or the start of one with them.
  void begin() {
    const auto kind = in_.number<Mark>();
    if (needs_second_version(kind) && !is_second_version_) refuse_tag(kind);
    switch (kind) {
      case Mark::Doubles: return finish(read_tensor(DType::f64));
      case Mark::Narrow: return finish(read_tensor(read_dtype()));
      case Mark::Int: return finish(Value::integer(in_.number<std::int64_t>()));
      case Mark::Bool: return finish(Value::boolean(flag()));
      case Mark::Str: return finish(make_str(text()));
      case Mark::Bytes: return finish(Bytes::make(text()));
      case Mark::Unit: return finish({});
      case Mark::Trees: return finish(read_trees());
      case Mark::Quantized: return finish(read_quantized());
      case Mark::List: return open(kind, length());
      case Mark::Record:
      case Mark::Dict: return open(kind, 2 * length());
      case Mark::Case: return begin_case(case_named(text()));
    }
    refuse_tag(kind);
  }

  [[noreturn]] void refuse_tag(Mark kind) const {
    const auto byte = static_cast<unsigned char>(kind);
    const std::string shown = byte > ' ' && byte < 127 ? join_text('\'', char(byte), '\'') : std::to_string(byte);
    in_.refuse("unknown tag ", shown, " at byte ", in_.position() - 1);
  }

  void begin_case(CaseId id) { flag() ? open(Mark::Case, 1, id) : finish(Value::bare_case(id)); }
  void finish(Value value) { parts_.push_back(std::move(value)); }

  void open(Mark kind, std::size_t count, CaseId id = CaseId::None) {
    if (open_.size() == limits::saved_depth)
      in_.refuse("its values are nested more than ", limits::saved_depth, " deep");
    open_.push_back({kind, parts_.size(), count, id});
  }

  void advance() {
    const Open inner = open_.back();
    if (parts_.size() - inner.first < inner.count) {
      if (inner.kind == Mark::Record) finish(make_str(text()));
      return begin();
    }
    Value whole = assemble(inner, Args(parts_).subspan(inner.first));
    parts_.resize(inner.first);
    open_.pop_back();
    finish(std::move(whole));
  }

  Value assemble(const Open& container, Args parts) {
    switch (container.kind) {
      case Mark::List: return Arr::from(parts);
      case Mark::Record: return make_record(parts);
      case Mark::Dict: return make_dict(parts);
      default: return make_case(container.id, std::move(parts.front()));
    }
  }

  /// Records with the same names share a layout, as those made by one literal do.
  Value make_record(Args parts) {
    std::string key;
    for (std::size_t at = 0; at < parts.size(); at += 2) {
      const std::string_view name = parts[at].as<Str>().view();
      key.append(std::to_string(name.size())).append(":").append(name);
    }
    if (const Value* model = records_.find(key); model != nullptr && 2 * model->as<Record>().size() == parts.size()) {
      return Record::make(*model->as<Record>().layout,
                          [&](std::size_t slot) { return std::move(parts[2 * slot + 1]); });
    }
    Ref<Record> record = Record::of();
    for (std::size_t at = 0; at < parts.size(); at += 2) record->set(parts[at].as<Str>().view(), parts[at + 1]);
    records_.set(make_str(key), record);
    return record;
  }

  Value make_dict(Args parts) const {
    Ref<Dict> dict = Dict::make();
    for (std::size_t at = 0; at < parts.size(); at += 2) {
      if (!parts[at].is<Str>() && !parts[at].is_int())
        in_.refuse("a dictionary has ", kind_name(parts[at]), " as a key");
      dict->set(parts[at], std::move(parts[at + 1]));
    }
    return dict;
  }

  DType read_dtype() {
    const auto dtype = in_.number<DType>();
    if (dtype >= DType::f64) in_.refuse("unknown dtype ", static_cast<int>(dtype));
    return dtype;
  }

  Shape read_shape(std::size_t rank) {
    Shape shape;
    while (rank-- > 0) shape.push_back(in_.number<std::int32_t>());
    return shape;
  }

  Value read_tensor(DType dtype) {
    const Shape shape = read_shape(length(sizeof(std::int32_t)));
    const auto count = in_.number<std::int64_t>();
    if (count != in_.checked_count(shape)) in_.refuse("a tensor of shape ", shape, " claims ", count, " elements");
    return value_of(in_.tensor(shape, dtype));
  }

  Value read_quantized() {
    const Index bits = in_.number<std::uint8_t>();
    if (bits != 4 && bits != 8) in_.refuse("a quantised matrix has ", bits, " bits");
    const Shape shape = read_shape(2);
    const auto count = static_cast<std::size_t>(in_.checked_count(shape));
    const auto groups = static_cast<std::size_t>(shape[0] * QuantizedMatrix::groups_in_row(bits, shape[1]));
    std::vector<double> scales = in_.numbers<double>(groups);
    const std::vector<std::int8_t> codes = in_.numbers<std::int8_t>(count);
    try {
      return make_quantized({bits, shape[0], shape[1], std::move(scales), codes});
    } catch (const Error& cause) {
      in_.refuse(cause.what());
    }
  }

  Value read_trees() {
    const std::size_t bytes = length();
    const std::size_t end = in_.position() + bytes;
    auto model = std::make_shared<BoostedTrees>();
    model->base = in_.number<double>();
    model->learning_rate = in_.number<double>();
    model->features = in_.number<std::int32_t>();
    model->objective = in_.number<Objective>();
    if (model->features < 0) in_.refuse("a model has ", model->features, " features");
    if (model->objective != Objective::Squared && model->objective != Objective::Logistic) {
      in_.refuse("unknown objective ", static_cast<int>(model->objective));
    }
    model->trees.resize(length(tree_node_bytes));
    for (DecisionTree& tree : model->trees) tree = read_tree(model->features);
    if (in_.position() != end) in_.refuse("a model does not take the ", bytes, " bytes that it claims");
    return make_opaque(std::move(model));
  }

  DecisionTree read_tree(std::int32_t features) {
    DecisionTree tree(length(tree_node_bytes));
    if (tree.empty()) in_.refuse("a tree has no nodes");
    for_each_node_field([&](auto field) {
      for (TreeNode& node : tree) in_.read_into(&(node.*field), sizeof(node.*field));
    });
    for (std::int32_t at = 0; at < std::ssize(tree); ++at) {
      const TreeNode& node = tree[at];
      if (node.feature < -1 || node.feature >= features)
        in_.refuse("a tree uses feature ", node.feature, " of ", features);
      const auto comes_later = [&](std::int32_t child) { return child > at && child < std::ssize(tree); };
      if (!node.is_leaf() && !(comes_later(node.left) && comes_later(node.right))) {
        in_.refuse("a child of node ", at, " does not come later in its tree");
      }
    }
    return tree;
  }

  BinaryReader in_;
  bool is_second_version_ = false;
  std::vector<Open> open_;
  std::vector<Value> parts_;
  Dict records_;  ///< one record for each list of names
};

}  // namespace detail::save_file

TWILL_DECL Value load_value(const std::string& path) { return detail::save_file::Reader(ByteSource(path)).load(); }

TWILL_DECL Value value_from_saved(std::string_view bytes, const std::string& path) {
  return detail::save_file::Reader({path, Bytes::make(bytes)}).load();
}

}  // namespace twill
