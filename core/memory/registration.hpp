#pragma once

#include <atomic>
#include <memory>

#include "core/device/completion_queue.hpp"
#include "core/memory/host_memory.hpp"

namespace gpucore {

// The user's own memory, pinned in place. Dropping it unpins the memory later, after its queued work.
class Registration {
 public:
  Registration(const std::shared_ptr<Device>& device, uint64_t address, uint64_t size, uint32_t flags);

  uint64_t size() const noexcept { return size_; }

  // Waits for the queued work and unpins the memory. If this throws, nothing has changed.
  void release(const Wait& wait);
  // Lets go without waiting, and calls back once the memory is unpinned.
  void release_later(Loan::Callback callback, void* user_data);

 private:
  class Memory;

  void begin_release();

  std::shared_ptr<Memory> memory_;
  uint64_t size_;
  std::atomic<bool> releasing_{false};
};

}  // namespace gpucore
