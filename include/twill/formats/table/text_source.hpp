// A table's file as UTF-8, a range of lines at a time.
#pragma once

#include <fcntl.h>
#include <iconv.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "twill/formats/byte_source.hpp"
#include "twill/formats/table/rows.hpp"

namespace twill::detail::table {

class TextSource {
 public:
  TextSource(std::string_view operation, const std::string& path, const std::string& encoding)
      : operation_(operation), path_(path), bytes_(open(encoding)) {}

  const std::string& path() const { return path_; }
  std::size_t size() const { return bytes_.size(); }
  const ByteSource& bytes() const { return bytes_; }

  /// Where the text starts, after any byte order mark.
  std::size_t start() const {
    return bytes_.text(0, byte_order_mark.size()) == byte_order_mark ? byte_order_mark.size() : 0;
  }

  /// The first start of a line after `offset`, or the end.
  std::size_t line_start_after(std::size_t offset) const {
    constexpr std::size_t step = 4096;
    for (; offset < size(); offset += step) {
      const std::string piece = bytes_.text(offset, step + 1);
      if (const std::size_t end = piece.find_first_of("\r\n"); end < step) {
        return offset + static_cast<std::size_t>(after_line_end(&piece[end]) - piece.data());
      }
    }
    return size();
  }

  /// Whole lines, the last with a line end even if the file has none.
  std::string lines(std::size_t begin, std::size_t end) const {
    std::string text = bytes_.text(begin, end - begin);
    if (text.empty() || !is_line_end(text.back())) text += '\n';
    return text;
  }

  static void check_utf8(std::string_view text) {
    const std::size_t valid = valid_utf8_size(text);
    if (valid < text.size()) throw undecodable(text.substr(0, valid), "utf-8");
  }

  static Fault undecodable(std::string_view text_before, std::string_view encoding) {
    return {count_line_ends(text_before), 0,
            join_text("the text is not in the encoding \"", encoding, "\". Give the file's encoding as the second ",
                      "argument, such as \"windows-1252\" or \"utf-16\"")};
  }

  /// The message for a fault whose line is counted from the start of the file.
  std::string describe(const Fault& fault) const {
    const std::string column = fault.column == 0 ? "" : join_text(", column ", fault.column);
    return join_text(operation_, ": ", path_, ", line ", fault.line + 1, column, ": ", fault.cause);
  }

  [[noreturn]] void refuse(const Fault& fault) const { fail(describe(fault)); }
  [[noreturn]] void refuse(std::string_view cause) const { fail(operation_, ": ", path_, ": ", cause); }

 private:
  ByteSource open(const std::string& encoding) const {
    if (equals_in_any_case(encoding, "utf-8")) return ByteSource(path_);
    return {path_, decode(*File::open(path_, O_RDONLY).read_rest(), encoding)};
  }

  Ref<Bytes> decode(const Bytes& raw, const std::string& encoding) const {
    iconv_t opened = ::iconv_open("utf-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) refuse(join_text("unknown encoding \"", encoding, '"'));
    const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);

    Ref<Bytes> text = Bytes::make();
    char* from = raw.data;
    for (std::size_t left = raw.size; left > 0;) {
      text->reserve(text->size + left + 16);
      char* to = text->data + text->size;
      std::size_t room = text->capacity - text->size;
      const bool stopped = ::iconv(opened, &from, &left, &to, &room) == SIZE_MAX && errno != E2BIG;
      text->size = text->capacity - room;
      if (stopped) refuse(undecodable(text->view(), encoding));
    }
    return text;
  }

  std::string_view operation_;
  std::string path_;
  ByteSource bytes_;
};

}  // namespace twill::detail::table
