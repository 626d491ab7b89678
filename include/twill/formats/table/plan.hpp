// Decides from a table's head and survey how each column is read, and refuses a table that could be misread.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "twill/formats/table/survey.hpp"

namespace twill::detail::table {

class Plan {
 public:
  Plan(const TextSource& source, Target target) : source_(source), target_(target), head_(read_head(source, target)) {
    if (head_.first_cells == 0) source_.refuse("the file has no rows");
    check_header();
    survey_body();
    check_titles();
    check_width();
    if (target == Target::Matrix) check_numbers_only();
    choose_styles();
  }

  const Dialect& dialect() const { return head_.dialect; }
  const std::vector<Chunk>& chunks() const { return body_.chunks; }
  std::int64_t rows() const { return body_.survey.rows; }
  std::size_t width() const { return columns().size(); }

  /// Nothing for a text column.
  std::optional<Style> style(std::size_t column) const { return styles_[column]; }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    std::unordered_map<std::string, std::uint32_t> last_suffix;
    for (std::size_t column = 0; column < width(); ++column) {
      const HeaderCell& cell = head_.header[column];
      const std::string written = cell.text.empty() && !cell.is_quoted ? join_text("column", column + 1) : cell.text;
      std::string name = written;
      while (!last_suffix.emplace(name, 1).second) name = join_text(written, '_', ++last_suffix[written]);
      names.push_back(std::move(name));
    }
    return names;
  }

  std::vector<Fault> warnings() const {
    std::vector<Fault> found;
    if (head_.has_only_numbers)
      found.push_back({head_.first_line, 0, "the header holds only numbers. If it is data, use read_csv"});
    for (std::size_t column = 0; column < width(); ++column) {
      if (styles_[column] || is_text_by_quoting(column) || !columns()[column].has_number) continue;
      found.push_back(about(columns()[column].strays(), column, "is not a number, so its column is read as text"));
    }
    return found;
  }

 private:
  const std::vector<ColumnSurvey>& columns() const { return body_.survey.columns; }

  static Fault about(const Sightings& cells, std::size_t column, std::string_view complaint) {
    return {cells.line, column + 1, join_text('"', cells.text, "\" ", complaint)};
  }

  /// UTF-16 without a byte order mark can pass for UTF-8.
  void check_header() const {
    const auto is_garbled = [](const HeaderCell& cell) { return !cell.is_quoted && cell.text.find('\0') != nowhere; };
    if (std::ranges::any_of(head_.header, is_garbled)) source_.refuse(TextSource::undecodable("", "utf-8"));
  }

  void survey_body() {
    body_ = Surveyor(source_, head_).survey();
    if (body_.survey.has_tagged_row && body_.survey.starts_with_number) {
      head_.dialect.tagged_row_cells = 0;
      body_ = Surveyor(source_, head_).survey();
    }
    body_.survey.columns.resize(std::max(width(), head_.first_width));
    body_.survey.is_all_quoted &= std::ranges::all_of(head_.header, &HeaderCell::is_quoted);
  }

  void check_titles() const {
    if (head_.has_title_of_one_cell && head_.looks_like_one_number && body_.survey.looks_like_one_column) {
      source_.refuse({head_.first_line, 0,
                      "the rows could be one column with decimal commas, or two columns. Start the file with a line "
                      "sep=; for one, or name both columns"});
    }
    if (target_ == Target::Frame && head_.has_title && head_.has_only_numbers) {
      source_.refuse({head_.first_line, 0, "the row below the title holds only numbers, where a header is needed"});
    }
  }

  void check_width() const {
    if (std::min(head_.first_cells, body_.survey.fewest_cells) >= width()) return;
    if (!body_.survey.first_odd_row) source_.bytes().fail_changed();
    const auto [line, cells] = *body_.survey.first_odd_row;
    source_.refuse({line, 0,
                    join_text("the row has ", cells, cells == 1 ? " cell" : " cells", ", but the first row has ",
                              head_.first_cells)});
  }

  void check_numbers_only() const {
    if (rows() == 0) source_.refuse("the file has no data rows");
    const auto first_stray = [](const ColumnSurvey& column) {
      return column.strays().count > 0 ? column.strays().line : INT64_MAX;
    };
    const auto column = std::ranges::min_element(columns(), {}, first_stray);
    if (column->strays().count == 0) return;
    source_.refuse(
        about(column->strays(), column - columns().begin(), "is not a number. read_frame reads text columns"));
  }

  bool is_text_by_quoting(std::size_t column) const {
    return target_ == Target::Frame && !body_.survey.is_all_quoted && head_.header[column].is_quoted &&
           columns()[column].has_quoted_cell && !columns()[column].has_bare_value;
  }

  bool is_numeric(std::size_t column) const {
    return columns()[column].strays().count == 0 && !is_text_by_quoting(column);
  }

  /// The one style of all the numeric columns whose cells decide theirs.
  std::optional<Style> shared_style() const {
    std::optional<Style> shared;
    for (std::size_t column = 0; column < width(); ++column) {
      const auto style = columns()[column].counted_style();
      if (!style || !is_numeric(column)) continue;
      if (shared && shared != style) return std::nullopt;
      shared = style;
    }
    return shared;
  }

  Style style_of(std::size_t column, std::optional<Style> shared) const {
    const ColumnSurvey& cells = columns()[column];
    if (const auto counted = cells.counted_style()) return *counted;
    if (shared) return *shared;
    if (!cells.has_ambiguous_comma) return Style::Point;
    if (head_.dialect.separator == ';') return Style::Comma;
    source_.refuse(about(cells.ambiguous, column,
                         "may have a decimal comma or a comma between thousands, and nothing in the file decides. "
                         "Save it without marks between thousands, and with decimal points"));
  }

  void choose_styles() {
    const std::optional<Style> shared = shared_style();
    for (std::size_t column = 0; column < width(); ++column) {
      styles_.push_back(is_numeric(column) ? std::optional(style_of(column, shared)) : std::nullopt);
    }
  }

  const TextSource& source_;
  Target target_;
  Head head_;
  Body body_;
  std::vector<std::optional<Style>> styles_;
};

}  // namespace twill::detail::table
