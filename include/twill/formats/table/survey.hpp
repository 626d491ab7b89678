// The first pass over a table's body, which learns its size and what each column holds.
//
// The body is cut at line ends into chunks, which threads read side by side as if each began a row. One that began
// inside quotes is found out afterwards, since the chunk before it ends with a row unfinished, and is read again.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "twill/formats/table/head.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::detail::table {

/// How many cells of a column are of some kind, and the first of them.
struct Sightings {
  TWILL_INLINE void add(const Cell& cell) {
    if (count++ == 0) remember(cell);
  }

  [[gnu::noinline]] void remember(const Cell& cell) {
    line = cell.line;
    text = excerpt(cell.text);
  }

  void append(const Sightings& later, std::int64_t lines_before) {
    if (count == 0) *this = {0, later.line + lines_before, later.text};
    count += later.count;
  }

  std::int64_t count = 0;
  std::int64_t line = 0;
  std::string text;
};

struct ColumnSurvey {
  TWILL_INLINE void add(const Cell& cell, const Numerals& numerals) {
    has_quoted_cell |= cell.is_quoted;
    if (!cell.simple) return add_other(cell, numerals);
    has_bare_value |= !cell.is_quoted;
    has_number = true;
    if (cell.simple.mark() == 0) return;

    const bool has_comma = cell.simple.mark() == ',';
    const bool is_ambiguous = cell.simple.may_be_grouped();
    has_ambiguous_comma |= has_comma && is_ambiguous;
    const std::array kinds{has_comma ? &not_point : &not_comma, &ambiguous};
    kinds[is_ambiguous ? 1 : 0]->add(cell);
  }

  void append(const ColumnSurvey& later, std::int64_t lines_before) {
    not_point.append(later.not_point, lines_before);
    not_comma.append(later.not_comma, lines_before);
    ambiguous.append(later.ambiguous, lines_before);
    has_ambiguous_comma |= later.has_ambiguous_comma;
    has_number |= later.has_number;
    has_quoted_cell |= later.has_quoted_cell;
    has_bare_value |= later.has_bare_value;
  }

  /// The cells that are no number in the style that reads most.
  const Sightings& strays() const { return not_comma.count < not_point.count ? not_comma : not_point; }

  /// The style that reads more cells than the other.
  std::optional<Style> counted_style() const {
    if (not_point.count == not_comma.count) return std::nullopt;
    return not_point.count < not_comma.count ? Style::Point : Style::Comma;
  }

  Sightings not_point;  ///< neither missing nor a number with a decimal point
  Sightings not_comma;
  Sightings ambiguous;  ///< different numbers in the two styles
  bool has_ambiguous_comma = false;
  bool has_number = false;  ///< counting one that is dressed, as `$5` is
  bool has_quoted_cell = false;
  bool has_bare_value = false;

 private:
  void add_other(const Cell& cell, const Numerals& numerals) {
    if (is_missing(cell.text)) return;
    has_bare_value |= !cell.is_quoted;
    const auto with_point = numerals.read(cell.text, Style::Point);
    const auto with_comma = numerals.read(cell.text, Style::Comma);
    if (!with_point) not_point.add(cell);
    if (!with_comma) not_comma.add(cell);
    if (with_point && with_comma && *with_point != *with_comma) {
      ambiguous.add(cell);
      has_ambiguous_comma |= cell.text.find(',') != nowhere;
    }
    has_number = has_number || with_point || with_comma || numerals.is_dressed_number(cell.text);
  }
};

/// A row whose number of cells is not that of the table's first.
struct OddRow {
  std::int64_t line;
  std::size_t cells;
};

/// What some consecutive rows hold. Lines are counted from their start.
struct Survey {
  void add(const Row& row, const Head& head, const Numerals& numerals) {
    const std::size_t filled = row.width();
    if (columns.size() < filled) columns.resize(filled);
    for (std::size_t column = 0; column < filled; ++column) columns[column].add(row.cells[column], numerals);

    ++rows;
    fewest_cells = std::min(fewest_cells, row.cells.size());
    if (row.cells.size() != head.first_cells && !first_odd_row) first_odd_row = {row.line(), row.cells.size()};
    is_all_quoted = is_all_quoted && std::ranges::all_of(row.cells, &Cell::is_quoted);
    looks_like_one_column = looks_like_one_column && looks_like_one_number(row);
    has_tagged_row = has_tagged_row || (row.text.starts_with('#') && starts_comment(row.text));
    starts_with_number = starts_with_number || numerals.is_number(row.cells.front().text);
  }

