// The transforms as builtins. Each gives a function, which has the user's function and the options bound.
#pragma once

#include <array>
#include <functional>

#include "twill/autodiff/transforms.hpp"
#include "twill/autodiff/tree.hpp"
#include "twill/builtins/bind.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/tensor/level.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/value/tensor_value.hpp"

namespace twill {
namespace detail::transform_family {

using Values = PoolVector<Value>;

/// Some values, taken apart into leaves and structure.
struct Trees {
  Trees(std::string_view operation, Args values) {
    for (Value& value : values) shape.add(operation, std::exchange(value, {}), leaves);
  }

  Value derivative(Inputs derivatives) const { return std::move(shape.rebuild_derivatives(derivatives)[0]); }

  TreeShape shape;
  Tensors leaves;
};

inline Value pair(Value first, Value second) { return Arr::of({std::move(first), std::move(second)}); }

/// A twill function as a function of tensors: of the leaves of its first arguments, giving those of its result.
class Traceable {
 public:
  Traceable(std::string_view operation, Machine& machine, const Value& function, Args arguments, std::size_t traced)
      : input(operation, arguments.first(traced)),
        operation_(operation),
        machine_(machine),
        function_(function),
        rest_(arguments.subspan(traced)) {
    machine.stack.top->function->coldness -= NativeTier::warmth_of_transform;
  }

  /// Passes the result through unchanged.
  TensorFunction any_result() {
    return [this](Inputs leaves) { return flatten(call(leaves)); };
  }

  /// Insists on something to differentiate.
  TensorFunction tree_result() {
    return [this](Inputs leaves) {
      Tensors results = flatten(call(leaves));
      if (results.empty()) fail(operation_, ": the function returned no number or tensor");
      return results;
    };
  }

  TensorFunction scalar_result() {
    return [this](Inputs leaves) { return Tensors{scalar(call(leaves))}; };
  }

  /// For a function that returns `[scalar, aux]`, of which `aux` is the output.
  TensorFunction scalar_and_aux() {
    return [this](Inputs leaves) {
      const Value both = call(leaves);
      if (!both.is<Arr>() || both.as<Arr>().size != 2)
        fail(operation_, ": with `aux`, the function must return [scalar, aux]");
      Tensors results{scalar(both.as<Arr>().get(0))};
      output.add(operation_, both.as<Arr>().get(1), results);
      return results;
    };
  }

  /// The gradient, as a function with the input's structure.
  TensorFunction gradient() {
    return [this](Inputs leaves) { return gradients(scalar_result(), leaves, WithValue::no).derivatives; };
  }

  Value result(Inputs leaves) const { return std::move(output.rebuild(leaves)[0]); }

  Trees input;
  TreeShape output;

 private:
  Value call(Inputs leaves) {
    Values arguments = input.shape.rebuild(leaves);
    std::move(rest_.begin(), rest_.end(), std::back_inserter(arguments));
    return machine_.call(function_, arguments);
  }

  Tensors flatten(const Value& returned) {
    Tensors leaves;
    output.add(operation_, returned, leaves);
    return leaves;
  }

  Tensor scalar(const Value& returned) const {
    const bool is_numeric = serves_as_tensor(returned) && !returned.is<Arr>();
    if (!is_numeric) fail(operation_, ": the function must return a scalar, but it returned ", kind_name(returned));
    Tensor tensor = tensor_of(returned);
    if (tensor.rank() > 0)
      fail(operation_, ": the function must return a scalar, but it returned shape ", tensor.shape());
    return tensor;
  }

