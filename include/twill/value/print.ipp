#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <unordered_set>
#include <vector>

#include "twill/support/budget.hpp"
#include "twill/value/print.hpp"
#include "twill/value/tensor_value.hpp"
#include "twill/value/visit.hpp"

namespace twill {

namespace detail {

/// Keeps the open containers in a list of its own, since data may nest deeper than the C++ stack allows.
class Printer {
 public:
  Printer(std::string& text, std::size_t longest) : text_(text), longest_(longest) {}

  void print(const Value& root) {
    begin(root);
    while (!open_.empty() && text_.size() < longest_) {
      memory::require_room(text_.size());
      advance();
    }
  }

 private:
  struct Open {
    Value container;
    std::size_t next = 0;
    bool has_printed = false;
  };

  void begin(const Value& value) {
    value.visit(Overloaded{
        [&](double x) { text_ += number_text(x); },
        [&](std::int64_t n) { text_ += std::to_string(n); },
        [&](bool b) { text_ += b ? "true" : "false"; },
        [&](UnitValue) { text_ += "()"; },
        [&](CaseId id) { text_ += case_name(id); },
        [&](const Str& str) { text_ += str.view(); },
        [&](const Bytes& bytes) { text_ += bytes.view(); },
        [&](const TensorCell&) { tensor_print(value, text_); },
        [&](const Opaque& opaque) { text_ += opaque.data->text(); },
        [&](const Closure& closure) { print_function(*closure.prototype); },
        [&](const Native& native) { text_ += "<builtin " + native.name + ">"; },
        [&](const Case& full) { open(value, std::string(case_name(full.id())) + '('); },
        [&](const Arr&) { open(value, "["); },
        [&](const Object&) { open(value, "{"); },
    });
  }

  void print_function(const Prototype& prototype) {
    text_.append("<fn ").append(prototype.name()).append("(");
    const char* separator = "";
    for (const std::string_view name : prototype.parameter_names()) {
      text_.append(std::exchange(separator, ", ")).append(name);
    }
    text_ += ")>";
  }

  void open(const Value& container, std::string_view opening) {
    if (!container.is<Case>() && !inside_.insert(container.object()).second) {
      text_ += "...";
      return;
    }
    text_ += opening;
    open_.push_back({container});
  }

  void close(char closing) {
    text_ += closing;
    inside_.erase(open_.back().container.object());
    open_.pop_back();
  }

  void begin_item(const Value* label, const Value& item) {
    if (std::exchange(open_.back().has_printed, true)) text_ += ", ";
    if (label != nullptr) {
      begin(*label);
      text_ += ": ";
    }
    begin(item);
  }

  /// Starts on the next part of the innermost open container, or closes it.
  void advance() {
    const Value container = open_.back().container;
    const std::size_t index = open_.back().next++;
    if (const Arr* arr = container.get_if<Arr>()) {
      index < arr->size ? begin_item(nullptr, arr->get(index)) : close(']');
    } else if (const Record* record = container.get_if<Record>()) {
      index < record->size() ? begin_item(&record->layout->names()[index], record->slots()[index]) : close('}');
    } else if (const Case* full = container.get_if<Case>()) {
      index == 0 ? begin(full->payload) : close(')');
    } else if (const auto entries = container.as<Dict>().entries(); index == entries.size()) {
      close('}');
    } else if (!entries[index].key.is_absent()) {
      begin_item(&entries[index].key, entries[index].value);
    }
  }

  std::string& text_;
  std::size_t longest_;
  std::vector<Open> open_;
  std::unordered_set<const void*> inside_;
};

}  // namespace detail

TWILL_DECL void append_text(std::string& text, const Value& value) { detail::Printer(text, SIZE_MAX).print(value); }

TWILL_DECL std::string to_text(const Value& value) {
  std::string text;
  append_text(text, value);
  return text;
}

TWILL_DECL std::string brief_text(const Value& value) {
  constexpr std::size_t longest = 200;
  std::string text;
  detail::Printer(text, longest + 1).print(value);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

}  // namespace twill
