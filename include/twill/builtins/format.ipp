// `format`, which fills in a template as Python's str.format does.
#pragma once

#include <array>
#include <charconv>
#include <string>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/format_spec.hpp"
#include "twill/builtins/lists.hpp"
#include "twill/support/limits.hpp"
#include "twill/value/print.hpp"

namespace twill {

namespace detail::formatting {

/// A specification for numbers applies to each one in a list or a tensor.
inline std::string formatted(const FormatSpec& spec, const Value& value, std::size_t depth = 0) {
  if (value.is_int()) return spec.integer(value.as_int());
  if (const auto x = scalar_of(value)) return spec.number(*x);
  const bool is_for_numbers = spec.type == 0 ? spec.precision.has_value() : spec.type != 's';
  if (!is_for_numbers || !(value.is<Arr>() || is_tensor(value))) return spec.text(to_text(value));
  if (depth == limits::named_depth) fail("the list is nested more than ", limits::named_depth, " deep");

  std::string text = "[";
  const char* separator = "";
  Sequence(value).for_each(
      [&](const Value& item) { text.append(std::exchange(separator, ", ")).append(formatted(spec, item, depth + 1)); });
  return text + ']';
}

class Template {
 public:
  explicit Template(Args values) : values_(values) {}

  /// A field's specification may hold fields, as in `{:{}.2f}`, but theirs may not.
  std::string expand(std::string_view rest, bool is_nested = false) {
    std::string text;
    for (std::size_t brace = 0; (brace = rest.find_first_of("{}")) != std::string_view::npos;) {
      text += rest.substr(0, brace);
      rest.remove_prefix(brace);
      const bool is_doubled = rest.size() > 1 && rest[1] == rest[0];
      const std::size_t size = is_doubled ? 2 : field_size(rest, is_nested);
      is_doubled ? void(text += rest[0]) : append_field(text, rest.substr(1, size - 2));
      rest.remove_prefix(size);
    }
    return text += rest;
  }

 private:
  static std::size_t field_size(std::string_view rest, bool is_nested) {
    if (rest.front() == '}') fail("a '}' closes no field: write '}}' for the character");
    int depth = 0;
    for (std::size_t at = 0; at < rest.size(); ++at) {
      if (rest[at] == '{' && ++depth > (is_nested ? 1 : 2)) fail("fields are nested too deeply");
      if (rest[at] == '}' && --depth == 0) return at + 1;
    }
    fail("a '{' is not closed: write '{{' for the character");
  }

  void append_field(std::string& text, std::string_view field) {
    const std::size_t colon = std::min(field.find(':'), field.size());
    const Value& value = value_named(field.substr(0, colon));
    if (colon + 1 >= field.size()) return append_text(text, value);
    text += formatted(FormatSpec::parse(expand(field.substr(colon + 1), true)), value);
  }

  /// The next value, the one at a position, or a field of the last value.
  const Value& value_named(std::string_view name) {
    std::size_t position = name.empty() ? next_++ : SIZE_MAX;
    if (name.empty() || std::from_chars(name.begin(), name.end(), position).ptr == name.end()) {
      if (position >= values_.size()) fail("the template needs more than the ", values_.size(), " values given");
      return values_[position];
    }
    const Record* record = values_.empty() ? nullptr : values_.back().get_if<Record>();
    const Value* field = record == nullptr ? nullptr : record->find(name);
    if (field == nullptr) fail("the last value is not a record with a field '", name, "'");
    return *field;
  }

  Args values_;
  std::size_t next_ = 0;
};

inline std::string format(std::string_view pattern, Args values) {
  try {
    return Template(values).expand(pattern);
  } catch (const Error& cause) {
    fail("format: ", cause.what());
  }
}

}  // namespace detail::formatting

TWILL_DECL Family format_builtins() {
  static constexpr std::array rows{
      builtin<detail::formatting::format>("fn format(template: Str, ...values: Any) -> Str"),
  };
  return rows;
}

}  // namespace twill
