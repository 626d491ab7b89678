// What std/isolate needs of the core: one call in a confined machine, on a thread or in a forked process.
#pragma once

#include <poll.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/child_process.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/builtins/parcels/guest.hpp"
#include "twill/builtins/random_stream.hpp"
#include "twill/formats/save_file.hpp"

namespace twill {

namespace detail::isolates {

/// The record of functions that stand in for builtins of the same names.
struct StandIns {
  Ref<Record> functions;
};

inline void mount(Machine& machine, Record& functions) { machine.state<StandIns>().functions = functions; }

inline Value call_stand_in(Machine& machine, const Builtin& row, Args arguments) {
  return machine.call(*machine.state<StandIns>().functions->find(row.name), arguments);
}

/// Keeps what a turn prints, at the expense of its memory budget.
struct HeldConsole : Console {
  void write_out(std::string_view text) override { out->append(text); }
  void write_err(std::string_view text) override { errors->append(text); }

  Ref<Bytes> out = Bytes::make();
  Ref<Bytes> errors = Bytes::make();
};

/// A field of the settings that std/isolate passes.
template <class T>
T setting(const Record& settings, std::string_view name) {
  const Value* found = settings.find(name);
  if (found == nullptr) fail("the settings lack '", name, "'");
  Value value = *found;
  return Converter<T>::from(value);
}

class Turn {
 public:
  Turn(Machine& parent, const Value& function, const Record& settings)
      : host_(parcels::guest_host(parent)),
        call_(pack(Arr::of({function}), Route::ToIsolate)),
        seed_(parent.state<RandomStream>().next()),
        bytes_(setting<std::int64_t>(settings, "bytes")) {
    const auto steps = setting<std::int64_t>(settings, "steps");
    if (steps < INT64_MAX) host_.step_budget = steps;
    host_.allows_files &= setting<bool>(settings, "allows_files");
    host_.allows_process = setting<bool>(settings, "allows_process");
    if (!host_.allows_files) host_.root = "/";
    if (!host_.allows_process) host_.arguments.resize(1);
    replace_builtins(setting<std::vector<std::string>>(settings, "stand_ins"));
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  /// `Ok` of a record of the value and what was printed, or a failure.
  Parcel run(Route route) {
    return parcels::parcel_or_failure([&] {
      HeldConsole console;
      host_.console = &console;
      parcels::Guest guest(host_);
      guest.machine().state<RandomStream>() = RandomStream::split_off(seed_);
      const auto forget = [](Turn* turn) { turn->watch(nullptr); };
      const std::unique_ptr<Turn, decltype(forget)> watched(this, forget);
      watch(&guest.machine());

      const memory::Allowance allowance(bytes_);
      const Value value = guest.run(call_);
      return pack(ok(Record::of({{"value", value}, {"output", console.out}, {"errors", console.errors}})), route);
    });
  }

  /// From any thread. It does nothing before the machine exists, so the caller repeats it.
  void interrupt() {
    const std::lock_guard lock(mutex_);
    if (machine_ != nullptr) machine_->interrupt();
  }

 private:
  void watch(Machine* machine) {
    const std::lock_guard lock(mutex_);
    machine_ = machine;
  }

  void replace_builtins(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (const Builtin* row = find_builtin(name)) rows_.emplace_back(*row).call = call_stand_in;
    }
    host_.find_builtin = [this](std::string_view name) {
      const auto replaced = std::ranges::find(rows_, name, &Builtin::name);
      return replaced == rows_.end() ? find_builtin(name) : &*replaced;
    };
  }

  Host host_;
  Parcel call_;
  std::int64_t seed_;
  std::int64_t bytes_;
  std::vector<Builtin> rows_;
  std::mutex mutex_;
  Machine* machine_ = nullptr;
};

/// Hands out the time that is left in slices, between which the caller can be interrupted itself.
class Deadline {
 public:
  Deadline(const Machine& caller, std::int64_t milliseconds) : caller_(caller), allowed_(milliseconds) {}

  /// Zero once the time is up.
  std::chrono::milliseconds slice() const {
    using std::chrono::milliseconds;
    const auto spent = std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start_);
    return caller_.interrupted || spent >= allowed_ ? milliseconds(0) : std::min(allowed_ - spent, milliseconds(20));
  }

 private:
  const Machine& caller_;
  std::chrono::milliseconds allowed_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline Parcel out_of_time() { return parcels::failure("time", "the budget of time is spent"); }

/// Runs a machine's turns, one after another. Starting a thread for each would take longer than a small turn does.
class TurnThread {
 public:
  TurnThread() = default;
  TurnThread(const TurnThread&) = delete;
  TurnThread& operator=(const TurnThread&) = delete;
  ~TurnThread() { hand_over({}); }

