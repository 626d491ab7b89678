// What std/task needs of the core: calls on other threads, each in a machine of its own, and channels between them.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/builtins/random_stream.hpp"
#include "twill/builtins/scheduler.hpp"

namespace twill {

namespace detail::tasks {

struct Channel : Awaitable {
  std::size_t capacity = 0;
  std::deque<Parcel> messages;
  bool is_closed = false;
};

/// A task or a channel as a twill value. The scheduler's lock guards what it holds.
template <class T>
struct Handle : ThreadSafeData {
  std::string_view label() const override { return std::is_same_v<T, Task> ? "task" : "channel"; }
  std::string text() const override { return join_text('<', label(), '>'); }

  std::shared_ptr<T> held = std::make_shared<T>();
};

template <class T>
T& held_by(const Value& value) {
  const auto* handle = opaque_as<Handle<T>>(value);
  if (handle == nullptr) fail_expected(std::is_same_v<T, Task> ? "a task" : "a channel", value);
  return *handle->held;
}

/// A machine's place among the tasks. The program's machine owns the scheduler, and so outlasts them.
struct Membership {
  static Membership& of(Machine& machine) {
    auto& member = machine.state<Membership>();
    if (member.scheduler == nullptr) member.scheduler = &member.owned.emplace();
    return member;
  }

  bool ask(Machine& machine, const Wish& wish, bool waits) const { return scheduler->ask(machine, self, wish, waits); }

  std::optional<Scheduler> owned;
  Scheduler* scheduler = nullptr;
  Task* self = nullptr;
};

/// Whether the attempt on a task or channel was done, which it always is if `waits`.
inline bool ask(Machine& machine, Awaitable& source, bool waits, std::function<bool()> attempt) {
  const std::array sources{&source};
  return Membership::of(machine).ask(machine, {sources, std::move(attempt)}, waits);
}

/// A task's machine, for as long as it may be interrupted and may print.
class TaskMachine : Console {
 public:
  TaskMachine(Scheduler& scheduler, Task& task, Host host)
      : scheduler_(scheduler), task_(task), guest_(with_console(host)) {
    auto& member = guest_.machine().state<Membership>();
    member.scheduler = &scheduler;
    member.self = &task;
    guest_.machine().on_pause = [this] { scheduler_.step_aside(guest_.machine(), task_); };
    scheduler.set_machine(task, &guest_.machine());
  }
  TaskMachine(const TaskMachine&) = delete;
  TaskMachine& operator=(const TaskMachine&) = delete;
  ~TaskMachine() override { scheduler_.set_machine(task_, nullptr); }

  Parcel run(const Parcel& call, std::int64_t seed) {
    guest_.machine().state<RandomStream>() = RandomStream::split_off(seed);
    return pack(ok(guest_.run(call)), Route::ToTask);
  }

 private:
  Host&& with_console(Host& host) {
    host.console = this;
    return std::move(host);
  }

  void write_out(std::string_view text) override { scheduler_.post_output(text, false); }
  void write_err(std::string_view text) override { scheduler_.post_output(text, true); }

  Scheduler& scheduler_;
  Task& task_;
  parcels::Guest guest_;
};

inline Value spawn(Machine& machine, Value function, Value argument) {
  require_process(machine);
  const Membership& member = Membership::of(machine);
  const auto handle = std::make_shared<Handle<Task>>();
  handle->held->work = [&scheduler = *member.scheduler, host = parcels::guest_host(machine),
                        call = pack(Arr::of({std::move(function), std::move(argument)}), Route::ToTask),
                        seed = machine.state<RandomStream>().next()](Task& task) {
    return parcels::parcel_or_failure([&] { return TaskMachine(scheduler, task, host).run(call, seed); });
  };
  member.scheduler->spawn(handle->held, member.self != nullptr);
  return make_opaque(handle);
}

/// An outcome never changes once it is there, so it is read without the lock.
inline std::optional<Value> outcome(Machine& machine, const Value& handle, bool waits) {
  Task& task = held_by<Task>(handle);
  if (!ask(machine, task, waits, [&] { return task.has_ended(); })) return std::nullopt;
  if (const auto* parcel = std::get_if<Parcel>(&task.outcome)) return unpack(*parcel, machine, Arrival::Later);
  return unpack(parcels::failure("error", std::get<std::string_view>(task.outcome)), machine, Arrival::Later);
}

inline std::int64_t first_finished(Machine& machine, const std::vector<Value>& handles) {
  if (handles.empty()) fail("there are no tasks to wait for");
  std::vector<Task*> tasks;
  tasks.reserve(handles.size());
  for (const Value& handle : handles) tasks.push_back(&held_by<Task>(handle));
  auto first = tasks.begin();
  const auto any_has_ended = [&] {
    first = std::ranges::min_element(tasks, {}, &Task::finish_order);
    return (*first)->has_ended();
  };
  const std::vector<Awaitable*> sources(tasks.begin(), tasks.end());
  Membership::of(machine).ask(machine, {sources, any_has_ended}, true);
  return first - tasks.begin();
}

inline void cancel(Machine& machine, const Value& handle) {
  Membership::of(machine).scheduler->cancel(held_by<Task>(handle));
}

inline Value channel(std::int64_t capacity) {
  if (capacity < 1) fail("the capacity must be at least 1, not ", capacity);
  const auto handle = std::make_shared<Handle<Channel>>();
  handle->held->capacity = static_cast<std::size_t>(capacity);
  return make_opaque(handle);
}

inline bool send(Machine& machine, const Value& handle, const Value& value) {
  Channel& channel = held_by<Channel>(handle);
  Parcel message = pack(value, Route::ToTask);
  bool is_sent = false;
  ask(machine, channel, true, [&] {
    is_sent = !channel.is_closed && channel.messages.size() < channel.capacity;
    if (is_sent) channel.messages.push_back(std::move(message));
    return is_sent || channel.is_closed;
  });
  return is_sent;
}

/// `Value(message)`, `Closed` or `Empty`.
inline Value receive(Machine& machine, const Value& handle, bool waits) {
  Channel& channel = held_by<Channel>(handle);
  std::optional<Parcel> message;
  const bool is_done = ask(machine, channel, waits, [&] {
    if (channel.messages.empty()) return channel.is_closed;
    message = std::move(channel.messages.front());
    channel.messages.pop_front();
    return true;
  });
  if (message) return make_case(case_named("Value"), unpack(*message, machine, Arrival::Later));
  return Value::bare_case(case_named(is_done ? "Closed" : "Empty"));
}

inline void close(Machine& machine, const Value& handle) {
  Channel& channel = held_by<Channel>(handle);
  ask(machine, channel, true, [&] { return channel.is_closed = true; });
}

}  // namespace detail::tasks

TWILL_DECL Family tasks_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<tasks::spawn>("fn __task_spawn(f: Any, argument: Any) -> Any"),
      builtin<tasks::outcome>("fn __task_outcome(task: Any, waits: Bool) -> Opt[Res[Any, Any]]"),
      builtin<tasks::first_finished>("fn __task_first(tasks: Arr[Any]) -> I64"),
      builtin<tasks::cancel>("fn __task_cancel(task: Any) -> Unit"),
      builtin<tasks::channel>("fn __channel(capacity: I64) -> Any"),
      builtin<tasks::send>("fn __channel_send(channel: Any, value: Any) -> Bool"),
      builtin<tasks::receive>("fn __channel_receive(channel: Any, waits: Bool) -> Any"),
      builtin<tasks::close>("fn __channel_close(channel: Any) -> Unit"),
  };
  return rows;
}

}  // namespace twill
