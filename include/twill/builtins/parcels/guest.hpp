// A machine that is made to run one call for another machine: what a task and a turn of an isolate have in common.
#pragma once

#include <exception>
#include <new>
#include <string_view>
#include <vector>

#include "twill/builtins/parcels/parcel.hpp"
#include "twill/builtins/registry.hpp"
#include "twill/builtins/remarks.hpp"
#include "twill/value/case.hpp"

namespace twill::detail::parcels {

/// The parent's host, less the functions of an embedding program, which need not be safe on other threads.
inline Host guest_host(const Machine& parent) {
  Host host = parent.host;
  host.find_builtin = find_builtin;
  host.console = nullptr;
  return host;
}

/// The `Err` that std/internal/failure.tw reads. `cause` is "error", "steps", "memory", "time" or "killed".
inline Parcel failure(std::string_view cause, std::string_view message, Value remarks = Arr::make()) {
  const Value ending =
      Record::of({{"cause", make_str(cause)}, {"message", make_str(message)}, {"remarks", std::move(remarks)}});
  return pack(err(ending), Route::OverPipe);
}

/// The machine reports these two as it does any error, so only their words tell them apart.
inline std::string_view cause_in(std::string_view message) {
  if (message.ends_with("the budget of steps is spent")) return "steps";
  return message.find("out of memory") == std::string_view::npos ? "error" : "memory";
}

/// The parcel that `work` gives, or else the failure that ended it.
template <class Work>
Parcel parcel_or_failure(Work work) {
  try {
    return work();
  } catch (const RuntimeError& error) {
    return failure(cause_in(error.what()), error.what(), remarks_of(error));
  } catch (const Exit& exit) {
    return failure("error", join_text("exit(", exit.status, ") was called"));
  } catch (const std::bad_alloc&) {
    return failure("memory", "out of memory");
  } catch (const std::exception& error) {
    return failure(cause_in(error.what()), error.what());
  }
}

class Guest {
 public:
  explicit Guest(Host host) : machine_(std::move(host)) {}

  Machine& machine() { return machine_; }

  /// Gives the result of `call`, a list of a function and its arguments.
  Value run(const Parcel& call) {
    const Collector::Scope collecting(arrivals_);
    const Value list = unpack(call, machine_, Arrival::First);
    std::vector<Value> values(list.as<Arr>().size);
    for (std::size_t position = values.size(); position-- > 0;) values[position] = list.as<Arr>().pop();
    return machine_.call(values.front(), Args(values).subspan(1));
  }

 private:
  Collector arrivals_;  ///< frees the cycles among the arguments, once the machine has let go of them
  Machine machine_;
};

}  // namespace twill::detail::parcels
