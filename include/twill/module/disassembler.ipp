#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <string>
#include <unordered_map>
#include <utility>

#include "twill/module/text_form.hpp"

namespace twill {

namespace detail::disassembler {

template <class... Format>
std::string digits(auto number, Format... format) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, format...).ptr};
}

/// A NaN has many encodings, so it is shown as its bits.
inline std::string float_text(std::uint64_t bits) {
  const auto number = std::bit_cast<double>(bits);
  return std::isnan(number) ? "0x" + digits(bits, 16) : digits(number);
}

inline std::string quoted(std::string_view bytes) {
  std::string text = "\"";
  for (const char byte : bytes) {
    if (byte == '\n') {
      text += "\\n";
    } else if (byte < ' ' || byte > '~') {
      text += "\\x" + digits(0x100 | (byte & 0xff), 16).substr(1);
    } else {
      text += byte == '"' || byte == '\\' ? std::string{'\\', byte} : std::string{byte};
    }
  }
  return text + '"';
}

/// Each line of the string has a line of the text.
inline std::string string_lines(std::string_view heading, std::string_view bytes) {
  std::string text;
  do {
    const std::size_t end = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
    text += join_text(std::exchange(heading, "    +"), " ", quoted(bytes.substr(0, end)), "\n");
    bytes.remove_prefix(end);
  } while (!bytes.empty());
  return text;
}

class UnitPrinter final : private EntryWalker {
 public:
  explicit UnitPrinter(UnitView unit) : unit_(unit) {}

  std::string print() {
    for (Word index = 0; index < unit_[Section::Strings].size(); ++index) {
      first_with_text_.emplace(unit_.string(index), index);
      text_ += string_lines(heading(Section::Strings, index), unit_.string(index));
    }
    for (const Section section : plain_sections) {
      for (Word index = 0; index < unit_[section].size(); ++index) print_entry(section, index);
    }
    for (Word index = 0; index < unit_[Section::Functions].size(); ++index) print_function(index);
    return std::move(text_);
  }

 private:
  static constexpr std::size_t longest_shown_string = 60;
  static constexpr std::size_t comment_column = 56;

  static std::string heading(Section section, Word index) {
    return join_text("  ", entry_name(section), " ", index_prefix(section), index);
  }

  void print_entry(Section section, Word index) {
    rest_ = unit_[section][index];
    line_.clear();
    walk(section);
    if (section == Section::Constants) constants_.push_back(line_.substr(0, longest_shown_string));
    text_ += heading(section, index) + line_ + "\n";
  }

  void print_function(Word index) {
    rest_ = unit_[Section::Functions][index];
    function_ = FunctionView(rest_);
    line_ = "\n" + heading(Section::Functions, index);
    walk_function_header();
    text_ += line_ + "\n";
    while (has_more()) print_instruction();
  }

  void print_instruction() {
    const auto op = static_cast<Op>(take());
    const Word offset = take();
    line_ = join_text(is_marker(op) ? "    " : "      ", info(op).name);
    comment_.clear();
    walk_operands(op);
    put(join_text("@", offset));
    if (!comment_.empty()) line_.resize(std::max(line_.size() + 1, comment_column), ' ');
    text_ += line_ + (comment_.empty() ? "" : "#") + comment_ + "\n";
  }

  Word take() { return std::exchange(rest_, rest_.subspan(1)).front(); }
  std::uint64_t take_wide() { return wide_operand(std::exchange(rest_, rest_.subspan(2)).data()); }
  void put(std::string_view word) { line_.append(" ").append(word); }

  bool has_more() const override { return !rest_.empty(); }
  void note(std::string_view label) override { put(label); }
  Word list_size(std::size_t /*operands_each*/) override { return take(); }

  Word number() override {
    put(digits(rest_.front()));
    return take();
  }

  Word one_of(std::span<const std::string_view> names) override {
    put(names[rest_.front()]);
    return take();
  }

  void single(Operand kind) override {
    if (register_rule(kind).classes != 0) return put_register(take());
    if (const auto section = section_indexed_by(kind)) return put_index(*section, take());
    switch (kind) {
      case Operand::IntK: return put(digits(static_cast<std::int64_t>(take_wide())));
      case Operand::FloatK: return put(float_text(take_wide()));
      case Operand::Small: return put(digits(static_cast<std::int32_t>(take())));
      case Operand::Capture: return put(digits(take()));
      default: return put(join_text("L", take()));
    }
  }

  void put_register(Word operand) {
    const Word index = operand & ~last_use;
    put(join_text(class_letters[static_cast<Word>(function_.register_class(index))], index,
                  index == operand ? "" : "!"));
  }

  void put_index(Section section, Word index) {
    if (section == Section::Strings && is_known_by_text(index)) return put(quoted(unit_.string(index)));
    put(join_text(index_prefix(section), index));
    if (section == Section::Constants) comment_ += constants_[index];
    if (section == Section::Globals) comment_ += " " + quoted(unit_.string(unit_[section][index][0]));
  }

  bool is_known_by_text(Word index) const {
    const std::string_view text = unit_.string(index);
    return text.size() <= longest_shown_string && first_with_text_.at(text) == index;
  }

  UnitView unit_;
  FunctionView function_{{}};
  Words rest_;
  std::unordered_map<std::string_view, Word> first_with_text_;
  std::vector<std::string> constants_;
  std::string text_;
  std::string line_;
  std::string comment_;
};

}  // namespace detail::disassembler

TWILL_DECL std::string disassemble(const Module& module) {
  using namespace detail::disassembler;
  std::string text = detail::text_form_heading() + "\n";
  for (std::size_t index = 0; index < module.unit_count(); ++index) {
    text += "\nunit\n";
    if (!module.unit_index(index).empty()) text += string_lines("  index", module.unit_index(index));
    text += UnitPrinter(module.unit(index)).print();
  }
  return text;
}

}  // namespace twill
