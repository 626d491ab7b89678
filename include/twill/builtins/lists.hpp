// Reading sequences and making lists, for the builtins that do either.
#pragma once

#include <cstddef>
#include <cstdint>

#include "twill/builtins/converter.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {

/// A parameter that takes a list, or a tensor as `for` visits it.
class Sequence {
 public:
  explicit Sequence(Value items) : items_(begin_iteration(std::move(items))), size_(length_of(items_)) {}

  /// The length at the start.
  std::int64_t size() const { return size_; }

  /// Absent if a list has shrunk since.
  Value operator[](std::int64_t position) const {
    const Arr* list = items_.get_if<Arr>();
    const auto index = static_cast<std::size_t>(position);
    return list != nullptr && index < list->size ? list->get(index) : iteration_item(items_, position, Mode::Numeric);
  }

  /// Calls `visit(item)` for each item, as it is when its turn comes.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (std::int64_t position = 0; position < size_; ++position) {
      Value item = (*this)[position];
      if (item.is_absent()) return;
      visit(std::move(item));
    }
  }

  /// A list of the items that nothing else refers to. A list that already is one is not copied.
  Ref<Arr> into_list() && {
    if (Arr* list = items_.get_if<Arr>()) return items_.is_sole_owner() ? *list : list->slice(0, list->size);
    Ref<Arr> list = Arr::make();
    for_each([&](Value item) { list->push(std::move(item)); });
    return list;
  }

 private:
  Value items_;
  std::int64_t size_;
};

template <>
struct Converter<Sequence> {
  static Sequence from(Value& value) {
    if (!value.is<Arr>() && !is_tensor(value)) fail_expected("a list or a tensor", value);
    return Sequence(std::move(value));
  }
};

/// A list of `count` items of a kind other than Boxed, for the caller to fill in.
inline Ref<Arr> unfilled_list(Elements elements, std::size_t count) {
  Ref<Arr> list = Arr::make();
  list->detail = static_cast<std::uint16_t>(elements);
  list->reserve(count);
  list->size = count;
  return list;
}

/// A list of `count` whole numbers as the mode has them. `fill` gets its storage, of `int64_t` or of `double`.
template <class Fill>
Ref<Arr> whole_list(std::size_t count, Mode mode, Fill fill) {
  Ref<Arr> list = unfilled_list(mode == Mode::Systems ? Elements::Int : Elements::Float, count);
  mode == Mode::Systems ? fill(list->ints()) : fill(list->floats());
  return list;
}

}  // namespace twill
