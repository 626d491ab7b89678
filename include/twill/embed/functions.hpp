// C++ functions as twill functions, and the other way round.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/callback.hpp"
#include "twill/embed/handle.hpp"
#include "twill/embed/type_names.hpp"
#include "twill/value/opaque.hpp"

namespace twill {

namespace detail {

/// A builtin's optional parameter may be left out. A host's takes an Opt, as an optional does everywhere else.
template <class T>
struct OptArgument : std::optional<T> {};

template <class T>
struct HostParameter : std::type_identity<T> {};
template <class T>
struct HostParameter<std::optional<T>> : std::type_identity<OptArgument<T>> {};

/// A function, or an object with one call operator that is no template.
template <class T>
concept HostCallable = !std::is_same_v<T, Handle> && requires(T callable) {
  std::function(callable);
};

template <class Callable, class Signature = decltype(std::function(std::declval<Callable>()))>
class HostFunction;

template <class Callable, class Result, class... Parameters>
class HostFunction<Callable, std::function<Result(Parameters...)>> final : public HostBuiltin {
 public:
  HostFunction(std::string_view title, Callable callable, const std::vector<std::string_view>& names)
      : HostBuiltin(signature_for(title, names)), callable_(std::move(callable)) {
    least_arguments = most_arguments = sizeof...(Parameters);
    call = invoke;
  }

 private:
  using Bound = Binding<Result (*)(typename HostParameter<std::remove_cvref_t<Parameters>>::type...)>;

  static Value invoke(Machine& machine, const Builtin& row, Args arguments) {
    auto& callable = static_cast<const HostFunction&>(row).callable_;
    return Bound::call(callable, machine, row, arguments, typename Bound::Positions());
  }

  static std::string signature_for(std::string_view title, const std::vector<std::string_view>& names) {
    std::vector<std::string> parameters{type_name<Parameters>()...};
    if (!names.empty() && names.size() != parameters.size()) fail(title, ": there must be a name for each parameter");
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      parameters[index].insert(0, names.empty() ? join_text("x", index + 1, ": ") : join_text(names[index], ": "));
    }
    return join_text("fn ", title, "(", with_commas(parameters), ") -> ", type_name<Result>());
  }

  mutable Callable callable_;
};

/// A value that calls the function, and owns it.
TWILL_DECL Value anonymous_builtin(std::unique_ptr<HostBuiltin> row);

}  // namespace detail

template <class T>
struct Converter<detail::OptArgument<T>> {
  static detail::OptArgument<T> from(Value& value) { return {Converter<std::optional<T>>::from(value)}; }
};

template <detail::HostCallable T>
struct Converter<T> {
  static T from(const Value& value) {
    return calling(Converter<Handle>::from(Converter<Callback>::from(value).function), T());
  }

  static Value to(T callable, Mode /*mode*/) {
    using Row = detail::HostFunction<T>;
    return detail::anonymous_builtin(
        std::make_unique<Row>("host", std::move(callable), std::vector<std::string_view>()));
  }

 private:
  template <class Result, class... Parameters>
  static T calling(Handle function, const std::function<Result(Parameters...)>& /*signature*/) {
    return [function = std::move(function)](Parameters... arguments) {
      return function.call<Result>(std::forward<Parameters>(arguments)...);
    };
  }
};

}  // namespace twill
