// The top of a table: its separator, its titles and its header.
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "twill/formats/table/separator.hpp"
#include "twill/formats/table/text_source.hpp"

namespace twill::detail::table {

/// A frame's first row is its header. A matrix has one only if that row holds text and no number.
enum class Target { Frame, Matrix };

struct HeaderCell {
  std::string text;
  bool is_quoted;
};

struct Head {
  Dialect dialect;
  std::vector<HeaderCell> header;

  // Of the first row below the titles. It has no cells if there is none.
  std::int64_t first_line = 0;
  std::size_t first_cells = 0;
  std::size_t first_width = 0;
  bool has_only_numbers = false;
  bool looks_like_one_number = false;

  bool has_title = false;
  bool has_title_of_one_cell = false;

  std::size_t body_offset = 0;
  std::int64_t body_line = 0;
};

/// As `12,5` does.
inline bool looks_like_one_number(const Row& row) {
  return row.cells.size() == 2 && row.text.find(',') != nowhere && Numerals(',').read(row.text, Style::Comma);
}

/// Reads a Head from the first lines of a file, and notes if those were too few.
class HeadReader {
 public:
  HeadReader(const std::string& text, char separator, bool is_whole)
      : rows_(text, {separator}, is_whole), numerals_(separator), is_whole_(is_whole) {}

  std::optional<Head> read(Target target) {
    Head head;
    while (const std::size_t titles = count_titles()) {
      head.has_title = true;
      head.has_title_of_one_cell = row(titles - 1)->cells.size() == 1;
      first_ += titles;
    }
    if (const Row* first = row(0)) read_first_row(head, *first, target);
    return has_run_out_ && !is_whole_ ? std::nullopt : std::optional(std::move(head));
  }

 private:
  struct Ahead {
    Row row;
    std::size_t start_offset, end_offset;
    std::int64_t start_line, end_line;
  };

  /// The row at a distance from the first that is not a title, or null.
  const Row* row(std::size_t distance) {
    while (!has_run_out_ && ahead_.size() <= first_ + distance) {
      Ahead& next = ahead_.emplace_back(Ahead{{}, rows_.offset(), 0, rows_.lines(), 0});
      has_run_out_ = !rows_.next(next.row);
      next.end_offset = rows_.offset();
      next.end_line = rows_.lines();
      if (has_run_out_) ahead_.pop_back();
    }
    return first_ + distance < ahead_.size() ? &ahead_[first_ + distance].row : nullptr;
  }

  bool has_number(const Row& row) const {
    return std::ranges::any_of(row.cells, [&](const Cell& cell) { return numerals_.is_number(cell.text); });
  }

  bool is_wordy(const Row* row) const { return row != nullptr && !has_number(*row); }
  bool is_lone_text(const Row* row) const { return is_wordy(row) && row->width() == 1; }
  static bool fills_several(const Row* row) {
    return row != nullptr && std::ranges::count_if(row->cells, &Cell::is_filled) > 1;
  }

  /// How many of the next rows are certain to be titles.
  std::size_t count_titles() {
    if (!is_wordy(row(0))) return 0;
    if (is_lone_text(row(0)) && fills_several(row(1))) return 1;
    if (is_wordy(row(1)) && row(0)->cells.size() < row(1)->width()) return 1;

    // A few lone lines are titles too, if a header and a row with numbers follow.
    constexpr std::size_t most_lone_lines = 8;
    std::size_t count = 0;
    while (count < most_lone_lines && is_lone_text(row(count))) ++count;
    const bool header_follows = count > 1 && fills_several(row(count)) && is_wordy(row(count));
    return header_follows && row(count + 1) != nullptr && has_number(*row(count + 1)) ? count : 0;
  }

  void read_first_row(Head& head, const Row& first, Target target) const {
    const auto is_text = [&](const Cell& cell) { return !is_missing(cell.text) && !numerals_.is_number(cell.text); };
    const bool has_text = std::ranges::any_of(first.cells, is_text);
    head.first_line = first.line();
    head.first_cells = first.cells.size();
    head.first_width = first.width();
    head.has_only_numbers = has_number(first) && !has_text;
    head.looks_like_one_number = looks_like_one_number(first);

    const bool is_header = target == Target::Frame || (has_text && !has_number(first));
    for (const Cell& cell : first.cells) {
      if (is_header) head.header.push_back({std::string(cell.text), cell.is_quoted});
    }
    head.body_offset = is_header ? ahead_[first_].end_offset : ahead_[first_].start_offset;
    head.body_line = is_header ? ahead_[first_].end_line : ahead_[first_].start_line;
  }

  RowReader rows_;
  Numerals numerals_;
  bool is_whole_;
  bool has_run_out_ = false;
  std::deque<Ahead> ahead_;
  std::size_t first_ = 0;
};

/// The head as the lines from `start` to `end` have it, or nothing if it may reach further.
inline std::optional<Head> head_within(const TextSource& source, Target target, std::size_t start, std::size_t end) {
  std::string text = source.lines(start, end);
  TextSource::check_utf8(text);
  const std::size_t first_line = text.find_first_of("\r\n");
  const auto declared = declared_separator({text.data(), first_line});
  if (declared) text.replace(0, 2, "# ");

  const char separator = declared ? *declared : SeparatorVote(text).winner();
  std::optional<Head> head = HeadReader(text, separator, end == source.size()).read(target);
  if (!head) return std::nullopt;
  head->dialect = {separator, target == Target::Frame ? head->first_cells : 0};

  // The body of a matrix may start at the declaration, which it must not read as a row.
  if (declared && head->body_offset == 0) {
    head->body_offset = static_cast<std::size_t>(after_line_end(&text[first_line]) - text.data());
    head->body_line = 1;
  }
  head->body_offset = std::min(start + head->body_offset, source.size());
  return head;
}

/// The first megabyte, or as much more as holds the head, decides the separator.
inline Head read_head(const TextSource& source, Target target) try {
  for (std::size_t size = 1 << 20;; size *= 4) {
    if (auto head = head_within(source, target, source.start(), source.line_start_after(size))) return *head;
  }
} catch (const Fault& fault) {
  source.refuse(fault);
}

}  // namespace twill::detail::table
