#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "twill/builtins/parcels/code_reach.hpp"
#include "twill/builtins/parcels/parcel.hpp"
#include "twill/formats/binary.hpp"
#include "twill/formats/save_file.hpp"
#include "twill/tensor/node.hpp"
#include "twill/value/quantized_value.hpp"
#include "twill/value/visit.hpp"

namespace twill {

namespace detail::parcels {

/// Elements that any thread may free, and so count toward no thread's memory but through a Lease.
class DetachedElements {
 public:
  /// Nothing else may refer to the tensor's node, since its count is not atomic.
  explicit DetachedElements(Tensor tensor) : tensor_(std::move(tensor)) { memory::pool.bytes_released += size(); }
  DetachedElements(const DetachedElements&) = delete;
  DetachedElements& operator=(const DetachedElements&) = delete;
  ~DetachedElements() {
    memory::pool.bytes_released -= size();
    const bool kept_spares = memory::pool.keeps_spares;
    memory::pool.keeps_spares &= home_ == &memory::pool;
    tensor_ = {};
    memory::pool.keeps_spares = kept_spares;
  }

 private:
  std::int64_t size() const {
    const std::size_t bytes = element_bytes(tensor_).size();
    return static_cast<std::int64_t>(Block::header_bytes(bytes) + bytes);
  }

  Tensor tensor_;
  const memory::Pool* home_ = &memory::pool;
};

/// Makes the tensor one that leases its elements, copying them only if another tensor uses them too.
inline std::shared_ptr<const void> share_elements(Tensor& tensor) {
  if (tensor.node()->form == Form::borrowed) {
    const Lease* lease = std::get_deleter<Lease>(static_cast<const Borrowed*>(tensor.node())->owner);
    if (lease != nullptr) return lease->elements();
  }
  const void* data = tensor.mutable_bytes();
  std::shared_ptr<const void> elements(std::make_shared<DetachedElements>(tensor), data);
  tensor = Lease::tensor(tensor.shape(), tensor.dtype(), elements);
  return elements;
}

inline std::size_t index_of(const Function& function) {
  std::size_t index = 0;
  while (function.unit->view.function(index).code().data() != function.view.code().data()) ++index;
  return index;
}

/// Works from a list of containers whose parts are yet to be written, since data may nest to any depth.
class Packer {
 public:
  explicit Packer(Route route) : route_(route) {}

  Parcel pack(const Value& root) && {
    stream(Parcel::root).put(reference(root));
    for (std::size_t globals_done = 0; !unfilled_.empty() || globals_done < code_.globals().size();) {
      unfilled_.empty() ? write_global(code_.globals()[globals_done++]) : write_next_parts();
    }
    for (const Unit* unit : code_.units())
      parcel_.units.push_back({unit->module, unit->view.name(), unit->has_started});
    return std::move(parcel_);
  }

 private:
  struct Unfilled {
    const Value* container;
    std::uint64_t reference;
  };

  StreamWriter stream(Parcel::Stream which) { return StreamWriter(parcel_.streams[which]); }

  template <class... Items>
  std::uint64_t shell(Shell form, const Items&... items) {
    stream(Parcel::shells).put(form, items...);
    return reference_to(shell_count_++);
  }

  std::size_t attach(std::shared_ptr<const void> data) {
    parcel_.attachments.push_back(std::move(data));
    return parcel_.attachments.size() - 1;
  }

  template <class Write>
  std::uint64_t once(std::uint64_t identity, Write write) {
    const auto known = references_.find(identity);
    return known != references_.end() ? known->second : references_.emplace(identity, write()).first->second;
  }

  /// `value` must stay where it is until the parcel is finished.
  std::uint64_t reference(const Value& value) {
    if (value.is_bare_case()) return case_reference(value.as_bare_case());
    if (!value.is_object()) return value.bits();
    return value.is_sole_owner() ? write_shell(value) : once(value.bits(), [&] { return write_shell(value); });
  }

  /// Cases go by name, since a forked process numbers new ones for itself.
  std::uint64_t case_reference(CaseId id) {
    return once(Value::bare_case(id).bits(), [&] { return shell(Shell::CaseName, case_name(id)); });
  }

  std::uint64_t layout_reference(const Layout& layout) {
    return once(reinterpret_cast<std::uintptr_t>(&layout), [&] {
      const std::uint64_t made = shell(Shell::Layout, layout.is_struct(), layout.size());
      for (std::size_t slot = 0; slot < layout.size(); ++slot) stream(Parcel::shells).put(layout.name(slot));
      return made;
    });
  }

