// The writing half of save_file.hpp.
#pragma once

#include <cstdint>
#include <vector>

#include "twill/formats/binary.hpp"
#include "twill/formats/boosted_trees.hpp"
#include "twill/formats/save_file.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/quantized_value.hpp"
#include "twill/value/tree.hpp"
#include "twill/value/visit.hpp"

namespace twill {

namespace detail::save_file {

class Writer {
 public:
  Writer(const Value& root, const std::string& path) : path_(path) {
    begin(root);
    while (!open_.empty()) advance();
  }

  void save() const { out_.save(path_, header()); }
  std::string contents() const { return out_.contents(header()); }

 private:
  struct Open {
    Value container;
    std::size_t next = 0;
  };

  std::string_view header() const { return is_second_version_ ? second_header : first_header; }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("save: ", path_, ": cannot save ", parts...);
  }

  void mark(Mark kind) {
    is_second_version_ |= needs_second_version(kind);
    out_.number(kind);
  }

  void length(std::size_t count) {
    if (count > INT32_MAX) refuse("a length of ", count, ", which is above ", INT32_MAX);
    out_.number(static_cast<std::int32_t>(count));
  }

  void text(std::string_view bytes) {
    length(bytes.size());
    out_.bytes(bytes);
  }

  /// Writes a value without parts, or the start of one with them.
  void begin(const Value& value) {
    value.visit(Overloaded{
        [&](double x) { write_tensor(x); },
        [&](const TensorCell& cell) { write_tensor(cell.tensor); },
        [&](std::int64_t n) { write_scalar(Mark::Int, n); },
        [&](bool b) { write_scalar(Mark::Bool, b); },
        [&](UnitValue) { mark(Mark::Unit); },
        [&](const Str& str) { write_text(Mark::Str, str.view()); },
        [&](const Bytes& bytes) { write_text(Mark::Bytes, bytes.view()); },
        [&](CaseId id) { write_case(id, value); },
        [&](const Case& full) { write_case(full.id(), value); },
        [&](const Arr& list) { write_container(Mark::List, list.size, value); },
        [&](const Record& record) { write_container(Mark::Record, record.size(), value); },
        [&](const Dict& dict) { write_container(Mark::Dict, dict.size, value); },
        [&](const Object&) { write_opaque(value); },
    });
  }

  void write_scalar(Mark kind, auto scalar) {
    mark(kind);
    out_.number(scalar);
  }

  void write_text(Mark kind, std::string_view bytes) {
    mark(kind);
    text(bytes);
  }

  void write_tensor(const Tensor& tensor) {
    tensor.dtype() == DType::f64 ? mark(Mark::Doubles) : write_scalar(Mark::Narrow, tensor.dtype());
    length(tensor.rank());
    for (const Index size : tensor.shape()) length(size);
    out_.number<std::int64_t>(tensor.size());
    out_.tensor(tensor);
  }

  void write_case(CaseId id, const Value& value) {
    write_text(Mark::Case, case_name(id));
    out_.number(value.is<Case>());
    if (value.is<Case>()) open(value);
  }

  void write_container(Mark kind, std::size_t count, const Value& container) {
    mark(kind);
    length(count);
    open(container);
  }

  void write_opaque(const Value& value) {
    if (const auto* model = opaque_as<BoostedTrees>(value)) return write_trees(*model);
    if (const auto* weights = opaque_as<QuantizedWeights>(value)) return write_quantized(*weights->matrix);
    refuse(kind_name(value));
  }

  void write_quantized(const QuantizedMatrix& matrix) {
    write_scalar(Mark::Quantized, static_cast<std::uint8_t>(matrix.bits()));
    length(matrix.rows());
    length(matrix.columns());
    out_.numbers(matrix.scales());
    out_.numbers<std::int8_t>(matrix.codes());
  }

  void write_trees(const BoostedTrees& model) {
    std::size_t bytes = trees_header_bytes;
    for (const DecisionTree& tree : model.trees) bytes += sizeof(std::int32_t) + tree.size() * tree_node_bytes;
    mark(Mark::Trees);
    length(bytes);
    out_.number(model.base);
    out_.number(model.learning_rate);
    out_.number(model.features);
    out_.number(model.objective);
    length(model.trees.size());
    for (const DecisionTree& tree : model.trees) {
      length(tree.size());
      for_each_node_field([&](auto field) {
        for (const TreeNode& node : tree) out_.number(node.*field);
      });
    }
  }

  void open(const Value& container) {
    if (!open_.empty() && open_[cycle_witness(open_.size())].container.bits() == container.bits()) {
      refuse(kind_name(container), " that contains itself");
    }
    if (open_.size() == limits::saved_depth) refuse("a value nested more than ", limits::saved_depth, " deep");
    open_.push_back({container});
  }

  /// Starts on the next part of the innermost open container, or closes it.
  void advance() {
    const Value container = open_.back().container;
    const std::size_t index = open_.back().next++;
    if (const Arr* list = container.get_if<Arr>(); list != nullptr && index < list->size) {
      begin(list->get(index));
    } else if (const Record* record = container.get_if<Record>(); record != nullptr && index < record->size()) {
      text(record->layout->name(index));
      begin(record->slots()[index]);
    } else if (const Dict* dict = container.get_if<Dict>(); dict != nullptr && index < dict->entries().size()) {
      write_entry(dict->entries()[index]);
    } else if (container.is<Case>() && index == 0) {
      begin(container.as<Case>().payload);
    } else {
      open_.pop_back();
    }
  }

  void write_entry(const Dict::Entry& entry) {
    if (entry.key.is_absent()) return;
    begin(entry.key);
    begin(entry.value);
  }

  const std::string& path_;
  BinaryWriter out_;
  std::vector<Open> open_;
  bool is_second_version_ = false;
};

}  // namespace detail::save_file

TWILL_DECL void save_value(const Value& value, const std::string& path) {
  detail::save_file::Writer(value, path).save();
}

TWILL_DECL std::string saved_bytes(const Value& value, const std::string& path) {
  return detail::save_file::Writer(value, path).contents();
}

}  // namespace twill
