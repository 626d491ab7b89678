// Tables in text files, as people and spreadsheets save them. docs/data.md has the rules.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "twill/tensor/tensor.hpp"
#include "twill/value/record.hpp"

namespace twill {

using Warn = std::function<void(std::string_view message)>;

/// The table as an `f64` matrix, without its header. `encoding` is a name that iconv knows.
TWILL_DECL Tensor read_csv(const std::string& path, const std::string& encoding);

/// The table as a record of columns: an `f64` vector for numbers, and a list of Str for text.
TWILL_DECL Ref<Record> read_frame(const std::string& path, const std::string& encoding, const Warn& warn);

/// Writes a record of columns, atomically, so that `read_frame` gives it back.
TWILL_DECL void write_frame(const Record& frame, const std::string& path);

}  // namespace twill
