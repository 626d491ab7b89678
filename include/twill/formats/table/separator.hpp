// Finds what separates the cells of a table.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <string_view>

#include "twill/formats/table/rows.hpp"

namespace twill::detail::table {

/// In the order that settles a tie.
inline constexpr std::string_view separators = "\t;|,";

/// The X of a line `sep=X`, which a spreadsheet may have padded with more of them.
inline std::optional<char> declared_separator(std::string_view line) {
  if (!take(line, "sep=") || line.empty() || line.find_first_not_of(line.front()) != nowhere) return std::nullopt;
  const bool is_part_of_cells = is_digit(line.front()) || line.front() == '-' || line.front() == '"';
  return is_part_of_cells ? std::nullopt : std::optional(line.front());
}

/// Counts the lines that each separator would cut.
class SeparatorVote {
 public:
  /// `text` ends with a line end.
  explicit SeparatorVote(std::string_view text) : text_(text) {
    for (; at_ < text_.size(); ++at_) {
      const std::size_t first = text_.find_first_not_of(" \t", at_);
      if (is_line_end(text_[first]) || starts_comment(text_.substr(first))) {
        at_ = text_.find_first_of("\r\n", first);
      } else {
        count_line();
      }
    }
  }

  char winner() const {
    const auto* const best = std::ranges::max_element(cut_by_);
    if (*best > 0 && 2 * *best >= lines_) return separators[static_cast<std::size_t>(best - cut_by_.begin())];
    return cut_by_blanks_ > 0 && 2 * cut_by_blanks_ >= lines_ ? run_of_blanks : no_separator;
  }

 private:
  static bool is_boundary(char letter) {
    return is_line_end(letter) || letter == ' ' || separators.find(letter) != nowhere;
  }

  /// Leaves `at_` at the line's end.
  void count_line() {
    std::bitset<separators.size()> found;
    std::size_t words = 0;
    bool has_number = false;
    for (std::size_t word = at_; word <= at_; ++at_) {
      skip_quoted();
      if (const std::size_t which = separators.find(text_[at_]); which != nowhere && !is_padding_tab())
        found.set(which);
      if (!is_blank(text_[at_]) && !is_line_end(text_[at_])) continue;
      words += at_ > word ? 1 : 0;
      has_number = has_number || Numerals(run_of_blanks).is_number(text_.substr(word, at_ - word));
      if (is_line_end(text_[at_])) break;
      word = at_ + 1;
    }
    ++lines_;
    for (std::size_t which = 0; which < separators.size(); ++which) cut_by_[which] += found[which] ? 1 : 0;
    cut_by_blanks_ += words > 1 && has_number ? 1 : 0;
  }

  bool is_padding_tab() const {
    const auto separates = [](char letter) { return letter == ',' || letter == ';'; };
    return text_[at_] == '\t' && ((at_ > 0 && separates(text_[at_ - 1])) || separates(text_[at_ + 1]));
  }

  /// The separator is not known yet, so quotes count if both stand where some separator would end a cell.
  void skip_quoted() {
    if (text_[at_] != '"' || (at_ > 0 && !is_boundary(text_[at_ - 1])) || at_ < searched_) return;
    std::size_t close = text_.find('"', at_ + 1);
    while (close != nowhere && text_[close + 1] == '"') close = text_.find('"', close + 2);
    searched_ = close;
    if (close != nowhere && is_boundary(text_[close + 1])) at_ = close;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t searched_ = 0;  ///< no quote before this can open a cell, since its search would end here too
  std::size_t lines_ = 0;
  std::array<std::size_t, separators.size()> cut_by_{};
  std::size_t cut_by_blanks_ = 0;
};

}  // namespace twill::detail::table
