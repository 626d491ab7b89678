// Decides which of a program's tasks run.
//
// A task has a thread from its start to its end, but at most `thread_count()` tasks hold a turn, and one that waits
// gives its turn up. One lock guards everything here, channels included, so the scheduler sees when nothing can go on.
//
// A started task holds memory, so turns are taken away only while the program waits for something that those who hold
// them may never bring about. The program's own thread sees to that.
//
// Passing a turn on allocates nothing, so it cannot fail halfway.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "twill/builtins/parcels/guest.hpp"
#include "twill/support/thread_pool.hpp"

namespace twill::detail::tasks {

using Clock = std::chrono::steady_clock;

struct Task;
struct Waiter;

using TaskList = std::list<std::shared_ptr<Task>>;

/// A task or a channel. If the first of its waiters cannot go on, none can.
struct Awaitable {
  virtual ~Awaitable() = default;

  std::list<Waiter*> waiters;
  bool was_awaited = false;
};

/// What a task gave, or why it gave nothing.
using Outcome = std::variant<Parcel, std::string_view>;

struct Task : Awaitable {
  bool has_ended() const { return finish_order != UINT64_MAX; }

  /// Runs on the task's thread, and gives its outcome.
  std::function<Parcel(Task&)> work;

  Outcome outcome;
  std::uint64_t finish_order = UINT64_MAX;
  bool is_cancelled = false;
  Machine* machine = nullptr;  ///< while it can be interrupted
  Waiter* waiter = nullptr;    ///< while it has started, but has no turn
  TaskList::iterator place;    ///< in one of the scheduler's lists, until it ends
  Clock::time_point ready_since;
};

/// What a task or the program wants to do.
struct Wish {
  /// Those whose change may grant it.
  std::span<Awaitable* const> sources;

  /// Tries with the lock held, on any thread, and says whether it was done.
  std::function<bool()> attempt;
};

struct Waiter {
  Waiter(const Wish& wish, Task* task) : wish(wish), task(task) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() { withdraw(); }

  void enlist() {
    places.reserve(wish.sources.size());
    for (Awaitable* source : wish.sources) places.push_back(source->waiters.insert(source->waiters.end(), this));
  }

  void withdraw() {
    for (std::size_t index = 0; index < places.size(); ++index) wish.sources[index]->waiters.erase(places[index]);
    places.clear();
  }

  bool is_enlisted() const { return !places.empty(); }

  /// The one task that it asks about, or null.
  const Task* joined() const { return wish.sources.size() == 1 ? dynamic_cast<Task*>(wish.sources[0]) : nullptr; }

  const Wish& wish;
  Task* task;  ///< null for the program
  std::vector<std::list<Waiter*>::iterator> places;
  std::condition_variable wake;
};

class Scheduler {
 public:
  Scheduler() { handed_out_.reserve(limits::threads); }
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  ~Scheduler() {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    while (!waiting_.empty()) cancel_locked(*waiting_.front());
    for (const auto& task : ready_) cancel_locked(*task);
    for (const auto& task : running_) cancel_locked(*task);
    give_turns();
    idle_wake_.notify_all();
    program_wake_.wait(lock, [&] { return threads_ == 0; });
  }

  /// A task's own tasks go first, so that a recursion keeps few of them waiting at once.
  void spawn(const std::shared_ptr<Task>& task, bool is_nested) {
    const std::lock_guard lock(mutex_);
    task->place = waiting_.insert(waiting_.end(), task);
    make_ready(*task, waiting_, is_nested);
    give_turns();
  }

  void cancel(Task& task) {
    const std::lock_guard lock(mutex_);
    cancel_locked(task);
    give_turns();
  }

  void set_machine(Task& task, Machine* machine) {
    const std::lock_guard lock(mutex_);
    task.machine = machine;
    if (task.is_cancelled) cancel_locked(task);
  }

  /// Only the program's own thread writes to its console, when it next comes here.
  void post_output(std::string_view text, bool is_error) {
    const std::lock_guard lock(mutex_);
    if (output_.empty() || output_.back().is_error != is_error) output_.push_back({"", is_error});
    output_.back().text += text;
  }

