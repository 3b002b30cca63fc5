#pragma once

#include "core/ptx/memory/observer.hpp"

namespace gpucore::cpu {

class Command;
class Queue;

// Watches all that the CPU devices run: each copy, fill and launch, and what happens within the kernels. It
// is called without the driver's lock, for several queues at once.
class TaskObserver : public ptx::Observer {
 public:
  virtual void task_began(const Queue&, const Command&) {}
  // After a fault too, but not if the host ran out of memory within the task.
  virtual void task_ended(const Queue&, const Command&) {}
};

}  // namespace gpucore::cpu
