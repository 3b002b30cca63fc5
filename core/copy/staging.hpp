// Copies between a device and host memory that the call must be finished with on return.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/copy/staging_plan.hpp"
#include "core/memory/buffer.hpp"

namespace gpucore {

// Each thread of a copy borrows a lane: a private stream with two pinned slots, of which it fills one while
// the other is on the bus. A copy first waits for its stream's earlier work, holding nothing. A lane
// therefore never waits for a user's kernel, and a stalled stream holds up nobody else.
//
// Every call has finished the whole copy when it returns, and every thread has left the user's memory even
// when it throws.
class Staging {
 public:
  // Moves the bytes [offset, offset + size) of the copy to or from a slot. Runs on several threads at once.
  using Gather = FunctionRef<void(std::byte* slot, uint64_t offset, uint64_t size)>;
  using Scatter = FunctionRef<void(const std::byte* slot, uint64_t offset, uint64_t size)>;

  explicit Staging(std::shared_ptr<Device> device);
  ~Staging();

  void upload(Stream& stream, BufferRange destination, StagingPlan plan, Gather gather, const Wait& wait);
  void download(Stream& stream, BufferRange source, StagingPlan plan, Scatter scatter, const Wait& wait);

  // Leave the whole copy to the driver, with no slot. Returns false, with the copy still to do, if the driver
  // finds only a part of it pinned.
  bool upload_direct(Stream& stream, BufferRange destination, const void* source, const Wait& wait);
  bool download_direct(Stream& stream, void* destination, BufferRange source, const Wait& wait);

  uint64_t pinned_bytes() const noexcept { return pinned_bytes_; }

  // Frees the lanes that are not in use.
  void trim() noexcept;

 private:
  class Lane;
  class Chunks;

  void with_lane(bool must_have, const Wait& wait, FunctionRef<void(Lane&)> body);
  void share_out(StagingPlan plan, uint64_t size, const Wait& wait,
                 FunctionRef<void(Lane&, Chunks&, bool)> body);
  bool copy_direct(Stream& stream, BufferRange range, const Wait& wait, Stream::Enqueue enqueue);

  std::shared_ptr<Device> device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
  unsigned lane_count_ = 0;
  std::atomic<uint64_t> pinned_bytes_{0};
};

}  // namespace gpucore
