// Decides which of a program's tasks run.
//
// A task has a thread from its start to its end, but at most `thread_count()` tasks hold a turn, and one that waits
// gives its turn up. One lock guards everything here, channels included, so the scheduler sees when nothing can go on.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <unordered_set>
#include <utility>
#include <vector>

#include "twill/builtins/parcels/guest.hpp"
#include "twill/support/thread_claims.hpp"

namespace twill::detail::tasks {

struct Task {
  /// Runs on the task's thread, and gives its outcome.
  std::function<Parcel(Task&)> work;

  std::optional<Parcel> outcome;
  std::uint64_t finish_order = 0;
  bool is_cancelled = false;
  Machine* machine = nullptr;  ///< while it can be interrupted
};

class Scheduler {
 public:
  /// Tries something with the lock held, on any thread, and says whether it was done.
  using Attempt = std::function<bool()>;

  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  ~Scheduler() {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    for (Task* task : started_) cancel_locked(*task);
    settle();
    idle_wake_.notify_all();
    program_wake_.wait(lock, [&] { return threads_ == 0; });
  }

  /// A task's own tasks go first, so that a recursion keeps few of them waiting at once.
  void spawn(std::shared_ptr<Task> task, bool is_nested) {
    const std::lock_guard lock(mutex_);
    ready_.insert(is_nested ? ready_.begin() : ready_.end(), {std::move(task), nullptr});
    settle();
  }

