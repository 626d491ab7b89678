// Builtins for boosted trees. Each has a form on tensors, and a flat one on lists and handles that gives a Res.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/builtins/lists.hpp"
#include "twill/builtins/tensor_converter.hpp"
#include "twill/formats/boosted_trees.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::boosting {

/// The models of the flat forms, by handle.
struct Models {
  std::vector<BoostedTrees> by_handle;
};

enum class Form { Tensors, Flat };

inline Objective objective_of(const Value& name, Form form) {
  if (text_of(name) == "logistic") return Objective::Logistic;
  if (form == Form::Flat || text_of(name) == "squared") return Objective::Squared;
  fail("expected \"squared\" or \"logistic\", found ", brief_text(name));
}

/// False if there is no such option.
inline bool set_option(BoostingOptions& options, std::string_view name, const Value& value, Form form) {
  const auto set = [&](std::string_view known, auto& option, auto read) {
    return name == known && (option = read(value), true);
  };
  return set("rounds", options.rounds, to_int) || set("learning_rate", options.learning_rate, to_float) ||
         set("max_depth", options.max_depth, to_int) || set("min_leaf", options.min_leaf, to_int) ||
         set("lambda", options.lambda, to_float) || set("gamma", options.gamma, to_float) ||
         set("objective", options.objective, [&](const Value& text) { return objective_of(text, form); });
}

inline BoostingOptions options_of(Machine& machine, const Value& given, Form form) {
  if (!given.is<Record>()) fail("gbm_fit: the options must be a record, not ", kind_name(given));
  const Record& record = given.as<Record>();
  BoostingOptions options;
  for (std::size_t slot = 0; slot < record.size(); ++slot) {
    const std::string_view name = record.layout->name(slot);
    try {
      if (set_option(options, name, record.slots()[slot], form) || form == Form::Flat) continue;
    } catch (const Error& cause) {
      fail("gbm_fit: option '", name, "': ", cause.what());
    }
    warn(machine, join_text("gbm_fit: the unknown option '", name, "' is ignored"));
  }
  return options;
}

inline Tensor doubles_of(std::string_view operation, std::string_view name, const Value& value, Index rank) {
  if (!is_tensor(value) && !value.is<Arr>()) fail(operation, ": ", name, " must be a tensor, not ", kind_name(value));
  Tensor tensor = stop_grad(tensor_of(value)).to(DType::f64);
  if (tensor.rank() != rank) fail(operation, ": ", name, " must have rank ", rank, ", but has shape ", tensor.shape());
  return tensor;
}

inline std::span<const double> elements(const Tensor& tensor) {
  return {tensor.data<double>(), static_cast<std::size_t>(tensor.size())};
}

inline Tensor flat_matrix(std::string_view operation, const Value& numbers, const Value& height, const Value& width) {
  const Tensor flat = doubles_of(operation, "xs", numbers, 1);
  const Shape shape{to_int(height), to_int(width)};
  if (check_fits(operation, shape, DType::f64) != flat.size()) {
    fail(operation, ": xs has ", flat.size(), " numbers, which do not fill the shape ", shape);
  }
  return {shape, elements(flat)};
}

inline BoostedTrees fit(const Tensor& rows, const Tensor& targets, const BoostingOptions& options) {
  if (rows.size() == 0) fail("gbm_fit: X needs a row and a feature, but has shape ", rows.shape());
  if (rows.shape()[0] != targets.size()) fail("gbm_fit: X has shape ", rows.shape(), ", but y has ", targets.shape());
  return fit_boosted_trees(elements(rows), elements(targets), options);
}

inline Tensor predict(const BoostedTrees& model, const Tensor& rows) {
  if (rows.shape()[1] != model.features) {
    fail("gbm_predict: the model has ", model.features, " features, but X has shape ", rows.shape());
  }
  Tensor result = Tensor::uninitialized({rows.shape()[0]});
  model.predict(rows.data<double>(), {result.mutable_data<double>(), static_cast<std::size_t>(result.size())});
  return result;
}

inline const BoostedTrees* model_under(Machine& machine, const Value& handle) {
  const auto& models = machine.state<Models>().by_handle;
  const double position = scalar_of(handle).value_or(-1);
  return position >= 0 && position < double(models.size()) ? &models[static_cast<std::size_t>(position)] : nullptr;
}

inline Whole fit_flat(Machine& machine, const Value& xs, const Value& ys, Args rest) {
  const Tensor rows = flat_matrix("gbm_fit", xs, rest[0], rest[1]);
  auto& models = machine.state<Models>().by_handle;
  models.push_back(fit(rows, doubles_of("gbm_fit", "ys", ys, 1), options_of(machine, rest[2], Form::Flat)));
  return {std::ssize(models) - 1};
}

inline Ref<Arr> predict_flat(Machine& machine, const Value& handle, const Value& xs, Args sizes) {
  const BoostedTrees* model = model_under(machine, handle);
  if (model == nullptr) fail("gbm_predict: no model has the handle ", brief_text(handle));
  return tensor_elements(value_of(predict(*model, flat_matrix("gbm_predict", xs, sizes[0], sizes[1]))));
}

inline Value gbm_fit(Machine& machine, const Value& x, const Value& y, const std::optional<Value>& third, Args rest) {
  if (rest.size() == 2) {
    std::array flat{third.value_or(Value()), rest[0], rest[1]};
    return as_res(machine, [&] { return fit_flat(machine, x, y, flat); });
  }
  if (!rest.empty()) fail("gbm_fit: expected 2, 3 or 5 arguments, found ", 3 + rest.size());
  const Tensor rows = doubles_of("gbm_fit", "X", x, 2);
  const Tensor targets = doubles_of("gbm_fit", "y", y, 1);
  const BoostingOptions options = third ? options_of(machine, *third, Form::Tensors) : BoostingOptions();
  return make_opaque(std::make_shared<BoostedTrees>(fit(rows, targets, options)));
}

inline Value gbm_predict(Machine& machine, const Value& model, const Value& x, Args sizes) {
  if (sizes.size() == 2) return as_res(machine, [&] { return predict_flat(machine, model, x, sizes); });
  if (!sizes.empty()) fail("gbm_predict: expected 2 or 4 arguments, found ", 2 + sizes.size());
  const auto* trees = opaque_as<BoostedTrees>(model);
  if (trees == nullptr) fail("gbm_predict: expected a model, found ", kind_name(model));
  return value_of(predict(*trees, doubles_of("gbm_predict", "X", x, 2)));
}

inline std::string gbm_describe(Machine& machine, const Value& model) {
  const BoostedTrees* trees = model.is<Opaque>() ? opaque_as<BoostedTrees>(model) : model_under(machine, model);
  return trees == nullptr ? "<gbm model>" : trees->text();
}

}  // namespace detail::boosting

TWILL_DECL Family boosting_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<boosting::gbm_fit>("fn gbm_fit(X: Any, y: Any, options: Any = _, ...flat: Any) -> Any"),
      builtin<boosting::gbm_predict>("fn gbm_predict(model: Any, X: Any, ...flat: Any) -> Any"),
      builtin<boosting::gbm_describe>("fn gbm_describe(model: Any) -> Any"),
  };
  return rows;
}

}  // namespace twill
