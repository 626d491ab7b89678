#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <string>
#include <unordered_map>

#include "twill/module/text_form.hpp"
#include "twill/module/verifier.hpp"
#include "twill/module/writer.hpp"

namespace twill {

namespace detail::assembler {

/// The words of the text, a line at a time. A quoted string is one word, and `#` starts a comment.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), last_(text.substr(0, 0)) {}

  /// Moves to the next line that has words, if there is one.
  bool next_line() {
    if (words_left() > 0) reject(take(), "expected the end of the line");
    taken_ = 0;
    for (words_.clear(); words_.empty() && offset_ < text_.size();) split_line();
    return !words_.empty();
  }

  std::size_t words_left() const { return words_.size() - taken_; }
  std::string_view peek() const { return words_left() == 0 ? "" : words_[taken_]; }

  std::string_view take() {
    if (words_left() == 0) reject(last_.substr(last_.size()), "the line ends too soon");
    last_ = words_[taken_++];
    return last_;
  }

  void expect(std::string_view word) {
    if (take() != word) reject(last_, "expected `", word, "`");
  }

  /// A number with `prefix` before it and `suffix` after.
  template <class T>
  T number(std::string_view prefix = "", std::string_view suffix = "") {
    const std::string_view word = take();
    if (!word.starts_with(prefix)) reject(word, "expected `", prefix, "` and a number");
    return parse<T>(word.substr(prefix.size(), word.size() - prefix.size() - suffix.size()));
  }

  template <class T, class... Base>
  T parse(std::string_view digits, Base... base) const {
    T value{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
    if (error != std::errc() || end != digits.data() + digits.size()) reject(digits, "expected a number in range");
    return value;
  }

  std::string string() {
    const std::string_view word = take();
    if (!word.starts_with('"')) reject(word, "expected a string");
    std::string bytes;
    for (std::size_t at = 1; at + 1 < word.size(); ++at) bytes += word[at] == '\\' ? escape(word, ++at) : word[at];
    return bytes;
  }

  template <class... Parts>
  [[noreturn]] void reject(std::string_view word, const Parts&... message) const {
    throw AssemblyError(join_text(message...), static_cast<std::size_t>(word.data() - text_.data()));
  }

 private:
  char escape(std::string_view word, std::size_t& at) const {
    if (word[at] == 'n') return '\n';
    if (word[at] == '"' || word[at] == '\\') return word[at];
    if (word[at] != 'x') reject(word.substr(at), "unknown escape");
    at += 2;
    return static_cast<char>(parse<unsigned char>(word.substr(at - 1, 2), 16));
  }

  void split_line() {
    constexpr std::string_view blanks = " \t\r";
    std::string_view line = text_.substr(offset_, text_.find('\n', offset_) - offset_);
    offset_ += line.size() + 1;
    while (true) {
      line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
      if (line.empty() || line[0] == '#') return;
      words_.push_back(line.substr(0, line[0] == '"' ? string_length(line) : line.find_first_of(blanks)));
      line.remove_prefix(words_.back().size());
    }
  }

  std::size_t string_length(std::string_view line) const {
    for (std::size_t at = 1; at < line.size(); at += line[at] == '\\' ? 2 : 1) {
      if (line[at] == '"') return at + 1;
    }
    reject(line, "this string is never closed");
  }

  std::string_view text_;
  std::size_t offset_ = 0;
  std::vector<std::string_view> words_;
  std::size_t taken_ = 0;
  std::string_view last_;
};

/// Reads the lines of one unit, from the one after `unit`.
class UnitParser final : private EntryWalker {
 public:
  explicit UnitParser(Scanner& scanner) : scanner_(scanner) {
    for (Word op = 0; static_cast<Op>(op) < first_internal_op; ++op) opcodes_[opcode_table[op].name] = op;
  }

  Entry parse() {
    while (scanner_.next_line() && scanner_.peek() != "unit") parse_line(scanner_.take());
    for (const std::string& text : strings_) table(Section::Strings).push_back(pack_string(text));
    return pack_unit(tables_);
  }

  std::string index;

 private:
  Table& table(Section section) { return tables_[static_cast<Word>(section)]; }

  void parse_line(std::string_view first) {
    if (first == "+" && open_string_ != nullptr) return void(*open_string_ += scanner_.string());
    open_string_ = nullptr;
    if (first == "index") return begin_string(index);
    if (opcodes_.contains(first) && is_in_function_) return parse_instruction(opcodes_[first]);
    const auto* name = std::ranges::find(entry_names, first);
    if (name == entry_names.end()) scanner_.reject(first, "`", first, "` cannot start a line here");
    parse_entry(static_cast<Section>(name - entry_names.begin()));
  }

  void begin_string(std::string& text) { open_string_ = &(text = scanner_.string()); }

