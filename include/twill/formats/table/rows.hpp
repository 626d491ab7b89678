// Cuts a table's text into rows and cells.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "twill/formats/table/cells.hpp"
#include "twill/formats/table/simple_number.hpp"
#include "twill/formats/utf8.hpp"
#include "twill/support/error.hpp"

namespace twill::detail::table {

/// Separators that are no character of their own.
inline constexpr char run_of_blanks = ' ';
inline constexpr char no_separator = '\n';

/// Something wrong with a table's content, at a line counted from the start of the text that was being read.
struct Fault {
  std::int64_t line = 0;
  std::size_t column = 0;  ///< from 1, or 0 for the whole line
  std::string cause;
};

struct Cell {
  std::string_view text;
  std::int64_t line = 0;
  bool is_quoted = false;
  SimpleNumber simple = {};  ///< may be empty even if the text is one

  bool is_filled() const { return is_quoted || !text.empty(); }
};

struct Row {
  /// The position of the last filled cell.
  std::size_t width() const {
    std::size_t count = cells.size();
    while (count > 0 && !cells[count - 1].is_filled()) --count;
    return count;
  }

  std::int64_t line() const { return cells.front().line; }

  std::vector<Cell> cells;
  std::string_view text;              ///< as written, without the line end
  std::deque<std::string> unescaped;  ///< for cells whose text is not as written
};

struct Dialect {
  char separator = no_separator;

  /// A line such as `#17,3` is a row if it has this many cells, and otherwise a comment.
  std::size_t tagged_row_cells = 0;
};

/// Whether a line, from its first character that is not blank, starts as a comment does. A spreadsheet's error
/// values start with `#` too, and their rows must not vanish.
inline bool starts_comment(std::string_view line) {
  constexpr std::array<std::string_view, 9> cell_starts{",",    ";",     "n/a",  "div/0!", "value!",
                                                        "ref!", "name?", "num!", "null!"};
  return take(line, "#") && std::ranges::none_of(cell_starts, [&](std::string_view start) {
           return equals_in_any_case(line.substr(0, start.size()), start);
         });
}

/// The first byte of the next line, given that of a line end.
inline const char* after_line_end(const char* at) { return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1); }

inline std::int64_t count_line_ends(std::string_view text) {
  std::int64_t count = std::ranges::count(text, '\n');
  for (auto at = text.find('\r'); at != nowhere; at = text.find('\r', at + 1))
    count += text.substr(at, 2) == "\r\n" ? 0 : 1;
  return count;
}

/// As much of a cell as suits a message.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 80;
  text = {text.begin(), std::ranges::find_if(text, is_line_end)};
  return text.size() <= longest ? std::string(text)
                                : join_text(text.substr(0, valid_utf8_size(text.substr(0, longest))), "...");
}

/// Gives the rows that hold something, and skips the rest. A fault in the quoting is thrown as a Fault.
class RowReader {
 public:
  /// `text` ends with a line end, which spares every scan a bounds check. A quote that is still open there is a fault
  /// if `is_last`, and otherwise leaves its row unread.
  RowReader(const std::string& text, Dialect dialect, bool is_last)
      : begin_(text.c_str()), at_(begin_), end_(begin_ + text.size()), dialect_(dialect), is_last_(is_last) {
    for (const char stop : {'\n', '\r', dialect.separator}) ends_cell_[static_cast<std::uint8_t>(stop)] = true;
    ends_cell_['\t'] |= dialect.separator == run_of_blanks;
  }

  /// Where the unread text starts, and how many lines came before it.
  std::size_t offset() const { return static_cast<std::size_t>(at_ - begin_); }
  std::int64_t lines() const { return line_; }

  bool next(Row& row) {
    while (at_ < end_) {
      const Place start{at_, line_};
      const Line line = read_line(row);
      if (line == Line::Unfinished) {
        go_to(start);
        return false;
      }
      while (!is_line_end(*at_)) ++at_;
      at_ = after_line_end(at_);
      ++line_;
      if (line == Line::Cells && row.width() > 0) return true;
    }
    return false;
  }

 private:
  enum class Line { Cells, Comment, Unfinished };

  struct Place {
    const char* at;
    std::int64_t line;
  };

  void go_to(Place place) {
    at_ = place.at;
    line_ = place.line;
  }

  bool ends_cell(char letter) const { return ends_cell_[static_cast<std::uint8_t>(letter)]; }
  bool is_padding(char letter) const { return is_blank(letter) && (letter == ' ' || dialect_.separator != '\t'); }