  void append(const Survey& later) {
    if (columns.size() < later.columns.size()) columns.resize(later.columns.size());
    for (std::size_t column = 0; column < later.columns.size(); ++column)
      columns[column].append(later.columns[column], lines);
    if (later.first_odd_row && !first_odd_row)
      first_odd_row = {later.first_odd_row->line + lines, later.first_odd_row->cells};
    rows += later.rows;
    lines += later.lines;
    fewest_cells = std::min(fewest_cells, later.fewest_cells);
    is_all_quoted &= later.is_all_quoted;
    looks_like_one_column &= later.looks_like_one_column;
    has_tagged_row |= later.has_tagged_row;
    starts_with_number |= later.starts_with_number;
  }

  std::vector<ColumnSurvey> columns;  ///< as far as any row is filled
  std::int64_t rows = 0;
  std::int64_t lines = 0;
  std::size_t fewest_cells = SIZE_MAX;
  std::optional<OddRow> first_odd_row;
  bool is_all_quoted = true;
  bool looks_like_one_column = true;
  bool has_tagged_row = false;
  bool starts_with_number = false;
};

/// Whole rows of the file.
struct Chunk {
  std::size_t begin;
  std::size_t end;
  std::int64_t first_row;
  std::int64_t rows;
};

struct Body {
  Survey survey;  ///< its lines are counted from the start of the file
  std::vector<Chunk> chunks;
};

class Surveyor {
 public:
  Surveyor(const TextSource& source, const Head& head) : source_(source), head_(head) {}

  Body survey() const {
    const std::vector<std::size_t> cuts = cut_at_lines();
    std::vector<Attempt> attempts(cuts.size() - 1);
    parallel_for(std::ssize(attempts),
                 [&](std::size_t index) { attempts[index] = attempt(cuts[index], cuts[index + 1]); });

    Body body;
    body.survey.lines = head_.body_line;
    for (std::size_t index = 0, begin = cuts.front(); index < attempts.size();) {
      const Attempt found = begin == cuts[index] ? std::move(attempts[index]) : attempt(begin, cuts[index + 1]);
      if (found.fault) source_.refuse({found.fault->line + body.survey.lines, found.fault->column, found.fault->cause});
      body.chunks.push_back({begin, found.end, body.survey.rows, found.survey.rows});
      body.survey.append(found.survey);
      begin = found.end;
      index = next_index(cuts, index + 1, begin);
    }
    return body;
  }

 private:
  struct Attempt {
    Survey survey;
    std::size_t end = 0;  ///< where its last finished row ends
    std::optional<Fault> fault;
  };

  /// Chunks grow with the width, so that their surveys stay much smaller than the table.
  std::vector<std::size_t> cut_at_lines() const {
    const std::size_t step = std::max<std::size_t>(256 << 10, head_.first_cells << 12);
    std::vector<std::size_t> cuts{head_.body_offset};
    while (cuts.back() < source_.size()) cuts.push_back(source_.line_start_after(cuts.back() + step));
    return cuts;
  }

  /// An unfinished row is next read with at least twice its text, so that a very long one takes linear time.
  static std::size_t next_index(const std::vector<std::size_t>& cuts, std::size_t index, std::size_t begin) {
    const std::size_t wanted = 2 * cuts[index] - begin;
    while (index + 2 < cuts.size() && cuts[index + 1] < wanted) ++index;
    return index;
  }

  Attempt attempt(std::size_t begin, std::size_t end) const {
    const std::string text = source_.lines(begin, end);
    const Numerals numerals(head_.dialect.separator);
    RowReader rows(text, head_.dialect, end == source_.size());
    Attempt found;
    try {
      TextSource::check_utf8(text);
      for (Row row; rows.next(row);) found.survey.add(row, head_, numerals);
    } catch (const Fault& fault) {
      found.fault = fault;
    }
    found.survey.lines = rows.lines();
    found.end = std::min(begin + rows.offset(), end);
    return found;
  }

  const TextSource& source_;
  const Head& head_;
};

}  // namespace twill::detail::table
