// The second pass over a table, which stores its cells. Only a few chunks of the text are in memory at a time.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "twill/formats/table.hpp"
#include "twill/formats/table/plan.hpp"
#include "twill/value/arr.hpp"
#include "twill/value/tensor_conversion.hpp"

namespace twill {

namespace detail::table {

/// Where a column's cells go: numbers at a stride, or strings onto a list.
struct Destination {
  double* numbers = nullptr;
  std::int64_t stride = 1;
  Arr* strings = nullptr;
};

/// The text cells of a chunk, row by row. They wait here for the caller's thread, whose heap the strings belong to.
struct TextCells {
  std::string bytes;
  std::vector<std::size_t> sizes;
};

/// Gives a text that came up lately the same Str again, since most text columns repeat a few values.
class RecentStrings {
 public:
  Value of(std::string_view text) {
    Value& slot = slots_[std::hash<std::string_view>()(text) % slots_.size()];
    if (text_of(slot) != text) slot = make_str(text);
    return slot;
  }

 private:
  std::array<Value, 4096> slots_;
};

class Filler {
 public:
  Filler(const TextSource& source, const Plan& plan, std::vector<Destination> columns)
      : source_(source), plan_(plan), numerals_(plan.dialect().separator), columns_(std::move(columns)) {
    for (const Destination& column : columns_) {
      if (column.strings != nullptr) lists_.push_back(column.strings);
    }
  }

  void fill() {
    const std::size_t batch = 8 * static_cast<std::size_t>(thread_count());
    for (std::span chunks = plan_.chunks(); !chunks.empty();) {
      std::vector<TextCells> texts(std::min(batch, chunks.size()));
      parallel_for(std::ssize(texts), [&](std::size_t index) { texts[index] = read_chunk(chunks[index]); });
      for (const TextCells& cells : texts) store(cells);
      chunks = chunks.subspan(texts.size());
    }
  }

 private:
  TextCells read_chunk(const Chunk& chunk) const try {
    const std::string text = source_.lines(chunk.begin, chunk.end);
    RowReader rows(text, plan_.dialect(), true);
    TextCells cells;
    Row row;
    for (std::int64_t position = chunk.first_row; position < chunk.first_row + chunk.rows; ++position) {
      if (!rows.next(row) || row.cells.size() < columns_.size()) source_.bytes().fail_changed();
      read_row(row, position, cells);
    }
    return cells;
  } catch (const Fault&) {
    source_.bytes().fail_changed();
  }

  void read_row(const Row& row, std::int64_t position, TextCells& cells) const {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const Cell& cell = row.cells[column];
      if (const auto style = plan_.style(column)) {
        columns_[column].numbers[position * columns_[column].stride] = number_in(cell, *style);
      } else {
        cells.bytes += cell.text;
        cells.sizes.push_back(cell.text.size());
      }
    }
  }

  double number_in(const Cell& cell, Style style) const {
    const SimpleNumber& simple = cell.simple;
    if (simple && (simple.mark() == 0 || simple.mark() == static_cast<char>(style))) {
      if (simple.is_short()) return simple.value();
      double x = 0;
      const auto [stop, fault] = std::from_chars(cell.text.begin(), cell.text.end(), x);
      if (stop == cell.text.end() && fault == std::errc()) return x;
    }
    return number_in(cell.text, style);
  }

  [[gnu::noinline]] double number_in(std::string_view text, Style style) const {
    if (const auto x = numerals_.read(text, style)) return *x;
    if (!is_missing(text)) source_.bytes().fail_changed();
    return std::numeric_limits<double>::quiet_NaN();
  }

  void store(const TextCells& cells) {
    const char* next = cells.bytes.data();
    for (auto size = cells.sizes.begin(); size != cells.sizes.end();) {
      for (Arr* list : lists_) {
        list->push(recent_.of({next, *size}));
        next += *size++;
      }
    }
  }

  const TextSource& source_;
  const Plan& plan_;
  Numerals numerals_;
  std::vector<Destination> columns_;
  std::vector<Arr*> lists_;
  RecentStrings recent_;
};

inline Value empty_column(const Plan& plan, std::size_t column, Destination& destination) {
  if (plan.style(column)) {
    Tensor numbers = Tensor::uninitialized({plan.rows()});
    destination.numbers = numbers.mutable_data<double>();
    return value_of(std::move(numbers));
  }
  Ref<Arr> strings = Arr::make();
  strings->reserve(static_cast<std::size_t>(plan.rows()));
  destination.strings = strings.get();
  return strings;
}

}  // namespace detail::table

TWILL_DECL Tensor read_csv(const std::string& path, const std::string& encoding) {
  using namespace detail::table;
  const TextSource source("read_csv", path, encoding);
  const Plan plan(source, Target::Matrix);
  const auto width = static_cast<Index>(plan.width());
  Tensor matrix = Tensor::uninitialized({plan.rows(), width});
  std::vector<Destination> columns;
  for (Index column = 0; column < width; ++column) columns.push_back({matrix.mutable_data<double>() + column, width});
  Filler(source, plan, std::move(columns)).fill();
  return matrix;
}

TWILL_DECL Ref<Record> read_frame(const std::string& path, const std::string& encoding, const Warn& warn) {
  using namespace detail::table;
  const TextSource source("read_frame", path, encoding);
  const Plan plan(source, Target::Frame);
  for (const Fault& warning : plan.warnings()) warn(source.describe(warning));

  Ref<Record> frame = Record::of();
  std::vector<Destination> columns;
  for (const std::string& name : plan.names()) {
    Destination& destination = columns.emplace_back();
    frame->set(name, empty_column(plan, columns.size() - 1, destination));
  }
  Filler(source, plan, std::move(columns)).fill();
  return frame;
}

}  // namespace twill
