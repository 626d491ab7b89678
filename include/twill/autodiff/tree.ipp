#pragma once

#include "twill/autodiff/tree.hpp"
#include "twill/support/error.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/case.hpp"
#include "twill/value/dict.hpp"
#include "twill/value/print.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tensor_conversion.hpp"

namespace twill {

TWILL_DECL void TreeShape::add(std::string_view operation, const Value& tree, Tensors& leaves) {
  if (parts_.empty()) parts_.reserve(8);
  add_part(operation, tree, leaves, 0);
}

TWILL_DECL void TreeShape::add_part(std::string_view operation, const Value& tree, Tensors& leaves, int depth) {
  if (depth > limits::tree_depth)
    fail(operation, ": a tree contains itself, or is over ", limits::tree_depth, " levels deep");
  const auto add_child = [&](const Value& child) { add_part(operation, child, leaves, depth + 1); };
  if (tree.is_number() || tree.is<TensorCell>()) {
    parts_.push_back({Role::leaf});
    leaves.push_back(tensor_of(tree));
  } else if (const Arr* list = tree.get_if<Arr>()) {
    parts_.push_back({Role::list, list->size});
    for (std::size_t at = 0; at < list->size; ++at) add_child(list->get(at));
  } else if (const Record* record = tree.get_if<Record>()) {
    parts_.push_back({Role::record, record->size(), record->layout});
    for (const Value& field : record->fields()) add_child(field);
  } else if (const Dict* dictionary = tree.get_if<Dict>()) {
    const Ref<Arr> keys = Arr::make();
    parts_.push_back({Role::dictionary, dictionary->size, keys});
    dictionary->for_each([&](const Value& key, const Value& value) { keys->push(key), add_child(value); });
  } else if (const Case* with_payload = tree.get_if<Case>()) {
    parts_.push_back({Role::payload, 1, Value::bare_case(with_payload->id())});
    add_child(with_payload->payload);
  } else {
    parts_.push_back({Role::inert, 0, tree});
  }
}

class TreeShape::Builder {
 public:
  Builder(const TreeShape& shape, Inputs leaves, bool is_derivative)
      : parts_(shape.parts_), leaf_(leaves.begin()), is_derivative_(is_derivative) {}

  PoolVector<Value> build_all() {
    PoolVector<Value> trees;
    while (!parts_.empty()) trees.push_back(build());
    return trees;
  }

 private:
  Value build() {
    const Part& part = parts_.front();
    parts_ = parts_.subspan(1);
    switch (part.role) {
      case Role::leaf: return value_of(*leaf_++);
      case Role::inert: return is_derivative_ ? Value::number(0) : part.label;
      case Role::list: return build_list(part);
      case Role::record: return build_record(part.label.as<Layout>());
      case Role::dictionary: return build_dictionary(part.label.as<Arr>());
      default: return make_case(part.label.as_bare_case(), build());
    }
  }

  Value build_list(const Part& part) {
    Ref<Arr> list = Arr::make();
    for (std::size_t at = 0; at < part.children; ++at) list->push(build());
    return list;
  }

  Value build_record(Layout& layout) {
    Ref<Record> record = Record::make(is_derivative_ ? *layout.plain() : layout);
    for (std::size_t slot = 0; slot < layout.size(); ++slot) record->slots()[slot] = build();
    return record;
  }

  Value build_dictionary(const Arr& keys) {
    Ref<Dict> dictionary = Dict::make();
    for (std::size_t at = 0; at < keys.size; ++at) dictionary->set(keys.get(at), build());
    return dictionary;
  }

  std::span<const Part> parts_;
  Inputs::iterator leaf_;
  bool is_derivative_;
};

TWILL_DECL PoolVector<Value> TreeShape::rebuild(Inputs leaves) const {
  return Builder(*this, leaves, false).build_all();
}

TWILL_DECL PoolVector<Value> TreeShape::rebuild_derivatives(Inputs leaves) const {
  return Builder(*this, leaves, true).build_all();
}

class TreeShape::Matcher {
 public:
  Matcher(std::string_view operation, const TreeShape& shape, Inputs models)
      : operation_(operation), parts_(shape.parts_), models_(models) {}

