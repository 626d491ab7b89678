// The layout of modules. This header is the format's specification, and its views read a module in place.
//
// Everything is little-endian 32-bit words. A *table* is a count n, then n + 1 offsets in words from the table's start,
// then its n entries; an entry runs from its offset to the next. A *string* is an entry that holds its length in bytes
// and then the bytes, padded with zeros.
//
//   module   magic, format version, ABI version, checksum, then a table of three entries:
//              a table of the units' names; a table of the units; a table of their indexes, which are strings
//   unit     what one source file compiles to: a table with one entry for each Section, each of them a table
//
// Units refer to each other's globals by name, so that a unit compiled once, such as one of the library, serves every
// program. The first unit of a module is its entry, and the first function of a unit is its top level.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "twill/module/opcodes.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/operator.hpp"

namespace twill {

static_assert(std::endian::native == std::endian::little, "modules are read in place");

inline constexpr Word module_magic = 0x4d'57'54'7f;  // "\x7fTWM"
inline constexpr Word format_version = 1;
inline constexpr Word abi_version = 1;
inline constexpr std::size_t module_header_words = 4;

using Words = std::span<const Word>;

enum class Section : Word {
  Strings,
  About,      ///< one entry: name (a string), source text (a string), Mode
  Constants,  ///< a ConstantKind, then what that says
  Layouts,    ///< 1 for a struct or else 0, then the field names (strings)
  Globals,    ///< name (a string), a GlobalKind, then what that says
  Exports,    ///< the file's names in order: name (a string), an ExportKind, then what that says
  Functions,  ///< see FunctionView
};
inline constexpr std::size_t section_count = 7;

enum class ConstantKind : Word {
  Unit,
  Absent,
  Bool,         ///< 0 or 1
  Int,          ///< two words, the low one first
  Float,        ///< likewise
  Str,          ///< a string
  Case,         ///< a string: a case without a payload
  Constructor,  ///< a string: a case with a payload, as a function
  Builtin,      ///< a string
  Tensor,       ///< the rank, each length, then two words for each element
};

/// What a global holds before any code has run. Declarations are hoisted by this.
enum class GlobalKind : Word {
  Variable,  ///< 0: it does not exist yet
  Function,  ///< a function without captures
  Constant,  ///< a constant
  Foreign,   ///< a string: it is the global of this name that the unit so named declares itself
};

enum class ExportKind : Word {
  Global,  ///< a global
  Unit,    ///< a string: the name is an alias of that unit
};

inline std::uint64_t wide_operand(const Word* words) { return words[0] | std::uint64_t{words[1]} << 32; }

inline std::string_view string_in(Words entry) { return {reinterpret_cast<const char*>(entry.data() + 1), entry[0]}; }

class TableView {
 public:
  TableView() = default;
  explicit TableView(Words words) : words_(words.data()) {}

  std::size_t size() const { return words_[0]; }
  Words operator[](std::size_t index) const { return {words_ + words_[1 + index], words_ + words_[2 + index]}; }

 private:
  const Word* words_ = nullptr;
};

/// Six words in the order of the accessors below; a name (a string) and a Conversion for each parameter; a
/// RegisterClass for each register; the code. The parameters are the first registers.
class FunctionView {
 public:
  static constexpr std::size_t header_words = 6;

  explicit FunctionView(Words words) : words_(words) {}

  Word name() const { return words_[0]; }
  RegisterClass result_class() const { return static_cast<RegisterClass>(words_[1]); }
  Word capture_count() const { return words_[2]; }

  /// A parameter after these is absent if the call leaves it out. Its class is V.
  Word required_count() const { return words_[3]; }
  Word parameter_count() const { return words_[4]; }
  Word register_count() const { return words_[5]; }

  Word parameter_name(std::size_t index) const { return words_[header_words + 2 * index]; }

  /// What a dynamic call does to the argument. Int or Byte goes with class I, Float with F and Bool with B.
  Conversion parameter_type(std::size_t index) const {
    return static_cast<Conversion>(words_[header_words + 2 * index + 1]);
  }

  RegisterClass register_class(std::size_t index) const { return static_cast<RegisterClass>(classes()[index]); }
  Words code() const { return classes().subspan(register_count()); }

 private:
  Words classes() const { return words_.subspan(header_words + 2 * std::size_t{parameter_count()}); }

  Words words_;
};

class UnitView {
 public:
  explicit UnitView(Words words) : words_(words) {}

  TableView operator[](Section section) const { return TableView(TableView(words_)[static_cast<Word>(section)]); }
  std::string_view string(std::size_t index) const { return string_in((*this)[Section::Strings][index]); }
  FunctionView function(std::size_t index) const { return FunctionView((*this)[Section::Functions][index]); }

  /// "std/nn" in the library, and otherwise the file's path from the folder of the program's entry.
  std::string_view name() const { return string(about()[0]); }
  std::string_view source() const { return string(about()[1]); }
  Mode mode() const { return static_cast<Mode>(about()[2]); }

  Words words() const { return words_; }

 private:
  Words about() const { return (*this)[Section::About][0]; }

  Words words_;
};

/// A file in a folder named std is "./std/name.tw", so the two never meet.
inline bool is_library_name(std::string_view unit_name) { return unit_name.starts_with("std/"); }

/// A well-formed module, and a share in the memory that holds it.
class Module {
 public:
  /// How far the code is trusted to write each register before it reads it. The verifier does not prove that.
  enum class Origin : std::uint8_t { Compiler, File };

  /// The words must last for ever, as those of the embedded library do.
  explicit Module(Words words) : words_(words) {}

  Module(std::vector<Word> words, Origin origin)
      : storage_(std::make_shared<const std::vector<Word>>(std::move(words))), words_(*storage_), origin_(origin) {}

  std::size_t unit_count() const { return part(0).size(); }
  std::string_view unit_name(std::size_t index) const { return string_in(part(0)[index]); }
  UnitView unit(std::size_t index) const { return UnitView(part(1)[index]); }

  /// What the front end noted about the unit's source, to read it faster next time. It may be empty.
  std::string_view unit_index(std::size_t index) const { return string_in(part(2)[index]); }

  std::optional<std::size_t> find(std::string_view name) const {
    for (std::size_t index = 0; index < unit_count(); ++index) {
      if (unit_name(index) == name) return index;
    }
    return std::nullopt;
  }

  Words words() const { return words_; }
  Origin origin() const { return origin_; }

 private:
  TableView part(std::size_t index) const { return TableView(TableView(words_.subspan(module_header_words))[index]); }

  std::shared_ptr<const std::vector<Word>> storage_;
  Words words_;
  Origin origin_ = Origin::Compiler;
};

}  // namespace twill
