#pragma once

#include <sched.h>

#include <atomic>

#include "core/support/thread.hpp"

namespace gpucore {

// For a few instructions on a hot path: it costs one atomic operation where a mutex costs two.
class SpinLock {
 public:
  void lock() noexcept {
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins < 64) {
          cpu_relax();
        } else {
          sched_yield();  // The holder has lost its core.
        }
      }
    }
  }

  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace gpucore
