#include "core/cpu/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "core/support/check_log.hpp"

namespace gpucore::cpu {
namespace {

// A kernel may spin until another stream's has run, so this is not tied to the number of cores.
constexpr size_t kMostWorkers = 64;

std::optional<ContextFault> run_guarded(const Command& command,
                                        const Command::Surroundings& around) noexcept {
  try {
    return command.run(around);
  } catch (const std::exception& error) {
    ContextFault fault{Result::launch_failed, {}};
    attempt([&] { fault.message = text("the CPU device could not run queued work: ", error.what()); });
    return fault;
  }
}

}  // namespace

bool Position::reached() const noexcept { return !queue || queue->finished_ >= count; }

void Queue::join(Line& line) noexcept {
  line.splice(line.end(), *line_, place_);
  line_ = &line;
}

void Scheduler::start() {
  if (workers_.empty()) add_worker();
}

void Scheduler::stop(Lock& lock) noexcept {
  auto leaving = std::exchange(workers_, {});
  ++crew_;
  sleepers_ = 0;
  worker_on_its_way_ = false;
  work_ready_.notify_all();
  lock.unlock();
  leaving.clear();
  lock.lock();
}

void Scheduler::set_lazy(bool lazy) noexcept {
  if (std::exchange(lazy_, lazy) == lazy || lazy) return;
  for (const auto& [queue, owner] : busy_) want(*queue, queue->end().count);
  settle();
  wake_worker();
}

void Scheduler::submit(Queue& queue, std::list<Task> tasks) {
  if (tasks.empty()) return;
  const bool was_idle = queue.idle();
  if (was_idle) busy_.emplace(&queue, queue.shared_from_this());
  for (Task& task : tasks) task.checks = checks_;
  queue.tasks_.splice(queue.tasks_.end(), tasks);
  if (!lazy_) queue.demanded_ = queue.end().count;
  if (!was_idle) return;
  reconsider(queue);
  settle();
  wake_worker();
}

void Scheduler::note(Queue& queue, std::function<void()> action) {
  if (queue.idle()) return action();
  queue.tasks_.push_back({.note = std::move(action)});
  if (!lazy_) queue.demanded_ = queue.end().count;
}

void Scheduler::demand(const Position& position) noexcept {
  if (position.reached()) return;
  want(*position.queue, position.count);
  settle();
  wake_worker();
}

void Scheduler::await(Lock& lock, const Position& position) noexcept {
  demand(position);
  await_until(lock, [&] { return position.reached(); });
}

void Scheduler::await(Lock& lock, const ContextState& context) noexcept {
  for (const auto& [queue, owner] : busy_) {
    if (queue->context.get() == &context) want(*queue, queue->awaited_ = queue->end().count);
  }
  settle();
  wake_worker();
  await_until(lock, [&] {
    return std::none_of(busy_.begin(), busy_.end(), [&](const auto& entry) {
      return entry.first->context.get() == &context && entry.first->finished_ < entry.first->awaited_;
    });
  });
}

bool Scheduler::await_for(Lock& lock, const Position& position, std::chrono::seconds patience) noexcept {
  demand(position);
  return progress_.wait_for(lock, patience, [&] { return position.reached(); });
}

void Scheduler::await_all_for(Lock& lock, std::chrono::seconds patience) noexcept {
  set_lazy(false);
  progress_.wait_for(lock, patience, [&] { return busy_.empty(); });
}

std::vector<Position> Scheduler::frontier(const ContextState& context) const {
  std::vector<Position> ends;
  for (const auto& [queue, owner] : busy_) {
    if (queue->context.get() == &context) ends.push_back(queue->end());
  }
  return ends;
}

void Scheduler::drain(Lock& lock, ContextState& context) noexcept {
  lose(context);
  await(lock, context);
}

void Scheduler::work(uint64_t crew) noexcept {
  Lock lock(mutex_);
  while (crew == crew_) {
    worker_on_its_way_ = false;
    while (!ready_.empty()) run_first_task(lock, *ready_.front());
    if (crew != crew_) return;
    ++sleepers_;
    work_ready_.wait(lock);
    if (crew == crew_) --sleepers_;
  }
}

void Scheduler::run_first_task(Lock& lock, Queue& queue) noexcept {
  queue.step_aside();
  wake_worker();
  ContextState& context = *queue.context;
  if (!context.lost) {
    const Command& command = *queue.tasks_.front().command;
    const MemoryView memory(mutex_, memory_, context, queue.tasks_.front().checks);
    const Command::Surroundings around{memory, context.lost, queue.tasks_.front().checks, *context.findings,
                                       *context.output};
    queue.running_ = true;
    lock.unlock();
    auto fault = run_guarded(command, around);
    lock.lock();
    queue.running_ = false;
    if (fault && !context.lost) {
      fault->code = context.fault_code.value_or(fault->code);
      check_log::note_fault(fault->message);
      context.fault = std::move(fault);
      lose(context);
    }
  }
  finish_first_task(queue);
  reconsider(queue);
  settle();
}

void Scheduler::lose(ContextState& context) noexcept {
  context.lost = true;
  for (const auto& [queue, owner] : busy_) {
    if (queue->context.get() == &context) reconsider(*queue);
  }
}

void Scheduler::want(Queue& queue, uint64_t count) noexcept {
  if (count <= queue.demanded_) return;
  queue.demanded_ = count;
  reconsider(queue);
}

void Scheduler::reconsider(Queue& queue) noexcept {
  if (!queue.running_ && queue.line_ != &ready_) queue.join(unsettled_);
}

// Finishes the tasks that need no worker, and leaves the queue in the line for what it needs next.
void Scheduler::advance(Queue& queue) noexcept {
  queue.step_aside();
  for (; !queue.idle(); finish_first_task(queue)) {
    if (queue.context->lost) continue;
    const Task& task = queue.tasks_.front();
    const bool demanded = queue.demanded_ > queue.finished_;
    if (!task.after.reached()) {
      queue.join(task.after.queue->waiters_);
      if (demanded) want(*task.after.queue, task.after.count);
      return;
    }
    if (task.command) {
      if (demanded) queue.join(ready_);
      return;
    }
  }
  busy_.erase(&queue);
}

void Scheduler::finish_first_task(Queue& queue) noexcept {
  if (const auto& note = queue.tasks_.front().note) note();
  queue.tasks_.pop_front();
  ++queue.finished_;
  for (auto next = queue.waiters_.begin(); next != queue.waiters_.end();) {
    Queue& waiter = **next++;
    if (waiter.tasks_.front().after.reached()) reconsider(waiter);
  }
  progress_.notify_all();
}

// A loop and not recursion, as thousands of queues may wait for each other in a chain.
void Scheduler::settle() noexcept {
  while (!unsettled_.empty()) advance(*unsettled_.front());
}

// Wakes one worker at a time, which wakes the next if it must: short tasks then need few threads.
void Scheduler::wake_worker() noexcept {
  if (ready_.empty() || worker_on_its_way_) return;
  if (sleepers_ != 0) {
    worker_on_its_way_ = true;
    work_ready_.notify_one();
  } else if (workers_.size() < kMostWorkers) {
    attempt([this] { add_worker(); });
  }
}

void Scheduler::add_worker() {
  workers_.reserve(kMostWorkers);
  workers_.emplace_back("gpucore-cpu", [this, crew = crew_] { work(crew); });
  worker_on_its_way_ = true;
}

}  // namespace gpucore::cpu
