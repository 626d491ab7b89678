// The tokens as `twill tokens` prints them, for the two lexers to be compared.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "lexer.hpp"
#include "twill/builtins/converter.hpp"
#include "twill/builtins/registry.hpp"
#include "twill/vm/machine.hpp"

namespace twill::stage0 {

inline std::vector<std::string> token_lines(std::string_view source) {
  constexpr auto kinds = std::to_array({"name", "keyword", "number", "string", "symbol", "end"});
  Host host;
  host.find_builtin = find_builtin;
  Machine machine(std::move(host));
  std::vector<std::string> lines;
  for (const Token& token : Lexer(source).tokens()) {
    const Value text = machine.call_with(machine.builtin_value("str_quote"), make_str(token.text));
    lines.push_back(join_text(token.at.line, ":", token.at.column, " ", kinds[static_cast<int>(token.kind)], " ",
                              Converter<std::string_view>::from(text)));
  }
  return lines;
}

}  // namespace twill::stage0