  void skip_padding() {
    while (is_padding(*at_)) ++at_;
  }

  Line read_line(Row& row) {
    skip_padding();
    if (*at_ != '#' || !starts_comment({at_, end_})) return read_cells(row);
    if (dialect_.tagged_row_cells == 0 || is_blank(at_[1]) || is_line_end(at_[1])) return Line::Comment;

    const Place start{at_, line_};
    try {
      const Line line = read_cells(row);
      if (line == Line::Unfinished || row.cells.size() == dialect_.tagged_row_cells) return line;
    } catch (const Fault&) {
      // A comment may hold any quotes.
    }
    go_to(start);
    return Line::Comment;
  }

  Line read_cells(Row& row) {
    const char* const start = at_;
    row.cells.clear();
    if (!row.unescaped.empty()) row.unescaped.clear();
    do {
      skip_padding();
      Cell& cell = row.cells.emplace_back();
      cell.line = line_;
      if (*at_ != '"') {
        read_bare(cell);
      } else if (!read_quoted(row, cell)) {
        return Line::Unfinished;
      }
    } while (take_separator());
    row.text = {start, at_};
    if (row.cells.size() == 1 && !row.cells.front().is_quoted && !row.cells.front().simple) split_numbers(row);
    return Line::Cells;
  }

  bool take_separator() {
    if (dialect_.separator == run_of_blanks) skip_padding();
    if (is_line_end(*at_)) return false;
    at_ += dialect_.separator == run_of_blanks ? 0 : 1;
    return true;
  }

  TWILL_INLINE void read_bare(Cell& cell) {
    const char* const start = at_;
    const char* end = cell.simple.scan(start, end_, dialect_.separator);
    if (!ends_cell(*end)) cell.simple.clear();
    while (!ends_cell(*end)) ++end;
    at_ = end;
    while (end > start && is_blank(end[-1])) --end;
    cell.text = {start, static_cast<std::size_t>(end - start)};
  }

  bool read_quoted(Row& row, Cell& cell) {
    const std::string_view rest(at_ + 1, end_);
    std::size_t close = rest.find('"');
    const std::size_t first_quote = close;
    while (close != nowhere && rest[close + 1] == '"') close = rest.find('"', close + 2);
    if (close == nowhere && !is_last_) return false;
    if (close == nowhere) refuse(row, "the quote is never closed: ", rest);

    std::string_view text = rest.substr(0, close);
    if (std::ranges::any_of(text, is_line_end)) line_ += count_line_ends(text);
    at_ = rest.data() + close + 1;
    while (!ends_cell(*at_) && is_blank(*at_)) ++at_;
    if (!ends_cell(*at_)) refuse(row, "text follows the closing quote: ", rest);

    if (first_quote < close) text = row.unescaped.emplace_back(with_single_quotes(text));
    if (text.starts_with('\'') && is_formula(text)) text.remove_prefix(1);
    if (cell.simple.scan(rest.data(), end_, no_separator) != rest.data() + close) cell.simple.clear();
    cell.text = text;
    cell.is_quoted = true;
    return true;
  }

  [[noreturn]] void refuse(const Row& row, std::string_view cause, std::string_view cell) const {
    throw Fault{line_, row.cells.size(), join_text(cause, '"', excerpt(cell))};
  }

  static std::string with_single_quotes(std::string_view doubled) {
    std::string text;
    for (std::size_t at = 0; at < doubled.size(); at += doubled[at] == '"' ? 2 : 1) text += doubled[at];
    return text;
  }

  /// A line of plain numbers and blanks splits at the blanks, whatever the separator.
  static void split_numbers(Row& row) {
    const Cell whole = row.cells.front();
    if (std::ranges::none_of(whole.text, is_blank)) return;
    row.cells.clear();
    for (std::size_t start = 0; start != nowhere;) {
      const std::size_t end = whole.text.find_first_of(" \t", start);
      const std::string_view word = whole.text.substr(start, end - start);
      if (!Numerals::plain(word) && !equals_in_any_case(word, "nan")) return row.cells.assign(1, whole);
      row.cells.push_back({word, whole.line});
      start = whole.text.find_first_not_of(" \t", end);
    }
  }

  const char* begin_;
  const char* at_;
  const char* end_;
  std::int64_t line_ = 0;
  Dialect dialect_;
  bool is_last_;
  std::array<bool, 256> ends_cell_{};
};

}  // namespace twill::detail::table
