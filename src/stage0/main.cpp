// Stage 0: a compiler for just the subset of twill in which std/compiler is written. See docs/bootstrap.md.

#include <fcntl.h>

#include <filesystem>
#include <span>
#include <string>

#include "../process.hpp"
#include "bootstrap.hpp"
#include "token_lines.hpp"

namespace twill::stage0 {
namespace {

constexpr std::string_view usage =
    "usage: twill-stage0 tokens FILE                      print the file's tokens\n"
    "       twill-stage0 run STD FILE [ARGUMENT...]       run a program that is in the subset\n"
    "       twill-stage0 bootstrap STD HEADER DEPFILE     make the triple build, and write the library as a header\n"
    "STD is the folder of the standard library.";

std::string read_text(const std::string& path) {
  return std::string(twill::File::open(path, O_RDONLY).read_rest()->view());
}

void write_text(const std::string& path, std::string_view text) {
  twill::File file = twill::File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(text);
  file.close();
}

int print_tokens(Console& console, const std::string& path) {
  for (const std::string& line : in_file(path, [&] { return token_lines(read_text(path)); })) {
    console.write_out(line + "\n");
  }
  return 0;
}

int run(Host host, const std::string& folder, const std::filesystem::path& file) {
  const Bootstrap stage(host, std::filesystem::absolute(folder));
  host.root = std::filesystem::absolute(file).parent_path();
  Machine machine(std::move(host));
  machine.state<LibrarySources>() = stage.sources();
  return run_main(machine, machine.load(stage.compile_with_stage0(file.filename(), read_text(file))));
}

int bootstrap(Host host, const std::string& folder, const std::string& header, const std::string& depfile) {
  write_text(header, library_header(Bootstrap(std::move(host), folder).library()));
  write_text(depfile, dependency_rule(header, folder));
  return 0;
}

int dispatch(Console& console, std::span<char*> words) {
  const std::string_view command = words.empty() ? "" : words[0];
  if (command == "tokens" && words.size() == 2) return print_tokens(console, words[1]);
  if (command == "run" && words.size() >= 3) return run(process_host(console, words.subspan(3)), words[1], words[2]);
  if (command != "bootstrap" || words.size() != 4) fail(usage);
  return bootstrap(process_host(console, {}), words[1], words[2], words[3]);
}

}  // namespace
}  // namespace twill::stage0

int main(int count, char** words) {
  twill::StdioConsole console;
  return twill::exit_status(console, [&] { return twill::stage0::dispatch(console, {words + 1, words + count}); });
}