  std::string_view operation_;
  Machine& machine_;
  const Value& function_;
  Args rest_;
};

inline Args at_least_one(std::string_view operation, Args arguments) {
  if (arguments.empty()) fail(operation, ": expected at least 1 argument, found 0");
  return arguments;
}

inline Args exactly(std::size_t count, std::string_view operation, Args arguments) {
  if (arguments.size() != count)
    fail(operation, ": expected ", count, count == 1 ? " argument" : " arguments", ", found ", arguments.size());
  return arguments;
}

// What each transform's function does. The bound values come first.

inline Value run_grad(Machine& machine, const Value& f, Flag aux, Args arguments) {
  Traceable traced("grad", machine, f, at_least_one("grad", arguments), 1);
  const auto [values, derivatives] =
      gradients(aux ? traced.scalar_and_aux() : traced.scalar_result(), traced.input.leaves, WithValue::no);
  Value gradient = traced.input.derivative(derivatives);
  return aux ? pair(std::move(gradient), traced.result(Inputs(values).subspan(1))) : std::move(gradient);
}

inline Value run_value_and_grad(Machine& machine, const Value& f, Flag aux, Args arguments) {
  Traceable traced("value_and_grad", machine, f, at_least_one("value_and_grad", arguments), 1);
  const auto [values, derivatives] =
      gradients(aux ? traced.scalar_and_aux() : traced.scalar_result(), traced.input.leaves, WithValue::yes);
  const Value value = value_of(values[0]);
  return pair(aux ? pair(value, traced.result(Inputs(values).subspan(1))) : value,
              traced.input.derivative(derivatives));
}

inline Value run_grads(Machine& machine, const Value& f, Args arguments) {
  Traceable traced("grads", machine, f, at_least_one("grads", arguments), arguments.size());
  Values each = traced.input.shape.rebuild_derivatives(traced.gradient()(traced.input.leaves));
  return Arr::from(each);
}

inline Value run_jvp(Machine& machine, const Value& f, Args arguments) {
  Traceable traced("jvp", machine, f, exactly(2, "jvp", arguments).first(1), 1);
  const Tensors tangents = traced.input.shape.match("jvp", arguments.last(1), traced.input.leaves);
  const auto [values, derivatives] = push_forward(traced.tree_result(), traced.input.leaves, tangents);
  return pair(traced.result(values), traced.output.rebuild_derivatives(derivatives)[0]);
}

inline Value run_vjp(Machine& machine, const Value& f, Args arguments) {
  Traceable traced("vjp", machine, f, exactly(2, "vjp", arguments).first(1), 1);
  const auto cotangents = [&](Inputs results) { return traced.output.match("vjp", arguments.last(1), results); };
  const auto [values, derivatives] = pull_back(traced.tree_result(), traced.input.leaves, cotangents);
  return pair(traced.result(values), traced.input.derivative(derivatives));
}

inline Value run_hvp(Machine& machine, const Value& f, Args arguments) {
  Traceable traced("hvp", machine, f, exactly(2, "hvp", arguments).first(1), 1);
  const Tensors tangents = traced.input.shape.match("hvp", arguments.last(1), traced.input.leaves);
  const Tensors products = push_forward(traced.gradient(), traced.input.leaves, tangents).derivatives;
  return traced.input.derivative(products);
}

template <bool is_hessian>
Tensor run_jacobian(Machine& machine, const Value& f, Args arguments) {
  constexpr std::string_view name = is_hessian ? "hessian" : "jacobian";
  Traceable traced(name, machine, f, exactly(1, name, arguments), 1);
  if (traced.input.leaves.empty()) fail(name, ": the argument holds no number or tensor");
  return jacobian_of(is_hessian ? traced.gradient() : traced.tree_result(), traced.input.leaves);
}

/// The mapped axis of one argument. `axes` is one for all, or a list with `None` for an argument that is not mapped.
inline std::optional<Index> mapped_axis(const Value& axes, std::size_t argument, std::size_t count) {
  const bool is_list = axes.is<Arr>() || (is_tensor(axes) && tensor_rank(axes) > 0);
  if (is_list && std::cmp_not_equal(length_of(axes), count))
    fail("vmap: ", length_of(axes), " axes for ", count, " arguments");
  const Value axis = is_list ? iteration_item(axes, static_cast<Index>(argument), Mode::Numeric) : axes;
  return axis.is_unit() || case_of(axis) == CaseId::None ? std::nullopt : std::optional(integer_of(axis));
}

inline Value run_vmap(Machine& machine, const Value& f, const Value& axes, Args arguments) {
  std::vector<std::optional<Index>> leaf_axes;
  Tensors leaves;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    TreeShape().add("vmap", arguments[at], leaves);
    leaf_axes.resize(leaves.size(), mapped_axis(axes, at, arguments.size()));
  }
  Traceable traced("vmap", machine, f, arguments, arguments.size());
  const Tensors results = map_examples(traced.any_result(), leaves, leaf_axes);
  return traced.result(results);
}

/// `backward` takes the arguments, the result and its cotangent. It gives one cotangent, or a list for several.
inline Value run_custom_vjp(Machine& machine, const Value& f, const Value& backward, Args arguments) {
  Traceable traced("custom_vjp", machine, f, at_least_one("custom_vjp", arguments), arguments.size());
  const auto output = std::make_shared<TreeShape>();
  const auto forward = [&](Inputs leaves) {
    Tensors results = traced.any_result()(leaves);
    *output = traced.output;
    return results;
  };
  const auto rule = [&machine, backward, output, input = traced.input.shape](Inputs inputs, Inputs results, Inputs g) {
    Values given = input.rebuild(inputs);
    const std::size_t count = given.size();
    given.push_back(output->rebuild(results)[0]);
    given.push_back(output->rebuild_derivatives(g)[0]);
    Values cotangents{machine.call(backward, given)};
    if (count > 1) {
      const Value list = convert(cotangents[0], Conversion::Arr);
      if (list.as<Arr>().size != count)
        fail("custom_vjp: ", list.as<Arr>().size, " cotangents for ", count, " arguments");
      cotangents.resize(count);
      for (std::size_t at = 0; at < count; ++at) cotangents[at] = list.as<Arr>().get(at);
    }
    return input.match("custom_vjp", cotangents, inputs);
  };
  const Tensors results = call_with_backward(forward, traced.input.leaves, rule);
  return traced.result(results);
}

inline Value run_checkpoint(Machine& machine, const Value& f, Args arguments) {
  const twill::Checkpoint checkpoint;
  return machine.call(f, arguments);
}

// The transforms themselves.

/// One that `takes_direction` has the parameters `x` and `v`. Any other has those of its function.
template <auto run, bool takes_direction = false>
Value transformed(std::string_view name, std::vector<Value> bound) {
  static constexpr Builtin row = builtin<run>(takes_direction ? "fn transformed(x: Any, v: Any) -> Any"
                                                              : "fn transformed(...arguments: Any) -> Any")
                                     .pure();
  if (!is_callable(bound[0]))
    fail(name.substr(0, name.find('(')), ": expected a function, found ", kind_name(bound[0]));
  return Native::make(row, name, std::move(bound));
}

inline Value flag_value(std::optional<Flag> flag) { return Value::boolean(flag && *flag); }

inline Value custom_vjp(Value f, Value backward) {
  if (!is_callable(backward)) fail("custom_vjp: expected a function for `backward`, found ", kind_name(backward));
  return transformed<run_custom_vjp>("custom_vjp(fn)", {f, backward});
}

inline Value without_derivatives(Value v) {
  Trees trees("stop_grad", {&v, 1});
  for (Tensor& leaf : trees.leaves) leaf = stop_grad(leaf);
  return trees.shape.rebuild(trees.leaves)[0];
}

}  // namespace detail::transform_family

