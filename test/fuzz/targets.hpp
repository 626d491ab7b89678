// What each fuzzer does with an input. A finding is an exception, or whatever a sanitizer notices.
#pragma once

#include <fcntl.h>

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
#include "twill/formats/file.hpp"
#include "twill/module/text_form.hpp"
#include "twill/module/writer.hpp"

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
  if (!compile(input)) compile(input, false);
}

/// What the module prints, and how it ends.
inline std::string transcript(const Module& module) {
  struct Transcript : Console {
    void write_out(std::string_view part) override { text += part; }
    std::string text;
  } console;
  Host host = confined_host();
  host.console = &console;
  return run_top_level(std::move(host), module) ? console.text : console.text + "an error";
}

/// Stage 0 knows no types and optimises nothing, so it says what the real compiler's code should print.
inline void compare_with_stage0(const std::string& source) {
  const auto typed = compile(source);
  if (!typed) fail("the compiler refuses this program:\n", source);
  const Module dynamic = stage0::compile(stage0::Program({}, "input.tw", source));
  if (transcript(*typed) != transcript(dynamic)) fail("stage 0 and the compiler disagree on this program:\n", source);
}

inline void run_generated(std::uint64_t seed) {
  compare_with_stage0(Generator(systems_grammar, seed).program());
  const std::string numeric = Generator(numeric_grammar, seed).program();
  compile(numeric);
  const auto unchecked = compile(numeric, false);
  if (!unchecked) fail("the parser refuses this program:\n", numeric);
  run_confined(*unchecked);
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
    run_confined(*module);
  }
}

inline void fuzz_assembler(std::string_view input) {
  succeeds([&] { run_confined(read_module(bytes_of(assemble(input)))); });
}

/// Has each of the builtins read a file that holds the input.
inline void read_with(std::initializer_list<std::string_view> readers, std::string_view input) {
  const std::string path = std::filesystem::temp_directory_path() / ("twill-fuzz-" + unique_suffix());
  File::open(path, O_WRONLY | O_CREAT | O_EXCL).write(input);
  Host host = confined_host();
  host.allows_files = true;
  Machine machine(std::move(host));
  for (const std::string_view reader : readers) {
    const Value function = machine.builtin_value(reader);
    succeeds([&] { machine.call_with(machine.builtin_value("str"), machine.call_with(function, make_str(path))); });
  }
  std::filesystem::remove(path);
}

inline void fuzz_saves(std::string_view input) { read_with({"load", "load_npy"}, input); }
inline void fuzz_tables(std::string_view input) { read_with({"read_csv", "read_frame"}, input); }

struct Target {
  void (*run)(std::string_view input);
  bool is_front_end;  ///< whether the code under test is twill, whose coverage is that of its bytecode
};

inline const std::map<std::string_view, Target> targets = {
    {"parser", {fuzz_parser, true}},      {"lexers", {fuzz_lexers, true}},    {"compiler", {fuzz_compiler, true}},
    {"programs", {fuzz_programs, false}}, {"modules", {fuzz_modules, false}}, {"assembler", {fuzz_assembler, false}},
    {"saves", {fuzz_saves, false}},       {"tables", {fuzz_tables, false}},
};

}  // namespace twill::testing
