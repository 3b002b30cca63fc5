// Runs each queue's tasks in order, and different queues side by side. A queue owns no thread, and one that
// waits for another occupies none, so queues are cheap.
//
// A queue with tasks stands in one line at a time: among the waiters of the queue that its first task waits
// for, ready for a worker, or unsettled, when something has changed and it must be looked at again. In lazy
// mode it stands aside until a wait demands its work, and the demand spreads to the queues that it waits for.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/cpu/commands/command.hpp"
#include "core/cpu/context.hpp"
#include "core/cpu/memory_map.hpp"
#include "core/support/thread.hpp"

namespace gpucore::cpu {

using Lock = std::unique_lock<std::mutex>;

class Queue;

// The moment when a queue has finished its first `count` tasks. One with no queue is in the past.
struct Position {
  bool reached() const noexcept;

  std::shared_ptr<Queue> queue;
  uint64_t count = 0;
};

// Any of its parts may be empty.
struct Task {
  Position after;
  std::shared_ptr<const Command> command;
  // Bookkeeping, which must not throw. It runs under the lock, even where the rest is dropped.
  std::function<void()> note;
  CheckSet checks;  // Those that were on when it was submitted.
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(std::shared_ptr<ContextState> owner) : context(std::move(owner)) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  bool idle() const noexcept { return tasks_.empty(); }
  // After all that has been submitted so far.
  Position end() noexcept { return {shared_from_this(), finished_ + tasks_.size()}; }

  const std::shared_ptr<ContextState> context;

 private:
  friend class Scheduler;
  friend struct Position;
  using Line = std::list<Queue*>;

  // A queue always stands in exactly one line, and takes its node along, so scheduling never allocates.
  void join(Line& line) noexcept;
  void step_aside() noexcept { join(aside_); }

  std::list<Task> tasks_;
  uint64_t finished_ = 0;
  uint64_t demanded_ = 0;  // Work past this count is deferred.
  uint64_t awaited_ = 0;   // By a wait for the whole context.
  bool running_ = false;
  Line waiters_;  // Queues whose first task waits for this one.
  Line aside_{this};
  Line* line_ = &aside_;
  Line::iterator place_ = aside_.begin();
};

// Every method needs the driver's lock.
class Scheduler {
 public:
  Scheduler(std::mutex& mutex, const MemoryMap& memory) : mutex_(mutex), memory_(memory) {}

  // Starts the first worker. Others start when queues are ready and every worker is busy.
  void start();
  // Joins the workers, with the lock released meanwhile. Every queue must be idle.
  void stop(Lock& lock) noexcept;

  // While lazy, submitted work is deferred until it is demanded.
  void set_lazy(bool lazy) noexcept;
  // For the tasks that are submitted from now on.
  void set_checks(CheckSet checks) noexcept { checks_ = checks; }
  CheckSet checks() const noexcept { return checks_; }

  // Queues all of the tasks, or throws and queues none.
  void submit(Queue& queue, std::list<Task> tasks);
  // Takes effect after what the queue holds now.
  void note(Queue& queue, std::function<void()> action);

  // Starts the work that a position depends on, and no other. No wait allocates, as running out of memory is
  // met by waiting.
  void demand(const Position& position) noexcept;
  void await(Lock& lock, const Position& position) noexcept;
  // Waits for what the context's queues hold now.
  void await(Lock& lock, const ContextState& context) noexcept;
  // These two give up in time. The first says whether the position was reached.
  bool await_for(Lock& lock, const Position& position, std::chrono::seconds patience) noexcept;
  void await_all_for(Lock& lock, std::chrono::seconds patience) noexcept;
  // Checks the condition whenever some work has ended.
  template <class Condition>
  void await_until(Lock& lock, Condition condition) noexcept {
    progress_.wait(lock, condition);
  }

  // The ends of the context's queues that are not idle.
  std::vector<Position> frontier(const ContextState& context) const;
  // Stops the context's kernels, drops its queued work, and returns when its queues are idle.
  void drain(Lock& lock, ContextState& context) noexcept;

 private:
  void work(uint64_t crew) noexcept;
  void run_first_task(Lock& lock, Queue& queue) noexcept;
  void lose(ContextState& context) noexcept;
  void want(Queue& queue, uint64_t count) noexcept;
  void reconsider(Queue& queue) noexcept;
  void advance(Queue& queue) noexcept;
  void finish_first_task(Queue& queue) noexcept;
  void settle() noexcept;
  void wake_worker() noexcept;
  void add_worker();

  std::mutex& mutex_;
  const MemoryMap& memory_;
  bool lazy_ = false;
  CheckSet checks_;
  // The queues that have tasks. Those keep running after their stream is destroyed.
  std::unordered_map<Queue*, std::shared_ptr<Queue>> busy_;
  Queue::Line unsettled_;  // Something has changed for these.
  Queue::Line ready_;      // These need only a worker.
  std::condition_variable progress_;

  std::vector<Thread> workers_;
  uint64_t crew_ = 0;  // Workers of an earlier crew leave.
  unsigned sleepers_ = 0;
  bool worker_on_its_way_ = false;
  std::condition_variable work_ready_;
};

}  // namespace gpucore::cpu
