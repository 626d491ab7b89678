// Makes a row of the table of builtins from a plain C++ function and its twill signature:
//
//   std::string chr(std::int64_t code);
//   builtin<chr>("fn chr(code: I64) -> Str")
//
// The C++ parameters decide the number of arguments and their conversions:
//
//   Machine&           first, if wanted: the calling machine
//   std::optional<T>   may be left out. The signature says so with `= _`
//   Args               last: all further arguments. The signature says `...rest: T`
//   any other T        as Converter<T> has it
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/count.hpp>
#include <boost/hana/count_if.hpp>
#include <boost/hana/type.hpp>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "twill/builtins/converter.hpp"
#include "twill/value/callable.hpp"
#include "twill/vm/machine.hpp"
#include "twill/vm/signature.hpp"

namespace twill {

/// The rows that one file of builtins/ adds.
using Family = std::span<const Builtin>;

namespace detail {

namespace hana = boost::hana;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

inline constexpr auto names_optional = []<class Type>(Type) { return is_optional<typename Type::type>; };

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_argument(const Builtin& row, std::size_t index,
                                                                 const Error& cause) {
  const auto names = parameter_names(row.signature);
  if (index >= names.size()) fail(row.name, ": ", cause.what());
  fail(row.name, ": argument '", names[index], "': ", cause.what());
}

template <class T>
TWILL_INLINE_IF_COMPILED decltype(auto) convert_argument(const Builtin& row, Args arguments, std::size_t index) {
  try {
    return Converter<T>::from(arguments[index]);
  } catch (const Error& cause) {
    fail_argument(row, index, cause);
  }
}

/// One copy serves all the builtins that take a T, where making it costs more than a call.
template <class T>
[[gnu::noinline]] decltype(auto) build_argument(const Builtin& row, Args arguments, std::size_t index) {
  return convert_argument<T>(row, arguments, index);
}

/// The value for a parameter of type T, which takes the argument at `index`.
template <class T>
TWILL_INLINE_IF_COMPILED decltype(auto) argument_as(Machine& machine, const Builtin& row, Args arguments,
                                                    std::size_t index) {
  if constexpr (std::is_same_v<T, Machine>) {
    return machine;
  } else if constexpr (std::is_same_v<T, Args>) {
    return arguments.subspan(std::min(index, arguments.size()));
  } else if constexpr (is_optional<T>) {
    if (index >= arguments.size() || arguments[index].is_absent()) return T();
    return T(argument_as<typename T::value_type>(machine, row, arguments, index));
  } else if constexpr (std::is_trivially_destructible_v<decltype(convert_argument<T>(row, arguments, index))>) {
    return convert_argument<T>(row, arguments, index);
  } else {
    return build_argument<T>(row, arguments, index);
  }
}

/// Calls a function, as a constructor: braces make the arguments convert from left to right, so that the first bad one
/// is the one reported.
template <class Result>
struct Called {
  template <class Target, class... Converted>
  TWILL_INLINE_IF_COMPILED Called(Target& target, Machine& machine, Converted&&... arguments)
      : value(result_of(target, machine, static_cast<Converted&&>(arguments)...)) {}

  template <class Target, class... Converted>
  TWILL_INLINE_IF_COMPILED static Value result_of(Target& target, Machine& machine, Converted&&... arguments) {
    if constexpr (std::is_void_v<Result>) {
      target(static_cast<Converted&&>(arguments)...);
      return {};
    } else {
      Result result = target(static_cast<Converted&&>(arguments)...);
      return to_value(std::forward<Result>(result), machine.mode());
    }
  }

  Value value;
};

template <class Signature>
struct Binding;

template <class Result, class... Parameters>
struct Binding<Result (*)(Parameters...)> {
  static constexpr auto types = hana::make_basic_tuple(hana::type_c<std::remove_cvref_t<Parameters>>...);

  template <class Wanted>
  static constexpr std::size_t count_of = hana::count(types, hana::type_c<Wanted>);

  static constexpr std::size_t named = sizeof...(Parameters) - count_of<Machine> - count_of<Args>;
  static constexpr std::size_t least = named - std::size_t{hana::count_if(types, names_optional)};
  static constexpr std::size_t most = count_of<Args> == 0 ? named : Builtin::variadic;

  using Positions = std::index_sequence_for<Parameters...>;

  template <class Target, std::size_t... position>
  TWILL_INLINE_IF_COMPILED static Value call(Target&& target, Machine& machine, [[maybe_unused]] const Builtin& row,
                                             [[maybe_unused]] Args arguments,
                                             std::index_sequence<position...> /*positions*/) {
    Called<Result> called{
        target, machine,
        argument_as<std::remove_cvref_t<Parameters>>(machine, row, arguments, position - count_of<Machine>)...};
    return std::move(called.value);
  }
};

template <class Result, class... Parameters>
struct Binding<Result (*)(Parameters...) noexcept> : Binding<Result (*)(Parameters...)> {};

template <auto function>
Value call_bound(Machine& machine, const Builtin& row, Args arguments) {
  using Bound = Binding<decltype(+function)>;
  return Bound::call(function, machine, row, arguments, typename Bound::Positions());
}

}  // namespace detail

/// `function` is a function, or a lambda without captures. One from double to double is also its own `on_number`.
template <auto function>
constexpr Builtin builtin(std::string_view signature) {
  using Bound = detail::Binding<decltype(+function)>;
  Builtin row{name_in(signature), signature, Bound::least, Bound::most, detail::call_bound<function>};
  if constexpr (std::is_convertible_v<decltype(+function), double (*)(double)>) row.on_number = +function;
  if constexpr (std::is_convertible_v<decltype(+function), double (*)(Machine&)>) row.on_nothing = +function;
  return row;
}

/// An array of rows, each marked as pure.
template <const auto& rows>
inline constexpr auto all_pure = [] {
  auto marked = rows;
  for (Builtin& row : marked) row = row.pure();
  return marked;
}();

}  // namespace twill