  void parse_entry(Section section) {
    const bool is_string = section == Section::Strings;
    scanner_.expect(join_text(index_prefix(section), is_string ? strings_.size() : table(section).size()));
    is_in_function_ = section == Section::Functions;
    if (is_string) return begin_string(strings_.emplace_back());
    entry_ = &table(section).emplace_back();
    is_in_function_ ? walk_function_header() : walk(section);
  }

  void parse_instruction(Word op) {
    put(op);
    const std::size_t position = entry_->size();
    put(0);
    walk_operands(static_cast<Op>(op));
    (*entry_)[position] = scanner_.number<Word>("@");
  }

  Word put(Word word) { return entry_->emplace_back(word); }
  void put_wide(std::uint64_t bits) { entry_->insert(entry_->end(), {Word(bits), Word(bits >> 32)}); }

  bool has_more() const override { return scanner_.words_left() > 0; }
  void note(std::string_view label) override { scanner_.expect(label); }
  Word number() override { return put(scanner_.number<Word>()); }

  /// A list is the last operand, and only the source offset follows it.
  Word list_size(std::size_t operands_each) override {
    return put(static_cast<Word>((std::max<std::size_t>(scanner_.words_left(), 1) - 1) / operands_each));
  }

  Word one_of(std::span<const std::string_view> names) override {
    const std::string_view word = scanner_.take();
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) scanner_.reject(word, "expected one of ", names.front(), " to ", names.back());
    return put(static_cast<Word>(found - names.begin()));
  }

  void single(Operand kind) override {
    if (kind == Operand::IntK) return put_wide(static_cast<std::uint64_t>(scanner_.number<std::int64_t>()));
    if (kind == Operand::FloatK) return put_wide(float_bits());
    put(narrow_operand(kind));
  }

  std::uint64_t float_bits() {
    if (scanner_.peek().starts_with("0x")) return scanner_.parse<std::uint64_t>(scanner_.take().substr(2), 16);
    return std::bit_cast<std::uint64_t>(scanner_.number<double>());
  }

  Word narrow_operand(Operand kind) {
    if (register_rule(kind).classes != 0) return register_operand();
    const auto section = section_indexed_by(kind);
    if (section == Section::Strings && scanner_.peek().starts_with('"')) return string_index(scanner_.string());
    if (section) return scanner_.number<Word>(index_prefix(*section));
    if (kind == Operand::Small) return static_cast<Word>(scanner_.number<std::int32_t>());
    return scanner_.number<Word>(kind == Operand::Capture ? "" : "L");
  }

  Word register_operand() {
    const std::string_view word = scanner_.peek();
    const bool is_last_use = word.size() > 1 && word.ends_with('!');
    const Word position = scanner_.number<Word>(word.substr(0, 1), is_last_use ? "!" : "");
    const FunctionView function(*entry_);
    if (position >= function.register_count() ||
        !word.starts_with(class_letters[static_cast<Word>(function.register_class(position))])) {
      scanner_.reject(word, "the function has no register ", word);
    }
    return position | (is_last_use ? last_use : 0);
  }

  /// The first string with this text. One that the table lacks is added, so text written by hand need not list them.
  Word string_index(const std::string& text) {
    for (; indexed_ < strings_.size(); ++indexed_) first_with_text_.emplace(strings_[indexed_], indexed_);
    const auto [found, is_new] = first_with_text_.emplace(text, indexed_);
    if (is_new) strings_.push_back(text);
    return found->second;
  }

  Scanner& scanner_;
  std::unordered_map<std::string_view, Word> opcodes_;
  UnitTables tables_;
  Entry* entry_ = nullptr;
  bool is_in_function_ = false;
  std::vector<std::string> strings_;
  std::string* open_string_ = nullptr;
  std::unordered_map<std::string, Word> first_with_text_;
  Word indexed_ = 0;
};

inline void parse_heading(Scanner& scanner) {
  std::string heading;
  const std::string_view first = scanner.next_line() ? scanner.peek() : scanner.take();
  while (scanner.words_left() > 0) heading.append(heading.empty() ? "" : " ").append(scanner.take());
  if (heading != text_form_heading()) scanner.reject(first, "expected `", text_form_heading(), "`");
}

}  // namespace detail::assembler

TWILL_DECL std::vector<Word> assemble(std::string_view text) {
  using namespace detail::assembler;
  Scanner scanner(text);
  parse_heading(scanner);
  Table units;
  std::vector<std::string> indexes;
  scanner.next_line();
  do {
    scanner.expect("unit");
    UnitParser parser(scanner);
    verify_unit(units.emplace_back(parser.parse()));
    indexes.push_back(std::move(parser.index));
  } while (scanner.words_left() > 0);
  std::vector<Word> module = pack_module(units, std::vector<std::string_view>(indexes.begin(), indexes.end()));
  verify_module(module);
  return module;
}

}  // namespace twill
