// Changes text by whole words and lines. A change of bytes seldom gets past a parser, to what lies behind it.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace twill::testing {

class TextMutator {
 public:
  std::string mutated(std::string_view text, unsigned seed) {
    random_.seed(seed);
    Pieces pieces = below(3) == 0 ? lines_of(text) : words_of(text);
    if (pieces.empty()) return {};
    remember(any_of(pieces));
    std::string_view& chosen = any_of(pieces);
    if (below(8) == 0) {
      chosen = {};
    } else if (sort_of(chosen) == Sort::Line && below(2) == 0) {
      pieces.insert(pieces.begin() + below(pieces.size()), any_of(seen(Sort::Line)));
    } else {
      chosen = replacement_for(chosen, pieces);
    }
    std::string result;
    for (const std::string_view piece : pieces) result += piece;
    return result;
  }

 private:
  using Pieces = std::vector<std::string_view>;

  /// A piece is replaced by another of its sort.
  enum class Sort { Name, Number, Operator, Line, Other };

  static bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }
  static bool is_in_operator(char c) { return std::string_view("+-*/%^@<>=!?").find(c) != std::string_view::npos; }

  static Sort sort_of(std::string_view piece) {
    if (piece.ends_with('\n')) return Sort::Line;
    if (std::isdigit(static_cast<unsigned char>(piece[0])) != 0) return Sort::Number;
    if (is_in_word(piece[0])) return Sort::Name;
    return is_in_operator(piece[0]) ? Sort::Operator : Sort::Other;
  }

  /// Cuts the text between each two characters that do not belong `together`.
  static Pieces split(std::string_view text, bool together(char, char)) {
    Pieces pieces;
    for (std::size_t start = 0, end = 1; start < text.size(); ++end) {
      if (end < text.size() && together(text[end - 1], text[end])) continue;
      pieces.push_back(text.substr(start, end - start));
      start = end;
    }
    return pieces;
  }

  static Pieces lines_of(std::string_view text) {
    return split(text, [](char left, char /*right*/) { return left != '\n'; });
  }

  static Pieces words_of(std::string_view text) {
    return split(text, [](char left, char right) {
      return (is_in_word(left) && is_in_word(right)) || (is_in_operator(left) && is_in_operator(right)) ||
             (right == ' ' && left != '\n');
    });
  }

  /// From the same text, whose names are likely to be in scope, or else from any earlier one.
  std::string_view replacement_for(std::string_view piece, Pieces& neighbours) {
    const Sort sort = sort_of(piece);
    if (sort == Sort::Number && below(2) == 0) return any_of(edges_);
    for (int tries = below(2) == 0 ? 20 : 0; tries > 0; --tries) {
      if (const std::string_view other = any_of(neighbours); sort_of(other) == sort) return other;
    }
    return any_of(seen(sort));
  }

  void remember(std::string_view piece) {
    constexpr std::size_t most = 4096;
    std::vector<std::string>& known = seen(sort_of(piece));
    if (std::ranges::find(known, piece) != known.end()) return;
    (known.size() < most ? known.emplace_back() : any_of(known)) = piece;
  }

  std::vector<std::string>& seen(Sort sort) { return seen_[static_cast<std::size_t>(sort)]; }
  std::size_t below(std::size_t count) { return random_() % count; }

  template <class Item>
  Item& any_of(std::vector<Item>& items) {
    return items[below(items.size())];
  }

  std::minstd_rand random_;
  std::array<std::vector<std::string>, 5> seen_{{{"x"}, {"1"}, {"+"}, {"\n"}, {"("}}};
  Pieces edges_ = words_of("0 1 2 63 64 255 65536 2147483648 4294967296 140737488355328 9223372036854775807 1e308 ");
};

}  // namespace twill::testing
