// What all the blocks of one launch share, and what each host thread keeps for itself.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/ptx/code.hpp"
#include "core/ptx/run/launch.hpp"

namespace gpucore::ptx {

// One variable's place in a block's shared memory.
struct SharedRange {
  uint32_t address;
  uint32_t size;
  uint32_t offset;
  std::string_view name;
};

struct Grid {
  Grid(const Code& module, const KernelEntry& launched, const GridLaunch& request,
       const AddressSpace& addresses);

  bool should_end() const {
    return failed.load(std::memory_order_relaxed) || (launch.stop != nullptr && launch.stop->load());
  }

  const Code& code;
  const KernelEntry& kernel;
  const GridLaunch& launch;
  const AddressSpace& memory;
  const uint64_t stack_bytes;
  const uint32_t threads_per_block;
  std::vector<SharedRange> shared_ranges;
  uint32_t shared_bytes = 0;
  std::array<std::vector<uint32_t>, 3> thread_indices;  // %tid.x, .y and .z of each thread, in whole warps.

  std::atomic<bool> failed{false};
  std::mutex print_mutex;
  // Cooperative groups count a grid's arrivals here, and find it through %envreg1 and %envreg2.
  alignas(64) std::array<uint32_t, 16> workspace{};
  std::atomic<uint32_t> fences{0};
};

// One call of a function by some lanes of a warp.
struct Frame {
  const FunctionCode* function = nullptr;
  Frame* caller = nullptr;
  const Instruction* call = nullptr;  // In the caller.
  LaneMask lanes = 0;                 // Those that have not left it.
  uint32_t depth = 0;
  uint32_t local_base = 0;  // Where its local memory starts in each thread's stack.
  uint64_t stack_used = 0;
  std::vector<Row> registers;

  // Only a kernel's frame has these: the local memory of all the warp's calls, lane after lane.
  std::vector<std::byte> stacks;
  size_t stack_stride = 0;

  uint32_t local_end() const { return local_base + function->local_bytes; }
};

class Workbench {
 public:
  explicit Workbench(const Grid& grid) : grid_(grid), spare_frames_(grid.code.functions.size()) {}

  // The frame given back last is taken first, so warps that never wait all run in one that is in the cache.
  Frame& take_frame(const FunctionCode& function);
  void give_back(Frame& frame);

  // The live block of global memory that holds the address, or an empty range.
  MemoryRange find_global(uint64_t address) {
    for (const MemoryRange& range : ranges_) {
      if (address - range.begin < range.end - range.begin) return range;
    }
    return look_up(address);
  }

 private:
  MemoryRange look_up(uint64_t address);
  Frame*& spares_of(const FunctionCode& function) {
    return spare_frames_[&function - grid_.code.functions.data()];
  }

  const Grid& grid_;
  std::deque<Frame> frames_;
  std::vector<Frame*> spare_frames_;  // For each function, a list linked through `caller`.
  std::array<MemoryRange, 16> ranges_{};
  size_t look_ups_ = 0;
};

}  // namespace gpucore::ptx