  /// Whether the wish was granted, which it always is if `waits`. `self` is the calling task, or null for the program.
  bool ask(Machine& machine, Task* self, const Wish& wish, bool waits) {
    std::unique_lock lock(mutex_);
    Waiter waiter(wish, self);
    const bool is_granted = wish.attempt();
    for (Awaitable* source : wish.sources) {
      source->was_awaited = true;
      if (is_granted) release_waiters(*source);
    }
    give_turns();
    if (!is_granted && waits) waiter.enlist();
    if (self == nullptr) {
      if (!is_granted) wait_as_program(lock, machine, waiter);
      write_output(machine.console());
    } else {
      if (!is_granted) give_up_turn(lock, waiter);  // Even if it does not wait, since it may be asking in a loop.
      if (self->is_cancelled) fail(cancelled);
    }
    return is_granted || waits;
  }

  /// What a task does when it has been asked to pause.
  void step_aside(Machine& machine, Task& self) {
    ask(machine, &self, {{}, [] { return false; }}, false);
  }

 private:
  struct Output {
    std::string text;
    bool is_error;
  };

  static constexpr std::string_view cancelled = "the task was cancelled";
  static constexpr std::chrono::milliseconds time_slice{10};

  /// A task that nobody asks about starts in a running one's place if none has for this long, times those started.
  static constexpr std::chrono::milliseconds patience{50};

  void cancel_locked(Task& task) {
    task.is_cancelled = true;
    if (task.machine != nullptr) task.machine->interrupt();
    if (task.waiter != nullptr && task.waiter->is_enlisted()) release(*task.waiter);
  }

  void give_up_turn(std::unique_lock<std::mutex>& lock, Waiter& waiter) {
    Task& task = *waiter.task;
    if (task.is_cancelled) return;
    waiter.is_enlisted() ? waiting_.splice(waiting_.end(), running_, task.place) : make_ready(task, running_, false);
    task.waiter = &waiter;
    --claimed_threads;
    give_turns();
    waiter.wake.wait(lock, [&] { return task.waiter == nullptr; });
  }

  /// It wakes now and then, to share out turns, to pass on output and to notice Ctrl-C.
  void wait_as_program(std::unique_lock<std::mutex>& lock, Machine& machine, const Waiter& waiter) {
    share_turns(waiter);
    while (waiter.is_enlisted()) {
      write_output(machine.console());
      if (running_.empty()) fail("deadlock: the program and all its tasks are waiting");
      if (machine.interrupted.exchange(false)) fail("interrupted");
      if (program_wake_.wait_for(lock, time_slice) == std::cv_status::timeout) share_turns(waiter);
    }
  }

  void write_output(Console& console) {
    for (const auto& [text, is_error] : std::exchange(output_, {})) {
      is_error ? console.write_err(text) : console.write_out(text);
    }
  }

  /// Asks the task that has run longest to make way for one that the program may be waiting for.
  void share_turns(const Waiter& program) {
    const auto now = Clock::now();
    if (ready_.empty() || now - last_share_ < time_slice) return;
    last_share_ = now;
    if (joins_a_running_task(program)) return;
    const bool is_stalled = now - last_start_ > patience * started_;
    const auto heir = std::ranges::find_if(
        ready_, [&](const auto& task) { return task->waiter != nullptr || task->was_awaited || is_stalled; });
    const auto longest = std::ranges::find_if(running_, can_be_asked_to_pause);
    if (heir == ready_.end() || longest == running_.end()) return;
    ready_.splice(ready_.begin(), ready_, heir);
    last_favour_ = now;
    (*longest)->machine->ask_to_pause();
  }

  /// One that has been asked already may be in a long operation.
  static bool can_be_asked_to_pause(const std::shared_ptr<Task>& task) {
    return task->machine != nullptr && !task->machine->must_pause;
  }

  /// Whether it does so itself, or through tasks that join each other. Those may do it in a ring.
  bool joins_a_running_task(const Waiter& waiter) const {
    const Task* task = waiter.joined();
    for (std::size_t links = 0; links < started_ && task != nullptr && task->waiter != nullptr; ++links) {
      task = task->waiter->is_enlisted() ? task->waiter->joined() : nullptr;
    }
    return std::ranges::any_of(running_, [&](const auto& each) { return each.get() == task; });
  }

