#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "twill/builtins/lists.hpp"
#include "twill/builtins/parcels/parcel.hpp"
#include "twill/formats/save_file.hpp"
#include "twill/value/tensor_conversion.hpp"
#include "twill/value/visit.hpp"
#include "twill/vm/unit.hpp"

namespace twill {

namespace detail::parcels {

/// The units that parcels have brought to a machine.
struct ReceivedUnits {
  std::unordered_set<std::string> names;
};

class Unpacker {
 public:
  Unpacker(const Parcel& parcel, Machine& machine, Arrival arrival)
      : parcel_(parcel), machine_(machine), arrival_(arrival), shells_(parcel.streams[Parcel::shells]) {}

  Value unpack() {
    for (const Parcel::UnitNote& note : parcel_.units) open_unit(note);
    while (shells_.has_more()) objects_.push_back(read_shell());
    for (const auto which : {Parcel::fixed_parts, Parcel::mutable_parts}) {
      for (StreamReader parts(parcel_.streams[which]); parts.has_more();) read_parts(parts);
    }
    for (StreamReader variables(parcel_.streams[Parcel::variables]); variables.has_more();) read_variable(variables);
    StreamReader root(parcel_.streams[Parcel::root]);
    return value_from(root);
  }

 private:
  bool is_library(const Module& module) const {
    return machine_.host.library && machine_.host.library->unit_name(0).data() == module.unit_name(0).data();
  }

  /// The unit comes from the sender's own module, even if a later one, as the REPL makes them, has that name too.
  void open_unit(const Parcel::UnitNote& note) {
    if (!machine_.state<ReceivedUnits>().names.emplace(note.name).second) return;
    if (!is_library(note.module)) machine_.load(note.module);
    machine_.unit(note.name).has_started |= arrival_ == Arrival::First && note.has_started;
  }

  Value value_from(StreamReader& in) const {
    const auto word = in.take<std::uint64_t>();
    return word >= reference_to(0) ? objects_[word - reference_to(0)] : Value::adopt(word);
  }

  Value read_shell() {
    switch (shells_.take<Shell>()) {
      case Shell::Int: return Value::integer(shells_.take<std::int64_t>());
      case Shell::Str: return make_str(shells_.text());
      case Shell::Bytes: return Bytes::make(shells_.text());
      case Shell::SharedTensor: return read_shared_tensor();
      case Shell::CopiedTensor: return read_copied_tensor();
      case Shell::SharedOpaque: return make_opaque(std::static_pointer_cast<const OpaqueData>(attachment()));
      case Shell::SavedOpaque: return value_from_saved(shells_.text(), "a pipe");
      case Shell::CaseName: return Value::bare_case(case_named(shells_.text()));
      case Shell::Layout: return read_layout();
      case Shell::RawList: return read_raw_list();
      case Shell::List: return Arr::make();
      case Shell::Dict: return Dict::make();
      case Shell::Record: return Record::make(value_from(shells_).as<Layout>());
      case Shell::Case: return make_case(value_from(shells_).as_bare_case(), {});
      case Shell::Closure: return read_closure();
      case Shell::NamedBuiltin: return machine_.builtin_value(shells_.text());
      case Shell::Native: return read_native();
      case Shell::Cell: return make_object<Cell>(0, Value());
    }
    return {};
  }

  const std::shared_ptr<const void>& attachment() { return parcel_.attachments[shells_.take()]; }

  Shape read_shape() {
    Shape shape;
    for (auto rank = shells_.take<Index>(); rank > 0; --rank) shape.push_back(shells_.take<Index>());
    return shape;
  }

  Value read_shared_tensor() {
    const std::shared_ptr<const void>& elements = attachment();
    const auto dtype = shells_.take<DType>();
    return value_of(Lease::tensor(read_shape(), dtype, elements));
  }

  Value read_copied_tensor() {
    const std::string_view elements = shells_.text();
    const auto dtype = shells_.take<DType>();
    const Shape shape = read_shape();
    if (shape.empty() && dtype == DType::f64) return Value::number(StreamReader(elements).take<double>());
    Tensor tensor = Tensor::uninitialized(shape, dtype);
    elements.copy(static_cast<char*>(tensor.mutable_bytes()), elements.size());
    return value_of(std::move(tensor));
  }

  /// Code runs fastest on the layouts that it makes itself. The machine keeps those for good, so a wide record, whose
  /// names are likely to be data, gets its own.
  Value read_layout() {
    constexpr std::size_t widest_shared = 16;
    const auto is_struct = shells_.take<bool>();
    std::vector<std::string_view> names(shells_.take());
    for (std::string_view& name : names) name = shells_.text();
    if (is_struct || names.size() <= widest_shared) return machine_.shared_layout(names, is_struct);
    std::vector<Value> strings(names.size());
    std::ranges::transform(names, strings.begin(), make_str);
    return Layout::make(std::move(strings));
  }

  Value read_raw_list() {
    const auto elements = shells_.take<Elements>();
    const Ref<Arr> list = unfilled_list(elements, shells_.take());
    shells_.text().copy(static_cast<char*>(list->data), std::string_view::npos);
    return list;
  }

  /// Fails unless the unit's table has the entry, as it may not if the machine knows another unit by that name.
  static std::size_t checked(const Unit& unit, Section table, std::size_t index) {
    if (index >= unit.view[table].size()) fail_other_code(unit);
    return index;
  }

  [[noreturn]] static void fail_other_code(const Unit& unit) {
    fail("a function comes from another version of '", unit.view.name(), "'");
  }

  Value read_closure() {
    Unit& unit = machine_.unit(shells_.text());
    Function& function = unit.function(checked(unit, Section::Functions, shells_.take()));
    if (shells_.take() != function.capture_count) fail_other_code(unit);
    return Closure::make(function, function.capture_count, [](std::size_t) { return Value(); });
  }

  Value read_native() {
    const auto* builtin = shells_.take<const Builtin*>();
    const std::string_view name = shells_.text();
    return Native::make(*builtin, name, std::vector<Value>(shells_.take()));
  }

  void read_parts(StreamReader& in) const {
    const Value container = value_from(in);
    const std::size_t count = in.take();
    for (std::size_t position = 0; position < count; ++position) {
      Value part = value_from(in);
      container.is<Dict>() ? container.as<Dict>().set(part, value_from(in))
                           : store(container, position, std::move(part));
    }
  }

  static void store(const Value& container, std::size_t position, Value part) {
    switch (container.kind()) {
      case Kind::Arr: return container.as<Arr>().push(std::move(part));
      case Kind::Record: return container.as<Record>().set_slot(position, std::move(part));
      case Kind::Case: container.as<Case>().payload = std::move(part); return;
      case Kind::Closure: trailing<Value>(&container.as<Closure>())[position] = std::move(part); return;
      case Kind::Native: container.as<Native>().bound[position] = std::move(part); return;
      default: return container.as<Cell>().set(std::move(part));
    }
  }

  void read_variable(StreamReader& in) {
    Unit& unit = machine_.unit(in.text());
    Value& variable = unit.global(checked(unit, Section::Globals, in.take()));
    Value value = value_from(in);
    if (arrival_ == Arrival::First || variable.is_absent()) variable = std::move(value);
  }

  const Parcel& parcel_;
  Machine& machine_;
  Arrival arrival_;
  StreamReader shells_;
  std::vector<Value> objects_;
};

}  // namespace detail::parcels

TWILL_DECL Value unpack(const Parcel& parcel, Machine& machine, Arrival arrival) {
  return detail::parcels::Unpacker(parcel, machine, arrival).unpack();
}

}  // namespace twill
