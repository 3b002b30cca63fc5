// Other libraries' memory that one launch names, without a buffer.
#pragma once

#include <memory>

#include "core/device/completion_queue.hpp"

namespace gpucore {

// Keeps its owner until the work that names it is done.
class LentMemory final : public Resource {
 public:
  explicit LentMemory(std::shared_ptr<void> owner) noexcept : owner_(std::move(owner)) {}
  ~LentMemory() override {
    if (is_used_away_from_home()) CompletionQueue::cleanups().let_go(take_pending_use(), std::move(owner_));
  }

 private:
  std::shared_ptr<void> owner_;
};

// Ordinary host memory, which the kernels of a device that runs on the host may touch for that long.
class OpenedHostMemory final : public Resource {
 public:
  OpenedHostMemory(const cu::Driver& driver, uint64_t address, uint64_t size)
      : close_{driver.close_host_memory, address, size} {
    driver.open_host_memory(address, size);
  }
  ~OpenedHostMemory() override {
    // At once where possible, or it would hide a bad access to whatever comes to lie there next.
    if (PendingUse use = take_pending_use(); !use.is_finished()) {
      CompletionQueue::cleanups().post_or_run(std::move(use), close_);
    } else {
      close_();
    }
  }

 private:
  struct Close {
    decltype(cu::Driver::close_host_memory) function;
    uint64_t address;
    uint64_t size;

    void operator()() const noexcept { function(address, size); }
  };

  Close close_;
};

}  // namespace gpucore
