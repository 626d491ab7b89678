#pragma once

#include <string>
#include <vector>

#include "twill/support/error.hpp"
#include "twill/value/record.hpp"
#include "twill/value/tree.hpp"

namespace twill {

namespace detail {

/// Keeps the open containers in a list of its own, since data may nest deeper than the C++ stack allows.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view operation, std::size_t width, const LeafFunction& replace)
      : operation_(operation), width_(width), replace_(replace) {}

  Value build(std::span<const Value> trees) {
    nodes_.assign(trees.begin(), trees.end());
    enter();
    while (!open_.empty()) open_.back().next < open_.back().count ? descend() : close();
    return std::move(built_.back());
  }

 private:
  struct Open {
    Ref<Layout> layout;  ///< null for a list
    std::size_t count;
    std::size_t next = 0;
  };

  Args current() { return Args(nodes_).last(width_); }

  void enter() {
    const Value& first = current().front();
    if (const Arr* list = first.get_if<Arr>()) return open({}, list->size);
    if (const Record* record = first.get_if<Record>()) return open(record->layout->plain(), record->size());
    if (!is_leaf(first)) return finish(first);
    require_alike([](const Value& other) { return is_leaf(other) || other.is_int(); });
    finish(replace_(current()));
  }

  void open(Ref<Layout> layout, std::size_t count) {
    const Value& first = current().front();
    require_alike([&](const Value& other) { return other.kind() == first.kind(); });
    if (!open_.empty() && nodes_[cycle_witness(open_.size()) * width_].bits() == first.bits()) {
      fail(operation_, ": the tree contains itself");
    }
    open_.push_back({std::move(layout), count});
  }

  void descend() {
    const std::size_t parents = nodes_.size() - width_;
    const std::size_t position = open_.back().next++;
    for (std::size_t tree = 0; tree < width_; ++tree) {
      nodes_.push_back(part_of(nodes_[parents + tree], position));
      if (nodes_.back().is_absent()) fail(operation_, ": tree ", tree, " has nothing at ", place());
    }
    enter();
  }

  Value part_of(const Value& parent, std::size_t position) const {
    if (const Arr* list = parent.get_if<Arr>()) return position < list->size ? list->get(position) : Value::absent();
    const Record& record = parent.as<Record>();
    const auto* wanted = open_.back().layout.get();
    const Value* field =
        record.layout.get() == wanted ? record.slots() + position : record.find(wanted->name(position));
    return field == nullptr ? Value::absent() : *field;
  }

  void close() {
    const Open done = std::move(open_.back());
    open_.pop_back();
    const Args parts = Args(built_).last(done.count);
    const auto take = [&](std::size_t slot) { return std::move(parts[slot]); };
    Value rebuilt = done.layout ? Value(Record::make(*done.layout, take)) : Value(Arr::from(parts));
    built_.resize(built_.size() - done.count);
    finish(std::move(rebuilt));
  }

  void finish(Value result) {
    built_.push_back(std::move(result));
    nodes_.resize(nodes_.size() - width_);
  }

  template <class Predicate>
  void require_alike(Predicate is_alike) {
    for (std::size_t tree = 1; tree < width_; ++tree) {
      if (is_alike(current()[tree])) continue;
      fail(operation_, ": tree ", tree, " has ", kind_name(current()[tree]), " at ", place(), ", where tree 0 has ",
           kind_name(current().front()));
    }
  }

  /// As in `.layers[2].w`.
  std::string place() const {
    std::string path;
    for (const Open& step : open_) {
      path += step.layout ? join_text('.', step.layout->name(step.next - 1)) : join_text('[', step.next - 1, ']');
    }
    return path.empty() ? "its root" : path;
  }

  std::string_view operation_;
  std::size_t width_;
  const LeafFunction& replace_;
  std::vector<Value> nodes_;  ///< one of each tree, for every open container and then for the part being entered
  std::vector<Value> built_;  ///< the finished parts of the open containers
  std::vector<Open> open_;
};

}  // namespace detail

TWILL_DECL Value rebuild_tree(std::string_view operation, std::span<const Value> trees, const LeafFunction& replace) {
  return detail::TreeBuilder(operation, trees.size(), replace).build(trees);
}

}  // namespace twill
