// What the VM reads from a builtin's signature, such as "fn topk(t: Tensor, k: Number, axis: Number = _) -> Tensor".
#pragma once

#include <string_view>
#include <vector>

namespace twill {

constexpr std::string_view name_in(std::string_view signature) {
  signature.remove_prefix(std::string_view("fn ").size());
  return signature.substr(0, signature.find_first_of("[("));
}

/// The names of the parameters, up to a variadic one.
inline std::vector<std::string_view> parameter_names(std::string_view signature) {
  std::vector<std::string_view> names;
  std::size_t start = signature.find('(') + 1;
  int depth = 0;
  for (std::size_t at = start; at < signature.size() && depth >= 0; ++at) {
    const char next = signature[at];
    if (next == '(' || next == '[') ++depth;
    if (next == ')' || next == ']') --depth;
    if (depth == 0 && next == ',') start = at + 2;
    if (depth == 0 && next == ':' && signature[start] != '.') names.push_back(signature.substr(start, at - start));
  }
  return names;
}

}  // namespace twill
