// The twill command. All that it does is written in twill, in std/tools/main.tw.

#include <cstdlib>

#include "process.hpp"
#include "twill/builtins/library.hpp"
#include "twill/builtins/standard_library.hpp"

int main(int count, char** words) {
  twill::StdioConsole console;
  twill::Host host = twill::process_host(console, {words + 1, words + count});
  host.library = twill::standard_library();
  twill::Machine machine(std::move(host));
  // Unlike `return`, this leaves the machine for the system to reclaim, which is faster.
  std::exit(twill::exit_status(console, [&] { return twill::run_main(machine, machine.unit(twill::command_unit)); }));
}