  Tensors match_all(std::span<const Value> trees) {
    for (const Value& tree : trees) match(tree);
    return std::move(leaves_);
  }

 private:
  void match(const Value& tree) {
    const Part& part = parts_.front();
    parts_ = parts_.subspan(1);
    switch (part.role) {
      case Role::leaf: return match_leaf(tree);
      case Role::inert: return;
      case Role::list: return match_list(part, expect<Arr>(tree, "a list"));
      case Role::record: return match_record(part.label.as<Layout>(), expect<Record>(tree, "a record"));
      case Role::dictionary: return match_dictionary(part.label.as<Arr>(), expect<Dict>(tree, "a Dict"));
      default:
        const CaseId id = part.label.as_bare_case();
        if (case_of(tree) != id) mismatch(case_name(id), brief_text(tree));
        return match(expect<Case>(tree, "a payload").payload);
    }
  }

  void match_leaf(const Value& tree) {
    const Shape& shape = models_[leaves_.size()].shape();
    if (!serves_as_tensor(tree)) mismatch(join_text("a tensor of shape ", shape), kind_name(tree));
    const Tensor& leaf = leaves_.emplace_back(tensor_of(tree));
    if (leaf.shape() != shape) mismatch(join_text("shape ", shape), join_text("shape ", leaf.shape()));
  }

  void match_list(const Part& part, const Arr& list) {
    if (list.size != part.children) mismatch(join_text(part.children, " items"), list.size);
    for (std::size_t at = 0; at < list.size; ++at) match_child(join_text('[', at, ']'), list.get(at));
  }

  void match_record(const Layout& layout, const Record& record) {
    for (std::size_t slot = 0; slot < layout.size(); ++slot) {
      const Value* field = record.find(layout.name(slot));
      if (field == nullptr) mismatch(join_text("a field '", layout.name(slot), "'"), field_names(*record.layout));
      match_child(join_text('.', layout.name(slot)), *field);
    }
    if (record.size() != layout.size()) mismatch(field_names(layout), field_names(*record.layout));
  }

  void match_dictionary(const Arr& keys, const Dict& dictionary) {
    if (dictionary.size != keys.size) mismatch(join_text(keys.size, " keys"), dictionary.size);
    for (std::size_t at = 0; at < keys.size; ++at) {
      const Value* value = dictionary.find(keys.get(at));
      if (value == nullptr) mismatch(join_text("a key '", brief_text(keys.get(at)), "'"), "none");
      match_child(join_text('[', brief_text(keys.get(at)), ']'), *value);
    }
  }

  void match_child(std::string_view step, const Value& child) {
    path_ += step;
    match(child);
    path_.resize(path_.size() - step.size());
  }

  template <class Container>
  const Container& expect(const Value& tree, std::string_view expected) const {
    if (!tree.is<Container>()) mismatch(expected, kind_name(tree));
    return tree.as<Container>();
  }

  static std::string field_names(const Layout& layout) {
    std::string text = "the fields {";
    for (std::size_t slot = 0; slot < layout.size(); ++slot) text += join_text(slot > 0 ? ", " : "", layout.name(slot));
    return text + "}";
  }

  template <class Found>
  [[noreturn]] void mismatch(std::string_view expected, const Found& found) const {
    fail(operation_, ": the direction does not match", path_.empty() ? "" : " at ", path_, ": expected ", expected,
         ", found ", found);
  }

  std::string_view operation_;
  std::span<const Part> parts_;
  Inputs models_;
  Tensors leaves_;
  std::string path_;
};

TWILL_DECL Tensors TreeShape::match(std::string_view operation, std::span<const Value> trees, Inputs models) const {
  return Matcher(operation, *this, models).match_all(trees);
}

}  // namespace twill