  void release_waiters(Awaitable& source) {
    while (!source.waiters.empty() && source.waiters.front()->wish.attempt()) release(*source.waiters.front());
  }

  void release(Waiter& waiter) {
    waiter.task == nullptr ? program_wake_.notify_one() : make_ready(*waiter.task, waiting_, true);
    waiter.withdraw();
  }

  void make_ready(Task& task, TaskList& from, bool goes_first) {
    task.ready_since = Clock::now();
    ready_.splice(goes_first ? ready_.begin() : ready_.end(), from, task.place);
  }

  void give_turns() {
    while (!ready_.empty() && std::ssize(running_) < threads_allowed_) {
      Task& next = next_ready();
      running_.splice(running_.end(), ready_, next.place);
      ++claimed_threads;
      next.waiter == nullptr ? start(next) : std::exchange(next.waiter, nullptr)->wake.notify_one();
    }
    if (running_.empty()) program_wake_.notify_one();
  }

  /// Now and then the one that has waited longest goes first, so that those who join at the front starve nobody.
  Task& next_ready() {
    const auto now = Clock::now();
    if (now - last_favour_ < time_slice) return *ready_.front();
    last_favour_ = now;
    return **std::ranges::min_element(ready_, {}, &Task::ready_since);
  }

  void start(Task& task) {
    ++started_;
    if (task.is_cancelled || is_closing_) return finish(task, cancelled);
    if (idle_threads_ == 0 && !hire()) return finish(task, "the system is out of memory or threads for the task");
    --idle_threads_;
    handed_out_.push_back(&task);
    last_start_ = Clock::now();
    idle_wake_.notify_one();
  }

  bool hire() {
    try {
      std::thread(&Scheduler::serve, this).detach();
    } catch (const std::exception&) {
      return false;
    }
    ++threads_;
    ++idle_threads_;
    return true;
  }

  /// A thread takes task after task, which keeps its processor and its heap warm.
  void serve() {
    has_claim = true;
    std::unique_lock lock(mutex_);
    while (true) {
      idle_wake_.wait(lock, [&] { return !handed_out_.empty() || is_closing_ || idle_threads_ > threads_allowed_; });
      if (handed_out_.empty()) break;
      Task& task = *handed_out_.back();
      handed_out_.pop_back();
      run(lock, task);
    }
    --idle_threads_;
    if (--threads_ == 0) program_wake_.notify_one();
  }

  void run(std::unique_lock<std::mutex>& lock, Task& task) {
    lock.unlock();
    Outcome outcome = outcome_of(task);
    lock.lock();

    ++idle_threads_;
    finish(task, task.is_cancelled ? cancelled : std::move(outcome));
    give_turns();
  }

  /// The work catches its own faults, but describing one takes memory.
  static Outcome outcome_of(Task& task) {
    try {
      return task.work(task);
    } catch (const std::exception&) {
      return "out of memory";
    }
  }

  void finish(Task& task, Outcome outcome) {
    task.work = nullptr;
    task.outcome = std::move(outcome);
    task.finish_order = ++finished_;
    release_waiters(task);
    --started_;
    --claimed_threads;
    running_.erase(task.place);
  }

  std::mutex mutex_;
  std::condition_variable program_wake_;
  std::condition_variable idle_wake_;
  TaskList ready_;                 ///< yet to start, or to go on
  TaskList running_;               ///< those that hold a turn, the longest first
  TaskList waiting_;               ///< for a task or a channel
  std::vector<Task*> handed_out_;  ///< running, but yet to be taken by a thread
  std::vector<Output> output_;
  Clock::time_point last_favour_;
  Clock::time_point last_share_;
  Clock::time_point last_start_;
  const int threads_allowed_ = thread_count();
  std::size_t started_ = 0;
  int threads_ = 0;
  int idle_threads_ = 0;
  std::uint64_t finished_ = 0;
  bool is_closing_ = false;
};

}  // namespace twill::detail::tasks