  std::future<Parcel> run(Turn& turn) {
    Job job([&turn] { return turn.run(Route::ToIsolate); });
    std::future<Parcel> outcome = job.get_future();
    hand_over(std::move(job));
    return outcome;
  }

 private:
  /// An empty one ends the thread.
  using Job = std::packaged_task<Parcel()>;

  void hand_over(Job job) {
    const std::lock_guard lock(mutex_);
    next_ = std::move(job);
    wake_.notify_one();
  }

  Job take() {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return next_.has_value(); });
    return *std::exchange(next_, std::nullopt);
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Job> next_;
  std::jthread thread_{[this] {
    for (Job job = take(); job.valid(); job = take()) job();
  }};
};

inline Parcel run_on_thread(TurnThread& thread, Turn& turn, const Deadline& deadline) {
  std::future<Parcel> outcome = thread.run(turn);
  const auto ends_within = [&](auto time) { return outcome.wait_for(time) == std::future_status::ready; };
  for (auto slice = deadline.slice(); slice.count() > 0; slice = deadline.slice()) {
    if (ends_within(slice)) return outcome.get();
  }
  do {
    turn.interrupt();
  } while (!ends_within(std::chrono::milliseconds(1)));
  return out_of_time();
}

/// It leaves without the clean-up of a process, which is the parent's to do.
[[noreturn]] inline void serve_as_child(Turn& turn, const File& pipe) noexcept {
#ifdef __linux__
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  std::string streams;
  for (const std::string& stream : turn.run(Route::OverPipe).streams) parcels::StreamWriter(streams).put(stream);
  std::string message;
  parcels::StreamWriter(message).put(streams.size());
  pipe.write(message);
  pipe.write(streams);
  ::_exit(0);
}

/// The end of the pipe is no sign of the end, since a process forked meanwhile may hold it open.
inline std::optional<Parcel> parcel_if_whole(std::string_view received) {
  parcels::StreamReader in(received);
  if (received.size() < sizeof(std::size_t) || in.take() > received.size() - sizeof(std::size_t)) return std::nullopt;
  Parcel parcel;
  for (std::string& stream : parcel.streams) stream = in.text();
  return parcel;
}

inline Parcel run_in_child(Turn& turn, const Deadline& deadline) {
  ChildOutput pipe = ChildOutput::open();
  const pid_t id = ::fork();
  if (id < 0) fail_system("fork", "an isolate");
  if (id == 0) serve_as_child(turn, pipe.theirs);
  ChildProcess child(id);
  pipe.theirs.close();

  for (auto slice = deadline.slice(); slice.count() > 0; slice = deadline.slice()) {
    pollfd watched{pipe.ours.descriptor(), POLLIN, 0};
    if (::poll(&watched, 1, static_cast<int>(slice.count())) <= 0) continue;
    if (!pipe.read_more()) return parcels::failure("killed", join_text("the process ended with status ", child.wait()));
    if (auto parcel = parcel_if_whole(pipe.bytes->view())) return *std::move(parcel);
  }
  return out_of_time();
}

inline Value run_turn(Machine& machine, const Value& function, const Record& settings) {
  require_process(machine);
  Turn turn(machine, function, settings);
  const Deadline deadline(machine, setting<std::int64_t>(settings, "milliseconds"));
  const Parcel outcome = setting<bool>(settings, "forks") ? run_in_child(turn, deadline)
                                                          : run_on_thread(machine.state<TurnThread>(), turn, deadline);
  if (machine.interrupted.exchange(false)) fail("interrupted");
  return unpack(outcome, machine, Arrival::Later);
}

}  // namespace detail::isolates

TWILL_DECL Family isolates_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<isolates::run_turn>("fn __run_turn(f: Any, settings: Any) -> Res[Any, Any]"),
      builtin<isolates::mount>("fn __mount(stand_ins: Any) -> Unit"),
      builtin<[](Machine& machine) { return machine.host.allows_files; }>("fn __allows_files() -> Bool"),
      builtin<[](Machine& machine) { return machine.host.allows_process; }>("fn __allows_process() -> Bool"),
      builtin<saved_bytes>("fn __saved_bytes(value: Any, path: Str) -> Str"),
      builtin<value_from_saved>("fn __value_from_saved(bytes: Str, path: Str) -> Any"),
  };
  return rows;
}

}  // namespace twill
