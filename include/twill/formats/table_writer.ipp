// Writes a frame so that the reader, and a spreadsheet, take every cell for what it is.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "twill/formats/atomic_file.hpp"
#include "twill/formats/table.hpp"
#include "twill/formats/table/separator.hpp"
#include "twill/support/thread_pool.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/tensor_conversion.hpp"

namespace twill {

namespace detail::table {

inline void append_quoted(std::string& line, std::string_view text) {
  line += is_formula(text) ? "\"'" : "\"";
  for (const char next : text) line.append(next == '"' ? 2 : 1, next);
  line += '"';
}

inline bool needs_quotes(std::string_view name) {
  const auto is_special = [](char next) {
    return next == '\0' || std::string_view(" \t;|,\"\r\n").find(next) != nowhere;
  };
  return name.empty() || name.starts_with('#') || name.starts_with("sep=") || name.starts_with(byte_order_mark) ||
         is_formula(name) || std::ranges::any_of(name, is_special);
}

/// A checked column. Threads may share it, since reading it counts no references.
class OutputColumn {
 public:
  OutputColumn(std::string_view name, const Value& cells) : name_(name) {
    if (valid_utf8_size(name) < name.size()) refuse("has a name that is not UTF-8");
    const Arr* list = cells.get_if<Arr>();
    if (list != nullptr && list->size > 0 && text_of(list->get(0))) {
      take_strings(*list);
    } else if (list != nullptr || is_tensor(cells)) {
      take_numbers(cells);
    } else {
      refuse("must be a rank-1 tensor or a list, not ", kind_name(cells));
    }
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("write_frame: column '", name_, "' ", parts...);
  }

  std::string_view name() const { return name_; }
  bool is_text() const { return !strings_.empty(); }
  Index size() const { return is_text() ? std::ssize(strings_) : owner_.size(); }

  /// Whether it would read as numbers, or draw a warning, if quotes did not mark it as text.
  bool resembles_numbers() const {
    const Numerals numerals(',');
    const auto is_numeric = [&](const Value& cell) {
      return numerals.is_number(*text_of(cell)) || numerals.is_dressed_number(*text_of(cell));
    };
    return std::ranges::any_of(strings_, is_numeric) ||
           std::ranges::all_of(strings_, [](const Value& cell) { return is_missing(*text_of(cell)); });
  }

  void append_name(std::string& line) const {
    is_text() || needs_quotes(name_) ? append_quoted(line, name_) : void(line += name_);
  }

  void append_cell(std::string& line, Index row) const {
    is_text() ? append_quoted(line, *text_of(strings_[row])) : append_shortest(line, numbers_[row], {1e-6, 1e21});
  }

 private:
  void take_strings(const Arr& list) {
    strings_ = {list.values(), list.size};
    for (std::size_t row = 0; row < list.size; ++row) {
      const auto text = text_of(strings_[row]);
      if (!text) refuse("holds text, but ", kind_name(strings_[row]), " in row ", row);
      if (valid_utf8_size(*text) < text->size()) refuse("holds text that is not UTF-8 in row ", row);
    }
  }

  void take_numbers(const Value& cells) {
    const Arr* list = cells.get_if<Arr>();
    for (std::size_t row = 0; list != nullptr && row < list->size; ++row) {
      if (!scalar_of(list->get(row)))
        refuse("must hold numbers or text, but has ", kind_name(list->get(row)), " in row ", row);
    }
    owner_ = stop_grad(tensor_of(cells)).to(DType::f64);
    if (owner_.rank() != 1) refuse("must have rank 1, but has shape ", owner_.shape());
    numbers_ = owner_.data<double>();
  }

  std::string_view name_;
  std::span<const Value> strings_;
  Tensor owner_;
  const double* numbers_ = nullptr;
};

class FrameWriter {
 public:
  explicit FrameWriter(const Record& frame) {
    if (frame.size() == 0) fail("write_frame: the frame has no columns");
    for (std::size_t slot = 0; slot < frame.size(); ++slot) {
      const OutputColumn& column = columns_.emplace_back(frame.layout->name(slot), frame.slots()[slot]);
      if (column.size() != rows())
        column.refuse("has ", column.size(), " rows, but '", columns_[0].name(), "' has ", rows());
    }
    // Quotes mark text only if some cell has none, which an empty last cell provides.
    const bool needs_bare_cell = std::ranges::all_of(columns_, &OutputColumn::is_text) &&
                                 std::ranges::any_of(columns_, &OutputColumn::resembles_numbers);
    line_end_ = needs_bare_cell ? ",\n" : "\n";
  }

  void write(AtomicFile& file) const {
    std::string header;
    append_line(header, [&](const OutputColumn& column) { column.append_name(header); });
    file.write(header);

    const Index rows_in_piece = 16384 / std::ssize(columns_) + 1;
    std::vector<std::string> pieces(8 * static_cast<std::size_t>(thread_count()));
    for (Index first = 0; first < rows(); first += rows_in_piece * std::ssize(pieces)) {
      parallel_for(std::ssize(pieces), [&](Index piece) {
        const Index begin = first + piece * rows_in_piece;
        pieces[piece] = text_of_rows(begin, std::min(begin + rows_in_piece, rows()));
      });
      for (const std::string& piece : pieces) file.write(piece);
    }
  }

 private:
  Index rows() const { return columns_.front().size(); }

  template <class AppendCell>
  void append_line(std::string& text, AppendCell append_cell) const {
    for (const OutputColumn& column : columns_) {
      if (&column != columns_.data()) text += ',';
      append_cell(column);
    }
    text += line_end_;
  }

  std::string text_of_rows(Index begin, Index end) const {
    std::string text;
    for (Index row = begin; row < end; ++row) {
      append_line(text, [&](const OutputColumn& column) { column.append_cell(text, row); });
    }
    return text;
  }

  std::vector<OutputColumn> columns_;
  std::string_view line_end_;
};

}  // namespace detail::table

TWILL_DECL void write_frame(const Record& frame, const std::string& path) {
  const detail::table::FrameWriter writer(frame);
  AtomicFile file(path);
  writer.write(file);
  file.commit();
}

}  // namespace twill
