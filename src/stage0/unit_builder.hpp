// The tables of the unit that one file compiles to.
#pragma once

#include <bit>
#include <charconv>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "program.hpp"
#include "twill/module/writer.hpp"

namespace twill::stage0 {

template <class... Parts>
Entry entry(Parts... parts) {
  return {static_cast<Word>(parts)...};
}

class UnitBuilder {
 public:
  /// The file's functions follow its top level, in the order of their names.
  UnitBuilder(const Program& program, const File& file) : program(program), file(file) {
    add(Section::About, entry(string(file.name), string(file.source), Mode::Systems));
    reserve_function();
    for (const auto& [name, node] : file.declared) {
      if (node->form == Form::Let) declare(name, GlobalKind::Variable, 0);
      if (node->form == Form::Function) declare(name, GlobalKind::Function, reserve_function());
    }
  }

  Word add(Section section, const Entry& words) {
    const auto [found, is_new] = known_.emplace(std::pair(section, words), table(section).size());
    if (is_new) table(section).push_back(words);
    return found->second;
  }

  Word string(std::string_view text) { return add(Section::Strings, pack_string(text)); }
  Word constant(ConstantKind kind) { return add(Section::Constants, entry(kind)); }
  Word constant(ConstantKind kind, std::string_view text) { return add(Section::Constants, entry(kind, string(text))); }
  Word boolean(bool value) { return add(Section::Constants, entry(ConstantKind::Bool, value)); }

  Word literal(const Token& token, bool is_negated) {
    if (token.kind == TokenKind::Number) return number(token, is_negated);
    if (is_negated) reject(token.at, "expected a number");
    return token.kind == TokenKind::String ? constant(ConstantKind::Str, token.value) : boolean(token.text == "true");
  }

  Word global(Declaration declaration) {
    const std::string_view name = declaration.node->text();
    if (declaration.file == &file) return own_globals_.at(name);
    return add(Section::Globals, entry(string(name), GlobalKind::Foreign, string(declaration.file->name)));
  }

  Word reserve_function() {
    table(Section::Functions).emplace_back();
    return static_cast<Word>(table(Section::Functions).size() - 1);
  }

  void define_function(Word index, Entry words) { table(Section::Functions)[index] = std::move(words); }
  Entry pack() const { return pack_unit(tables_); }

  const Program& program;
  const File& file;

 private:
  Table& table(Section section) { return tables_[static_cast<std::size_t>(section)]; }

  void declare(std::string_view name, GlobalKind kind, Word initial) {
    own_globals_[name] = add(Section::Globals, entry(string(name), kind, initial));
    add(Section::Exports, entry(string(name), ExportKind::Global, own_globals_[name]));
  }

  Word number(const Token& token, bool is_negated) {
    const int base = number_base(token.value);
    const char* end = token.value.data() + token.value.size();
    std::uint64_t bits = 0;
    const auto whole = std::from_chars(token.value.data() + (base == 10 ? 0 : 2), end, bits, base);
    if (whole.ptr == end && whole.ec == std::errc()) return wide(ConstantKind::Int, is_negated ? 0 - bits : bits);
    const double real = std::strtod(token.value.c_str(), nullptr);
    return wide(ConstantKind::Float, std::bit_cast<std::uint64_t>(is_negated ? -real : real));
  }

  Word wide(ConstantKind kind, std::uint64_t bits) { return add(Section::Constants, entry(kind, bits, bits >> 32)); }

  UnitTables tables_;
  std::map<std::pair<Section, Entry>, Word> known_;
  std::map<std::string_view, Word> own_globals_;
};

}  // namespace twill::stage0