  std::uint64_t write_shell(const Value& value) {
    const auto container = [&](std::uint64_t made) { return unfilled_.emplace_back(Unfilled{&value, made}).reference; };
    if (value.is<Cell>()) return container(shell(Shell::Cell));
    return value.visit(Overloaded{
        [&](std::int64_t n) { return shell(Shell::Int, n); },
        [&](Str& text) { return shell(Shell::Str, text.view()); },
        [&](Bytes& bytes) { return shell(Shell::Bytes, bytes.view()); },
        [&](TensorCell& cell) { return write_tensor(cell.tensor); },
        [&](Opaque&) { return write_opaque(value); },
        [&](Arr& list) { return list.elements() == Elements::Boxed ? container(shell(Shell::List)) : write_raw(list); },
        [&](Dict&) { return container(shell(Shell::Dict)); },
        [&](Record& record) { return container(shell(Shell::Record, layout_reference(*record.layout))); },
        [&](Case& full) { return container(shell(Shell::Case, case_reference(full.id()))); },
        [&](Closure& closure) { return container(write_closure(static_cast<Function&>(*closure.prototype))); },
        [&](Native& native) { return container(write_native(native)); },
        [&](const auto&) { return value.bits(); },
    });
  }

  std::uint64_t write_raw(const Arr& list) {
    const std::size_t bytes = list.size * (list.elements() == Elements::Bool ? 1 : 8);
    return shell(Shell::RawList, list.elements(), list.size, std::string_view(static_cast<char*>(list.data), bytes));
  }

  std::uint64_t write_tensor(Tensor& tensor) {
    constexpr Index most_copied = 512;
    if (tensor.is_tracked()) fail("cannot send a tensor that is being differentiated or mapped");
    const std::uint64_t made = tensor.size() <= most_copied || route_ == Route::OverPipe
                                   ? shell(Shell::CopiedTensor, element_bytes(tensor))
                                   : shell(Shell::SharedTensor, attach(share_elements(tensor)));
    stream(Parcel::shells).put(tensor.dtype(), tensor.rank());
    for (const Index length : tensor.shape()) stream(Parcel::shells).put(length);
    return made;
  }

  std::uint64_t write_opaque(const Value& value) {
    const bool is_frozen = opaque_as<BoostedTrees>(value) != nullptr || opaque_as<QuantizedWeights>(value) != nullptr;
    if (!is_frozen && (route_ != Route::ToTask || opaque_as<ThreadSafeData>(value) == nullptr)) {
      fail("cannot send ", value.as<Opaque>().data->text(), route_ == Route::ToTask ? "" : " to or from an isolate");
    }
    if (route_ == Route::OverPipe) return shell(Shell::SavedOpaque, saved_bytes(value, "a pipe"));
    return shell(Shell::SharedOpaque, attach(value.as<Opaque>().data));
  }

  std::uint64_t write_closure(Function& function) {
    const auto [known, is_new] = function_indexes_.try_emplace(&function);
    if (is_new) known->second = index_of(function);
    code_.add(function);
    return shell(Shell::Closure, function.unit->view.name(), known->second, std::size_t{function.capture_count});
  }

  /// A builtin that has a name is the receiver's of that name. The rest, such as that of `grad(f)`, are static.
  std::uint64_t write_native(const Native& native) {
    if (native.bound.empty()) return shell(Shell::NamedBuiltin, native.name);
    return shell(Shell::Native, native.builtin, native.name, native.bound.size());
  }

  void write_next_parts() {
    const Unfilled next = unfilled_.back();
    unfilled_.pop_back();
    const Value& container = *next.container;
    if (const Dict* dict = container.get_if<Dict>()) return write_entries(next.reference, *dict);

    const bool is_fixed = container.is<Case>() || is_callable(container);
    StreamWriter out = stream(is_fixed ? Parcel::fixed_parts : Parcel::mutable_parts);
    const std::span<const Value> parts = parts_of(container);
    out.put(next.reference, parts.size());
    for (const Value& part : parts) out.put(reference(part));
  }

  void write_entries(std::uint64_t made, const Dict& dict) {
    StreamWriter out = stream(Parcel::mutable_parts);
    out.put(made, dict.size);
    dict.for_each([&](const Value& key, const Value& value) { out.put(reference(key), reference(value)); });
  }

  static std::span<const Value> parts_of(const Value& container) {
    switch (container.kind()) {
      case Kind::Arr: return {container.as<Arr>().values(), container.as<Arr>().size};
      case Kind::Record: return container.as<Record>().fields();
      case Kind::Case: return {&container.as<Case>().payload, 1};
      case Kind::Closure: return container.as<Closure>().captures();
      case Kind::Native: return container.as<Native>().bound;
      default: return {&container.as<Cell>().value, 1};
    }
  }

  void write_global(CodeReach::Global global) {
    const Value& value = global.unit->global(global.index);
    if (!value.is_absent()) stream(Parcel::variables).put(global.unit->view.name(), global.index, reference(value));
  }

  Route route_;
  Parcel parcel_;
  std::uint64_t shell_count_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> references_;  ///< of whatever may be met again
  std::unordered_map<const Function*, std::size_t> function_indexes_;
  std::vector<Unfilled> unfilled_;
  CodeReach code_;
};

}  // namespace detail::parcels

TWILL_DECL Parcel pack(const Value& value, Route route) { return detail::parcels::Packer(route).pack(value); }

}  // namespace twill