TWILL_DECL Family transforms_builtins() {
  using namespace detail::transform_family;
  static constexpr std::array rows{
      builtin<[](Value f, std::optional<Flag> aux) {
        return transformed<run_grad>("grad(fn)", {f, flag_value(aux)});
      }>("fn grad(f: Any, aux: Any = _) -> Any"),
      builtin<[](Value f, std::optional<Flag> aux) {
        return transformed<run_value_and_grad>("value_and_grad(fn)", {f, flag_value(aux)});
      }>("fn value_and_grad(f: Any, aux: Any = _) -> Any"),
      builtin<[](Value f) { return transformed<run_grads>("grads(fn)", {f}); }>("fn grads(f: Any) -> Any"),
      builtin<[](Value f) { return transformed<run_jvp, true>("jvp(fn)", {f}); }>("fn jvp(f: Any) -> Any"),
      builtin<[](Value f) { return transformed<run_vjp, true>("vjp(fn)", {f}); }>("fn vjp(f: Any) -> Any"),
      builtin<[](Value f) { return transformed<run_hvp, true>("hvp(fn)", {f}); }>("fn hvp(f: Any) -> Any"),
      builtin<[](Value f) { return transformed<run_jacobian<false>>("jacobian(fn)", {f}); }>(
          "fn jacobian(f: Any) -> Any"),
      builtin<[](Value f) { return transformed<run_jacobian<true>>("hessian(fn)", {f}); }>("fn hessian(f: Any) -> Any"),
      builtin<[](Value f, std::optional<Value> axes) {
        return transformed<run_vmap>("vmap(fn)", {f, axes.value_or(Value::number(0))});
      }>("fn vmap(f: Any, axes: Any = _) -> Any"),
      builtin<custom_vjp>("fn custom_vjp(f: Any, backward: Any) -> Any"),
      builtin<[](Value f) { return transformed<run_checkpoint>("checkpoint(fn)", {f}); }>(
          "fn checkpoint(f: Any) -> Any"),
      builtin<without_derivatives>("fn stop_grad(v: Any) -> Any"),
      // What a check of arguments may branch on: no derivatives, and every example of each `vmap` at once.
      builtin<[](const Tensor& t) -> Tensor { return detail::without_traces(t); }>(
          "fn __untraced(t: Tensor) -> Tensor"),
  };
  return all_pure<rows>;
}

}  // namespace twill