  void cancel(Task& task) {
    const std::lock_guard lock(mutex_);
    cancel_locked(task);
    settle();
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

  /// Returns once `attempt` is done. `self` is the calling task, or null for the program.
  void wait_for(Machine& machine, Task* self, const Attempt& attempt) {
    std::unique_lock lock(mutex_);
    Waiter waiter{attempt, self, attempt()};
    if (waiter.is_done) {
      settle();
    } else if (self == nullptr) {
      wait_as_program(lock, machine, waiter);
    } else {
      waiting_.push_back(&waiter);
      give_up_turn(lock, waiter);
    }
    leave(machine, self);
  }

  /// Tries once. A task that gets nothing lets the others run, since it may be asking in a loop.
  bool try_once(Machine& machine, Task* self, const Attempt& attempt) {
    std::unique_lock lock(mutex_);
    Waiter waiter{attempt, self, attempt()};
    if (waiter.is_done || self == nullptr) {
      settle();
    } else {
      ready_.push_back({nullptr, &waiter});
      give_up_turn(lock, waiter);
    }
    leave(machine, self);
    return waiter.is_done;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Waiter {
    const Attempt& attempt;
    Task* task;
    bool is_done;
    bool has_turn = false;
    std::condition_variable wake = {};
  };

  /// A task that is yet to start, or one that is to go on.
  struct Ready {
    std::shared_ptr<Task> task;
    Waiter* waiter;
    Clock::time_point since = Clock::now();
  };

  struct Output {
    std::string text;
    bool is_error;
  };

  static constexpr std::string_view cancelled = "the task was cancelled";

  static void cancel_locked(Task& task) {
    task.is_cancelled = true;
    if (task.machine != nullptr) task.machine->interrupt();
  }

  void count_turns(int change) {
    turns_ += change;
    claimed_threads += change;
  }

  void give_up_turn(std::unique_lock<std::mutex>& lock, Waiter& waiter) {
    count_turns(-1);
    settle();
    waiter.wake.wait(lock, [&] { return waiter.has_turn; });
  }

  /// It wakes now and then, to pass on output and to notice Ctrl-C.
  void wait_as_program(std::unique_lock<std::mutex>& lock, Machine& machine, Waiter& waiter) {
    const auto withdraw = [this](Waiter* listed) { waiting_.remove(listed); };
    const std::unique_ptr<Waiter, decltype(withdraw)> listed(waiting_.emplace_back(&waiter), withdraw);
    while (!waiter.is_done) {
      write_output(machine.console());
      if (turns_ == 0) fail("deadlock: the program and all its tasks are waiting");
      if (machine.interrupted.exchange(false)) fail("interrupted");
      program_wake_.wait_for(lock, std::chrono::milliseconds(20));
    }
  }

  void leave(Machine& machine, const Task* self) {
    if (self == nullptr) return write_output(machine.console());
    if (self->is_cancelled) fail(cancelled);
  }

  void write_output(Console& console) {
    for (const auto& [text, is_error] : std::exchange(output_, {})) {
      is_error ? console.write_err(text) : console.write_out(text);
    }
  }

  /// Draws every consequence of a change. One waiter's success, or a task that fails to start, may let another go on.
  void settle() {
    while (release_a_waiter() || give_a_turn()) continue;
    if (turns_ == 0) program_wake_.notify_one();
  }

  bool release_a_waiter() {
    const auto found = std::ranges::find_if(waiting_, [](const Waiter* waiter) {
      return (waiter->task != nullptr && waiter->task->is_cancelled) || waiter->attempt();
    });
    if (found == waiting_.end()) return false;
    Waiter* const waiter = *found;
    waiting_.erase(found);
    waiter->is_done = true;
    waiter->task == nullptr ? program_wake_.notify_one() : ready_.push_front({nullptr, waiter});
    return true;
  }

  bool give_a_turn() {
    if (ready_.empty() || turns_ >= thread_count()) return false;
    const Ready next = take_ready();
    next.task ? start(next.task) : resume(*next.waiter);
    return true;
  }

  /// Now and then the one that has waited longest goes first, so that those who join at the front starve nobody.
  Ready take_ready() {
    auto chosen = ready_.begin();
    if (const auto now = Clock::now(); now - last_favour_ > std::chrono::milliseconds(10)) {
      chosen = std::ranges::min_element(ready_, {}, &Ready::since);
      last_favour_ = now;
    }
    Ready next = std::move(*chosen);
    ready_.erase(chosen);
    return next;
  }

  void resume(Waiter& waiter) {
    count_turns(1);
    waiter.has_turn = true;
    waiter.wake.notify_one();
  }

  void start(const std::shared_ptr<Task>& task) {
    if (task->is_cancelled || is_closing_) return finish(*task, failed(cancelled));
    try {
      if (idle_threads_ == 0) hire();
    } catch (const std::system_error& error) {
      return finish(*task, failed(join_text("the task cannot have a thread: ", error.what())));
    }
    --idle_threads_;
    handed_out_.push_back(task);
    started_.insert(task.get());
    count_turns(1);
    idle_wake_.notify_one();
  }

  void hire() {
    std::thread(&Scheduler::serve, this).detach();
    ++threads_;
    ++idle_threads_;
  }

  /// A thread takes task after task, which keeps its processor and its heap warm.
  void serve() {
    has_claim = true;
    std::unique_lock lock(mutex_);
    while (true) {
      idle_wake_.wait(lock, [&] { return !handed_out_.empty() || is_closing_ || idle_threads_ > thread_count(); });
      if (handed_out_.empty()) break;
      const std::shared_ptr<Task> task = std::move(handed_out_.back());
      handed_out_.pop_back();
      run(lock, *task);
    }
    --idle_threads_;
    if (--threads_ == 0) program_wake_.notify_one();
  }

  void run(std::unique_lock<std::mutex>& lock, Task& task) {
    lock.unlock();
    Parcel outcome = task.work(task);
    lock.lock();

    finish(task, task.is_cancelled ? failed(cancelled) : std::move(outcome));
    started_.erase(&task);
    ++idle_threads_;
    count_turns(-1);
    settle();
  }

  void finish(Task& task, Parcel outcome) {
    task.work = nullptr;
    task.outcome = std::move(outcome);
    task.finish_order = ++finished_;
  }

  static Parcel failed(std::string_view message) { return parcels::failure("error", message); }

  std::mutex mutex_;
  std::condition_variable program_wake_;
  std::condition_variable idle_wake_;
  std::vector<std::shared_ptr<Task>> handed_out_;  ///< started, but yet to be taken by a thread
  std::deque<Ready> ready_;
  std::list<Waiter*> waiting_;
  std::unordered_set<Task*> started_;
  std::vector<Output> output_;
  Clock::time_point last_favour_;
  int turns_ = 0;
  int threads_ = 0;
  int idle_threads_ = 0;
  std::uint64_t finished_ = 0;
  bool is_closing_ = false;
};

}  // namespace twill::detail::tasks
