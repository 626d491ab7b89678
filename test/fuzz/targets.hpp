// What each fuzzer does with an input. A finding is an exception, or whatever a sanitizer notices.
#pragma once

#include <fcntl.h>

#include <cstdio>
#include <filesystem>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "../../src/stage0/emitter.hpp"
#include "../../src/stage0/token_lines.hpp"
#include "confined.hpp"
#include "generator.hpp"
#include "twill/formats/exchange.hpp"
#include "twill/formats/file.hpp"
#include "twill/formats/save_file.hpp"
#include "twill/formats/table.hpp"
#include "twill/module/text_form.hpp"
#include "twill/module/writer.hpp"
#include "twill/value/print.hpp"

namespace twill::testing {

inline Value source_of(std::string_view text) {
  return front_end("source", "new_source", make_str("input.tw"), make_str(text));
}

inline void fuzz_parser(std::string_view input) {
  const Value result = front_end("parser", "parse", source_of(input));
  if (case_of(result) == CaseId::Err) front_end("render", "render", result.as<Case>().payload, Value::boolean(false));
}

/// The lines of tokens, or the offset of the error.
inline std::vector<std::string> twill_tokens(std::string_view input) {
  const Value result = front_end("lexer", "token_lines", source_of(input));
  const Value& payload = result.as<Case>().payload;
  if (case_of(result) == CaseId::Ok) return Converter<std::vector<std::string>>::from(payload);
  return {std::to_string(field(field(payload, "location"), "at").as_int())};
}

inline std::vector<std::string> stage0_tokens(std::string_view input) {
  try {
    return stage0::token_lines(input);
  } catch (const stage0::Fault& fault) {
    return {std::to_string(fault.at.offset)};
  }
}

inline void fuzz_lexers(std::string_view input) {
  if (twill_tokens(input) != stage0_tokens(input)) fail("the lexers disagree");
}

/// What the checker refuses must still compile with `--no-check`.
inline void fuzz_compiler(std::string_view input) {
  auto module = compile(input);
  if (!module) module = compile(input, false);
  if (module) try_in_both_tiers(*module);
}

inline Module compile_correct(const std::string& source, bool checks = true) {
  const auto module = compile(source, checks);
  if (!module) fail("the compiler refuses this program:\n", source);
  return *module;
}

/// Stage 0 knows no types and optimises nothing, so its code, interpreted, says what the real compiler's should print.
inline void compare_with_stage0(const std::string& source) {
  const Module dynamic = stage0::compile(stage0::Program({}, "input.tw", source));
  if (run_confined(compile_correct(source)) != run_confined(dynamic, INT64_MAX)) {
    fail("stage 0 and the compiler disagree on this program:\n", source);
  }
}

inline void require_success(const std::string& source) {
  if (!run_confined(compile_correct(source)).succeeded) fail("this program fails:\n", source);
}

inline void require_no_crash(const std::string& source) {
  compile(source);
  try_in_both_tiers(compile_correct(source, false));
}

inline void run_generated(std::uint64_t seed) {
  compare_with_stage0(Generator(systems_grammar, seed).program());
  require_success(Generator(derivatives_grammar, seed).program());
  require_no_crash(Generator(numeric_grammar, seed).program());
}

inline void fuzz_programs(std::string_view input) {
  run_generated(std::accumulate(input.begin(), input.end(), std::uint64_t{0},
                                [](std::uint64_t seed, unsigned char byte) { return seed * 257 + byte; }));
}

/// The header is mended first, or no change would get past the checksum.
inline void fuzz_modules(std::string_view input) {
  std::vector<Word> words(std::max(input.size() / sizeof(Word), module_header_words));
  input.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(Word));
  std::ranges::copy(std::array{module_magic, format_version, abi_version, module_checksum(words)}, words.begin());
  if (const auto module = load(bytes_of(words))) {
    if (assemble(disassemble(*module)) != words) fail("the text form changes the module");
    try_in_both_tiers(*module);
  }
}

inline void fuzz_assembler(std::string_view input) {
  succeeds([&] { try_in_both_tiers(read_module(bytes_of(assemble(input)))); });
}

/// A file that holds an input for as long as this lasts.
struct InputFile {
  explicit InputFile(std::string_view input) { File::open(path, O_WRONLY | O_CREAT | O_EXCL).write(input); }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { std::remove(path.c_str()); }

  const std::string path = std::filesystem::temp_directory_path() / ("twill-fuzz-" + unique_suffix());
};

/// Walks a model's trees, whose links came from the file.
inline void predict_with(const Value& value) {
  const auto* model = opaque_as<BoostedTrees>(value);
  if (model == nullptr || model->features > 1000) return;
  const std::vector<double> row(model->features, 0.5);
  double prediction = 0;
  model->predict(row.data(), {&prediction, 1});
}

/// What has been loaded can be printed, and is the same once it has been saved and loaded again.
inline void fuzz_saves(std::string_view input) {
  const InputFile file(input);
  for (const auto read : {load_value, load_npy, load_safetensors}) {
    Value value;
    if (!succeeds([&] { value = read(file.path); })) continue;
    succeeds([&] { to_text(value); });
    predict_with(value);
    const std::string saved = saved_bytes(value, "first");
    if (saved_bytes(value_from_saved(saved, "first"), "second") != saved) fail("saving changes the value");
  }
}

/// Each column of a frame has as many rows as the others.
inline void fuzz_tables(std::string_view input) {
  const InputFile file(input);
  const std::string encoding = input.size() % 8 == 0 ? "cp1252" : "utf-8";
  succeeds([&] { read_csv(file.path, encoding); });
  Ref<Record> frame;
  if (!succeeds([&] { frame = read_frame(file.path, encoding, [](std::string_view /*warning*/) {}); })) return;
  for (const Value& column : frame->fields()) {
    if (length_of(column) != length_of(frame->slots()[0])) fail("the frame is ragged");
  }
}

/// What a fuzzer's inputs are, which decides how they are changed and what coverage guides it.
enum class Input { Source, Text, Bytes, Seed };

struct Target {
  void (*run)(std::string_view input);
  Input input;
};

inline const std::map<std::string_view, Target> targets = {
    {"parser", {fuzz_parser, Input::Source}},     {"lexers", {fuzz_lexers, Input::Source}},
    {"compiler", {fuzz_compiler, Input::Source}}, {"programs", {fuzz_programs, Input::Seed}},
    {"modules", {fuzz_modules, Input::Bytes}},    {"assembler", {fuzz_assembler, Input::Text}},
    {"saves", {fuzz_saves, Input::Bytes}},        {"tables", {fuzz_tables, Input::Bytes}},
};

}  // namespace twill::testing
